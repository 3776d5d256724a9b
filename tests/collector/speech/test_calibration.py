import json
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.errors import InputError
from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.audio.voice_activity import Span
from collector.speech.decision import simulation
from collector.speech.decision.calibration import choose_threshold, get_initial_threshold
from collector.speech.recognisers.model_selection import get_default_recognisers
from collector.speech.text.alignment import align_words
from collector.speech.text.normalisation import Language

EN = Language("en")


def build_trials(count, **kinds):
    correct = [step / 4 for step in range(1, 21)]
    return [{"correct": correct, "added": [None] * 6, "swapped": [9.0] * 6} | kinds] * count


def test_threshold_keeps_headroom_below_misreading_margins():
    calibration = choose_threshold(build_trials(30, dropped=[3.1]))
    assert calibration.threshold == 2.5
    assert json.dumps(calibration.to_json())
    (chosen,) = [line for line in calibration.format_table().splitlines() if "chosen" in line]
    assert chosen.split()[:3] == ["2.50", "50%", "0.0%"]


def test_threshold_is_the_lowest_that_accepts_most_correct_readings():
    assert choose_threshold(build_trials(30, correct=[1.0] * 99 + [5.0])).threshold == 1


@pytest.mark.parametrize("kind", ["word_cut", "restart", "real"])
def test_every_error_kind_limits_the_threshold(kind):
    assert choose_threshold(build_trials(30, **{kind: [2.0]})).threshold == 1.25


def test_threshold_is_none_with_too_few_trials():
    assert choose_threshold(build_trials(5)).threshold is choose_threshold([]).threshold is None
    assert choose_threshold(build_trials(5), bound=0.1).threshold is not None
    with pytest.raises(InputError, match="between 0 and 1"):
        choose_threshold(build_trials(30), bound=2)


def test_default_threshold_stays_until_the_trials_refute_or_raise_it():
    assert choose_threshold(build_trials(5), default=3).threshold == 3
    assert choose_threshold(build_trials(30), default=3).threshold == 5
    assert choose_threshold(build_trials(30, dropped=[2.0]), default=3).threshold == 1.25


@pytest.mark.parametrize(("code", "expected"), [("en", 5.25), ("sv", 3), ("de", 2), ("ja", 2)])
def test_default_panel_has_an_initial_threshold_in_every_language(code, expected):
    assert get_initial_threshold(get_default_recognisers(code), Language(code)) == expected


@given(st.lists(st.floats(0, 40), min_size=1, max_size=20), st.floats(0.01, 0.3))
def test_the_bound_holds_on_the_trials(margins, bound):
    threshold = choose_threshold(build_trials(20, dropped=margins), bound).threshold
    if threshold is not None:
        assert sum(margin <= threshold for margin in margins) / (12 + len(margins)) <= bound


@given(st.sampled_from(simulation.PROMPT_KINDS), st.integers())
def test_a_misreading_differs_by_one_word(kind, seed):
    prompt = "Well, the bands played on."
    altered = simulation.alter_prompt(kind, prompt, EN, Random(seed), ["It is a dog."])
    errors = [pair.kind for pair in align_words(prompt, altered, EN) if pair.kind != "match"]
    assert errors == [{"added": "insertion", "dropped": "deletion"}.get(kind, "substitution")]


@pytest.mark.parametrize("kind", simulation.AUDIO_KINDS)
def test_alter_audio_changes_duration_without_copying_samples(kind):
    samples = np.random.default_rng(0).normal(0, 0.1, 3 * SAMPLE_RATE).astype("f")
    words = [Span(index / 2, index / 2 + 0.5) for index in range(6)]
    altered = simulation.alter_audio(kind, Audio(samples, SAMPLE_RATE), words, Random(1))
    assert altered.duration > 3.3 if kind in simulation.REPEAT_KINDS else altered.duration < 2.65
    assert np.isin(altered.samples, samples).sum() < len(samples) * 1.01
    assert simulation.alter_audio(kind, Audio(samples, SAMPLE_RATE), words[:2], Random(1)) is None
