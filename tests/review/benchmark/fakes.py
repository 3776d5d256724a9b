"""A deterministic fake recogniser, and release fixtures."""

import itertools
from dataclasses import dataclass, field

import numpy as np
import pytest

from collector.speech import recognisers
from collector.speech.audio.decoding import SAMPLE_RATE, Audio, encode_flac
from collector.speech.recognisers.checkpoints import Checkpoint
from tests.support.corpus import PROMPTS

TRANSCRIPTS = {
    "fake/good": "we walked to the shop after dinner",
    "fake/poor": "We talked to the ship after dinner.",
}


@dataclass
class DecodeLog:
    """`calls` has the model name of each decoding call. `on_decode` runs during each call."""

    calls: list = field(default_factory=list)
    revision: str = "abc123"
    on_decode: object = None


@pytest.fixture
def decode_log(monkeypatch):
    log = DecodeLog()

    class Fake(recognisers.Recogniser):
        def get_settings(self, language):
            return super().get_settings(language) | {"language": language.code}

        def transcribe(self, audio, language):
            raise AssertionError("a benchmark must not take the fast path")

        def transcribe_standard(self, audio, language):
            log.calls.append(self.name)
            if log.on_decode:
                log.on_decode()
            return TRANSCRIPTS[self.name]

    def load_recogniser(name, progress=None, allow_external=False):
        if name not in TRANSCRIPTS:
            raise recognisers.UnusableModelError(f"{name} is not on the hub.")
        return Fake(name, log.revision)

    monkeypatch.setattr(recognisers, "load_recogniser", load_recogniser)
    monkeypatch.setattr(Checkpoint, "find_file", lambda self, filename: None)
    return log


def generate_flac(seed):
    """Return 0.25 s of noise as FLAC, determined by `seed`."""
    samples = np.random.default_rng(seed).normal(0, 0.1, SAMPLE_RATE // 4).astype(np.float32)
    return encode_flac(Audio(samples, SAMPLE_RATE))


@pytest.fixture
def make_release(campaign, make_clip, make_contributor):
    from collector.corpus import storage
    from review.benchmark.cache import compute_digest
    from review.releases import freezing

    seeds = itertools.count(1000)

    def create_release(prefixes=("", "", ""), version="1.0", *, public=True, **options):
        """Add a clean clip of PROMPTS[0] for each of `prefixes`, and freeze a release."""
        for prefix in prefixes:
            clip = make_clip(PROMPTS[0], state="clean", contributor=make_contributor(prefix=prefix))
            master = generate_flac(next(seeds))
            storage.save_file(clip.audio.name, master)
            clip.sha256, clip.duration = compute_digest(master), 0.25
            clip.save()
        release = freezing.freeze_release(campaign, version, freezing.FreezeOptions(**options))
        freezing.mark_ready(release)
        release.refresh_from_db()
        release.is_public = public
        release.save()
        return release

    return create_release
