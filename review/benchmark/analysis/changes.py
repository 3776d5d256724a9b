"""Each candidate's gate verdict, with the words and clips that changed from the baseline."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from collector.speech.text.error_counts import ErrorCounter
from review.benchmark.analysis.gate import EXIT_STATUSES, Gate, GateOptions, combine_verdicts
from review.benchmark.analysis.inputs import Corpus, ModelOutput

WORD_COUNT = 10
CLIP_COUNT = 5
_SIGNS = {"worse": 1, "better": -1}


def compare_with_baseline(
    corpus: Corpus,
    outputs: Sequence[ModelOutput],
    options: GateOptions,
    incomplete_names: Collection[str],
) -> dict[str, Any]:
    """Run the regression gate on `corpus`: clean clips that all `outputs` have transcribed.

    A model in `incomplete_names` cannot pass, since it may have failed on the hardest clips.
    """
    tokenise = cache(ErrorCounter(corpus.language).tokenise)
    references = [tokenise(clip.text).words for clip in corpus.clips]
    word_counts = np.array(list(map(len, references)))
    occurrences = Counter(word for words in references for word in words)
    wrong_words = {
        output.name: [
            _list_wrong_words(words, tokenise(output.texts[clip.id]).words)
            for clip, words in zip(corpus.clips, references, strict=True)
        ]
        for output in outputs
    }
    errors = {name: np.array(list(map(len, words))) for name, words in wrong_words.items()}
    gate = Gate(corpus.clips, corpus.areas, options.tolerance, len(outputs) - 1)
    baseline = next(output for output in outputs if output.name == options.baseline)

    def describe_candidate(output: ModelOutput) -> dict[str, Any]:
        before, after = errors[baseline.name], errors[output.name]
        result = gate.evaluate_candidate(before, after, word_counts)
        if output.name in incomplete_names:
            result["verdict"] = combine_verdicts([result["verdict"], "inconclusive"])
        regressed = {
            name for name, area in result["areas"].items() if area["verdict"] == "regression"
        }
        is_regressed = np.array(
            [bool(clip.location and clip.location.area in regressed) for clip in corpus.clips]
        )

        def list_clips(sign: int) -> list[dict[str, Any]]:
            """Return the clips with the largest WER increase (`sign` 1) or decrease (-1).

            For an increase, clips from a regressed area are sorted first.
            """
            changes = sign * (after - before)
            order = np.lexsort((-changes, ~is_regressed & (sign > 0)))
            return [
                corpus.clips[row].describe_transcripts(
                    (model, errors[model.name][row] / word_counts[row])
                    for model in (baseline, output)
                )
                for row in order[changes[order] > 0][:CLIP_COUNT].tolist()
            ]

        words = _compare_words(wrong_words[baseline.name], wrong_words[output.name], occurrences)
        clips = {direction: list_clips(sign) for direction, sign in _SIGNS.items()}
        return result | {"words": words, "clips": clips}

    models = {each.name: describe_candidate(each) for each in outputs if each is not baseline}
    verdict = combine_verdicts(model["verdict"] for model in models.values())
    return {
        "baseline": options.baseline,
        "tolerance": options.tolerance,
        "verdict": verdict,
        "exit_status": EXIT_STATUSES[verdict],
        "models": models,
    }


def _list_wrong_words(reference: list[str], hypothesis: list[str]) -> list[str]:
    """Return one word per edit: from `reference`, or from `hypothesis` for an insertion."""
    return [
        hypothesis[edit.dest_pos] if edit.tag == "insert" else reference[edit.src_pos]
        for edit in Levenshtein.editops(reference, hypothesis)
    ]


def _compare_words(
    baseline: list[list[str]], candidate: list[list[str]], occurrences: Counter[str]
) -> dict[str, list[dict[str, Any]]]:
    before, after = (
        Counter(word for row in rows for word in row) for rows in (baseline, candidate)
    )
    return {
        direction: [
            {
                "word": word,
                "occurrences": occurrences[word],
                "baseline_errors": before[word],
                "errors": after[word],
            }
            for _, word in heapq.nsmallest(WORD_COUNT, ((-n, word) for word, n in changes.items()))
        ]
        for direction, changes in {"worse": after - before, "better": before - after}.items()
    }
