"""Language and country lookups from CLDR data."""

from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global
from babel.languages import get_official_languages

# Groupings and placeholders that CLDR lists among the countries.
NON_COUNTRY_CODES = {"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"}
# People name the language, where a study may name its written standard.
MACROLANGUAGES = {"cmn": "zh", "nb": "no", "nn": "no"}


def parse_locale(code: str) -> Locale:
    try:
        return Locale.parse(code.replace("-", "_"))
    except UnknownLocaleError, ValueError:
        return Locale("en")


def get_base_language(code: str) -> str:
    """Return the language subtag of `code` ("en" for "en-GB"), or its macrolanguage."""
    base = code.replace("_", "-").partition("-")[0].lower()
    return MACROLANGUAGES.get(base, base)


def is_language_code(code: str) -> bool:
    return get_base_language(code) in Locale("en").languages


def get_language_choices(page_language: str, study_language: str) -> list[tuple[str, str]]:
    names = {**Locale("en").languages, **parse_locale(page_language).languages}
    codes = {get_base_language(code) for code in names if len(code) == 2} | {
        get_base_language(study_language)
    }
    return _sort_by_name({code: names.get(code, code) for code in codes})


def get_country_choices(page_language: str = "en") -> list[tuple[str, str]]:
    names = parse_locale(page_language).territories
    return _sort_by_name(
        {
            code: names.get(code, english)
            for code, english in Locale("en").territories.items()
            if code.isalpha() and code not in NON_COUNTRY_CODES
        }
    )


@cache
def find_official_countries(language: str) -> list[str]:
    """Return the countries where `language` is official, nationally or regionally."""
    return sorted(
        country
        for country in get_global("territory_languages")
        if get_base_language(language)
        in map(get_base_language, get_official_languages(country, regional=True, de_facto=True))
    )


def _sort_by_name(names: dict[str, str]) -> list[tuple[str, str]]:
    return sorted(names.items(), key=lambda entry: entry[1].casefold())
