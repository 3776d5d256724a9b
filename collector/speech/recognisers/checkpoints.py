"""Access to model files in a local directory or on the Hugging Face hub, without unpickling."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from collector.speech.audio.decoding import Samples
from collector.speech.recognisers.base import (
    HubTokenRejectedError,
    HubUnreachableError,
    ProgressCallback,
    UnusableModelError,
)

PERMANENT_ERROR_STATUSES = (400, 401, 403, 404, 410, 451)
PICKLE_FILENAME = "pytorch_model.bin"


class Checkpoint:
    def __init__(self, name: str, progress: ProgressCallback, commit: str | None = None) -> None:
        self.name = name
        # Defaults to the commit of the first download, so that all files come from one commit.
        self.commit = commit
        self.progress = progress
        path = Path(name).expanduser()
        self.directory = path.resolve() if path.is_dir() else None
        self.repository, _, self.requested_revision = name.partition("@")
        if not self.directory and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.repository):
            raise UnusableModelError(
                f"{name} is neither a directory nor a hub id such as owner/model."
            )

    @property
    def digest(self) -> str:
        """A hash of a local model's file sizes and modification times, or of a hub model's name."""
        files = sorted(self.directory.iterdir()) if self.directory else []
        stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return hashlib.sha256(repr(stamps or self.name).encode()).hexdigest()[:12]

    @property
    def revision(self) -> str:
        return self.digest if self.directory else self.require_file("config.json").parent.name

    def fetch_latest_revision(self) -> str:
        """Return the revision that `name` resolves to now, bypassing the download cache."""
        if self.directory:
            return self.digest
        from huggingface_hub import constants

        metadata = self._fetch_metadata("config.json", self.requested_revision)
        if metadata is None or not metadata.commit_hash:
            raise UnusableModelError(f"{constants.ENDPOINT} returns no commit for {self.name}.")
        return str(metadata.commit_hash)

    def require_file(self, filename: str) -> Path:
        if path := self.find_file(filename):
            return path
        cause = "its directory has no" if self.directory else "the hub does not give its"
        raise UnusableModelError(f"{self.name} cannot be loaded: {cause} {filename}.")

    def find_file(self, filename: str) -> Path | None:
        if self.directory:
            return self.directory / filename if (self.directory / filename).is_file() else None
        from huggingface_hub import hf_hub_download

        if filename.endswith((".safetensors", ".bin")):
            self.progress(f"Downloading {self.name}")
        revision = self.commit or self.requested_revision or None
        path = self._call_hub(lambda: hf_hub_download(self.repository, filename, revision=revision))
        if not path:
            return None
        self.commit = self.commit or Path(path).parent.name
        return Path(path)

    def read_json(self, filename: str, *, required: bool = False) -> dict[str, Any]:
        """Parse `filename`. Return an empty dict if it is missing and not `required`."""
        path = self.require_file(filename) if required else self.find_file(filename)
        return json.loads(path.read_text(encoding="utf-8")) if path else {}

    def require_settings(self, actual: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
        """Raise if `actual` has a key of `expected` with a different value."""
        for key, value in expected.items():
            if actual.get(key, value) != value:
                raise UnusableModelError(
                    f"{self.name} is not supported: {key} is {actual[key]!r}, expected {value!r}."
                )

    def open_weights(self) -> Weights:
        paths = self._find_safetensors() or self._find_hub_conversion()
        if not paths:
            raise UnusableModelError(
                f"{self.name} has no safetensors weights; pickles are not read."
            )
        self.progress(f"Converting {self.name}")
        return Weights(paths)

    def _list_shards(self, filename: str) -> list[str]:
        return sorted(set(self.read_json(f"{filename}.index.json").get("weight_map", {}).values()))

    def _find_safetensors(self) -> list[Path]:
        if path := self.find_file("model.safetensors"):
            return [path]
        return [self.require_file(shard) for shard in self._list_shards("model.safetensors")]

    def _find_hub_conversion(self) -> list[Path]:
        """Return the safetensors files that the hub's bot converted from this commit's pickles.

        The bot's pull request is not updated when the model is, so the hashes of the pickles in
        its tree are compared with this commit's.
        """
        if self.directory:
            return []
        from huggingface_hub import get_repo_discussions

        filenames = self._list_shards(PICKLE_FILENAME) or [PICKLE_FILENAME]
        expected_hashes = self._fetch_hashes(filenames, self.revision)
        if None in expected_hashes:
            return []
        pull_requests = get_repo_discussions(
            self.repository, author="SFconvertbot", discussion_type="pull_request"
        )
        for pull_request in self._call_hub(lambda: list(pull_requests)) or []:
            reference = pull_request.git_reference
            if self._fetch_hashes(filenames, reference) == expected_hashes:
                conversion = Checkpoint(f"{self.repository}@{reference}", self.progress)
                if paths := conversion._find_safetensors():
                    return paths
        return []

    def _fetch_hashes(self, filenames: list[str], revision: str | None) -> list[str | None]:
        return [getattr(self._fetch_metadata(name, revision), "etag", None) for name in filenames]

    def _fetch_metadata(self, filename: str, revision: str | None) -> Any:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(self.repository, filename, revision=revision or None)
        return self._call_hub(lambda: get_hf_file_metadata(url))

    def _call_hub[T](self, request: Callable[[], T]) -> T | None:
        """Return the result of `request`, or None if it fails with a permanent HTTP error."""
        try:
            return request()
        # The hub's client raises its HTTP library's errors as well as its own.
        except Exception as error:
            from huggingface_hub import get_token

            status_code = _get_status_code(error)
            # Without a token, 401 means that the repository is missing or private.
            if status_code == 401 and get_token():
                raise HubTokenRejectedError(
                    f"{self.name} could not be downloaded: the hub rejected the access token "
                    "(HTTP 401). Renew or unset HF_TOKEN, or the token of `hf auth login`."
                ) from error
            if status_code in PERMANENT_ERROR_STATUSES:
                return None
            raise HubUnreachableError(
                f"{self.name} could not be downloaded ({type(error).__name__}). Is the network up?"
            ) from error


class Weights(Mapping[str, Samples]):
    """float32 tensors by name, read on access to bound the memory of a conversion."""

    def __init__(self, paths: list[Path]) -> None:
        import ml_dtypes  # noqa: F401 (registers bfloat16 with NumPy)
        from safetensors import safe_open

        self._open_file = cast(Callable[..., Any], safe_open)
        keys_by_path = {path: self._open_file(path, "numpy").keys() for path in paths}
        self._paths = {key: path for path, keys in keys_by_path.items() for key in keys}

    def __getitem__(self, key: str) -> Samples:
        with self._open_file(self._paths[key], "numpy") as file:
            return np.asarray(file.get_tensor(key), np.float32)

    def __contains__(self, key: object) -> bool:
        return key in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _get_status_code(error: BaseException | None) -> int | None:
    """Return the HTTP status code of the first response in the exception chain of `error`."""
    while error is not None:
        if status_code := getattr(getattr(error, "response", None), "status_code", None):
            return int(status_code)
        error = error.__cause__
    return None
