import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine, jensenshannon

from collector.speech.phonetics import posteriorgrams as ppg
from collector.speech.phonetics import vowels
from collector.speech.phonetics.acoustics import align_features, compute_acoustic_features
from collector.speech.phonetics.frames import analyse_frames
from collector.speech.phonetics.phones import ARPABET_VOWELS, MeasurementError
from collector.speech.phonetics.ranking import compute_rank_correlation
from collector.speech.phonetics.warping import compute_warping_path
from tests.collector.speech.phonetics.synthesis import degrade_audio, synthesise_vowel

IS_NON_SPEECH = ppg.find_non_speech_classes(["<pad>", "a", "b", "c", "|"])
DISTANCES = (ppg.compute_cosine_distance, ppg.compute_jensen_shannon_distance)
class_sequences = st.lists(st.integers(1, 3), min_size=1, max_size=12)


def build_posteriorgram(classes):
    return ppg.build_posteriorgram(np.eye(5)[classes] * 0.95 + 0.01, IS_NON_SPEECH)


def build_vowels(values):
    return [
        vowels.Vowel(f"w{n}", n, 1, 1, f"v{n}", n, 0.1, f1, f2, 5000)
        for n, (f1, f2) in enumerate(values)
    ]


def test_the_distances_are_cosine_and_jensen_shannon():
    p, q = np.array([0.7, 0.2, 0.1, 0]), np.array([0.1, 0.3, 0.6, 0])
    pair = ppg.Posteriorgram(p[None]), ppg.Posteriorgram(q[None])
    assert ppg.compute_cosine_distance(*pair) == pytest.approx(cosine(p, q))
    assert ppg.compute_jensen_shannon_distance(*pair) == pytest.approx(jensenshannon(p, q, base=2))


@given(class_sequences, class_sequences, st.integers(1, 30))
def test_distance_is_independent_of_blank_frames(first, second, blanks):
    def insert_blanks(classes):
        spikes = np.eye(5)[classes] * 0.95 + 0.01
        under_blank = 0.001 * spikes + 0.999 * np.eye(5)[0]
        return ppg.build_posteriorgram(
            np.hstack([spikes, *[under_blank] * blanks]).reshape(-1, 5), IS_NON_SPEECH
        )

    for distance in DISTANCES:
        slow = (build_posteriorgram(np.repeat(classes, blanks + 1)) for classes in (first, second))
        assert distance(insert_blanks(first), insert_blanks(second)) == pytest.approx(
            distance(*slow), abs=0.05
        )
        assert distance(insert_blanks([1]), insert_blanks([2])) > 0.9


@given(class_sequences, st.integers(1, 4))
def test_distance_is_invariant_to_tempo(classes, repeat_count):
    for distance in DISTANCES:
        assert distance(
            build_posteriorgram(classes), build_posteriorgram(np.repeat(classes, repeat_count))
        ) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("lengths", [(1, 1), (700, 150), (150, 700), (620, 600), (1, 300)])
def test_warping_path_is_complete_and_monotonic(lengths):
    random = np.random.default_rng(0)
    path = np.transpose(
        compute_warping_path(*(random.normal(size=(length, 3)) for length in lengths))
    )
    assert path[0].tolist() == [0, 0] and (path[-1] + 1).tolist() == list(lengths)
    assert set(np.diff(path, axis=0).ravel()) <= {0, 1}


def test_all_blank_posteriors_raise_no_speech():
    with pytest.raises(MeasurementError, match="no speech"):
        build_posteriorgram([0, 0, 4])


def test_detect_unit_distinguishes_letters_from_phones():
    assert ppg.detect_unit([*"ETAONIHSRDLUMWCFGYPBVK'XJQZ|", "<pad>"]) == "letters"
    assert ppg.detect_unit([*"abdeɛəfgŋoɔ"]) == "letters"
    assert ppg.detect_unit(["ə", "ɪ", "ʊ", "ʃ", "ŋ", "ɑː", "ɹ", "n"]) == "phones"
    assert ppg.detect_unit([phone.lower() for phone in ARPABET_VOWELS]) == "phones"


