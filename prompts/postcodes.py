"""Postcode parsing and truncation to the stored prefix."""

import re
import unicodedata
from collections.abc import Collection

from collector.errors import InputError
from prompts.models import Campaign

MAX_PREFIX_LENGTH = 4

# Countries whose postcodes begin with a fixed number of digits.
DIGITS = {
    country: digits
    for digits, countries in {
        3: "AD FO IS",
        4: "AT AU AZ BE BG CH CY DK GL HT HU LI LU LV MD NL NO NZ PH SI ZA",
        5: "AX CZ DE EE ES FI FR GR HR ID IT KR LT MX MY PK PL RS SE SK TH TR UA US",
        6: "CN IN RO RU SG",
        7: "IL JP PT",
        8: "BR",
    }.items()
    for country in countries.split()
}
# Countries that have postcodes with a leading zero, which a spreadsheet drops.
LEADING_ZEROS = {
    *("AU", "BR", "CN", "DE", "ES", "FI", "FR", "IT", "JP", "KR", "LT", "MX", "MY", "NO", "NZ"),
    *("PL", "RO", "SG", "SK", "TR", "UA", "US", "ZA"),
}
_NUMBER = re.compile(r"([0-9]+)(?:\.0)?")
_ENDINGS = {"NL": "(?:[A-Z]{2})?", "US": r"(?:\d{4})?"}
_BRITISH = {"GB", "GG", "IM", "JE"}
_BRITISH_CODE = re.compile(r"([A-Z]{1,2}\d[A-Z\d]?)(?: ?\d[A-Z]{2}| \d)?")
_BRITISH_AREAS = (
    "AB|AL|B|BA|BB|BD|BH|BL|BN|BR|BS|BT|CA|CB|CF|CH|CM|CO|CR|CT|CV|CW|DA|DD|DE|DG|DH|DL|DN|DT|DY|"
    "E|EC|EH|EN|EX|FK|FY|G|GL|GU|GY|HA|HD|HG|HP|HR|HS|HU|HX|IG|IM|IP|IV|JE|KA|KT|KW|KY|L|LA|LD|LE|"
    "LL|LN|LS|LU|M|ME|MK|ML|N|NE|NG|NN|NP|NR|NW|OL|OX|PA|PE|PH|PL|PO|PR|RG|RH|RM|S|SA|SE|SG|SK|SL|"
    "SM|SN|SO|SP|SR|SS|ST|SW|SY|TA|TD|TF|TN|TQ|TR|TS|TW|UB|W|WA|WC|WD|WF|WN|WR|WS|WV|YO|ZE"
)
# Retired districts match, since a contributor may give a childhood address. Only a few areas have
# a district 0, and only London's districts are subdivided by a letter.
_BRITISH_PREFIX = re.compile(
    rf"(?:{_BRITISH_AREAS})(?:[1-9]\d?)?|(?:BL|BS|CM|CR|FY|HA|PR|SL|SS)0"
    r"|(?:E|EC|N|NW|SE|SW|W|WC)[1-9][A-Z]"
)
# Leading digits that a country's postal system assigns to no address. A campaign's regions cannot
# decide this: its table may cover only part of the country.
_UNASSIGNED_RANGES = {
    **dict.fromkeys(["AT", "BE", "BG", "CH", "CY", "CZ", "HU", "IN", "LU", "NL", "PT"], "0"),
    **dict.fromkeys(["DE", "FR"], "00"),
    "ES": "00|5[3-9]|[6-9]",
    "SE": "0|32|48|49|99",
    "US": "00[0-4]",
}


def parse_prefix(campaign: Campaign, value: str) -> str:
    """Return the stored prefix of `value`, a whole postcode or a prefix; "" if it is blank."""
    code = " ".join(re.findall(r"[^\W_]+", _normalise_code(value[:40])))
    if not value.strip():
        return ""
    prefix = (
        _parse_british_code(campaign, code)
        if campaign.country in _BRITISH
        else _parse_generic_code(campaign, code)
    )
    if not prefix or not _is_assigned(campaign.country, prefix):
        # The message omits `value`, since a whole postcode must stay out of logs.
        raise InputError("That is not a postcode of this campaign's country.", "postcode")
    return truncate_prefix(campaign, prefix)


def has_numeric_postcodes(campaign: Campaign, values: Collection[str], heading: str = "") -> bool:
    """Return whether `values` are full postcodes whose leading zeros may have been stripped."""
    numbers = [match[1] for match in map(_NUMBER.fullmatch, values) if match]
    if campaign.country not in LEADING_ZEROS or any(number[0] == "0" for number in numbers):
        return False
    is_postcode_heading = bool(re.search("post|zip", heading, re.IGNORECASE))
    return is_postcode_heading or any(len(number) > campaign.prefix_length for number in numbers)


def restore_postcode(campaign: Campaign, value: str, *, is_numeric_column: bool) -> str:
    """Undo a spreadsheet's conversion of the postcode `value` to a number, as in "2100.0".

    Raise `InputError` if `value` could be either a prefix or a postcode without its zeros.
    """
    number = _NUMBER.fullmatch(value)
    if not number or not is_numeric_column:
        return number[1] if number else value
    digits, length = number[1], DIGITS[campaign.country]
    if len(digits) < campaign.prefix_length or not _is_assigned(
        campaign.country, digits.zfill(length)
    ):
        return digits
    if len(digits) == campaign.prefix_length < length:
        raise InputError(
            f"The region has {len(digits)} digits in a column of {length}-digit postcodes, so it "
            "may have lost its leading zeros. Format the column as text and type them again.",
            "postcode",
        )
    return digits.zfill(length)


