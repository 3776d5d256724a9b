"""Forced alignment of English with the acoustic model bundled with pocketsphinx."""

from collections.abc import Sequence

import numpy as np
from pocketsphinx import Decoder

from collector.errors import InputError
from collector.speech.phonetics import dictionary
from collector.speech.phonetics.dictionary import Pronunciation, Pronunciations
from collector.speech.phonetics.frames import HOP_SECONDS, Frames
from collector.speech.phonetics.phones import (
    ARPABET_VOWELS,
    MeasurementError,
    Phone,
    Word,
    is_vowel,
)
from collector.speech.phonetics.syllable import align_syllable

SONORANTS = frozenset(("L", "M", "N", "NG", "R", "W", "Y"))
OBSTRUENTS = frozenset("B CH D DH F G HH JH K P S SH T TH V Z ZH".split())  # noqa: SIM905
# Forced alignment succeeds on any audio, so the mean acoustic score per frame is checked. Nearly
# all strongly accented readings are above this, and most readings of another text are below it.
MIN_FRAME_SCORE = -38


class EnglishAligner:
    def __init__(self, custom_pronunciations: Pronunciations) -> None:
        self.custom_pronunciations = {
            word: _normalise_arpabet(word, phones) for word, phones in custom_pronunciations.items()
        }

    def align(self, frames: Frames, words: Sequence[str]) -> list[Word]:
        pronunciations = dictionary.require_pronunciations(
            words,
            (dictionary.get_english_pronunciation(w, self.custom_pronunciations) for w in words),
        )
        is_monosyllable = len(words) == 1 and sum(map(is_vowel, pronunciations[0])) == 1
        syllable = align_syllable(frames, words[0], pronunciations[0]) if is_monosyllable else None
        # Between obstruents, voicing delimits the vowel. This also works for children, who are
        # not in the model's training data.
        if syllable and SONORANTS.isdisjoint(pronunciations[0]):
            return [syllable]
        try:
            return _force_align(frames, words, pronunciations)
        except MeasurementError:
            if syllable:
                return [syllable]
            raise


def _normalise_arpabet(word: str, phones: Pronunciation) -> Pronunciation:
    plain = tuple(phone.upper().rstrip("012") for phone in phones)
    if unknown := set(plain) - ARPABET_VOWELS - SONORANTS - OBSTRUENTS:
        raise InputError(
            f"The pronunciation of “{word}” has {', '.join(sorted(unknown))}, which is not "
            "ARPAbet. Write it like this: loch L AA K",
            code="bad_pronunciation",
        )
    return plain


def _force_align(
    frames: Frames, words: Sequence[str], pronunciations: Sequence[Pronunciation]
) -> list[Word]:
    # A new decoder is cheap without a dictionary, and has no noise estimate from other clips.
    decoder = Decoder(
        lm=None, dict=None, loglevel="FATAL", bestpath=False, beam=1e-100, wbeam=1e-80, pbeam=1e-100
    )
    names = {f"w{index}": word for index, word in enumerate(words)}
    for name, phones in zip(names, pronunciations, strict=True):
        decoder.add_word(name, " ".join(phones), update=False)
    # The model was not trained on digital silence, so deterministic dither is added.
    dither = np.random.default_rng(0).normal(0, 4, len(frames.audio.samples))
    pcm = (frames.audio.samples * 32767 + dither).astype("<i2").tobytes()
    failure = MeasurementError(
        "the recording could not be aligned with its text", "alignment_failed"
    )
    try:
        decoder.set_align_text(" ".join(names))
        _decode_utterance(decoder, pcm)
        if decoder.hyp() is None:
            raise failure
        decoder.set_alignment()
        _decode_utterance(decoder, pcm)
    except RuntimeError as error:
        raise failure from error

    aligned, score, frame_count = [], 0, 0
    for entry in decoder.get_alignment():
        if entry.name in names:
            timed_phones = tuple(
                Phone(
                    phone.name,
                    _convert_to_seconds(frames, phone.start),
                    _convert_to_seconds(frames, phone.start + phone.duration),
                )
                for phone in entry
            )
            start, end = timed_phones[0].start, timed_phones[-1].end
            aligned.append(Word(names[entry.name], start, end, timed_phones))
            score, frame_count = score + entry.score, frame_count + entry.duration
    if len(aligned) != len(words) or score < MIN_FRAME_SCORE * frame_count:
        raise failure
    return aligned


def _decode_utterance(decoder: Decoder, pcm: bytes) -> None:
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()


def _convert_to_seconds(frames: Frames, frame_index: int) -> float:
    """Return the time of the boundary before `frame_index`; pocketsphinx uses 25.6 ms windows."""
    return round(frames.offset + min(frame_index * HOP_SECONDS + 0.008, frames.audio.duration), 4)
