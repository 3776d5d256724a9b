"""CTC forced scoring: the prompt-constrained Viterbi path, compared with the unconstrained path."""

import unicodedata
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import Samples
from collector.speech.audio.excerpts import Excerpt
from collector.speech.recognisers.forced_scoring import (
    MAX_COST,
    Floats,
    ForcedScorer,
    PromptScores,
)
from collector.speech.text.alignment import align_words
from collector.speech.text.equivalence import get_spoken_forms
from collector.speech.text.normalisation import Language, normalise_text, split_words

WORD_DELIMITERS = ("|", " ")
LOG_ZERO = -1e9
# Weights of the score gained by deleting a word, and by allowing an insertion.
DELETION_WEIGHT, INSERTION_WEIGHT = 0.75, 0.5


class Alphabet:
    def __init__(self, vocabulary: list[str], blank: int) -> None:
        self.vocabulary = vocabulary
        self.blank = blank
        self.has_delimiter = any(delimiter in vocabulary for delimiter in WORD_DELIMITERS)
        characters = {symbol: index for index, symbol in enumerate(vocabulary) if len(symbol) == 1}
        self.letters = {
            normalise_text(symbol): index
            for symbol, index in characters.items()
            if normalise_text(symbol)
        }
        # Spaces and apostrophes have no acoustic realisation, so they count as blanks.
        self.blank_equivalents = [
            blank,
            *(index for symbol, index in characters.items() if not normalise_text(symbol)),
        ]

    def decode_greedy(self, scores: Samples) -> str:
        best = scores.argmax(axis=1)
        collapsed = best[(np.diff(best, prepend=-1) != 0) & (best != self.blank)]
        symbols = [self.vocabulary[index] for index in collapsed]
        symbols = [symbol for symbol in symbols if len(symbol) == 1 or symbol[0] not in "<["]
        if not self.has_delimiter:
            return " ".join(symbols)
        return " ".join("".join(symbols).replace("|", " ").lower().split())

    def encode_word(self, word: str) -> list[int]:
        """Return the symbol ids of `word`. An unknown letter is stripped of accents, or dropped."""
        letters = "".join(
            letter if letter in self.letters else unicodedata.normalize("NFD", letter)
            for letter in normalise_text(word)
        )
        return [self.letters[letter] for letter in letters if letter in self.letters]


class CtcScorer(ForcedScorer):
    # Frames are scored as if independent, which makes a CTC model overconfident.
    weight = 0.2

    def __init__(
        self, excerpt: Excerpt, language: Language, alphabet: Alphabet, scores: Samples
    ) -> None:
        super().__init__(excerpt, language, alphabet.decode_greedy(scores))
        self._alphabet = alphabet
        self._scores = scores.astype(float)
        self._scores[:, alphabet.blank] = scores[:, alphabet.blank_equivalents].max(axis=1)

    def score_prompt(self, prompt: str) -> PromptScores:
        words = self._encode_words(prompt)
        states = build_states(self._alphabet.blank, [*chain(*words)])
        # Relative to the unconstrained best path, whose cost is then 0.
        emissions = (self._scores - self._scores.max(axis=1, keepdims=True))[:, states]
        forward = compute_viterbi_scores(emissions, states)
        best = forward[-1, -2:].max()
        if best < LOG_ZERO / 2 or len(states) == 1:
            return super().score_prompt(prompt)
        backward = compute_viterbi_scores(emissions[::-1, ::-1], states[::-1])[::-1, ::-1]
        path = (forward + backward - emissions).argmax(axis=1)

        boundaries = 2 * np.cumsum([0, *map(len, words)])
        word_indices = np.searchsorted(boundaries, path, "right") - 1
        costs = np.bincount(
            word_indices, -emissions[np.arange(len(path)), path], len(boundaries)
        ).astype(float)
        path = np.maximum.accumulate(path)
        frames = [
            (int(np.searchsorted(path, first + 1)), int(np.searchsorted(path, last)))
            for first, last in pairwise(boundaries)
        ]

        # Each frame's best score for the words before each boundary, and for those after it.
        before = np.maximum(forward[:, boundaries], forward[:, np.maximum(boundaries - 1, 0)])
        after = np.maximum(
            backward[:, boundaries], backward[:, np.minimum(boundaries + 1, len(states) - 1)]
        )
        before = np.vstack([np.where(boundaries == 0, 0, LOG_ZERO), before])
        after = np.vstack([after, np.where(boundaries == boundaries[-1], 0, LOG_ZERO)])
        deletion_gains = (before[:, :-1] + after[:, 1:]).max(axis=0) - best
        insertion_gains = (np.maximum.accumulate(before) + after).max(axis=0) - best
        presence_costs = np.maximum(
            np.append(deletion_gains, 0) * DELETION_WEIGHT, insertion_gains * INSERTION_WEIGHT
        )
        return PromptScores(costs, frames, presence_costs.clip(0, MAX_COST))

    def compute_likelihoods(self, texts: Sequence[str]) -> list[float]:
        likelihoods = []
        for text in texts:
            states = build_states(self._alphabet.blank, [*chain(*self._encode_words(text))])
            scores = compute_viterbi_scores(self._scores[:, states], states)
            likelihoods.append(float(scores[-1, -2:].max()))
        return likelihoods

    def _encode_words(self, prompt: str) -> list[list[int]]:
        """Encode each word of `prompt`, in the transcript's form where that is equivalent."""
        words: list[str] = []
        for step in align_words(prompt, self.text, self.language):
            expected = split_words(step.expected)
            if step.kind == "match":
                words += [step.heard, *[""] * (len(expected) - 1)]
            else:
                words += [(get_spoken_forms(word, self.language) or [word])[0] for word in expected]
        code = self.language.code
        return [self._alphabet.encode_word(normalise_text(word, code)) for word in words]


def build_states(blank: int, symbols: Sequence[int]) -> NDArray[np.int64]:
    """Return the CTC states for `symbols`: a `blank` before, between and after them."""
    states = np.full(2 * len(symbols) + 1, blank)
    states[1::2] = symbols
    return states


def compute_viterbi_scores(emissions: Floats, states: NDArray[np.int64]) -> Floats:
    """Return the (frame, state) scores of the best CTC path that ends in each state."""
    skip_penalties = np.full(len(states), LOG_ZERO)
    skip_penalties[2:][states[2:] != states[:-2]] = 0
    best = np.full((len(emissions) + 1, len(states) + 2), LOG_ZERO)
    best[0, 2] = 0
    for frame_index, emission in enumerate(emissions):
        previous = best[frame_index]
        best[frame_index + 1, 2:] = (
            np.maximum(np.maximum(previous[2:], previous[1:-1]), previous[:-2] + skip_penalties)
            + emission
        )
    return best[1:, 2:]
