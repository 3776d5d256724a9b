"""Model names for public output, without local directory paths."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import PurePosixPath

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@.*)?")
_HUB_CACHE_PATH = re.compile(r"/models--([^/]+?)--([^/]+)/snapshots/[^/]+/?$")


def get_public_name(name: str) -> str:
    """Return `name` unchanged if it is a hub id, or without its parent directories if a path."""
    if _HUB_ID.fullmatch(name):
        return name
    if match := _HUB_CACHE_PATH.search(name):
        return f"{match[1]}/{match[2]}"
    return PurePosixPath(name).name or "model"


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Append " (2)", " (3)" and so on to duplicates in `names`, preserving their order."""
    unique_names: list[str] = []
    for name in names:
        candidates = (name if number == 1 else f"{name} ({number})" for number in count(1))
        unique_names.append(next(each for each in candidates if each not in unique_names))
    return unique_names
