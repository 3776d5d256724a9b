import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.speech.text.normalisation import Language
from review.desk.columns import align_to_columns, replace_word
from review.desk.proofreading import find_warnings

SWEDISH = Language("sv")
sentences = st.lists(st.sampled_from(["sju", "sjömän", "får", "far", "på", "skeppet"]), max_size=8)


@given(sentences.filter(bool), sentences)
def test_alignment_keeps_every_word_in_order(prompt, text):
    cells = align_to_columns(" ".join(prompt), " ".join(text), SWEDISH)
    assert len(cells) == 2 * len(prompt) + 1
    assert " ".join(cell.text for cell in cells).split() == text
    assert any(cell.differs for cell in cells) == (prompt != text)


def test_numeral_matches_number_word_and_preserves_columns():
    cells = align_to_columns("Twenty one red cars", "21 red bars", Language("en"))
    assert [(cell.text, cell.differs) for cell in cells[1::2]] == [
        ("21", False),
        ("", False),
        ("red", False),
        ("bars", True),
    ]


@pytest.mark.parametrize(
    ("reference", "column", "word", "expected"),
    [
        ("Får far får?", 5, "lamm.", "Får far lamm?"),
        ("Får far får?", 2, "min", "Får min far får?"),
        ("Får far får?", 5, "", "Får far?"),
        ("Får min far får?", 2, "", "Får far får?"),
        ("Nej men får far får?", 3, "mor", "Nej men får mor får?"),
        ("Får får?", 3, "far", "Får far får?"),
        ("", 1, "Får", "Får"),
        ("Får far får?", 99, "lamm", "Får far får?"),
    ],
)
def test_replace_word_changes_only_its_column(reference, column, word, expected):
    assert replace_word("Får far får?", reference, column, word, SWEDISH) == expected


KNOWN = ["My brother parked the car by the old harbour wall.", "my mother barked at 7"]


@pytest.mark.parametrize(
    ("reference", "warning"),
    [
        ("My 2 brothers", "Write “2” in words, as it was said."),
        ("my mother barked at 7", "Write “7” in words, as it was said."),
        ("My borther parked", "Is “borther” a typo for “brother”?"),
        ("by teh wall", "Is “teh” a typo for “the”?"),
        ("the old harbur", "Is “harbur” a typo for “harbour”?"),
        ("the old walll", "“walll” looks mistyped."),
        ("sj;man", "“sj;man” looks mistyped."),
        ("My [unclear] car", "“[unclear]” looks mistyped."),
    ],
)
def test_digits_and_typos_produce_a_warning(reference, warning):
    assert find_warnings(reference, KNOWN) == [warning]


@pytest.mark.parametrize(
    "reference",
    [
        KNOWN[0],
        "My mother parked a cat",
        "My brothers parked",
        "My brothe- brother",
        "My bairn",
        "",
    ],
)
def test_misreadings_produce_no_warning(reference):
    assert find_warnings(reference, KNOWN) == []
