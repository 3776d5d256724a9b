"""The words for abbreviations and symbols, from CLDR and from lexicon.toml."""

import re
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale, localedata
from babel.numbers import get_currency_name
from babel.units import format_unit

# Whisper's codes where CLDR has another.
CLDR_CODES = {"tl": "fil", "jw": "jv", "cmn": "zh"}
CURRENCIES = {
    "$": "USD MXN",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₽": "RUB",
    "₺": "TRY",
    "₩": "KRW",
    "₴": "UAH",
    "₪": "ILS",
    "฿": "THB",
    "₫": "VND",
    "₦": "NGN",
}
UNIT_SYMBOLS = {
    "%": "concentr-percent",
    "‰": "concentr-permille",
    "°": "angle-degree",
    "°c": "temperature-celsius",
    "°f": "temperature-fahrenheit",
}
ABBREVIATED_UNITS = ("kilometer", "centimeter", "millimeter", "kilogram", "milligram", "milliliter")
# Together these select every plural form of most languages. The general plural comes first.
PLURAL_COUNTS = (5, 1, 2, 11)


def get_words(language_code: str, key: str) -> list[str]:
    """Return the list under `key` in lexicon.toml's table for `language_code`, or []."""
    return list(_load_lexicon().get(CLDR_CODES.get(language_code, language_code), {}).get(key, []))


@cache
def list_abbreviations(language_code: str) -> list[tuple[str, ...]]:
    """Return the (abbreviation, expansion) pairs for `language_code`."""
    pairs = [tuple(entry.split("=")) for entry in get_words(language_code, "abbreviations")]
    for locale in _get_locales(language_code):
        for unit in ABBREVIATED_UNITS:
            short_name = _format_template(5, unit, "short", locale).replace("{}", "")
            pairs += [
                (short_name, _format_template(count, unit, "long", locale).replace("{}", ""))
                for count in PLURAL_COUNTS
            ]
    return list(dict.fromkeys(pairs))


@cache
def get_symbol_templates(symbol: str, language_code: str) -> list[str]:
    """Return the readings of an amount with `symbol`, such as "{} dollars" for "$"."""
    templates = get_words(language_code, symbol)
    for locale in _get_locales(language_code):
        for count in PLURAL_COUNTS:
            if symbol in UNIT_SYMBOLS:
                templates.append(_format_template(count, UNIT_SYMBOLS[symbol], "long", locale))
            for currency in CURRENCIES.get(symbol, "").split():
                name = get_currency_name(currency, count, locale)
                templates += [f"{{}} {word}" for word in (*_find_unit_words(name, locale), name)]
    if symbol in ("°c", "°f"):
        templates += get_symbol_templates("°", language_code)
    # CLDR repeats the symbol where it has no word for it.
    return [
        template
        for template in dict.fromkeys(templates)
        if "{}" in template and symbol[0] not in template
    ]


@cache
def get_month_names(language_code: str) -> set[str]:
    return {
        word.casefold()
        for locale in _get_locales(language_code)
        for context in ("format", "stand-alone")
        for name in locale.months[context]["wide"].values()
        for word in name.split()[-1:]
    }


def _find_unit_words(currency_name: str, locale: Locale) -> list[str]:
    """Return the words of `currency_name` that most currencies share: "dollars" in "US dollars"."""
    counts = _count_currency_words(locale)
    words = re.split(r"[\s-]", currency_name)
    max_count = max(counts[word[:4].casefold()] for word in words)
    return [word for word in reversed(words) if counts[word[:4].casefold()] == max_count]


@cache
def _count_currency_words(locale: Locale) -> Counter[str]:
    """Count the words in `locale`'s currency names by four-letter prefix, to ignore inflection."""
    words = re.split(r"[\s-]", " ".join(locale.currencies.values()).casefold())
    return Counter(word[:4] for word in words)


def _format_template(count: int, unit: str, length: Any, locale: Locale) -> str:
    return re.sub(r"\d+", "{}", format_unit(count, unit, length, locale=locale), count=1)


def _get_locales(language_code: str) -> list[Locale]:
    codes = ["en", "en_GB"] if language_code == "en" else [language_code]
    codes = [CLDR_CODES.get(code, code) for code in codes]
    return [Locale.parse(code) for code in codes if code.isidentifier() and localedata.exists(code)]


@cache
def _load_lexicon() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
