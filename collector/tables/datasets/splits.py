"""Split names, and the spellings that datasets use for them."""

import re
from pathlib import PurePath

ALL_SPLITS = "all"
# The aliases that the Hugging Face Hub recognises in file and directory names.
SPLIT_ALIASES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def normalise_split(name: str) -> str:
    """Return the canonical split for `name`, such as "Dev" or "test.clean"; else case-fold it."""
    return _find_split_alias(name) or name.strip().casefold()


def infer_split(root: PurePath, relative_path: PurePath) -> str:
    """Return the split of the innermost matching component of `relative_path` or `root`, or ""."""
    splits = filter(None, map(_find_split_alias, reversed(relative_path.parts)))
    return next(splits, SPLIT_ALIASES.get(root.name.casefold(), ""))


def _find_split_alias(name: str) -> str:
    tokens = re.split(r"[\W_\d]+", name.casefold())
    return next((SPLIT_ALIASES[token] for token in tokens if token in SPLIT_ALIASES), "")
