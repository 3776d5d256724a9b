"""Patterns, variant selection and the points of each prompt kind."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.errors import InputError
from collector.speech.decision import rules
from collector.speech.decision.prompt_kinds import ScoringInput, get_kind
from collector.speech.decision.results import Reason, Word
from collector.speech.decision.variant_selection import verify_pattern
from collector.speech.text.normalisation import Language
from collector.speech.text.patterns import Pattern

ENGLISH = Language("en")
SENTENCE = "The {child|bairn} sat on the {sofa|settee}."
WORDS = ["bun", "cob", "bap", "barm", "teacake", "muffin"]


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, unique=True), max_size=3), st.data())
def test_expansion_matches_back_to_its_choices(variables, data):
    pattern = Pattern((*[" and the "] * len(variables), " here."), tuple(map(tuple, variables)))
    choices = [data.draw(st.sampled_from(variants)) for variants in variables]
    assert Pattern.parse(str(pattern)) == pattern
    assert pattern.match_text(pattern.expand(choices), ENGLISH) == choices


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        (SENTENCE, "the bairn sat on the couch", ["bairn", None]),
        ("{roll|bread roll|cob}", "It's a bread roll.", ["bread roll"]),
        ("{roll|bread roll|cob}", "a roll", ["roll"]),
        ("{roll|cob}", "a roll or a cob", [None]),
        ("He {dived|dove} in.", "He drove in", [None]),
    ],
)
def test_match_text_returns_only_unambiguous_variants(source, text, expected):
    assert Pattern.parse(source).match_text(text, ENGLISH) == expected


@pytest.mark.parametrize(
    ("kind", "text", "variants", "cause"),
    [
        ("read", "A {bun|} here", "", "at least two"),
        ("read", "A {bun|Bun} here", "", "listed twice"),
        ("read", "A {bun|cob} {here", "", "stray"),
        ("read", "A {bun|cob here", "", "stray"),
        ("read", "A bun", "bun|cob", "in the text"),
        ("Own words", "A {bun|cob}", "", "has no variants"),
        ("name", "What is this?", "", "needs variants"),
        ("sing", "La la", "", "not one of"),
    ],
)
def test_invalid_prompt_error_names_the_cause(kind, text, variants, cause):
    with pytest.raises(InputError, match=cause):
        get_kind(kind).parse(text, variants)


def test_prompt_variants_do_not_count_as_recogniser_errors():
    spec = get_kind("").parse(SENTENCE)
    assert spec.text == "The child sat on the sofa."
    assert spec.compute_points(ScoringInput("The bairn sat on the settee", ENGLISH)) == 0
    assert spec.compute_points(ScoringInput("The barn sat on the settee", ENGLISH)) == 17


def test_free_speech_is_scored_by_lower_error_rate_once_confirmed():
    spec = get_kind("own_words").parse("The child is tired.")
    scoring = ScoringInput("the barn is jiggered", ENGLISH)
    assert spec.compute_points(scoring) == 0
    confirmed = replace(scoring, standard_text="The child is tired.")
    assert spec.compute_points(confirmed) == 50
    assert spec.compute_points(replace(confirmed, reference="The bairn is jiggered.")) == 25


@pytest.mark.parametrize(
    ("scores", "doubt", "expected"),
    [((-9, -1), 0.1, "cob"), ((-1.2, -1), 0.1, None), ((-19, -9), 0.95, None)],
)
def test_close_or_doubtful_variant_goes_to_review(scores, doubt, expected):
    def verify_text(text):
        empty = rules.build_unusable_result({}, Reason("", ""))
        words = (Word(text, 0, 1, doubt),)
        return replace(empty, verdict="accepted", reasons=(), attempted=True, words=words)

    result = verify_pattern(Pattern.parse("{bun|cob}"), lambda texts: scores, verify_text)
    assert result.variants == (expected,)
    assert result.verdict == ("accepted" if expected else "review")
