import csv
import shutil
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("pocketsphinx", reason="the accent extra is not installed")

from collector.errors import InputError
from collector.speech.audio.decoding import decode_audio
from collector.speech.phonetics import ctc_alignment, dictionary
from collector.speech.phonetics.ctc_models import load_ctc_model
from collector.speech.phonetics.frames import analyse_frames
from collector.speech.phonetics.phones import MeasurementError, Phone, Word, is_vowel
from collector.speech.phonetics.textgrids import read_textgrid, serialise_textgrid
from collector.speech.phonetics.utterances import UtteranceAnalyser, get_spoken_words
from collector.speech.text.normalisation import Language
from tests.collector.speech.phonetics.synthesis import synthesise_vowel
from tests.support.corpus import PROMPTS
from tests.support.voice import synthesise_wav

ENGLISH = Language("en")


@pytest.fixture(scope="module")
def recording():
    audio = decode_audio(synthesise_wav(PROMPTS[0]))
    return audio, analyse_frames(audio)


def test_vowels_of_a_sentence_are_aligned_in_order(recording):
    reading = UtteranceAnalyser().analyse(*recording, PROMPTS[0])
    assert [word.label for word in reading.words] == get_spoken_words(PROMPTS[0], ENGLISH)
    assert len(reading.vowels) + reading.unvoiced_count == 9
    times = [actual.time for actual in reading.vowels]
    assert times == sorted(times) and times[0] > 0.5
    by_name = {actual.name: actual for actual in reading.vowels}
    assert by_name["we"].f2 > by_name["walked"].f2 + 600
    assert by_name["after 1"].f1 > by_name["we"].f1 + 200


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("We zorbled to the shop after dinner.", "unknown_word"),
        (PROMPTS[2], "alignment_failed"),
        ("shop", "alignment_failed"),
        ("…", "no_text"),
    ],
)
def test_alignment_failure_has_an_error_code(recording, text, code):
    with pytest.raises(MeasurementError) as raised:
        UtteranceAnalyser().analyse(*recording, text)
    assert raised.value.code == code


def test_custom_pronunciations_extend_the_dictionary(recording):
    lines = ["word,phones", "", ";;; mine", "SHOPPE(1)\t0.99\tsh aa1 p", "shoppe SH OW P"]
    added = dictionary.parse_pronunciations(lines)
    reading = UtteranceAnalyser("en", added).analyse(
        *recording, PROMPTS[0].replace("shop", "Shoppe")
    )
    assert [phone.label for phone in reading.words[4].phones] == ["SH", "AA", "P"]
    with pytest.raises(InputError, match="not ARPAbet"):
        UtteranceAnalyser("en", {"loch": ("l", "ɒ", "x")}).load_aligner()


def test_lookup_handles_british_spellings_possessives_and_digits():
    assert dictionary.get_english_pronunciation("vapourise", {"vapourise": ("V",)}) == ("V",)
    assert dictionary.get_english_pronunciation("splendours", {}) == (
        *dictionary.get_english_pronunciation("splendor", {}),
        "Z",
    )
    assert dictionary.get_english_pronunciation("satchel's", {})[-2:] == ("L", "Z")
    assert get_spoken_words("21 half-baked ideas!", ENGLISH) == [
        "twenty",
        "one",
        "half",
        "baked",
        "ideas",
    ]


def test_every_word_of_the_english_pack_has_a_pronunciation():
    lines = (files("prompts.packs") / "en" / "prompts.tsv").read_text("utf-8").splitlines()
    texts = [row["text"] for row in csv.DictReader(lines, delimiter="\t")]
    words = {word for text in texts for word in get_spoken_words(text, ENGLISH)}
    assert len(words) > 300
    assert [word for word in words if not dictionary.get_english_pronunciation(word, {})] == []


def test_is_vowel_accepts_arpabet_and_ipa():
    assert all(map(is_vowel, ["AA1", "er", "ʉː", "ˈøː", "aj", "ɑ̃", "é", "ɚ", "y"]))
    assert not any(map(is_vowel, ["Y", "NG", "j", "ɧ", "i̯", "spn", "sil", "", "tʃ"]))


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=8
    )
)
def test_forced_alignment_returns_each_phone_onset(spans):
    frame_classes, onsets = [], []
    for phone, blanks, length in spans:
        onsets.append(len(frame_classes) + blanks)
        frame_classes += [3] * blanks + [phone] * length
    posteriors = np.eye(4)[frame_classes] * 0.96 + 0.01
    phones = [phone for phone, _, _ in spans]
    assert (
        ctc_alignment.find_phone_onsets(posteriors[:, phones], posteriors[:, 3], phones).tolist()
        == onsets
    )


