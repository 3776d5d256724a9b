"""Simulated misreadings of a correct recording, to calibrate and benchmark verification on."""

from collections.abc import Sequence
from random import Random

import numpy as np
import soxr

from collector.speech.audio.decoding import Audio, Samples, Seconds
from collector.speech.audio.excerpts import FRAME_SECONDS, Excerpt
from collector.speech.audio.voice_activity import Span
from collector.speech.text.alignment import is_equivalent
from collector.speech.text.normalisation import Language, join_words, split_punctuation, split_words

# Changes to the prompt. A word added to it is one that the speaker skipped, and the reverse.
PROMPT_KINDS = ("added", "dropped", "swapped", "inflected")
REPEAT_KINDS = ("restart", "restart_unpaused", "repeat")
CUT_KINDS = ("word_cut", "stretch_cut")
AUDIO_KINDS = REPEAT_KINDS + CUT_KINDS
SUFFIXES = {"en": ("s", "ed", "ing"), "sv": ("en", "et", "ar", "er", "de", "na", "a", "t", "s")}
# In seconds, rounded up to whole words.
RESTART_DURATION_RANGE, REPEAT_DURATION_RANGE = (0.4, 1.0), (0.25, 0.6)
CUT_DURATION: Seconds = 0.4
FADE_DURATION: Seconds = 0.005


def alter_prompt(
    kind: str, prompt: str, language: Language, random: Random, other_texts: Sequence[str] = ()
) -> str | None:
    """Return `prompt` with one word changed, or None if no such change exists.

    New words are sampled from `other_texts`, so most are short and common.
    """
    words = split_words(prompt)
    vocabulary = [
        split_punctuation(word)[1].lower()
        for text in (*other_texts, prompt)
        for word in split_words(text)
    ]
    for _ in range(20 if words else 0):
        index = random.randrange(len(words))
        word = split_punctuation(words[index])[1]
        if kind == "added":
            changed = [random.choice(vocabulary), words[index]]
        elif kind == "dropped":
            changed = []
        elif kind == "swapped":
            changed = [words[index].replace(word, random.choice(vocabulary))]
        elif len(word) > 3:
            changed = [
                words[index].replace(word, _inflect_word(word, language, random, vocabulary))
            ]
        else:
            continue
        altered = join_words([*words[:index], *changed, *words[index + 1 :]])
        if altered and not is_equivalent(prompt, altered, language):
            return altered
    return None


def alter_audio(kind: str, audio: Audio, words: Sequence[Span], random: Random) -> Audio | None:
    """Return `audio` with a simulated error of `kind`, or None if `words` are too few or short."""
    if len(words) < 3:
        return None
    if kind == "word_cut":
        removed_word = random.choice(words[1:-1])
        return _splice_audio(audio, removed_word.start, removed_word.end)
    if kind == "stretch_cut":
        start = _choose_cut_start(audio, Span(words[1].start, words[-1].start), random)
        return None if start is None else _splice_audio(audio, start, start + CUT_DURATION)
    min_duration, max_duration = (
        REPEAT_DURATION_RANGE if kind == "repeat" else RESTART_DURATION_RANGE
    )
    first_words = words[1:-1] if kind == "repeat" else words[:1]
    starts = [word.start for word in first_words if words[-2].end - word.start >= min_duration]
    if not starts:
        return None
    start, duration = random.choice(starts), random.uniform(min_duration, max_duration)
    end = next((word.end for word in words[:-1] if word.end - start >= duration), words[-2].end)
    has_pause = kind == "restart" or (kind == "repeat" and random.random() < 0.5)
    pause = generate_room_noise(audio, random.uniform(0.15, 0.5) * has_pause, random)
    return _splice_audio(audio, start, start, _perturb_audio(audio.crop(start, end), random), pause)


def generate_room_noise(audio: Audio, seconds: Seconds, random: Random) -> Samples:
    """Generate noise with the spectrum and level of the quietest 0.1 s of `audio`."""
    size, length = audio.rate // 10, round(seconds * audio.rate)
    blocks = np.pad(audio.samples, (0, max(0, size - len(audio.samples))))
    blocks = blocks[: len(blocks) // size * size].reshape(-1, size)
    power = np.square(blocks).mean(axis=1)
    quietest = blocks[np.where(power > 0, power, np.inf).argmin()] * np.hanning(size) / 0.61
    white = np.random.default_rng(random.getrandbits(32)).normal(size=length + size)
    shaped = np.fft.irfft(np.fft.rfft(white) * np.fft.rfft(quietest, len(white)), len(white))
    return np.asarray(shaped[:length] / np.sqrt(size), np.float32)


def _choose_cut_start(audio: Audio, span: Span, random: Random) -> Seconds | None:
    """Return the start time of a random, mostly speech interval in `span`, or None.

    Pauses are excluded because removing one does not simulate a misreading.
    """
    presence = Excerpt.from_audio(audio.crop(span.start, span.end)).presence
    length = round(CUT_DURATION / FRAME_SECONDS)
    if len(presence) < length:
        return None
    starts = np.flatnonzero(np.convolve(presence, np.ones(length) / length, "valid") >= 0.7)
    return span.start + random.choice(starts.tolist()) * FRAME_SECONDS if len(starts) else None


def _inflect_word(word: str, language: Language, random: Random, vocabulary: Sequence[str]) -> str:
    suffixes = SUFFIXES.get(language.code) or [other[-1:] for other in vocabulary]
    for suffix in suffixes:
        if word.lower().endswith(suffix):
            return word[: -len(suffix)]
    return word + random.choice(suffixes)


def _perturb_audio(audio: Audio, random: Random) -> Samples:
    """Randomise the pitch, tempo and gain of `audio`, since real repetitions are not identical."""
    pitch = 1 + random.choice((-1, 1)) * random.uniform(0.03, 0.08)
    tempo = 1 + random.choice((-1, 1)) * random.uniform(0.05, 0.15)
    shifted = soxr.resample(audio.samples, audio.rate * pitch, audio.rate)
    return _change_tempo(shifted, audio.rate, tempo / pitch) * np.float32(random.uniform(0.7, 1.0))


def _change_tempo(samples: Samples, rate: int, speed: float) -> Samples:
    """Time-stretch `samples` by `speed` at constant pitch, by waveform-similarity overlap-add."""
    hop, tolerance = rate // 80, rate // 160
    window = np.hanning(2 * hop + 1)[:-1]
    length = round(len(samples) / speed)
    source = np.pad(samples, (hop + tolerance, 6 * hop))
    result, previous = np.zeros(length + 4 * hop), tolerance - hop
    for start in range(0, length + hop, hop):
        position = round(start * speed)
        continuation = source[previous + hop :][: 2 * hop]
        previous = position + int(
            np.correlate(source[position:][: 2 * (hop + tolerance)], continuation).argmax()
        )
        result[start : start + 2 * hop] += window * source[previous:][: 2 * hop]
    return result[hop:][:length].astype(np.float32)


def _splice_audio(audio: Audio, start: Seconds, end: Seconds, *inserted: Samples) -> Audio:
    """Replace the audio from `start` to `end` with `inserted`, with fades to avoid clicks."""
    parts = [audio.crop(0, start).samples, *inserted, audio.crop(end, audio.duration).samples]
    faded = []
    for part in parts:
        edge = np.minimum(np.arange(len(part)), np.arange(len(part))[::-1]) / (
            FADE_DURATION * audio.rate
        )
        faded.append(part * edge.clip(max=1))
    return Audio(np.concatenate(faded).astype(np.float32), audio.rate)
