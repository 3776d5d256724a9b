"""Forced scoring: a text's log-likelihood given an audio excerpt, under one recogniser."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.excerpts import Excerpt
from collector.speech.text.alignment import AlignmentStep, align_words, is_equivalent
from collector.speech.text.normalisation import Language, split_punctuation, split_words

Floats = NDArray[np.float64]
# The cost of a text that a model cannot score: far above any threshold.
MAX_COST = 99.0


@dataclass(frozen=True)
class UnexplainedSpan:
    """A frame range that matches no part of the prompt. A `score` above 1 indicates a fault."""

    score: float
    start_frame: int
    end_frame: int


@dataclass(frozen=True)
class PromptScores:
    """Per-word scores. Arrays have one element per prompt word, and one for the end.

    An element also covers any words inserted just before its word.
    """

    # How much less likely the prompt is than the transcript, in nats.
    costs: Floats
    # Each word's half-open frame range.
    word_frames: list[tuple[int, int]]
    # Evidence of a missing or inserted word, which is not averaged with other recognisers' costs.
    presence_costs: Floats | None = None
    unexplained_spans: dict[str, UnexplainedSpan] = field(default_factory=dict)


class ForcedScorer:
    """The base scorer, which uses transcript matching only. Subclasses use model probabilities."""

    # This back end's weight in the panel's mean cost.
    weight = 1.0

    def __init__(self, excerpt: Excerpt, language: Language, text: str) -> None:
        self.excerpt = excerpt
        self.language = language.phonetic
        self.text = text

    def score_prompt(self, prompt: str) -> PromptScores:
        steps = align_words(prompt, self.text, self.language)
        word_count = len(split_words(prompt))
        error_indices = [
            index
            for step, index in zip(steps, get_word_indices(steps), strict=True)
            if step.kind != "match"
        ]
        costs = np.zeros(word_count + 1)
        costs[error_indices] = MAX_COST
        edges = np.linspace(0, len(self.excerpt.frames), word_count + 1).astype(int).tolist()
        return PromptScores(costs, list(pairwise(edges)))

    def compute_likelihoods(self, texts: Sequence[str]) -> list[float]:
        return [
            0.0 if is_equivalent(text, self.text, self.language) else -MAX_COST for text in texts
        ]

    def compute_audio_support(self, prompt: str) -> float | None:
        """Return the log-likelihood ratio of `prompt`, audio against silence, in nats per token."""
        return None


def convert_to_sentence_case(text: str) -> str:
    """Return `text` in sentence case if it is all upper or all lower case, else unchanged."""
    if text.isupper() and len(text) > 1:
        text = text.lower()
    return text[:1].upper() + text[1:] if text.islower() else text


def list_written_variants(text: str) -> list[str]:
    """Return `text` with a lower and an upper case initial, with and without a final full stop."""
    core = split_punctuation(convert_to_sentence_case(text))[1]
    initials = {core[:1].lower(), core[:1].upper()}
    return sorted(initial + core[1:] + ending for initial in initials for ending in ("", "."))


def get_word_indices(steps: Sequence[AlignmentStep]) -> list[int]:
    """Return the first prompt word index of each of `steps`; the next word's for an insertion."""
    return [0, *accumulate(len(split_words(step.expected)) for step in steps)][:-1]
