"""Panel integration tests with real recognisers and synthesised speech."""

import json
from dataclasses import asdict
from random import Random

import numpy as np
import pytest

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, decode_audio
from collector.speech.audio.voice_activity import Span
from collector.speech.decision import calibration, panel_run, simulation
from collector.speech.decision.results import RecognitionResult
from collector.speech.recognisers import load_recogniser
from collector.speech.text.normalisation import Language, split_words
from tests.support.voice import synthesise_wav

pytestmark = pytest.mark.heavy

EN = Language("en")
SPOKEN_TEXT = "My brother keeps the boat in a shed behind the house."
THRESHOLD = 3


def synthesise_audio(text):
    return decode_audio(synthesise_wav(text)).resample(SAMPLE_RATE)


def concatenate_audio(*parts):
    return Audio(np.concatenate([part.samples for part in parts]), SAMPLE_RATE)


def generate_silence(seconds):
    return Audio(np.zeros(seconds * SAMPLE_RATE, "f"), SAMPLE_RATE)


def get_reason_codes(result):
    return [reason.code for reason in result.reasons]


@pytest.fixture(scope="module")
def whispers():
    return [load_recogniser("openai/whisper-base"), load_recogniser("openai/whisper-tiny")]


@pytest.fixture(scope="module")
def panel(whispers):
    recognisers = [*whispers, load_recogniser("facebook/wav2vec2-base-960h")]
    return panel_run.PanelRun(
        recognisers,
        concatenate_audio(generate_silence(3), synthesise_audio(SPOKEN_TEXT), generate_silence(4)),
        EN,
    )


@pytest.mark.parametrize(
    "prompt",
    [SPOKEN_TEXT, SPOKEN_TEXT.upper(), "my brother – keeps (the boat) in a shed; behind the house"],
)
def test_a_correct_reading_is_accepted_and_timed_in_the_whole_recording(panel, prompt):
    result = panel.verify(prompt, "evidence", THRESHOLD)
    assert (result.verdict, result.suggestion, len(result.heard)) == ("accepted", prompt, 3)
    times = [time for word in result.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert times[0] == pytest.approx(3.5, abs=0.2)
    assert times[-1] == pytest.approx(panel.audio.duration - 4.5, abs=0.35)
    assert json.dumps(result.to_json(), allow_nan=False)


@pytest.mark.parametrize(
    ("prompt", "doubtful"),
    [
        ("My brother keeps the old boat in a shed behind the house.", "old"),
        ("My brother keeps boat in a shed behind the house.", "boat"),
        ("My mother keeps the boat in a shed behind the house.", "mother"),
        ("My brother keeps the boat in a shed behind the houses.", "houses."),
    ],
)
def test_one_wrong_word_is_located_and_corrected_in_the_suggestion(panel, prompt, doubtful):
    result = panel.verify(prompt, "evidence", THRESHOLD)
    assert (result.verdict, result.suggestion) == ("review", SPOKEN_TEXT)
    assert max(result.words, key=lambda word: word.doubt).text == doubtful


@pytest.mark.parametrize("prompt", ["Nobody saw who took my umbrella.", "la " * 500, "?", "你好 7"])
def test_unrelated_sentence_scores_zero_and_requires_review(panel, prompt):
    result = panel.verify(prompt, "evidence", THRESHOLD)
    assert (result.verdict, get_reason_codes(result), result.points) == (
        "review",
        ["other_sentence"],
        0,
    )


@pytest.mark.parametrize("kind", simulation.REPEAT_KINDS)
def test_whisper_only_panel_detects_restarts_and_repeats(whispers, panel, kind):
    words = [Span(word.start, word.end) for word in panel.verify(SPOKEN_TEXT, "exact", None).words]
    audio = simulation.alter_audio(kind, panel.audio, words, Random(0))
    assert "repeat" in get_reason_codes(
        panel_run.verify_clip(whispers, audio, SPOKEN_TEXT, EN, "exact")
    )


def test_separately_synthesised_restart_is_detected(whispers):
    audio = synthesise_audio(f"My brother keeps, {SPOKEN_TEXT}")
    assert "repeat" in get_reason_codes(
        panel_run.verify_clip(whispers, audio, SPOKEN_TEXT, EN, "exact")
    )


def test_repeated_prompt_words_are_not_flagged_as_repeats(whispers):
    prompt = "Red lorry, yellow lorry, red lorry, yellow lorry."
    assert "repeat" not in get_reason_codes(
        panel_run.verify_clip(whispers, synthesise_audio(prompt), prompt, EN, "exact")
    )


def test_trailing_speech_is_detected(whispers):
    audio = concatenate_audio(
        synthesise_audio(SPOKEN_TEXT), generate_silence(2), synthesise_audio("How do I stop it?")
    )
    assert (
        panel_run.verify_clip(whispers, audio, SPOKEN_TEXT, EN, "evidence", THRESHOLD).verdict
        == "review"
    )


def test_silence_is_unusable_with_empty_transcripts(whispers):
    result = panel_run.verify_clip(whispers, generate_silence(3), SPOKEN_TEXT, EN)
    assert (result.verdict, result.points, set(result.heard.values())) == ("unusable", 0, {""})
    assert panel_run.recognise_clip(whispers[0], generate_silence(3), SPOKEN_TEXT, EN).text == ""


def test_verification_reuses_the_cached_recognition(whispers, monkeypatch):
    audio = synthesise_audio(SPOKEN_TEXT)
    alone = panel_run.verify_clip(whispers, audio, SPOKEN_TEXT, EN, "evidence", THRESHOLD)
    stored = json.dumps(asdict(panel_run.recognise_clip(whispers[0], audio, SPOKEN_TEXT, EN)))
    monkeypatch.setattr(whispers[0], "create_scorer", None)
    heard = [RecognitionResult(**json.loads(stored))]
    assert (
        panel_run.verify_clip(whispers, audio, SPOKEN_TEXT, EN, "evidence", THRESHOLD, cached=heard)
        == alone
    )


def test_long_recording_is_verified_to_its_end(whispers):
    sentences = [
        f"The {who} walked to the {where} and waited there until it was dark."
        for who in ("teacher", "farmer")
        for where in ("market", "station", "bridge", "river")
    ]
    audio, prompt = concatenate_audio(*map(synthesise_audio, sentences)), " ".join(sentences)
    panel = panel_run.PanelRun(whispers[:1], audio, EN)
    assert audio.duration > 35 and len(panel.excerpts) > 1
    assert get_reason_codes(panel.verify(prompt, "evidence", THRESHOLD)) == ["small_panel"]
    result = panel.verify(prompt[: -len("dark.")] + "light.", "evidence", THRESHOLD)
    (wrong,) = [word for word in result.words if word.doubtful]
    assert (wrong.text, len(result.words)) == ("light.", len(split_words(prompt)))
    assert wrong.end > audio.duration - 1.5


def test_trial_separates_the_correct_reading_from_every_error(whispers):
    trial = calibration.run_trial(
        whispers, synthesise_audio(SPOKEN_TEXT), SPOKEN_TEXT, EN, prompt="My sister keeps a boat."
    )
    assert set(trial) == {"correct", "real", *simulation.PROMPT_KINDS, *simulation.AUDIO_KINDS}
    assert trial["correct"][0] <= 1
    wrong = [margin for kind in ("real", *simulation.PROMPT_KINDS) for margin in trial[kind]]
    assert all(margin is None or margin > 1 for margin in wrong)
