"""Decode an upload and store it as a clip."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from collector.corpus import storage
from collector.corpus.contributors import require_not_barred
from collector.corpus.models import Clip, Contributor
from collector.errors import InputError, Outage
from collector.speech.audio.decoding import Audio, decode_audio, encode_flac
from collector.speech.audio.fingerprints import compute_fingerprint
from collector.speech.audio.voice_activity import Span, find_speech
from collector.speech.decision.prompt_kinds import PromptKind, Read
from prompts.models import Prompt


@dataclass(frozen=True)
class Recording:
    """Decoded audio that contains speech."""

    master: bytes
    upload_sha256: str
    fingerprint: str
    duration: float
    sample_rate: int
    speech: Span


def compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def decode_upload(data: bytes) -> Recording:
    """Decode the audio in `data`, or raise `AudioError`. Call outside any transaction."""
    audio = decode_audio(data)
    speech = find_speech(audio)
    return Recording(
        encode_flac(audio),
        compute_sha256(data),
        compute_fingerprint(audio),
        audio.duration,
        audio.rate,
        speech,
    )


def get_contributor_directory(contributor_id: object) -> str:
    """Return the storage prefix of `contributor_id`, under which withdrawal finds orphan files."""
    name = str(contributor_id)
    return f"clips/{name[:2]}/{name}/"


@contextmanager
def store_clip(
    recording: Recording,
    *,
    contributor: Contributor,
    prompt_text: str,
    prompt: Prompt | None = None,
    spec: PromptKind | None = None,
    tier: int | None = None,
    capture: dict[str, Any] | None = None,
) -> Iterator[Clip]:
    """Store the master of `recording`, then yield its new clip inside a transaction.

    The body adds dependent rows, such as jobs. If it raises, the row and the file are discarded.
    """
    if prompt and prompt.text == prompt_text:
        spec = prompt.spec  # includes variants that were added after it was shown
    spec = spec or Read(prompt_text)
    clip = Clip(
        campaign_id=contributor.campaign_id,
        contributor=contributor,
        prompt=prompt,
        prompt_text=prompt_text,
        kind=spec.name,
        pattern=spec.pattern,
        tier=tier,
        sha256=compute_sha256(recording.master),
        upload_sha256=recording.upload_sha256,
        fingerprint=recording.fingerprint,
        duration=recording.duration,
        sample_rate=recording.sample_rate,
        speech_start=recording.speech.start,
        speech_end=recording.speech.end,
        capture=capture or {},
    )
    name = f"{get_contributor_directory(contributor.pk)}{clip.pk}.flac"
    clip.audio = name
    storage.save_file(name, recording.master)
    is_committing = False
    try:
        with transaction.atomic():
            locked_contributor = (
                Contributor.objects.select_for_update().filter(pk=contributor.pk).first()
            )
            if locked_contributor is None:
                raise InputError("This contributor has withdrawn.", "withdrawn", 410)
            require_not_barred(locked_contributor)
            clip.save(force_insert=True)
            yield clip
            is_committing = True
    except Exception:
        if not is_committing:  # a commit that seems to fail may have happened, and needs its audio
            with suppress(Outage):
                storage.store.erase(name)
        raise


def load_master(clip: Clip) -> Audio:
    return decode_audio(storage.read_file(str(clip.audio)))
