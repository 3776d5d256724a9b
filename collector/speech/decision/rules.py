"""The `exact` and `evidence` rules, which turn the first pass's scores into a verdict."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from collector.speech.audio.voice_activity import find_true_runs
from collector.speech.decision import safeguards
from collector.speech.decision.differences import Difference, find_differences
from collector.speech.decision.parameters import (
    ERROR_RATE_COST,
    FIRST_RECOGNISER_WEIGHT,
    HALF_DOUBT_COST,
)
from collector.speech.decision.results import (
    Mask,
    Reason,
    RecognitionResult,
    Rule,
    VerificationResult,
    Word,
)
from collector.speech.decision.substitutions import compute_cost_weight
from collector.speech.decision.suggestions import suggest_reference
from collector.speech.recognisers.forced_scoring import Floats
from collector.speech.text.alignment import is_equivalent
from collector.speech.text.normalisation import (
    Language,
    join_words,
    normalise_text,
    split_punctuation,
    split_words,
)


def decide_verdict(
    recognitions: Sequence[RecognitionResult],
    prompt: str,
    language: Language,
    faults: Sequence[Reason],
    rule: Rule,
    threshold: float | None,
    known_errors: Collection[Difference] = (),
) -> VerificationResult:
    language = language.phonetic
    threshold = threshold if rule == "evidence" else None
    first, texts = recognitions[0], [recognition.text for recognition in recognitions]
    differences = [find_differences(prompt, text, language) for text in texts]
    margins, word_costs = _compute_margins(recognitions, differences, known_errors)
    margins = np.maximum(margins, _compute_margin_floor(prompt, differences, known_errors))
    if threshold is None:
        doubtful_mask = np.zeros(len(margins), bool)
        doubtful_mask[[i for spans in differences for span in spans for i in span.indices]] = True
        is_match = all(is_equivalent(prompt, text, language) for text in texts)
    else:
        doubtful_mask = _select_doubtful_words(margins > threshold, word_costs)
        is_match = not doubtful_mask.any() and all(map(split_words, [prompt, *texts]))
    words = build_words(prompt, first.evidence["times"], word_costs, doubtful_mask)

    if first.attempted:
        reasons = [] if is_match else describe_differences(words)
        extra_speech = safeguards.find_unexplained_speech(recognitions)
        extra_speech = extra_speech or safeguards.find_inserted_speech(
            prompt, texts, words, language
        )
        reasons += [extra_speech] if extra_speech else []
        suggestion = suggest_reference(prompt, texts, doubtful_mask, word_costs, language)
    else:
        reasons = [Reason("other_sentence", "This does not sound like the prompt.")]
        suggestion = first.text
    reasons += faults
    if len(recognitions) < 2:
        reasons.append(Reason("small_panel", "One recogniser alone accepts nothing."))
    return VerificationResult(
        verdict="review" if reasons else "accepted",
        heard={recognition.recogniser: recognition.text for recognition in recognitions},
        suggestion=suggestion,
        reasons=tuple(reasons),
        words=words,
        margin=round(max(0.0, float(margins.max())), 3),
        points=first.points,
        attempted=first.attempted,
        rule="exact" if threshold is None else "evidence",
        threshold=threshold,
    )


def build_unusable_result(revisions: Mapping[str, str], reason: Reason) -> VerificationResult:
    transcripts = dict.fromkeys(revisions, "")
    return VerificationResult(
        "unusable", transcripts, "", (reason,), (), None, 0, False, "exact", None, dict(revisions)
    )


def mark_duplicate(result: VerificationResult) -> VerificationResult:
    reasons = (*result.reasons, Reason("duplicate", "The same audio was sent before."))
    verdict = "review" if result.verdict == "accepted" else result.verdict
    return replace(result, verdict=verdict, reasons=reasons)


def build_words(
    prompt: str, times: Sequence[Sequence[float]], word_costs: Floats, doubtful_mask: Mask
) -> tuple[Word, ...]:
    words = []
    for index, (text, (start, end)) in enumerate(zip(split_words(prompt), times, strict=True)):
        # The last word includes the cost of the end of the text.
        indices = slice(index, index + 1 if index + 1 < len(times) else None)
        cost = max(0.0, float(word_costs[indices].max()))
        doubt = round(cost / (cost + HALF_DOUBT_COST), 2)
        words.append(Word(text, start, end, doubt, bool(doubtful_mask[indices].any())))
    return tuple(words)


def describe_differences(words: Sequence[Word]) -> list[Reason]:
    reasons = []
    for first, last in find_true_runs(np.array([word.doubtful for word in words], bool)):
        phrase = split_punctuation(join_words([word.text for word in words[first:last]]))[1]
        detail = f"Something else was heard at “{phrase}”."
        reasons.append(Reason("differs", detail, words[first].start, words[last - 1].end))
    return reasons or [Reason("differs", "A recogniser heard something other than the prompt.")]


def _compute_margins(
    recognitions: Sequence[RecognitionResult],
    differences: Sequence[Sequence[Difference]],
    known_errors: Collection[Difference],
) -> tuple[Floats, Floats]:
    """Return each word's margin (`recognitions`' costs over a three-word window) and own cost.

    The window is needed because a substitution also raises the cost of the following words.
    """
    evidence = [recognition.evidence for recognition in recognitions]
    costs = np.array([entry["costs"] for entry in evidence], float)
    for row, spans in zip(costs, differences, strict=True):
        for span in spans:
            row[span.first : span.last + 1] *= compute_cost_weight(span, known_errors)
    weights = [entry["weight"] for entry in evidence]
    weights[0] *= FIRST_RECOGNISER_WEIGHT
    mean_costs = np.average(costs, 0, weights)
    presence_costs = np.max([entry["objections"] for entry in evidence], axis=0)
    sums = np.convolve(mean_costs, np.ones(3))
    # The two outermost windows cover one index each.
    sums[[1, -2]] = np.maximum(sums[[1, -2]], sums[[0, -1]])
    return np.maximum(sums[1:-1], presence_costs).round(3), np.maximum(mean_costs, presence_costs)


def _compute_margin_floor(
    prompt: str, differences: Sequence[Sequence[Difference]], known_errors: Collection[Difference]
) -> Floats:
    """Return a minimum margin for `prompt`'s mismatched words, from the lowest error rate.

    A model that cannot transcribe a clip assigns similar likelihoods to all texts, so its low
    costs are not evidence for `prompt`.
    """

    def count_edits(spans: Sequence[Difference]) -> float:
        return sum(compute_cost_weight(span, known_errors) * span.edit_count for span in spans)

    best_spans = min(differences, key=count_edits)
    error_rate = count_edits(best_spans) / max(1, len(normalise_text(prompt).replace(" ", "")))
    floor = np.zeros(len(split_words(prompt)) + 1)
    floor[[index for span in best_spans for index in span.indices]] = ERROR_RATE_COST * error_rate
    return floor.round(3)


def _select_doubtful_words(exceeds_threshold: Mask, word_costs: Floats) -> Mask:
    """Mask the words with at least half the maximum cost of an `exceeds_threshold` window."""
    doubtful_mask = np.zeros_like(exceeds_threshold)
    for index in np.flatnonzero(exceeds_threshold):
        window = slice(max(0, index - 1), index + 2)
        costs = word_costs[window].clip(min=0)
        doubtful_mask[window] |= costs >= costs.max() / 2
    return doubtful_mask
