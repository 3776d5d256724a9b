"""Word times and unexplained speech, from Whisper's cross-attention over the forced prompt.

Whisper omits restarts and repetitions from its transcript, but still attends to their frames.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import Samples
from collector.speech.audio.excerpts import Excerpt
from collector.speech.recognisers.forced_scoring import Floats, UnexplainedSpan
from collector.speech.text.normalisation import normalise_text

# Attention peaks this many frames before the acoustic event.
ATTENTION_LEAD_FRAMES = 3
SMOOTHING_KERNEL = np.array([0.06, 0.24, 0.4, 0.24, 0.06])
# The mean over this many frames encodes the speaker and the position, so it is subtracted.
CONTEXT_FRAMES = 25
MIN_LAG_FRAMES = 8
# The similarity of unrelated frames, and a token's expected share of its frames' attention.
CHANCE_SIMILARITY, EXPECTED_SHARE = 0.07, 0.4
# Approximately the maximum of each score on fluent readings.
ECHO_LIMIT, BACKTRACK_LIMIT, STRAY_LIMIT = 0.5, 1.2, 4.0


class AttentionAlignment:
    """The alignment heads' (token, frame) attention for the non-punctuation tokens of a prompt."""

    def __init__(
        self,
        attention: Samples,
        word_indices: NDArray[np.int64],
        prompt: list[str],
        excerpt: Excerpt,
    ) -> None:
        # Each token's word index in `prompt`.
        self.word_indices = word_indices
        self.prompt = prompt
        self.presence = excerpt.presence
        self.frame_count = frame_count = len(self.presence)
        delayed = np.pad(attention[:, :frame_count], ((0, 0), (ATTENTION_LEAD_FRAMES + 2, 2)))
        smoothed = (
            sum(
                weight * delayed[:, index : index + frame_count]
                for index, weight in enumerate(SMOOTHING_KERNEL)
            )
            + 1e-9
        )
        weights = smoothed / np.sum(smoothed, axis=1, keepdims=True)
        total = weights.sum(axis=0)
        mean_total = np.average(total, weights=self.presence + 1e-9)
        # Each token's share of each frame's attention; near 0 where the total is low.
        self.shares: Floats = weights / (total + 0.05 * mean_total)
        self.affinities: Floats = np.sqrt(self.shares)

    @cached_property
    def frame_tokens(self) -> NDArray[np.int64]:
        """Each frame's token index on the best monotonic alignment."""
        best, totals = _compute_monotonic_scores(self.affinities)
        frame_tokens, end = np.zeros(self.frame_count, np.int64), self.frame_count
        for token in range(len(best) - 1, 0, -1):
            start = int((best[token - 1] - totals[token])[: end + 1].argmax())
            frame_tokens[start:end], end = token, start
        return frame_tokens

    def find_word_frames(self) -> list[tuple[int, int]]:
        """Return each word's frame range, excluding adjacent pauses."""
        word_count = len(self.prompt)
        edges = np.searchsorted(
            self.word_indices[self.frame_tokens], np.arange(word_count + 1)
        ).tolist()
        frames: list[tuple[int, int]] = []
        for word in range(word_count):
            first, last = edges[word : word + 2]
            loud = np.flatnonzero(self.presence[first:last] > 0.15).tolist()
            if word not in self.word_indices and frames:
                # "seven hundred" was transcribed as "700", so its words share one range.
                frames.append(frames[-1])
            else:
                frames.append((first + loud[0], first + loud[-1] + 1) if loud else (first, last))
        return frames

    def find_unexplained_spans(self, similarity: Samples) -> dict[str, UnexplainedSpan]:
        return {
            "echo": self._find_repetition(similarity),
            "backtrack": self._find_backtrack(),
            "stray": self._find_unattended_span(),
        }

    def _find_repetition(self, similarity: Samples) -> UnexplainedSpan:
        """Find two spans with high acoustic `similarity` that the same tokens attend to.

        Cubing the attention overlap suppresses the weak overlap between rhyming words.
        """
        affinities = self.affinities.astype(np.float32)
        presence = np.minimum.outer(self.presence, self.presence)
        gains = (
            similarity * (affinities.T @ affinities) ** 3 - CHANCE_SIMILARITY
        ) * presence - 0.02 * (1 - presence)
        # A word that occurs twice in the prompt attends to both occurrences.
        frame_words = self.word_indices[self.frame_tokens]
        spellings = np.unique([normalise_text(word) for word in self.prompt], return_inverse=True)[
            1
        ][frame_words]
        gains[(spellings[:, None] == spellings) & (frame_words[:, None] != frame_words)] = (
            -2 * CHANCE_SIMILARITY
        )
        gains[np.tril_indices(self.frame_count, MIN_LAG_FRAMES - 1)] = -np.inf
        # Local alignment, with a tempo ratio of up to 2 between the spans.
        runs = np.zeros((self.frame_count + 2, self.frame_count + 2), np.float32)
        for row, gain in enumerate(gains):
            before = np.maximum(
                np.maximum(runs[row + 1, 1:-1], runs[row + 1, :-2]), runs[row, 1:-1]
            )
            np.maximum(before + gain, 0, out=runs[row + 2, 2:])
        first_end, second_end = (
            int(index) - 1 for index in np.unravel_index(runs.argmax(), runs.shape)
        )
        return UnexplainedSpan(
            float(runs.max()) / ECHO_LIMIT, max(0, 2 * first_end - second_end), second_end
        )

    def _find_backtrack(self) -> UnexplainedSpan:
        """Find the gain in alignment score if one backward jump in the text is allowed."""
        gains = self.affinities * self.presence
        forward, backward = (
            _compute_monotonic_scores(gains)[0],
            _compute_monotonic_scores(gains[::-1, ::-1])[0][::-1, ::-1],
        )
        jump_scores = forward.max(axis=0) + backward.max(axis=0)
        jump_frame = int(jump_scores.argmax())
        gain = float(jump_scores[jump_frame] - forward[-1, -1])
        return UnexplainedSpan(
            gain / BACKTRACK_LIMIT, max(0, jump_frame - CONTEXT_FRAMES), jump_frame + CONTEXT_FRAMES
        )

    def _find_unattended_span(self) -> UnexplainedSpan:
        """Find the speech span with the lowest attention share from its aligned tokens."""
        shares = self.shares[self.frame_tokens, np.arange(self.frame_count)]
        cumulative = np.cumsum([0, *(self.presence * (EXPECTED_SHARE - shares))])
        last = int((cumulative - np.minimum.accumulate(cumulative)).argmax())
        first = last - int(cumulative[last::-1].argmin())
        return UnexplainedSpan(
            float(cumulative[last] - cumulative[first]) / STRAY_LIMIT, first, last
        )


def compute_self_similarity(states: Samples, excerpt: Excerpt) -> Samples:
    """Return the cosine similarity of each pair of locally centred encoder `states`."""
    presence, frames = excerpt.presence, np.arange(len(states))
    window = (abs(frames[:, None] - frames) <= CONTEXT_FRAMES // 2) * presence
    features = states - window @ states / (window.sum(axis=1, keepdims=True) + 0.025)
    features /= np.sqrt(presence @ np.square(features) / (presence.sum() + 1e-3)) + 1e-3
    features /= np.linalg.norm(features, axis=1, keepdims=True) + 1e-9
    cosines: Samples = features @ features.T
    return cosines


def _compute_monotonic_scores(gains: Floats) -> tuple[Floats, Floats]:
    """Return the (token, frame) scores of the best monotonic path, and cumulative `gains`."""
    totals = np.pad(gains.cumsum(axis=1), ((0, 0), (1, 0)))
    best = totals.copy()
    for token in range(1, len(gains)):
        best[token] += np.maximum.accumulate(best[token - 1] - totals[token])
    return best, totals
