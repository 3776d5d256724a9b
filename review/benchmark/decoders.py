"""Recognisers bound to a language, with their prediction cache key."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from os import process_cpu_count

from collector.speech import recognisers
from collector.speech.audio.decoding import Audio
from collector.speech.recognisers import ProgressCallback, UnusableModelError
from collector.speech.recognisers.checkpoints import Checkpoint
from collector.speech.recognisers.endpoints import TranscriptionError
from collector.speech.recognisers.registry import TRANSFORMERS_PREFIX, find_external_backend
from collector.speech.text.normalisation import Language


@dataclass(frozen=True)
class Decoder:
    """A loaded model. `concurrency` is the useful number of simultaneous `transcribe` calls.

    `name` may contain a server path or an address, so it is not for output.
    """

    name: str
    revision: str
    settings: dict[str, str]
    transcribe: Callable[[Audio], str]
    concurrency: int = 1

    @cached_property
    def key(self) -> str:
        """A digest of everything that determines the transcripts."""
        identity = json.dumps([self.name, self.revision, self.settings], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()

    def transcribe_timed(self, audio: Audio) -> tuple[str, float] | TranscriptionError:
        """Return the transcript of `audio` and the elapsed seconds, or the `TranscriptionError`."""
        start = time.perf_counter()
        try:
            text = self.transcribe(audio)
        except TranscriptionError as error:
            return error
        # PostgreSQL cannot store a NUL, which a byte-level model can output.
        return text.replace("\0", ""), time.perf_counter() - start


def check_name(name: str) -> None:
    """Raise InputError unless `name` is a hub id or a directory. The model is not loaded."""
    Checkpoint(name.removeprefix(TRANSFORMERS_PREFIX), _ignore_progress)


def _ignore_progress(message: str) -> None:
    pass


def open_decoder(
    name: str, language: Language, progress: ProgressCallback = _ignore_progress
) -> Decoder:
    """Load the model `name` into the recogniser cache, and bind it to `language`."""
    try:
        recogniser = recognisers.load_recogniser(name, progress=progress, allow_external=True)
    except UnusableModelError as error:
        if find_external_backend(name):
            raise
        if "model_type" not in Checkpoint(name, progress).read_json("config.json"):
            raise
        try:
            recogniser = recognisers.load_recogniser(
                TRANSFORMERS_PREFIX + name, progress=progress, allow_external=True
            )
        except UnusableModelError as fallback_error:
            raise UnusableModelError(f"{error.detail} {fallback_error.detail}") from error
    recogniser.require_language(language)
    transcribe = partial(recogniser.transcribe_standard, language=language)
    concurrency = recogniser.max_concurrency or process_cpu_count() or 1
    settings = recogniser.get_settings(language)
    return Decoder(name, recogniser.revision, settings, transcribe, concurrency)


def close_decoder(name: str, *, is_panel_member: bool = False) -> None:
    recognisers.unload_recogniser(TRANSFORMERS_PREFIX + name)
    if not is_panel_member:
        recognisers.unload_recogniser(name)
