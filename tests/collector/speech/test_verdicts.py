"""The decision rules, on constructed recognition results."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.speech.decision.results import Reason, RecognitionResult
from collector.speech.decision.retakes import select_retake_code
from collector.speech.decision.rules import decide_verdict, mark_duplicate
from collector.speech.decision.suggestions import suggest_reference
from collector.speech.text.normalisation import Language, split_words

EN = Language("en")
PROMPT = "Well, the band plays tonight!"
MISREAD_TEXT = "well the bands plays tonight"
ZERO_COSTS = [0] * 6


def build_recognition(
    name, text=PROMPT, costs=ZERO_COSTS, *, objections=ZERO_COSTS, echo=0.1, attempted=True
):
    evidence = {
        "weight": 1,
        "costs": costs,
        "objections": objections,
        "times": [[index, index + 1] for index in range(5)],
        "unexplained": {"echo": [echo, 0.5, 1.5]},
    }
    return RecognitionResult(name, text, 0, attempted, evidence)


def decide_clip(*recognitions, rule="evidence", threshold=3, faults=()):
    return decide_verdict(recognitions, PROMPT, EN, faults, rule, threshold)


def get_reason_codes(result):
    assert (result.verdict == "accepted") == (not result.reasons)
    return [reason.code for reason in result.reasons]


def test_evidence_accepts_a_small_margin_that_exact_rejects():
    panel = build_recognition("a"), build_recognition("b", MISREAD_TEXT, [0, 0, 6, 0, 0, 0])
    assert (get_reason_codes(decide_clip(*panel)), decide_clip(*panel).margin) == ([], 2)
    assert get_reason_codes(decide_clip(*panel, rule="exact")) == ["differs"]
    uncalibrated = decide_clip(*panel, threshold=None)
    assert (uncalibrated.rule, get_reason_codes(uncalibrated)) == ("exact", ["differs"])


def test_doubtful_word_has_timestamp_and_suggestion():
    result = decide_clip(
        *(build_recognition(name, MISREAD_TEXT, [0, 0, 8, 1, 0, 0]) for name in "ab")
    )
    assert [word.text for word in result.words if word.doubtful] == ["band"]
    assert result.reasons == (Reason("differs", "Something else was heard at “band”.", 2, 3),)
    assert result.suggestion == "Well, the bands plays tonight!"


def test_trailing_speech_is_attributed_to_the_last_word():
    result = decide_clip(
        *(build_recognition(name, f"{PROMPT} Done.", [0, 0, 0, 0, 0, 9]) for name in "ab")
    )
    assert [word.text for word in result.words if word.doubtful] == ["tonight!"]


@pytest.mark.parametrize("index", [0, 1])
def test_extra_speech_in_transcript_counts_regardless_of_margin(index):
    texts = np.roll([f"Is it on now? {PROMPT}", PROMPT], index).tolist()
    result = decide_clip(*map(build_recognition, "ab", texts, strict=True))
    assert (result.margin, get_reason_codes(result)) == (0, ["extra_speech"])


def test_small_costs_do_not_accept_a_clip_that_no_recogniser_can_transcribe():
    garbled = "Hell a bond place to knit"
    result = decide_clip(build_recognition("a", garbled), build_recognition("b", garbled))
    assert get_reason_codes(result) == ["differs"]
    assert not get_reason_codes(
        decide_clip(build_recognition("a", garbled), build_recognition("b"))
    )


@pytest.mark.parametrize(("echo", "expected"), [(0.5, None), (1.2, None), (3, "repeat")])
def test_only_a_certain_restart_justifies_a_retake(echo, expected):
    costs = [0, 0, 20, 0, 0, 0]
    result = decide_clip(*(build_recognition(n, MISREAD_TEXT, costs, echo=echo) for n in "ab"))
    assert select_retake_code(result.to_json()["reasons"]) == expected


def test_presence_cost_of_one_recogniser_is_not_averaged():
    assert get_reason_codes(
        decide_clip(build_recognition("a"), build_recognition("b", objections=[0, 5, 0, 0, 0, 0]))
    ) == ["differs"]


@pytest.mark.parametrize("rule", ["exact", "evidence"])
def test_safeguards_apply_to_both_rules(rule):
    a, b = build_recognition("a"), build_recognition("b")
    assert get_reason_codes(decide_clip(a, b, rule=rule)) == []
    assert get_reason_codes(decide_clip(a, rule=rule)) == ["small_panel"]
    assert get_reason_codes(decide_clip(a, build_recognition("b", echo=3), rule=rule)) == ["repeat"]
    assert get_reason_codes(decide_clip(a, build_recognition("b", ""), rule=rule)) == ["differs"]
    assert get_reason_codes(decide_clip(a, b, rule=rule, faults=[Reason("clipping", "")])) == [
        "clipping"
    ]
    assert get_reason_codes(mark_duplicate(decide_clip(a, b, rule=rule))) == ["duplicate"]


def test_another_sentence_goes_to_review_with_the_transcript_as_suggestion():
    result = decide_clip(
        build_recognition("a", "Is it on?", attempted=False), build_recognition("b")
    )
    assert (result.verdict, get_reason_codes(result)) == ("review", ["other_sentence"])
    assert result.suggestion == "Is it on?"


costs = st.lists(st.floats(-5, 12), min_size=6, max_size=6)


@given(costs, costs, st.floats(0, 8))
def test_clip_is_accepted_iff_margin_is_within_threshold(one, other, threshold):
    result = decide_clip(
        build_recognition("a", costs=one), build_recognition("b", costs=other), threshold=threshold
    )
    assert (result.verdict == "accepted") == (result.margin <= threshold)
    assert any(word.doubtful for word in result.words) == (result.verdict == "review")


@pytest.mark.parametrize(
    ("prompt", "transcript", "expected"),
    [
        ("The gods left earth.", "the gods left the earth", "The gods left the earth."),
        ("The gods left earth.", "Gods left, Earth", "Gods left earth."),
        ("The gods left earth.", "Well the gods left earth now", "Well the gods left earth now."),
        ("Did they go, then?", "Did we go.", "Did we go?"),
        ("Seven men, at sea!", "7 hens at sea", "Seven hens, at sea!"),
        ("ALL IN CAPITALS", "All in capital.", "ALL IN CAPITAL"),
    ],
)
def test_suggestions_keep_the_prompts_spelling_and_punctuation(prompt, transcript, expected):
    doubtful_mask = np.ones(len(split_words(prompt)) + 1, bool)
    word_costs = 5.0 * doubtful_mask
    assert (
        suggest_reference(prompt, [transcript, transcript.lower()], doubtful_mask, word_costs, EN)
        == expected
    )
    assert suggest_reference(prompt, [transcript, prompt], doubtful_mask, word_costs, EN) == prompt
    assert (
        suggest_reference(prompt, [transcript, transcript], ~doubtful_mask, word_costs, EN)
        == prompt
    )


@pytest.mark.parametrize(
    ("first", "second", "cost", "expected"),
    [
        ("Well the bandage tonight", "Well the bundles tonight", 30, PROMPT),
        ("Well the band plays to night", "Well the band plays to night", 30, PROMPT),
        (MISREAD_TEXT, PROMPT, 30, "Well, the bands plays tonight!"),
        (MISREAD_TEXT, PROMPT, 6, PROMPT),
    ],
    ids=["garbled", "only a space", "sure", "unsure"],
)
def test_suggestion_replaces_a_whole_span_that_is_confirmed_or_certain(
    first, second, cost, expected
):
    costs = [0, 0, cost, 0, cost, 0]
    assert (
        decide_clip(
            build_recognition("a", first, costs), build_recognition("b", second, costs)
        ).suggestion
        == expected
    )
