"""Spoken forms of numbers, from CLDR's spell-out rules."""

from functools import cache, lru_cache
from itertools import islice, product

import regex
from unicode_rbnf import FormatOptions, FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from collector.speech.text.lexicon import CLDR_CODES, get_symbol_templates, get_words
from collector.speech.text.normalisation import UNIT_SYMBOL

MAX_DIGITS = 15
MAX_READINGS = 400
GROUPED = regex.compile(r"(?P<integer>\d{1,3}(?P<separator>[., ])\d{3}(?:\2\d{3})*)([.,]\d\d?)?")
AMOUNT = regex.compile(
    rf"(?P<sign>-?)(?P<prefix>{UNIT_SYMBOL}?)(?P<digits>\d(?:[\d., ]*\d)?)"
    rf"(?P<suffix>° ?[cf]|{UNIT_SYMBOL}?)"
)
PRICE = regex.compile(r"(.+)[.,](\d\d)")
ORDINAL = regex.compile(r"(\d+)(?:\.|[:-]?(\p{L}+))")
ORDINAL_SUFFIXES = {"st", "nd", "rd", "th", "a", "e", "er", "re", "ère", "ème", "o"}
DECADE = regex.compile(r"(\d*0)'?s")


@lru_cache(maxsize=4096)
def spell_number(written: str, language_code: str, scale_word: str = "") -> tuple[str, ...]:
    """Return the spoken forms of the numeral `written`, the most common first.

    `written` has a format such as "7", "3,5", "21st", "1980s", "-5" or "$20". `scale_word`, such
    as "million", is inserted between the amount and its currency.
    """
    if not _load_engine(language_code) or sum(map(str.isdecimal, written)) > MAX_DIGITS:
        return ()
    amount = AMOUNT.fullmatch(written)
    if not amount or amount["digits"] == written:
        return tuple(_spell_unsigned(written, language_code))
    # The digits stay among the readings, for "20 dollars" and "minus 5".
    readings = [*_spell_unsigned(amount["digits"], language_code), amount["digits"]]
    if symbol := amount["prefix"] or amount["suffix"].replace(" ", ""):
        templates = get_symbol_templates(symbol, language_code)
        readings = _fill_templates(templates, [f"{text} {scale_word}".strip() for text in readings])
        if price := regex.match(r"\p{Sc}", symbol) and PRICE.fullmatch(amount["digits"]):
            readings = _spell_price(price[1], int(price[2]), templates, language_code) + readings
    if amount["sign"]:
        readings = _fill_templates(_get_minus_templates(language_code), readings)
    return tuple(readings)


def spell_day(written: str, language_code: str) -> list[str]:
    """Return the ordinal readings of `written`, a day of the month such as "3" or "3rd"."""
    day = regex.fullmatch(r"(\d\d?)(?::?\p{L}{1,3})?", written)
    if not day or not 1 <= int(day[1]) <= 31:
        return []
    ordinals = _apply_rules(int(day[1]), language_code, FormatPurpose.ORDINAL)
    return _fill_templates(["{}", *get_words(language_code, "date")], ordinals)


def get_numeric_keys(phrase: str) -> list[str]:
    """Return comparison keys for the number in `phrase`, independent of its formatting.

    Keys are shared by "10 000" and "10000", by "3,5" and "3.5", and by "€20" and "20€".
    """
    amount = AMOUNT.fullmatch(phrase)
    if not amount:
        return []
    digits = amount["digits"]
    values = [digits] if regex.fullmatch(r"\d+([.,]\d+)?", digits) else []
    if grouped := GROUPED.fullmatch(digits):
        values.append(grouped["integer"].replace(grouped["separator"], "") + (grouped[3] or ""))
    affixes = amount["sign"] + amount["prefix"] + amount["suffix"]
    return [affixes + value.replace(",", ".") for value in values]


@cache
def get_scale_words(language_code: str) -> set[str]:
    """Return the words for thousand, million, billion and trillion in `language_code`."""
    return {
        text.split()[-1].casefold()
        for count, exponent in product((1, 2, 5), (3, 6, 9, 12))
        for text in _apply_rules(count * 10**exponent, language_code)
    }


def _fill_templates(templates: list[str], readings: list[str]) -> list[str]:
    texts = (template.replace("{}", text) for text, template in product(readings, templates))
    return list(dict.fromkeys(islice(texts, MAX_READINGS)))


def _get_minus_templates(language_code: str) -> list[str]:
    pairs = zip(_apply_rules(-7, language_code), _apply_rules(7, language_code)[:1], strict=False)
    templates = [negative.replace(positive, "{}") for negative, positive in pairs]
    return [text for text in (*templates, *get_words(language_code, "minus")) if "{}" in text]