def test_forced_alignment_rejects_wrong_phones_and_too_few_frames():
    posteriors = np.eye(4)[[3, 0, 3, 0, 3]] * 0.996 + 0.001
    for phones in ([1, 2], [0, 0, 0, 0]):
        with pytest.raises(MeasurementError, match="could not be aligned"):
            ctc_alignment.find_phone_onsets(posteriors[:, phones], posteriors[:, 3], phones)


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="eSpeak NG is not installed")
def test_a_phoneme_model_aligns_swedish_by_espeaks_pronunciations():
    frames = analyse_frames(synthesise_vowel(120, (300, 2200, 2900), seconds=0.4))
    labels = ["<pad>", "v", "i", "n"]
    frame_classes = np.eye(4)[[0] * 5 + [1, 0, 2] + [0] * 14 + [3] + [0] * 7]
    aligner = ctc_alignment.PhonemeAligner(lambda audio: frame_classes, labels, "sv", {})
    (word,) = aligner.align(frames, ["vin"])
    assert [phone.label for phone in word.phones] == ["v", "iː", "n"]
    assert (word.phones[1].start, word.phones[1].end) == pytest.approx(
        frames.offset + np.array([7, 22]) * frames.audio.duration / 30, abs=0.001
    )


@pytest.mark.heavy
def test_ctc_word_onsets_match_pocketsphinx(recording):
    name = "facebook/wav2vec2-base-960h"
    with pytest.raises(InputError, match="letters, not phones"):
        UtteranceAnalyser(phoneme_model=name).load_aligner()
    model, words = load_ctc_model(name), get_spoken_words(PROMPTS[0], ENGLISH)
    spelt = {word: tuple(word.upper()) for word in words}
    aligner = ctc_alignment.PhonemeAligner(model.compute_posteriors, model.labels, "en", spelt)
    expected = [word.start for word in UtteranceAnalyser().analyse(*recording, PROMPTS[0]).words]
    actual = [word.start for word in aligner.align(recording[1], words)]
    assert actual == pytest.approx(expected, abs=0.2)
    assert np.median(np.abs(np.subtract(actual, expected))) < 0.06


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_textgrid_round_trip_preserves_words(tmp_path, encoding):
    words = [
        Word('"sjö"', 0, 0.3, (Phone("ɧ", 0, 0.1), Phone("øː", 0.1, 0.3))),
        Word("å", 0.5, 1.0, (Phone("oː", 0.5, 1.0),)),
    ]
    path = tmp_path / "a.TextGrid"
    path.write_text(serialise_textgrid(words, 1.0).decode(), encoding)
    assert read_textgrid(path, 1.0) == words


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda grid: "not a grid", "bad_textgrid"),
        (lambda grid: grid[: len(grid) // 2], "bad_textgrid"),
        (lambda grid: grid.replace("phones", "notes"), "bad_textgrid"),
        (lambda grid: grid.replace("vin", "öl"), "different_texts"),
        (lambda grid: grid.replace("iː", "spn"), "unknown_word"),
    ],
)
def test_textgrid_replaces_the_aligner_and_is_validated(tmp_path, change, code):
    audio = synthesise_vowel(120, (300, 2200, 2900))
    grid = serialise_textgrid([Word("vin", 0.1, 0.4, (Phone("iː", 0.1, 0.4),))], 0.5).decode()
    path = tmp_path / "a.TextGrid"
    path.write_text(grid.replace('"words"', '"anna - words"'), "utf-8")
    (actual,) = UtteranceAnalyser("sv").analyse(audio, analyse_frames(audio), "Vin!", path).vowels
    assert (actual.f1, actual.f2) == pytest.approx((300, 2200), rel=0.05)
    path.write_text(change(grid), "utf-8")
    with pytest.raises(MeasurementError) as raised:
        UtteranceAnalyser("sv").analyse(audio, analyse_frames(audio), "Vin!", path)
    assert raised.value.code == code
