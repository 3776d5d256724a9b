"""Speculative greedy decoding and forced scoring, with a shared key-value cache."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from collector.speech.audio.decoding import Samples

Tokens = tuple[int, ...]
MAX_TOKENS = 440
# Each draft token costs about a tenth of a pass, and those after the first mismatch are wasted.
INITIAL_DRAFT_LENGTH, DRAFT_LENGTH = 16, 8
MASKED = np.float32(-1e9)


@dataclass(frozen=True, eq=False)
class DecoderStep:
    """The decoder's output after one token."""

    # The key-value cache rows of this token and its prefix.
    rows: list[int]
    scores: Samples
    attention: Samples


class PrefixDecoder:
    """A trie of the token sequences decoded against one excerpt; each prefix is computed once."""

    def __init__(
        self, session: Any, memory: list[Samples], bias: Samples, start_tokens: Tokens
    ) -> None:
        self.session = session
        self.constant_inputs = {f"memory{index}": part for index, part in enumerate(memory)} | {
            "bias": bias
        }
        self.prefix = start_tokens
        self.steps: dict[Tokens, DecoderStep] = {}
        head_count, head_size, _ = memory[0].shape
        self.past = np.zeros((len(memory), 0, head_count * head_size), np.float32)

    def get_step(self, tokens: Tokens) -> DecoderStep:
        return self.steps[self.prefix + tokens]

    def evaluate_sequences(self, sequences: Iterable[Tokens]) -> None:
        """Compute all uncached prefixes of `sequences` in one forward pass."""
        cached_count = self.past.shape[1]
        pending: dict[Tokens, list[int]] = {}
        for sequence in sequences:
            tokens, rows = self.prefix + sequence, list[int]()
            for length in range(1, len(tokens) + 1):
                prefix = tokens[:length]
                if prefix in self.steps:
                    rows = self.steps[prefix].rows
                else:
                    rows = pending.setdefault(prefix, [*rows, cached_count + len(pending)])
        if not pending:
            return
        mask = np.full((len(pending), cached_count + len(pending)), MASKED)
        for mask_row, rows in zip(mask, pending.values(), strict=True):
            mask_row[rows] = 0
        inputs = {
            "tokens": np.array([prefix[-1] for prefix in pending], np.int64),
            "positions": np.array([len(prefix) - 1 for prefix in pending], np.int64),
            "mask": mask,
            "past": self.past,
        }
        scores, attention, keys_and_values = self.session.run(None, inputs | self.constant_inputs)
        self.past = np.concatenate([self.past, keys_and_values], axis=1)
        for index, (prefix, rows) in enumerate(pending.items()):
            self.steps[prefix] = DecoderStep(rows, scores[index], attention[index])

    def compute_costs(self, tokens: Tokens) -> Samples:
        """Return the negative log-probability of each of `tokens` given its prefix."""
        self.evaluate_sequences([tokens[:-1]])
        return -np.array(
            [self.get_step(tokens[:index]).scores[token] for index, token in enumerate(tokens)]
        )

    def decode_greedy(
        self, drafts: Sequence[Tokens], select_token: Callable[[Samples, Tokens], int | None]
    ) -> Tokens:
        """Decode until `select_token` returns None. `drafts` affect only the number of passes."""
        tokens: Tokens = ()
        self.evaluate_sequences([drafts[0][:INITIAL_DRAFT_LENGTH] if drafts else ()])
        while (token := select_token(self.get_step(tokens).scores, tokens)) is not None:
            tokens = (*tokens, token)
            if self.prefix + tokens not in self.steps:
                self.evaluate_sequences([tokens + _propose_continuation(tokens, drafts)])
        return tokens


def _propose_continuation(tokens: Tokens, drafts: Sequence[Tokens]) -> Tokens:
    """Return the tokens that follow the best match of the end of `tokens` in `drafts`."""
    candidates = [
        (draft, index + 1)
        for draft in drafts
        for index, token in enumerate(draft)
        if token == tokens[-1]
    ]
    if not candidates:
        return ()
    recent = tokens[-DRAFT_LENGTH:]
    draft, index = min(
        candidates,
        key=lambda candidate: Levenshtein.distance(
            recent, candidate[0][: candidate[1]][-DRAFT_LENGTH:]
        ),
    )
    return draft[index : index + DRAFT_LENGTH]