def _spell_price(integer: str, cents: int, templates: list[str], language_code: str) -> list[str]:
    """Spell `integer` and `cents` as in "three dollars fifty", "three fifty" or "fifty cents"."""
    units = _spell_unsigned(integer, language_code)[:4]
    if not cents:
        return _fill_templates(templates, units)
    cent_templates = ["{}", *get_words(language_code, "cents")]
    fractions = _fill_templates(cent_templates, _apply_rules(cents, language_code)[:2])
    if integer == "0":
        return _fill_templates(cent_templates[1:], _apply_rules(cents, language_code))
    prices = product(_fill_templates([*templates, "{}"], units), fractions)
    return [" ".join(parts) for parts in islice(prices, MAX_READINGS)]


def _spell_unsigned(written: str, language_code: str) -> list[str]:
    readings: list[str] = []
    if grouped := GROUPED.fullmatch(written):
        digits = grouped["integer"].replace(grouped["separator"], "")
        readings += _spell_unsigned(digits + (grouped[3] or ""), language_code)
    if ordinal := ORDINAL.fullmatch(written):
        suffix = "" if ordinal[2] in ORDINAL_SUFFIXES else ordinal[2] or ""
        ordinals = _apply_rules(int(ordinal[1]), language_code, FormatPurpose.ORDINAL)
        readings += [text for text in ordinals if text.endswith(suffix)]
    if language_code == "en" and (decade := DECADE.fullmatch(written)):
        years = _apply_rules(int(decade[1]), "en", FormatPurpose.YEAR)
        years += _spell_integer(decade[1], "en")
        readings += [regex.sub("y$", "ie", text) + "s" for text in years]
    parts = regex.findall(r"\d+|[\p{L}\p{M}]+|\S", written)
    choices = product(*(_spell_part(part, language_code) for part in parts))
    readings += [" ".join(filter(None, choice)) for choice in islice(choices, MAX_READINGS)]
    return list(dict.fromkeys(readings))


def _spell_part(part: str, language_code: str) -> list[str]:
    if part.isdecimal():
        return _spell_integer(part, language_code)
    if part in ".,":
        # The decimal separator is read, or omitted as in a time.
        texts = _apply_rules(2.5, language_code)[:1]
        words = [" ".join(text.split()[1:-1]) if " " in text else text[1:-1] for text in texts]
        return [*get_words(language_code, "point"), *words, ""]
    if regex.match(UNIT_SYMBOL, part):
        templates = get_symbol_templates(part, language_code)
        return [template.replace("{}", "").strip() for template in templates]
    return [part if part[0].isalpha() else ""]


def _spell_integer(digits: str, language_code: str) -> list[str]:
    number = int(digits)
    readings = _apply_rules(number, language_code)
    if len(digits) == 4:
        readings += _apply_rules(number, language_code, FormatPurpose.YEAR)
    if number >= 100 and digits[0] == "1":
        ones = _apply_rules(1, language_code)
        parts = [text.partition(" ") for text in readings]
        # Swedish writes "ett" as "et" before "tusen".
        tails = [tail for head, _, tail in parts if any(one.startswith(head) for one in ones)]
        articles = ["", *get_words(language_code, "one")]
        readings += [f"{article} {tail}" for tail in tails for article in articles]
    if len(digits) > 1:
        digit_words = [_apply_rules(int(digit), language_code) or [digit] for digit in digits]
        readings += [" ".join(words[index] for words in digit_words) for index in (0, -1)]
    if len(digits) == 2 and digits[0] == "0":
        readings += [f"{zero} {readings[0]}" for zero in get_words(language_code, "zero")]
    return list(dict.fromkeys(text.strip() for text in readings))


def _apply_rules(
    number: float, language_code: str, purpose: FormatPurpose = FormatPurpose.CARDINAL
) -> list[str]:
    """Spell `number` with every public spell-out rule set for `purpose`."""
    engine = _load_engine(language_code)
    if engine is None:
        return []
    names = [
        name
        for name, rules in engine.rulesets.items()
        if name.startswith("spellout")
        and not rules.is_private
        and FormatPurpose.from_ruleset_name(name) == purpose
    ]
    try:
        # Soft hyphens mark the parts of a compound such as "etthundra".
        result = engine.format_number(
            number, purpose, names, options=FormatOptions.PRESERVE_SOFT_HYPENS
        )
    except RbnfError, ValueError, KeyError:
        return []
    texts = [result.text, *result.text_by_ruleset.values()]
    return list(dict.fromkeys(regex.sub(r"[\xad-]", " ", text) for text in texts))


@cache
def _load_engine(language_code: str) -> RbnfEngine | None:
    code = CLDR_CODES.get(language_code, language_code)
    return RbnfEngine.for_language(code) if code in RbnfEngine.get_supported_languages() else None
