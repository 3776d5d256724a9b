"""The on-disk cache of converted models. Each is downloaded and converted once, under a lock."""

import filecmp
import json
import os
import re
import shutil
import struct
from pathlib import Path

import platformdirs
from filelock import FileLock
from safetensors import SafetensorError

from collector.errors import InputError
from collector.speech.recognisers.base import (
    HubTokenRejectedError,
    HubUnreachableError,
    ProgressCallback,
    Recogniser,
    UnusableModelError,
)
from collector.speech.recognisers.checkpoints import Checkpoint
from collector.speech.recognisers.registry import BACKENDS, import_object

# Part of each directory's name: increment it when a conversion's output changes.
LAYOUT_VERSION = 4
METADATA_FILENAME = "recogniser.json"


def get_models_directory() -> Path:
    default = platformdirs.user_cache_path("misheard") / "models"
    return Path(os.environ.get("MISHEARD_MODELS_DIR") or default).expanduser()


def open_recogniser(
    name: str, progress: ProgressCallback, revision: str | None = None
) -> Recogniser:
    directory = prepare_model(name, progress, revision)
    metadata = _read_metadata(directory)
    recogniser_class = import_object(BACKENDS[metadata["family"]].class_path)
    recogniser: Recogniser = recogniser_class(name, metadata["revision"], directory)
    recogniser.size_bytes = sum(path.stat().st_size for path in directory.iterdir())
    return recogniser


def prepare_model(name: str, progress: ProgressCallback, revision: str | None = None) -> Path:
    """Return the directory of the converted model `name`, with no hub request if it exists.

    Without `revision`, a hub model is at the commit that this machine fetched first. A local
    model whose `revision` was never converted on this machine is converted from its current files.
    """
    checkpoint = Checkpoint(name, progress)
    label = re.sub(r"[^\w.]+", "-", name).strip("-.")[-60:]
    directory = get_models_directory() / f"{label}-{checkpoint.digest}-{LAYOUT_VERSION}"
    if revision and not (directory.exists() and read_revision(directory) == revision):
        pinned_directory = get_models_directory() / f"{label}-{revision}-{LAYOUT_VERSION}"
        if pinned_directory.exists() or not checkpoint.directory:
            checkpoint.commit, directory = revision, pinned_directory
    if directory.exists():
        return directory
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{directory}.lock"):
        if not directory.exists():
            # The rename is atomic, so an interrupted conversion leaves no incomplete model.
            partial, rejection_path = Path(f"{directory}.partial"), Path(f"{directory}.refused")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                _convert_model(checkpoint, partial)
                partial.rename(directory)
            except UnusableModelError as error:
                rejection_path.write_text(error.detail, encoding="utf-8")
                raise
            except HubTokenRejectedError:
                raise
            except HubUnreachableError:
                # Offline, a cached rejection applies, so that the next candidate can be loaded.
                if rejection_path.exists():
                    raise UnusableModelError(rejection_path.read_text(encoding="utf-8")) from None
                raise
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return directory


def has_same_weights(
    name: str, old_revision: str, new_revision: str, progress: ProgressCallback
) -> bool:
    """Return whether `old_revision` and `new_revision` of `name` convert to identical files."""
    old, new = (
        prepare_model(name, progress, revision) for revision in (old_revision, new_revision)
    )
    if (read_revision(old), read_revision(new)) != (old_revision, new_revision):
        return False
    filenames = {path.name for path in (*old.iterdir(), *new.iterdir())} - {METADATA_FILENAME}
    matching_files, _, _ = filecmp.cmpfiles(old, new, filenames, shallow=False)
    return len(matching_files) == len(filenames)


def read_revision(directory: Path) -> str:
    return _read_metadata(directory)["revision"]


def _read_metadata(directory: Path) -> dict[str, str]:
    return dict(json.loads((directory / METADATA_FILENAME).read_text(encoding="utf-8")))


def _convert_model(checkpoint: Checkpoint, directory: Path) -> None:
    try:
        config = checkpoint.read_json("config.json", required=True)
        # A faster-whisper checkpoint's configuration names no model type.
        family = config.get("model_type", "whisper")
        backend = BACKENDS.get(family)
        if not (backend and backend.converter_path):
            raise UnusableModelError(
                f"{checkpoint.name} is {family}, not Whisper, wav2vec2 or Parakeet TDT."
            )
        import_object(backend.converter_path)(checkpoint, config, directory)
    except InputError:
        raise
    except (LookupError, ValueError, SafetensorError, struct.error) as error:
        raise UnusableModelError(f"{checkpoint.name} is damaged or incomplete: {error}") from error
    metadata = {"family": family, "revision": checkpoint.revision}
    (directory / METADATA_FILENAME).write_text(json.dumps(metadata), encoding="utf-8")