def truncate_prefix(campaign: Campaign, prefix: str) -> str:
    """Truncate a valid `prefix` to `campaign.prefix_length`."""
    if campaign.country not in _BRITISH:
        return prefix[: campaign.prefix_length]
    # EH1 and EH12 are different districts, so an outward code is kept whole or as its area.
    return (
        prefix
        if campaign.prefix_length > 2
        else get_enclosing_prefixes(campaign.country, prefix)[-1]
    )


def is_prefix(label: str) -> bool:
    """Return whether `label` is a postcode prefix rather than the name of a place or area."""
    return bool(re.fullmatch("[A-Z0-9]+", label))


def get_enclosing_prefixes(country: str, prefix: str) -> list[str]:
    """Return `prefix` and its ancestors: 114, 11, 1; or SW1A, SW1, SW."""
    if prefix and not is_prefix(prefix):
        return [prefix]
    if country in _BRITISH and (parts := re.fullmatch(r"([A-Z]+)(\d+)[A-Z]?", prefix)):
        return list(dict.fromkeys([prefix, parts[1] + parts[2], parts[1]]))
    if country in _BRITISH:
        return [prefix]
    return [prefix[:length] for length in range(len(prefix), 0, -1)]


def get_prefix_length_choices(country: str) -> dict[int, str]:
    """Map each prefix length allowed in `country` to its label; none is a full postcode."""
    if country in _BRITISH:
        return {2: "The area: EH", MAX_PREFIX_LENGTH: "The outward code: EH12"}
    max_length = min(MAX_PREFIX_LENGTH, DIGITS.get(country, 4) - 1)
    kind = "digit" if country in DIGITS else "character"
    return {
        n: f"The first {n} {kind}s" if n > 1 else f"The first {kind}"
        for n in range(1, max_length + 1)
    }


def get_default_prefix_length(country: str) -> int:
    """Return a town-level prefix length for `country` that omits at least two digits."""
    return MAX_PREFIX_LENGTH if country in _BRITISH else min(3, DIGITS.get(country, 5) - 2)


def parse_region_prefix(country: str, value: str) -> str:
    """Validate and normalise `value` as a region or dialect area prefix of any length."""
    code = _normalise_code(value).strip().removesuffix(".0")  # as pandas writes a whole number
    prefix = re.sub(r"[\s-]", "", _strip_country_code(country, code))
    pattern = r"[A-Z]{1,2}(\d[A-Z\d]?)?" if country in _BRITISH else r"[A-Z0-9]{1,10}"
    if not re.fullmatch(r"[0-9]{1,10}" if country in DIGITS else pattern, prefix):
        raise InputError(f"“{value[:40]}” is not the beginning of a postcode.", "postcode")
    return prefix


def _is_assigned(country: str, prefix: str) -> bool:
    """Return whether `prefix` is in a range that the postal system of `country` assigns."""
    if country in _BRITISH:
        return bool(_BRITISH_PREFIX.fullmatch(prefix))
    return not (country in _UNASSIGNED_RANGES and re.match(_UNASSIGNED_RANGES[country], prefix))


def _normalise_code(value: str) -> str:
    """Convert `value` to upper case and ASCII digits."""
    folded = unicodedata.normalize("NFKC", value).upper()
    return re.sub(r"\d", lambda digit: str(int(digit[0])), folded)


def _strip_country_code(country: str, code: str) -> str:
    """Remove `country` from the start of `code`, as in "MD-2001" and "AD100"."""
    if not country or country in _BRITISH:  # IM1 and JE2 are districts
        return code
    # In Brunei, BN is the code of a district.
    return re.sub(rf"^{country}(?:[ -]+|(?<!BN)(?=\d{{3}}))", "", code)


def _parse_british_code(campaign: Campaign, code: str) -> str:
    if campaign.prefix_length <= 2 and re.fullmatch(r"[A-Z]{1,2}", code):
        return code
    code = re.sub(r"^(GB|UK) ?(?=[A-Z])", "", code)
    match = _BRITISH_CODE.fullmatch(code) or _BRITISH_CODE.fullmatch(code.replace(" ", ""))
    return match[1] if match else ""


def _parse_generic_code(campaign: Campaign, code: str) -> str:
    country, compact = campaign.country, code.replace(" ", "")
    if country not in DIGITS:
        compact = _strip_country_code(country, code).replace(" ", "")
        usable = re.fullmatch(r"(?=.*\d)[A-Z0-9]{1,10}", compact)
        return compact if usable and len(compact) >= campaign.prefix_length else ""
    # A length between the prefix's and the whole is refused: it may have lost a leading zero.
    whole = rf"\d{{{DIGITS[country]}}}{_ENDINGS.get(country, '')}"
    mark = f"{country}|{country[0]}|FIN"  # as in SE-114 55 and the older S-114 55
    match = re.fullmatch(rf"(?:{mark})?({whole}|\d{{{campaign.prefix_length}}})", compact)
    return match[1] if match else ""
