"""Whisper's forced scoring: the prompt's token costs relative to those of the transcript."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import Samples
from collector.speech.audio.excerpts import Excerpt
from collector.speech.recognisers.forced_scoring import (
    Floats,
    ForcedScorer,
    PromptScores,
    convert_to_sentence_case,
    get_word_indices,
    list_written_variants,
)
from collector.speech.recognisers.whisper import attention
from collector.speech.recognisers.whisper.decoding import MAX_TOKENS, PrefixDecoder, Tokens
from collector.speech.text.alignment import AlignmentStep, align_words
from collector.speech.text.normalisation import (
    Language,
    join_words,
    normalise_text,
    split_words,
)
from collector.speech.text.splicing import splice_words

# In nats. Whisper tends to ignore short words, so its probabilities understate the evidence of
# one insertion or deletion between matching words.
ISOLATED_ERROR_PENALTY = 4.0
REMOVE_RARE_PUNCTUATION = str.maketrans(dict.fromkeys('"“”„«»();:', ""))


@dataclass(frozen=True)
class TokenisedText:
    """A text's tokens, with the index of the alignment step that each came from."""

    tokens: Tokens
    step_indices: NDArray[np.int64]


class WhisperScorer(ForcedScorer):
    def __init__(
        self,
        excerpt: Excerpt,
        language: Language,
        text: str,
        *,
        tokenizer: Any,
        decoder: PrefixDecoder,
        states: Samples,
        create_silence_decoder: Callable[[], PrefixDecoder],
    ) -> None:
        super().__init__(excerpt, language, text)
        self._tokenizer = tokenizer
        self._decoder = decoder
        self._states = states
        self._create_silence_decoder = create_silence_decoder

    def score_prompt(self, prompt: str) -> PromptScores:
        steps = self._align_prompt(prompt)
        transcript, spliced = (
            self._tokenise_words([step.heard for step in steps]),
            self._tokenise_spliced(steps),
        )
        is_match = all(step.kind == "match" for step in steps)
        plain = self._tokenise_words(
            [step.expected.translate(REMOVE_RARE_PUNCTUATION) for step in steps]
        )
        # The lower cost is used: with the transcript's punctuation or with the prompt's.
        candidates = [spliced] if is_match else [spliced, plain]
        if not all(0 < len(candidate.tokens) <= MAX_TOKENS for candidate in candidates):
            return super().score_prompt(prompt)
        transcript = TokenisedText(
            transcript.tokens[:MAX_TOKENS], transcript.step_indices[:MAX_TOKENS]
        )
        self._decoder.evaluate_sequences(
            [transcript.tokens, *(candidate.tokens for candidate in candidates)]
        )

        word_count = len(split_words(prompt))
        word_indices = np.array([*get_word_indices(steps), word_count])

        def compute_word_costs(candidate: TokenisedText) -> Floats:
            costs = self._compute_costs(candidate.tokens)
            return np.bincount(
                word_indices[[*candidate.step_indices, -1]], costs, word_count + 1
            ).astype(float)

        costs = min(map(compute_word_costs, candidates), key=np.sum) - compute_word_costs(
            transcript
        )
        costs[word_indices[_find_isolated_errors(steps)]] += ISOLATED_ERROR_PENALTY

        token_indices = self._find_word_tokens(spliced.tokens)
        weights = [
            self._decoder.get_step(spliced.tokens[:index]).attention for index in token_indices
        ]
        if not weights:
            return super().score_prompt(prompt)
        words = word_indices[spliced.step_indices[token_indices]]
        alignment = attention.AttentionAlignment(
            np.array(weights), words, split_words(prompt), self.excerpt
        )
        return PromptScores(
            costs,
            alignment.find_word_frames(),
            unexplained_spans=alignment.find_unexplained_spans(self._similarity),
        )

    def compute_audio_support(self, prompt: str) -> float | None:
        tokens = self._tokenise_spliced(self._align_prompt(prompt)).tokens[:MAX_TOKENS]
        token_indices = self._find_word_tokens(tokens)
        if not token_indices:
            return None
        return float(
            (
                self._create_silence_decoder().compute_costs(tokens)
                - self._decoder.compute_costs(tokens)
            )[token_indices].mean()
        )

    def compute_likelihoods(self, texts: Sequence[str]) -> list[float]:
        """Return the log-likelihood of each of `texts`, summed over its written variants."""
        sequences_by_text = [
            sorted({self._tokenise_words([variant]).tokens[:MAX_TOKENS] for variant in variants})
            for variants in map(list_written_variants, texts)
        ]
        self._decoder.evaluate_sequences(chain.from_iterable(sequences_by_text))
        return [
            float(np.logaddexp.reduce([-self._compute_costs(tokens).sum() for tokens in sequences]))
            for sequences in sequences_by_text
        ]

    def _compute_costs(self, tokens: Tokens) -> Samples:
        return self._decoder.compute_costs((*tokens, self._tokenizer.eot))

    @cached_property
    def _similarity(self) -> Samples:
        return attention.compute_self_similarity(self._states, self.excerpt)

    def _align_prompt(self, prompt: str) -> list[AlignmentStep]:
        return align_words(convert_to_sentence_case(prompt), self.text, self.language)

    def _tokenise_spliced(self, steps: list[AlignmentStep]) -> TokenisedText:
        """Tokenise the prompt words of `steps` with the transcript's case and punctuation."""
        word_pairs = []
        for step in steps:
            is_respelled = normalise_text(step.heard) != normalise_text(step.expected)
            use_transcript = step.kind == "match" and is_respelled
            word_pairs.append((step.heard, step.heard if use_transcript else step.expected))
        return self._tokenise_words(splice_words(word_pairs, self.language.code))

    def _tokenise_words(self, words: list[str]) -> TokenisedText:
        tokens: list[int] = []
        step_indices: list[int] = []
        previous = ""
        for index, word in enumerate(words):
            if word:
                spaced = (
                    join_words([previous, word]).removeprefix(previous) if previous else f" {word}"
                )
                encoded = self._tokenizer.encode(spaced)
                tokens += encoded
                step_indices += [index] * len(encoded)
                previous = word
        return TokenisedText(tuple(tokens), np.array(step_indices, np.int64))

    def _find_word_tokens(self, tokens: Tokens) -> list[int]:
        """Return the indices of non-punctuation `tokens`. A partial character decodes to U+FFFD."""
        texts = (self._tokenizer.decode([token]) for token in tokens)
        return [
            index for index, text in enumerate(texts) if normalise_text(text) or "\ufffd" in text
        ]


def _find_isolated_errors(steps: list[AlignmentStep]) -> list[int]:
    """Return the indices of the insertions and deletions between two matching `steps`."""
    kinds = ["match", *(step.kind for step in steps), "match"]
    return [
        index
        for index, step in enumerate(steps)
        if step.kind in ("insertion", "deletion") and kinds[index] == kinds[index + 2] == "match"
    ]
