"""Hashes that identify an imported recording independently of its audio encoding.

They are not keyed with the site's secret, because a backup is restored without it.
"""

import hashlib
import json
import unicodedata
from pathlib import PureWindowsPath


def compute_file_key(*, speaker: str, file_name: str, text: str) -> str:
    """Hash the stem of `file_name` with `speaker`, or with `text` if `speaker` is empty.

    The directory and the extension are ignored, because re-encoding usually changes them.
    """
    stem = PureWindowsPath(file_name).stem  # splits at both kinds of slash
    return _hash_fields("file", speaker, stem, "" if speaker else text)


def compute_prompt_key(*, speaker: str, prompt_text: str) -> str:
    """Hash `speaker` and `prompt_text`, as the key of a clip with no stored file name."""
    return _hash_fields("prompt", speaker, prompt_text)


def _hash_fields(*fields: str) -> str:
    normalised = [unicodedata.normalize("NFKC", field).casefold().split() for field in fields]
    return hashlib.sha256(json.dumps(normalised).encode()).hexdigest()
