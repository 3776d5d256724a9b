"""Greedy decoding and sequence likelihoods for a token-and-duration transducer (TDT).

At each (frame, token prefix) cell of the lattice the model emits a token or a blank, together with
a duration: the number of frames to advance. A blank advances by at least one frame.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from collector.speech.audio.decoding import Samples
from collector.speech.recognisers.forced_scoring import Floats
from collector.speech.recognisers.parakeet.network import Network, Prediction

Tokens = tuple[int, ...]
# In nats. Cells this far below the best cell of the same prefix are pruned.
BEAM_WIDTH = 30.0
# Frames per call of the joint network.
BLOCK_SIZE = 8


class Emission(NamedTuple):
    token: int
    frame_index: int
    duration: int


def decode_greedy(network: Network, frames: Samples) -> list[Emission]:
    emissions: list[Emission] = []
    prediction = network.initial_prediction
    frame_index = tokens_at_frame = 0
    while frame_index < len(frames):
        token_scores, duration_scores = network.compute_joint(frames[[frame_index]], prediction)
        token, duration = int(token_scores.argmax()), network.durations[duration_scores.argmax()]
        if token != network.blank_token:
            emissions.append(Emission(token, frame_index, duration))
            prediction = network.predict_step(token, prediction.state)
            tokens_at_frame += 1
        if (
            duration
            or token == network.blank_token
            or tokens_at_frame >= network.max_tokens_per_frame
        ):
            frame_index += max(duration, 1)
            tokens_at_frame = 0
    return emissions


def compute_log_likelihoods(
    network: Network, frames: Samples, sequences: Sequence[Tokens], beam_width: float = BEAM_WIDTH
) -> list[float]:
    """Return the log-probability of each of `sequences`, by the forward algorithm.

    The sequences form a trie, so a shared prefix is evaluated once. Pruning only lowers a result,
    and drops no alignment whose log-probability is above `-beam_width`.
    """
    frame_count, requested = len(frames), set(sequences)
    children: defaultdict[Tokens, set[int]] = defaultdict(set)
    for sequence in requested:
        for length, token in enumerate(sequence):
            children[sequence[:length]].add(token)

    initial_scores = np.full(frame_count + max(network.durations) + 1, -np.inf)
    initial_scores[0] = 0
    stack: list[tuple[Tokens, Prediction, Floats]] = [
        ((), network.initial_prediction, initial_scores)
    ]
    results = {}
    while stack:
        prefix, prediction, scores = stack.pop()
        next_tokens = sorted(children[prefix])
        cutoff = scores[:frame_count].max() - beam_width
        next_scores, final_score = _expand_prefix(
            network,
            frames,
            prediction,
            scores,
            next_tokens,
            cutoff,
            is_complete=prefix in requested,
        )
        results[prefix] = final_score
        for token, token_scores in zip(next_tokens, next_scores, strict=True):
            stack.append(
                ((*prefix, token), network.predict_step(token, prediction.state), token_scores)
            )
    return [results[sequence] for sequence in sequences]


def _expand_prefix(
    network: Network,
    frames: Samples,
    prediction: Prediction,
    entry_scores: Floats,
    next_tokens: list[int],
    cutoff: float,
    *,
    is_complete: bool,
) -> tuple[Floats, float]:
    """Evaluate one prefix's row of the lattice.

    `entry_scores[t]` is the log-probability of reaching frame t by emitting the prefix's last
    token. Return the same for each of `next_tokens` and, if `is_complete`, the log-probability of
    ending after this prefix.
    """
    frame_count, durations = len(frames), np.array(network.durations)
    advances = durations > 0
    blank_durations = durations[advances]
    scores = entry_scores.copy()
    # An alignment must end with a blank, so a token may not advance past the last frame.
    scores[frame_count:] = -np.inf
    next_scores = np.full((len(next_tokens), len(scores)), -np.inf)
    start = int(np.argmax(scores >= cutoff))
    is_pruned = False
    while start < frame_count:
        is_pruned = is_pruned or bool(scores[start:frame_count].max() < cutoff)
        if is_pruned and not is_complete:
            break
        block = slice(start, min(start + BLOCK_SIZE, frame_count))
        token_scores, duration_scores = network.compute_joint(frames[block], prediction)
        blank_scores = token_scores[:, [network.blank_token]] + duration_scores[:, advances]
        for frame_index, transition_scores in enumerate(blank_scores, start):
            targets = frame_index + blank_durations
            scores[targets] = np.logaddexp(scores[targets], scores[frame_index] + transition_scores)
        # Skipping pruned cells here keeps a result independent of the other sequences.
        if not is_pruned:
            emission_scores = scores[block] + token_scores[:, next_tokens].T
            for duration, duration_score in zip(durations, duration_scores.T, strict=True):
                target = next_scores[:, block.start + duration : block.stop + duration]
                np.logaddexp(target, emission_scores + duration_score, out=target)
        start = block.stop
    return next_scores, float(scores[frame_count])
