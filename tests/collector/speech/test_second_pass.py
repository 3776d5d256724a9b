"""The second pass's rules and the substitution weights, on constructed scores."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.speech.decision.differences import find_differences
from collector.speech.decision.results import Reason, RecognitionResult
from collector.speech.decision.rules import decide_verdict
from collector.speech.decision.second_pass import needs_second_pass, run_second_pass
from collector.speech.decision.substitutions import (
    ReviewedReading,
    compute_cost_weight,
    learn_known_errors,
)
from collector.speech.text.normalisation import Language
from tests.support.second_pass import FakeSecondPass

EN = Language("en")
PROMPT = "Well, the band plays tonight."
MISREAD = "Well, the choir plays tonight."


def run_first_pass(transcript=MISREAD, cost=8, known_errors=(), prompt=PROMPT):
    evidence = {
        "weight": 1,
        "costs": [0, 0, cost, 0, 0, 0],
        "objections": [0] * 6,
        "times": [[index, index + 1] for index in range(5)],
        "unexplained": {},
    }
    recognitions = [RecognitionResult(name, transcript, 0, True, evidence) for name in "ab"]
    return decide_verdict(recognitions, prompt, EN, [], "evidence", 3, known_errors)


def run_both_passes(transcript, scores, first_pass=None):
    model = FakeSecondPass([transcript], scores)
    return run_second_pass(model, [0], PROMPT, EN, first_pass or run_first_pass())


def test_clip_is_accepted_when_the_prompt_outscores_its_rivals():
    first_pass = run_first_pass()
    assert needs_second_pass(first_pass)
    result = run_both_passes(PROMPT, {PROMPT: -1})
    assert (result.verdict, result.passes, result.suggestion) == ("accepted", 2, PROMPT)
    assert list(result.heard) == ["a", "b", FakeSecondPass.name]
    assert not any(word.doubtful for word in result.words)


@pytest.mark.parametrize("code", ["repeat", "extra_speech", "cut_off", "clipping", "duplicate"])
def test_safeguard_is_never_overridden(code):
    first_pass = run_first_pass()
    first_pass = replace(first_pass, reasons=(*first_pass.reasons, Reason(code, "")))
    result = run_both_passes(PROMPT, {PROMPT: 0}, first_pass)
    assert (result.verdict, result.reasons) == ("review", (Reason(code, ""),))


def test_suggestion_uses_the_second_pass_transcript():
    first_pass = run_first_pass("Well, the quire plays tonight.")
    result = run_both_passes(MISREAD, {MISREAD: 0, PROMPT: -15}, first_pass)
    assert (result.verdict, result.suggestion, result.margin) == ("review", MISREAD, 15)
    assert [word.text for word in result.words if word.doubtful] == ["band"]


def test_transcript_in_another_language_does_not_hide_a_misreading():
    result = run_both_passes("Wel, de bent pleest toenait.", {PROMPT: -20, MISREAD: -10})
    assert (result.verdict, result.margin) == ("review", 10)


def test_word_that_the_first_pass_omits_is_not_filled_in():
    result = run_both_passes(PROMPT, {PROMPT: 0}, run_first_pass("Well, the plays tonight."))
    assert (result.verdict, result.suggestion) == ("review", "Well, the plays tonight.")


def test_word_that_the_second_pass_inserts_counts_despite_a_small_gain():
    transcript = "Well, the big band plays tonight."
    assert run_both_passes(transcript, {transcript: 0, PROMPT: -1}).verdict == "review"


def test_prompt_outside_the_vocabulary_is_not_accepted():
    assert run_both_passes(PROMPT, {PROMPT: -math.inf, MISREAD: -math.inf}).verdict == "review"


def test_costs_in_a_later_excerpt_keep_their_word_index():
    model = FakeSecondPass(["Well, the", "band played tonight."], {"band played tonight.": 0})
    model.scores |= {"Well, the": 0, "band plays tonight.": -20}
    result = run_second_pass(model, [0, 1], PROMPT, EN, run_first_pass())
    assert [word.text for word in result.words if word.doubtful] == ["plays"]


@given(st.floats(0, 10), st.floats(0, 7))
def test_verdict_follows_from_the_reported_margin_and_threshold(cost, threshold):
    first_pass = replace(run_first_pass(), threshold=threshold)
    result = run_both_passes(MISREAD, {MISREAD: 0, PROMPT: -cost}, first_pass)
    assert result.threshold <= threshold
    assert (result.verdict == "accepted") == (result.margin <= result.threshold)


@pytest.mark.parametrize(
    ("expected", "heard", "is_discounted"),
    [
        ("slabs", "slaps", True),
        ("tonight", "to night", True),
        ("sköldpadda", "skuldpadda", True),
        ("молоко", "малако", True),
        ("brother", "sister", False),
        ("band", "bands", False),
        ("ragazza", "ragazzo", False),
        ("in", "on", False),
        ("the old band", "the band", False),
    ],
)
def test_only_similar_sounding_substitutions_cost_less(expected, heard, is_discounted):
    (difference,) = find_differences(expected, heard, EN)
    assert (compute_cost_weight(difference, ()) < 1) == is_discounted


@pytest.mark.parametrize(
    ("readings", "expected_verdict"),
    [
        ([("a", PROMPT), ("b", PROMPT), ("c", PROMPT)], "accepted"),
        ([("a", PROMPT), ("b", PROMPT), ("b", PROMPT)], "review"),
        ([("a", PROMPT), ("b", PROMPT), ("c", PROMPT), ("d", MISREAD)], "review"),
    ],
    ids=["three speakers", "two speakers", "also misread"],
)
def test_error_on_confirmed_readings_costs_less(readings, expected_verdict):
    reviewed = [ReviewedReading(speaker, text, [MISREAD]) for speaker, text in readings]
    known_errors = learn_known_errors(PROMPT, reviewed, EN)
    assert run_first_pass(cost=5, known_errors=known_errors).verdict == expected_verdict
    other_word = run_first_pass("Well, the group plays tonight.", 5, known_errors=known_errors)
    assert other_word.verdict == "review"
