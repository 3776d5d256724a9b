"""The recogniser back ends, imported on first use because their runtimes are slow to import."""

import pkgutil
import re
from dataclasses import dataclass
from typing import Any

TRANSFORMERS_PREFIX = "transformers:"


@dataclass(frozen=True)
class Backend:
    """A `Recogniser` class, with either a `converter_path` or a `name_pattern`.

    Paths are `module:attribute`, relative to this package. A converted back end is selected by a
    checkpoint's `model_type`, and constructed from the name, the revision and the converted
    directory. An external one is selected by `name_pattern`, and constructed from the name and a
    progress callback.
    """

    class_path: str
    converter_path: str = ""
    name_pattern: str = ""


BACKENDS = {
    "whisper": Backend("whisper.recogniser:Whisper", "whisper.conversion:convert_checkpoint"),
    "wav2vec2": Backend("wav2vec2.recogniser:Wav2Vec2", "wav2vec2.conversion:convert_checkpoint"),
    "parakeet_tdt": Backend(
        "parakeet.recogniser:Parakeet", "parakeet.conversion:convert_checkpoint"
    ),
    "remote": Backend("remote:RemoteRecogniser", name_pattern=r"(?is)([^=]*=)?\s*https?://.*"),
    "transformers": Backend(
        "transformers_pipeline:TransformersPipeline", name_pattern=f"{TRANSFORMERS_PREFIX}.*"
    ),
}


def find_external_backend(name: str) -> Backend | None:
    """Return the back end whose `name_pattern` matches the whole of `name`."""
    for backend in BACKENDS.values():
        if backend.name_pattern and re.fullmatch(backend.name_pattern, name):
            return backend
    return None


def import_object(path: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{path}")
