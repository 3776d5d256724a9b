"""Validating and importing a campaign's overrides of the game's texts."""

from dataclasses import dataclass

from collector.errors import InputError
from collector.game.catalogue import SECTIONS
from collector.game.texts import ENGLISH_TEXTS, get_default_texts, is_translated
from collector.tables.errors import Problem
from collector.tables.reading import read_table
from collector.verification.submission import has_recogniser
from collector.web.texts import find_placeholders, save_overrides
from prompts.models import Campaign

MAX_LENGTH = 1000
SCORING_PREFIXES = ("result_", "retake_", "share_", "board_", "nickname_")
COLUMNS = ("key", "section", "default", "text")


@dataclass(frozen=True)
class EditableText:
    """An interface text. `missing` means no translation or override, so English is the fallback."""

    key: str
    section: str
    default: str
    override: str
    missing: bool


def _get_unused_prefixes(campaign: Campaign) -> tuple[str, ...]:
    """Return the key prefixes of the texts that no page of `campaign` shows."""
    if campaign.collects_stimuli:
        return ("collect_", "dataset_", *SCORING_PREFIXES)
    return ("words_", "collect_") if has_recogniser(campaign) else ("words_", *SCORING_PREFIXES)


def list_editable_texts(campaign: Campaign) -> list[EditableText]:
    defaults, is_untranslated = (
        get_default_texts(campaign.language),
        not is_translated(campaign.language),
    )
    unused_prefixes = _get_unused_prefixes(campaign)
    texts = []
    for section, keys in SECTIONS.items():
        for key in keys:
            if key.startswith(unused_prefixes):
                continue
            override = campaign.texts.get(key, "")
            has_words = any(character.isalpha() for character in defaults[key])
            texts.append(
                EditableText(
                    key,
                    section,
                    defaults[key],
                    override,
                    is_untranslated and has_words and not override,
                )
            )
    return texts


def validate_override(key: str, value: str) -> str:
    text = " ".join(value.split())
    if len(text) > MAX_LENGTH:
        raise InputError(f"The text has {len(text):,} characters; the maximum is {MAX_LENGTH:,}.")
    expected = find_placeholders(ENGLISH_TEXTS[key])
    if text and (missing := expected - find_placeholders(text)):
        raise InputError(
            f"Keep {_format_placeholders(missing)} as it is: the page puts a value there."
        )
    if unknown := find_placeholders(text) - expected:
        raise InputError(f"Unknown placeholder: no value for {_format_placeholders(unknown)}.")
    if text and key.startswith("nickname_") and not any(c.isalpha() for c in text):
        raise InputError("Enter a comma-separated list of words.")
    return text


def import_texts(campaign: Campaign, content: bytes, *, name: str) -> tuple[int, list[Problem]]:
    """Import text overrides from the table `content`; return the count and the invalid rows."""
    table = read_table(
        content,
        name=name,
        required=["key", "text"],
        aliases={"text": ["translation"]},
        lenient=True,
        max_rows=10 * len(ENGLISH_TEXTS),
    )
    changes, problems = {}, list(table.problems)
    for row in table:
        key = row["key"].lower()
        if key not in ENGLISH_TEXTS:
            problems.append(Problem(row.line, f"There is no text “{row['key'][:60]}”."))
        elif row["text"]:
            try:
                changes[key] = validate_override(key, row["text"])
            except InputError as error:
                problems.append(Problem(row.line, f"{key}: {error.detail}"))
    save_overrides(campaign, changes)
    return len(changes), sorted(problems)


def _format_placeholders(names: set[str]) -> str:
    return " and ".join(f"{{{name}}}" for name in sorted(names))
