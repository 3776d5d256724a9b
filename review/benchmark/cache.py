"""The prediction cache, keyed by model configuration and audio digest."""

import hashlib
import math
from contextlib import suppress

from django.db import IntegrityError, transaction
from more_itertools import chunked

from collector.corpus.models import Clip
from collector.segments import AudioSource, Segment
from collector.speech.audio.decoding import decode_audio
from collector.speech.audio.fingerprints import compute_fingerprint
from review.benchmark.decoders import Decoder
from review.benchmark.models import Prediction

TimedText = tuple[str, float]  # transcript, decoding seconds


def compute_digest(audio: AudioSource) -> str:
    if isinstance(audio, Segment):
        return compute_fingerprint(decode_audio(audio, max_seconds=math.inf))
    return hashlib.sha256(audio if isinstance(audio, bytes) else audio.read_bytes()).hexdigest()


def get_predictions(decoder: Decoder, digests: list[str]) -> dict[str, TimedText]:
    found = {}
    for page in chunked(digests, 500):
        rows = Prediction.objects.filter(source=decoder.key, audio_sha256__in=page)
        for sha256, text, seconds in rows.values_list("audio_sha256", "text", "seconds"):
            found[sha256] = (text, seconds or 0.0)
    return found


def store_prediction(
    decoder: Decoder,
    sha256: str,
    prediction: TimedText,
    clip_id: str | None,
    *,
    from_master: bool = False,
) -> None:
    """Store `prediction`, unless the clip `clip_id` was withdrawn during decoding."""
    with suppress(IntegrityError), transaction.atomic():
        if clip_id is None or Clip.objects.filter(pk=clip_id).exists():
            Prediction.objects.create(
                source=decoder.key,
                audio_sha256=sha256,
                clip_id=clip_id,
                from_master=from_master,
                text=prediction[0],
                seconds=prediction[1],
            )
