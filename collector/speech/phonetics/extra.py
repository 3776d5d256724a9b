"""Checks for the optional `accent` extra. Safe to import without it."""

from importlib.util import find_spec

from collector.errors import InputError

MODULES = ("parselmouth", "pocketsphinx", "dtaidistance")
INSTALL_HINT = "Accent measures need the accent extra: pip install 'misheard[accent]'"


def is_installed() -> bool:
    return all(find_spec(module) for module in MODULES)


def require_installed() -> None:
    if not is_installed():
        raise InputError(INSTALL_HINT, code="missing_extra")
