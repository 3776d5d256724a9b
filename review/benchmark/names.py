"""Model names: a hub id, `id@revision` or a directory, with an optional `transformers:` prefix."""

import re
from collections.abc import Iterable

from collector.errors import InputError
from collector.speech.model_names import get_public_name
from collector.speech.recognisers.registry import TRANSFORMERS_PREFIX

MAX_MODELS = 50


def get_repository(name: str) -> str:
    """Return `name` without its runtime prefix, revision or deduplication suffix."""
    repository = get_public_name(name.removeprefix(TRANSFORMERS_PREFIX)).partition("@")[0]
    return re.sub(r" \(\d+\)$", "", repository).casefold()


def get_report_name(name: str) -> str:
    """Return `name` without a local model's parent directories, keeping its runtime prefix."""
    prefix = TRANSFORMERS_PREFIX if name.startswith(TRANSFORMERS_PREFIX) else ""
    return prefix + get_public_name(name.removeprefix(prefix))


def check_names(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"Model {name} is given twice.")
        seen.add(name)
    if len(seen) > MAX_MODELS:
        raise InputError(f"A benchmark takes up to {MAX_MODELS} models, got {len(seen)}.")
