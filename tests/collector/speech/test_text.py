import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.speech.decision.points import MAX_POINTS, compute_points
from collector.speech.text.alignment import AlignmentStep, align_words, is_equivalent
from collector.speech.text.normalisation import Language, join_words, normalise_text, split_words

SV = Language("sv", [["i morgon", "imorgon"], ["de", "dom"], ["dem", "dom"]])
EN = Language("en-GB")
texts = st.one_of(st.text(max_size=30), st.text("ab å1,.-%'你", max_size=20))


@pytest.mark.parametrize(
    ("one", "other", "language"),
    [
        ("7 sjömän", "Sju sjömän.", SV),
        ("1 hus", "ett hus", SV),
        ("1 bil", "en bil", SV),
        ("år 1984.", "år nittonhundraåttiofyra", SV),
        ("3,5", "tre komma fem", SV),
        ("3,5", "3.5", SV),
        ("10 000", "tio tusen", SV),
        ("10 000", "10000", SV),
        ("100 kr", "hundra kr", SV),
        ("1000", "tusen", SV),
        ("den 3:e", "den tredje", SV),
        ("Vi ses i morgon!", "vi ses imorgon", SV),
        ("får", unicodedata.normalize("NFD", "FÅR"), SV),
        ("the 21st, 5%", "the twenty-first five percent", EN),
        ("105", "a hundred and five", EN),
        ("in 1984", "in nineteen eighty-four", EN),
        ("don’t – “go”", "Don't go.", EN),
        ("high-rise", "high rise", EN),
        ("high-rise", "highrise", EN),
        ("21 Straße", "einundzwanzig STRASSE", Language("de")),
        ("你好。", "你 好", Language("zh")),
        ("7", "7", Language("haw")),
    ],
)
def test_orthographic_variants_are_equivalent(one, other, language):
    assert is_equivalent(one, other, language)
    assert is_equivalent(other, one, language)
    assert compute_points(one, other, language) == 0


@pytest.mark.parametrize(
    ("one", "other", "language"),
    [
        ("får", "far", SV),
        ("en", "ett", SV),
        ("de", "dem", SV),
        ("3,5", "35", SV),
        ("7", "åtta", SV),
        ("1", "tjugoett", SV),
        ("i morgon", "imorgon", Language("sv")),
        ("we'll", "well", EN),
        ("कि", "की", Language("hi")),
        ("", "", EN),
        ("...", "!", EN),
        ("yes", "", EN),
    ],
)
def test_different_words_are_not_equivalent(one, other, language):
    assert not is_equivalent(one, other, language)


def test_normalisation_keeps_combining_vowel_signs():
    assert normalise_text("हिंदी, भाषा!") == "हिंदी भाषा"


def test_alignment_keeps_the_original_spelling():
    assert align_words("Ses i morgon, kära vän!", "Ja ses imorgon vänner", SV) == [
        AlignmentStep("insertion", "", "Ja"),
        AlignmentStep("match", "Ses", "ses"),
        AlignmentStep("match", "i morgon,", "imorgon"),
        AlignmentStep("deletion", "kära", ""),
        AlignmentStep("substitution", "vän!", "vänner"),
    ]


@given(texts, texts)
def test_alignment_covers_every_word_once(expected, heard):
    pairs = align_words(expected, heard, SV)
    assert join_words([pair.expected for pair in pairs]) == join_words(split_words(expected))
    assert sum(len(split_words(pair.expected)) for pair in pairs) == len(split_words(expected))
    assert sum(len(split_words(pair.heard)) for pair in pairs) == len(split_words(heard))


@given(texts)
def test_equivalence_is_reflexive_and_normalisation_idempotent(text):
    assert is_equivalent(text, text, EN) == bool(split_words(text))
    assert normalise_text(normalise_text(text)) == normalise_text(text)


PROMPT = "Sju sjösjuka sjömän sköttes väl."


def test_points_increase_with_word_errors():
    heard = [PROMPT, "Sju sjösjuka sjömän köptes väl.", "Ju fö sjuka sjömän köptes väl."]
    assert [compute_points(PROMPT, text, SV) for text in heard] == [0, 20, 80]


def test_unrelated_transcript_scores_zero():
    assert (
        compute_points(PROMPT, "Textning av Britt Borglund", SV)
        == compute_points(PROMPT, "", SV)
        == 0
    )
    assert compute_points(PROMPT, "Sju sjösjuka sjömän köptes", SV, attempted=False) == 0


def test_attempted_reading_scores_despite_low_similarity():
    assert compute_points(PROMPT, "Who? Who? Come on.", SV, attempted=True) == MAX_POINTS
    assert compute_points(PROMPT, "Who? Who? Come on.", SV, reference=PROMPT) == MAX_POINTS


def test_misreading_scores_zero_against_the_reference():
    said = "Sju sjösjuka sjökor köptes väl."
    assert compute_points(PROMPT, said, SV) == 40
    assert compute_points(PROMPT, said, SV, reference=said) == 0
    assert compute_points(PROMPT, "Hej på dej", SV, reference="Hej på dig") == 0


@given(texts, texts, texts)
def test_points_are_bounded_by_the_prompt_score_and_the_maximum(prompt, heard, reference):
    most = compute_points(prompt, heard, SV, attempted=True)
    assert 0 <= compute_points(prompt, heard, SV, reference=reference) <= most <= MAX_POINTS
