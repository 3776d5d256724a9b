"""Text lookup for a campaign: its overrides, then the translation, then English."""

import re
from collections.abc import Mapping
from functools import cache

from django.utils import translation

from collector.game.catalogue import SECTIONS
from collector.web.texts import apply_overrides

ENGLISH_TEXTS = {key: text for section in SECTIONS.values() for key, text in section.items()}
TRANSLATED_LANGUAGES = ("en", "sv")


def is_translated(language: str) -> bool:
    return _get_primary_subtag(language) in TRANSLATED_LANGUAGES


def get_default_texts(language: str) -> dict[str, str]:
    """Return the texts for `language` by key, in English if it has no translation."""
    return dict(
        _translate_texts(_get_primary_subtag(language) if is_translated(language) else "en")
    )


def get_texts(language: str, overrides: Mapping[str, str]) -> dict[str, str]:
    """Return every text by key, with the non-blank `overrides` applied to the defaults."""
    return apply_overrides(get_default_texts(language), overrides)


def _get_primary_subtag(language: str) -> str:
    return re.split("[-_]", language.lower())[0]


@cache
def _translate_texts(language: str) -> dict[str, str]:
    # Django bundles a few words ("Save") in many languages. Asking only for the languages that
    # are translated in full keeps those from turning up in an otherwise English page.
    with translation.override(language):
        return {key: translation.gettext(text) for key, text in ENGLISH_TEXTS.items()}
