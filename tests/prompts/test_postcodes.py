import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from collector.errors import InputError
from prompts.models import Campaign
from prompts.postcodes import (
    DIGITS,
    get_enclosing_prefixes,
    get_prefix_length_choices,
    parse_prefix,
    parse_region_prefix,
)


def get_prefix(country, length, value):
    return parse_prefix(Campaign(country=country, prefix_length=length), value)


@pytest.mark.parametrize(
    ("country", "length", "value", "prefix"),
    [
        *[
            ("SE", 3, value, "114")
            for value in (
                "114 55",
                "11455",
                "SE-11455",
                "se 114 55",
                "S-114\xa055.",
                "１１４５５",
                "114",
            )
        ],
        ("SE", 3, "  ", ""),
        ("DE", 2, "D-01067", "01"),
        ("NO", 2, "0150", "01"),
        ("NL", 2, "1012 ab", "10"),
        ("US", 3, "02134-1234", "021"),
        ("PL", 2, "00-950", "00"),
        *[("GB", 4, value, "EH1") for value in ("eh1 1yz", "EH11YZ", "eh1", "UK EH1 1YZ", "EH1 1")],
        ("GB", 4, "EH11 1YZ", "EH11"),
        ("GB", 3, "eh121yz", "EH12"),
        ("GB", 4, "sw1a1aa", "SW1A"),
        ("GB", 4, "m1 1ae", "M1"),
        ("GB", 2, "m1 1ae", "M"),
        ("GB", 2, "eh", "EH"),
        ("CA", 3, "k1a 0b1", "K1A"),
        ("CA", 3, "CA-K1A 0B1", "K1A"),
    ],
)
def test_parse_prefix_accepts_common_formats(country, length, value, prefix):
    assert get_prefix(country, length, value) == prefix


@pytest.mark.parametrize(
    ("country", "value"),
    [("SE", "Malmö"), ("SE", "114 555"), ("SE", "NO-11455"), ("DE", "1067"), ("GB", "90210")],
)
def test_invalid_postcode_error_omits_the_input(country, value):
    with pytest.raises(InputError) as error:
        get_prefix(country, 3, value)
    assert error.value.code == "postcode"
    assert value not in error.value.detail


@given(st.sampled_from(sorted(DIGITS)), st.data())
def test_prefix_is_shorter_than_the_postcode(country, data):
    code = data.draw(st.text("0123456789", min_size=DIGITS[country], max_size=DIGITS[country]))
    try:
        prefix = get_prefix(country, max(get_prefix_length_choices(country)), code)
    except InputError:
        reject()  # an unassigned range
    assert code.startswith(prefix)
    assert 0 < len(prefix) < len(code)
    assert get_prefix(country, max(get_prefix_length_choices(country)), prefix) == prefix


def test_enclosing_prefixes_respect_british_districts():
    assert get_enclosing_prefixes("GB", "EH12") == ["EH12", "EH"]
    assert get_enclosing_prefixes("GB", "SW1A") == ["SW1A", "SW1", "SW"]
    assert get_enclosing_prefixes("SE", "114") == ["114", "11", "1"]


@pytest.mark.parametrize(
    ("country", "value"),
    [
        *[("SE", value) for value in ("???", "-", "000 00", "012 34", "321 00", "999 99", "499")],
        *[("GB", value) for value in ("???", "ZZ99 9ZZ", "QQ1", "EH0 1AA", "EH01", "EH1A 1AA")],
        *[("DE", "00123"), ("ES", "53001"), ("NL", "0123 AB"), ("US", "00012"), ("FR", "00100")],
    ],
)
def test_unassigned_postcode_is_rejected(country, value):
    with pytest.raises(InputError, match="not a postcode"):
        get_prefix(country, 4 if country == "GB" else 3, value)


@pytest.mark.parametrize("outward_code", ["E20", "AB1", "CR0", "W1X", "JE2"])
def test_new_and_retired_british_districts_are_accepted(outward_code):
    assert get_prefix("GB", 4, f"{outward_code} 1AA") == outward_code


@pytest.mark.parametrize(
    ("country", "value", "expected"),
    [
        ("MD", "MD-2001", "2001"),
        ("AZ", "az 1800", "1800"),
        ("AD", "AD100", "100"),
        ("VG", "VG1110", "1110"),
        ("SE", "SE-114 55", "11455"),
        ("JE", "JE2", "JE2"),
        ("BN", "BN1311", "BN1311"),
    ],
)
def test_country_code_is_not_part_of_a_prefix(country, value, expected):
    assert parse_region_prefix(country, value) == expected
    assert get_prefix(country, 2, value) == expected[:2]
