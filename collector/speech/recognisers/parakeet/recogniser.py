"""Parakeet as a `Recogniser`: transcripts with word times, and the likelihoods of other texts."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import split_before
from tokenizers import Tokenizer

from collector.speech.audio.decoding import SAMPLE_RATE, Audio, Samples, Seconds
from collector.speech.audio.excerpts import FRAME_SAMPLES, Excerpt
from collector.speech.recognisers.base import Recogniser
from collector.speech.recognisers.forced_scoring import (
    MAX_COST,
    ForcedScorer,
    list_written_variants,
)
from collector.speech.recognisers.parakeet import SUPPORTED_LANGUAGES
from collector.speech.recognisers.parakeet.conversion import SUBSAMPLING_FACTOR
from collector.speech.recognisers.parakeet.decoding import (
    Emission,
    Tokens,
    compute_log_likelihoods,
    decode_greedy,
)
from collector.speech.recognisers.parakeet.features import HOP_LENGTH
from collector.speech.recognisers.parakeet.network import Network
from collector.speech.text.normalisation import (
    Language,
    normalise_text,
)

WORD_BOUNDARY = "▁"
CONTROL_TOKEN = re.compile(r"<.+>")
PUNCTUATION_FALLBACKS = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", ";": ",", "…": "."}
# Excerpt frames (20 ms) per encoder frame (80 ms).
FRAME_RATIO = SUBSAMPLING_FACTOR * HOP_LENGTH // FRAME_SAMPLES


class TimedWord(NamedTuple):
    text: str
    start: Seconds
    end: Seconds


class Parakeet(Recogniser):
    """The Parakeet recogniser. It detects the language, so `language` has no effect on output."""

    decoding = "greedy TDT, the whole recording at once"

    def __init__(self, name: str, revision: str, directory: Path) -> None:
        super().__init__(name, revision)
        self.network = Network(directory)
        self.tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))

    def is_language_supported(self, language: Language) -> bool:
        supported = SUPPORTED_LANGUAGES.get(self.name.partition("@")[0])
        return not supported or language.code in supported.split()

    def create_scorer(
        self, excerpt: Excerpt, language: Language, drafts: Sequence[str] = ()
    ) -> ParakeetScorer:
        frames = self.network.encode_samples(excerpt.samples)
        return ParakeetScorer(excerpt, language, self.network, self.tokenizer, frames)

    def transcribe_standard(self, audio: Audio, language: Language) -> str:
        frames = self.network.encode_samples(audio.resample(SAMPLE_RATE).samples)
        words = _group_by_word(decode_greedy(self.network, frames), self.tokenizer)
        return " ".join(text for text, _ in words)


class ParakeetScorer(ForcedScorer):
    """An excerpt's greedy transcript, and its encoder frames for scoring other texts."""

    def __init__(
        self,
        excerpt: Excerpt,
        language: Language,
        network: Network,
        tokenizer: Tokenizer,
        frames: Samples,
    ) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._frames = frames
        self._word_emissions = _group_by_word(decode_greedy(network, frames), tokenizer)
        super().__init__(excerpt, language, " ".join(text for text, _ in self._word_emissions))

    @cached_property
    def words(self) -> list[TimedWord]:
        """The transcript's words, with times in the whole recording at a resolution of 80 ms."""
        words = []
        for text, emissions in self._word_emissions:
            # Punctuation can be emitted long after its word, so it does not extend the word.
            spoken = [
                emission
                for emission in emissions
                if normalise_text(self._tokenizer.decode([emission.token]))
            ] or emissions
            end_frame = spoken[-1].frame_index + max(spoken[-1].duration, 1)
            span = self.excerpt.get_span(
                FRAME_RATIO * spoken[0].frame_index, FRAME_RATIO * end_frame
            )
            words.append(TimedWord(text, span.start, span.end))
        return words

    def score_texts(self, texts: Sequence[str]) -> list[float]:
        """Return the log-likelihood in nats of each of `texts`, with exact case and punctuation.

        Punctuation outside the model's vocabulary is replaced or removed. A text with any other
        character outside it gets `-inf`.
        """
        unknown_token = self._tokenizer.token_to_id("<unk>")
        sequences = [_encode_text(text, self._tokenizer) for text in texts]
        encodable = [sequence for sequence in sequences if unknown_token not in sequence]
        scores = compute_log_likelihoods(self._network, self._frames, encodable)
        score_by_sequence = dict(zip(encodable, scores, strict=True))
        return [score_by_sequence.get(sequence, -math.inf) for sequence in sequences]

    def compute_likelihoods(self, texts: Sequence[str]) -> list[float]:
        """Return the log-likelihood of each of `texts`, summed over its written variants."""
        variants_by_text = [list_written_variants(text) for text in texts]
        all_variants = [variant for variants in variants_by_text for variant in variants]
        scores = dict(zip(all_variants, self.score_texts(all_variants), strict=True))
        totals = (
            float(np.logaddexp.reduce([scores[variant] for variant in variants]))
            for variants in variants_by_text
        )
        return [total if math.isfinite(total) else -MAX_COST for total in totals]


def _encode_text(text: str, tokenizer: Tokenizer) -> Tokens:
    characters = (
        PUNCTUATION_FALLBACKS.get(character, " ")
        if unicodedata.category(character)[0] == "P" and tokenizer.token_to_id(character) is None
        else character
        for character in text
    )
    # Removing a closing quotation mark or bracket must not detach the punctuation after it.
    cleaned = re.sub(r" (?=[.,:?!])", "", " ".join("".join(characters).split()))
    return tuple(tokenizer.encode(cleaned).ids)


def _group_by_word(
    emissions: list[Emission], tokenizer: Tokenizer
) -> list[tuple[str, list[Emission]]]:
    """Group `emissions` into (word, emissions) pairs, dropping control tokens such as `<unk>`."""
    pieces = {token: tokenizer.id_to_token(token) or "<unk>" for token, _, _ in emissions}
    groups = split_before(
        (emission for emission in emissions if not CONTROL_TOKEN.fullmatch(pieces[emission.token])),
        lambda emission: pieces[emission.token].startswith(WORD_BOUNDARY),
    )
    words = ((tokenizer.decode([emission.token for emission in group]), group) for group in groups)
    return [(text, group) for text, group in words if text]