@pytest.mark.parametrize("stored", [lambda p: p, lambda p: p.T[None], np.log])
@pytest.mark.parametrize("labels", [[], ["<silent>", "a", "b", "c", "d"]])
def test_read_posteriorgram_removes_silence_and_blanks(tmp_path, stored, labels):
    audio = synthesise_vowel(120, (500, 1500, 2500), seconds=0.3, silence=0.5)
    classes = [0] * 45 + [1] * 20 + [2] * 20 + [0] * 44 + [3]
    np.save(tmp_path / "a.npy", stored(np.eye(5)[classes] * 0.95 + 0.01))
    actual = ppg.read_posteriorgram(
        tmp_path / "a.npy", labels, analyse_frames(audio), audio.duration
    )
    assert 28 <= len(actual.frames) <= 34 and not actual.frames[:, 0].any()
    assert set(actual.frames.argmax(axis=1)) == {1, 2}


@pytest.mark.parametrize("array", [np.array([{}]), np.full((9, 4), 3.0), np.full((9, 4), np.nan)])
def test_pickles_and_logits_are_refused(tmp_path, array):
    audio = synthesise_vowel(120, (500, 1500, 2500))
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(MeasurementError) as raised:
        ppg.read_posteriorgram(tmp_path / "a.npy", [], analyse_frames(audio), audio.duration)
    assert raised.value.code == "bad_posteriors"


def test_vowels_are_matched_by_word_and_position():
    first = build_vowels([(300, 2300), (700, 1100), (500, 1500)])
    second = build_vowels([(0, 0), (730, 1140), (900, 900)])[1:]
    second[1] = replace(second[1], word_vowel_count=2)
    assert vowels.compute_formant_rmse(vowels.match_vowels(first, second)) == pytest.approx(
        50 / 2**0.5
    )
    with pytest.raises(MeasurementError, match="no vowel"):
        vowels.match_vowels(first[:1], second)


@given(st.floats(1.05, 1.5))
def test_normalised_rmse_is_invariant_to_vocal_tract_length(size):
    values = np.random.default_rng(0).uniform((300, 800), (800, 2400), (12, 2))
    man, child = build_vowels(values), build_vowels(values * size)
    pairs = vowels.match_vowels(man, child)
    assert vowels.compute_formant_rmse(pairs) > 40
    assert (
        vowels.compute_normalised_rmse(
            pairs, vowels.compute_speaker_scale(man), vowels.compute_speaker_scale(child)
        )
        < 1e-9
    )
    with pytest.raises(MeasurementError, match="needs 10 vowels"):
        vowels.compute_normalised_rmse(
            pairs, vowels.compute_speaker_scale(man[:9]), vowels.compute_speaker_scale(child)
        )


def test_mcd_detects_vowel_changes_and_f0_rmse_detects_pitch_changes():
    def align_with_first(audio):
        return align_features(
            *(compute_acoustic_features(analyse_frames(each)) for each in (first, audio))
        )

    first = synthesise_vowel(120, (500, 1500, 2500), seconds=0.6)
    copy = align_with_first(degrade_audio(first))
    higher = align_with_first(synthesise_vowel(150, (500, 1500, 2500), seconds=0.6))
    other = align_with_first(synthesise_vowel(120, (300, 2300, 3000), seconds=0.6))
    assert other.compute_mcd() > 3 * copy.compute_mcd()
    assert higher.compute_f0_rmse() == pytest.approx(30, abs=4)
    assert copy.compute_f0_correlation() > 0.8 and copy.compute_voicing_f1() > 0.95


@pytest.mark.parametrize(
    ("column", "higher_is_better", "rho", "p", "agrees"),
    [
        ("PPG cosine", False, 0.9643, 0.0005, True),
        ("PPG Jensen-Shannon", False, 0.9643, 0.0005, True),
        ("Whisper WER", False, 0.6429, 0.1194, True),
        ("UTMOS", True, 0.4643, 0.2939, False),
    ],
)
def test_rank_correlations_match_published_values(shared, column, higher_is_better, rho, p, agrees):
    with (shared / "tables" / "accent-metrics.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    name = next(name for name in rows[0] if column in name)
    means, ranks = ({row[""]: float(row[key]) for row in rows} for key in (name, "Hypoth. Rank"))
    actual = compute_rank_correlation(means, ranks, higher_is_better=higher_is_better)
    assert (round(actual.rho, 4), round(actual.p, 4), actual.n, actual.agrees) == (
        rho,
        p,
        7,
        agrees,
    )


@pytest.mark.parametrize("means", [{"a": 1, "b": 2}, {"a": 1, "b": 1, "c": 1}])
def test_rank_correlation_requires_three_systems_with_different_values(means):
    with pytest.raises(MeasurementError):
        compute_rank_correlation(means, {"a": 1, "b": 2, "c": 3}, higher_is_better=False)
