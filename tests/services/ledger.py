"""An upload client that records acknowledged clips, to check a running site for data loss."""

import hashlib
import io
import itertools
from contextlib import contextmanager

import numpy as np
import soundfile

from tests.support.corpus import PROMPTS
from tests.support.services import wait_until
from tests.support.site import Player
from tests.support.voice import synthesise_wav

FAULT_INJECTION_ENVIRONMENT = {
    "DJANGO_SETTINGS_MODULE": "tests.services.fault_injection",
    "MISHEARD_LEASE_SECONDS": "6",
}
SMALL_CAMPAIGN = f"""
from prompts.models import Campaign
Campaign.objects.update(is_open=False)
campaign = Campaign.objects.create(
    slug="test", name="Test", language="en", is_open=True,
    recognisers=["openai/whisper-tiny", "openai/whisper-base"],
)
campaign.consent_texts.create(version=1, text="I agree.", licence=campaign.licence)
for level, text in enumerate({PROMPTS!r}, 1):
    campaign.tiers.create(level=level, name="Tier").prompts.create(text=text)
"""
_takes = itertools.count(1)


def make_take(position=1, extra_seconds=0):
    """Return a unique WAV of the prompt at `position`, padded with `extra_seconds` of silence."""
    samples, rate = soundfile.read(synthesise_wav(PROMPTS[position - 1]))
    samples = np.pad(samples, (0, extra_seconds * rate))
    samples += np.random.default_rng(next(_takes)).normal(0, 0.001, len(samples))
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV")
    return file.getvalue()


class Ledger:
    def __init__(self, site, read_file=None):
        self.site = site
        self.acknowledged = set()
        self.unverifiable = set()
        self.read_file = read_file or (lambda name: (site.data / "files" / name).read_bytes())

    def upload(self, player=None, audio=None, position=1):
        player, audio = player or Player(self.site.url), audio or make_take(position)
        reply = player.upload(position, audio)
        assert reply.status_code == 202, reply.text
        self.acknowledged.add(compute_sha256(audio))
        return player

    @contextmanager
    def block_recogniser(self):
        """Block the recognisers; yield a function that waits for a blocked one's PID."""
        held = self.site.data / "held"
        held.unlink(missing_ok=True)
        (self.site.data / "hold").touch()
        try:
            yield lambda: int(wait_until(lambda: held.exists() and held.read_text()))
        finally:
            (self.site.data / "hold").unlink()

    def reconcile(self):
        """Assert that exactly the acknowledged clips are stored, intact, and verified once."""
        unfinished = "SELECT kind FROM jobs_job WHERE kind <> 'calibrate' AND state <> 'failed'"
        wait_until(lambda: not self.site.query(unfinished), description="the queue to empty")
        clips = self.site.query(
            """SELECT upload_sha256, audio, sha256, state, points,
                (SELECT count(*) FROM verification_verdict WHERE clip_id = clip.id),
                (SELECT count(*) FROM corpus_transcript WHERE clip_id = clip.id),
                (SELECT count(*) FROM corpus_decision WHERE clip_id = clip.id)
            FROM corpus_clip clip"""
        )
        assert sorted(clip[0] for clip in clips) == sorted(self.acknowledged)
        for upload, name, master, state, points, *counts in clips:
            assert compute_sha256(self.read_file(name)) == master
            assert state in ("clean", "review")
            assert points is not None
            verified = [1, 2, int(state == "clean")]
            assert counts == ([0, 0, 0] if upload in self.unverifiable else verified)


def compute_sha256(data):
    return hashlib.sha256(data).hexdigest()
