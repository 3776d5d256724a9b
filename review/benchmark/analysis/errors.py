"""Error counts by clip and model."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jiwer
import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from collector.speech.text.error_counts import (
    ErrorCounter,
    TokenisedText,
    count_normalised_errors,
    count_written_errors,
)
from collector.speech.text.normalisation import Language
from collector.stats.intervals import Floats
from review.benchmark.analysis.inputs import FORM_SUFFIXES, BenchmarkClip, ModelOutput

RATES = tuple(
    rate + suffix for suffix in FORM_SUFFIXES.values() for rate in ("wer", "cer", "exact_match")
)
# A longer run of errors is a failed sentence, not a confusion between words.
_MAX_CONFUSION_WORDS = 3
_BATCH_SIZE = 100

Confusion = tuple[str, str]
Cells = list[tuple[int, int]]  # (clip index, model index)


@dataclass(frozen=True)
class ErrorMatrix:
    """`counts[clip, model, rate]` is (numerator, denominator), where `present[clip, model]`.

    `confusions` counts each (reference phrase, hypothesis phrase) by model index. `edits` counts
    each model's substitutions, deletions and insertions. Both cover normalised clean clips.
    """

    counts: NDArray[np.int32]
    present: NDArray[np.bool_]
    confusions: dict[Confusion, Counter[int]]
    edits: list[Counter[str]]

    def compute_wer(self) -> Floats:
        """Return the normalised WER, with shape (clips, models)."""
        counts = self.counts[:, :, RATES.index("wer")]
        rates: Floats = counts[..., 0] / np.maximum(counts[..., 1], 1)
        return rates


def count_errors(
    clips: Sequence[BenchmarkClip], outputs: Sequence[ModelOutput], language: Language
) -> ErrorMatrix:
    # Many people read each prompt and models often agree, so each distinct pair is scored once.
    by_reference: dict[str, dict[str, Cells]] = defaultdict(lambda: defaultdict(list))
    for row, clip in enumerate(clips):
        by_hypothesis = by_reference[clip.text]
        for model, output in enumerate(outputs):
            if (text := output.texts.get(clip.id)) is not None:
                by_hypothesis[text].append((row, model))

    counter = ErrorCounter(language)
    pair_indices = np.zeros((len(clips), len(outputs)), dtype=np.intp)
    table = [[0, 0] * len(RATES)]  # row 0 represents a missing prediction
    confusions: dict[Confusion, Counter[int]] = defaultdict(Counter)
    edits = [Counter[str]() for _ in outputs]
    for reference_text, by_hypothesis in by_reference.items():
        reference = counter.tokenise(reference_text)
        for hypothesis, cells, chunks in _align_hypotheses(counter, reference, by_hypothesis):
            edit_types, phrase_pairs = _extract_edits(reference.words, hypothesis.words, chunks)
            normalised = count_normalised_errors(reference, hypothesis)
            forgiving = counter.count_forgiving(reference, hypothesis, normalised)
            for row, model in cells:
                pair_indices[row, model] = len(table)
                if edit_types and clips[row].clean:
                    for edit_type in edit_types:
                        edits[model][edit_type] += 1
                    for confusion in phrase_pairs:
                        confusions[confusion][model] += 1
            forms = count_written_errors(reference, hypothesis), normalised, forgiving
            table.append([count for form in forms for count in (*form, not form.word_errors, 1)])
    counts = np.array(table, dtype=np.int32).reshape(len(table), len(RATES), 2)
    return ErrorMatrix(counts[pair_indices], pair_indices > 0, confusions, edits)


def _align_hypotheses(
    counter: ErrorCounter, reference: TokenisedText, by_hypothesis: dict[str, Cells]
) -> Iterator[tuple[TokenisedText, Cells, list[jiwer.AlignmentChunk]]]:
    for batch in chunked(by_hypothesis.items(), _BATCH_SIZE):
        texts, cells = zip(*batch, strict=True)
        hypotheses = list(map(counter.tokenise, texts))
        # The texts are already tokenised, so jiwer gets the identity transform.
        words: Any = [text.words for text in hypotheses]
        references: Any = [reference.words] * len(hypotheses)
        identity: Any = list
        alignments = jiwer.process_words(references, words, identity, identity).alignments
        yield from zip(hypotheses, cells, alignments, strict=True)


def _extract_edits(
    reference: list[str], hypothesis: list[str], chunks: list[jiwer.AlignmentChunk]
) -> tuple[list[str], list[Confusion]]:
    """Return the edit types in the alignment `chunks`, and the short substituted phrase pairs."""
    edit_types: list[str] = []
    runs: list[list[int]] = []
    for chunk in chunks:
        if chunk.type != "equal":
            run = [chunk.ref_start_idx, chunk.ref_end_idx, chunk.hyp_start_idx, chunk.hyp_end_idx]
            edit_types += [chunk.type] * max(run[1] - run[0], run[3] - run[2])
            if runs and runs[-1][1] == run[0]:
                run[::2] = runs.pop()[::2]
            runs.append(run)
    return edit_types, [
        (" ".join(reference[start:end]), " ".join(hypothesis[first:last]))
        for start, end, first, last in runs
        if 0 < end - start <= _MAX_CONFUSION_WORDS and 0 < last - first <= _MAX_CONFUSION_WORDS
    ]
