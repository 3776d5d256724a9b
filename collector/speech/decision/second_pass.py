"""The second pass: a larger model rescores the clips that the first pass finds to differ.

The model removes restarts from its transcript, so it can clear only the reason `differs`.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from collector.speech.audio.excerpts import Excerpt
from collector.speech.decision import parameters, rules
from collector.speech.decision.differences import Difference, find_differences
from collector.speech.decision.panel_run import split_prompt
from collector.speech.decision.parameters import MIN_OMITTED_LETTERS, SECOND_PASS_THRESHOLD
from collector.speech.decision.results import VerificationResult
from collector.speech.decision.substitutions import compute_cost_weight
from collector.speech.decision.suggestions import suggest_reference
from collector.speech.recognisers import Recogniser
from collector.speech.recognisers.forced_scoring import MAX_COST, Floats, get_word_indices
from collector.speech.recognisers.parakeet import SUPPORTED_LANGUAGES
from collector.speech.text.alignment import AlignmentStep, align_words
from collector.speech.text.normalisation import Language, join_words, normalise_text, split_words
from collector.speech.text.splicing import splice_words

if TYPE_CHECKING:  # the module imports ONNX Runtime, which the web process does not need
    from collector.speech.recognisers.parakeet.recogniser import ParakeetScorer

# With these reasons, a clip needs a reviewer whatever the second pass finds.
FINAL_CODES = ("small_panel", "variant_unsure", "free_speech")


def is_language_supported(language: Language) -> bool:
    """Return whether the second-pass model supports `language`, without downloading the model."""
    return language.code in SUPPORTED_LANGUAGES[parameters.SECOND_PASS_MODEL].split()


def needs_second_pass(result: VerificationResult) -> bool:
    codes = {reason.code for reason in result.reasons}
    return result.rule == "evidence" and "differs" in codes and codes.isdisjoint(FINAL_CODES)


def run_second_pass(
    recogniser: Recogniser,
    excerpts: Sequence[Excerpt],
    prompt: str,
    language: Language,
    first_pass: VerificationResult,
    known_errors: Collection[Difference] = (),
) -> VerificationResult:
    """Return `first_pass` with its margin, words, `differs` reasons and suggestion recomputed."""
    threshold = min(first_pass.threshold or 0, SECOND_PASS_THRESHOLD)
    scorers = [recogniser.create_scorer(excerpt, language) for excerpt in excerpts]
    transcript = join_words([scorer.text for scorer in scorers])
    rivals = _select_rivals(prompt, first_pass, language)
    costs = _retain_omission_costs(prompt, first_pass, language)
    has_omission, offset = costs.max() > threshold, 0
    for scorer, part in split_prompt(prompt, scorers, language):
        end = offset + len(split_words(part))
        local_rivals = [rival.shift(-offset) for rival in rivals if offset <= rival.first < end + 1]
        gains = _score_part(cast("ParakeetScorer", scorer), part, local_rivals)
        for span, cost in gains.items():
            difference = span.shift(offset)
            weight = compute_cost_weight(difference, known_errors)
            costs[difference.indices] = costs[difference.indices].clip(
                min=min(cost * weight, MAX_COST)
            )
        offset = end

    costs = costs.round(3)
    doubtful_mask = costs > threshold
    times = [(word.start, word.end) for word in first_pass.words]
    words = rules.build_words(prompt, times, costs, doubtful_mask)
    reasons = rules.describe_differences(words) if doubtful_mask.any() else []
    reasons += [reason for reason in first_pass.reasons if reason.code != "differs"]
    texts = [transcript, *first_pass.heard.values()]
    suggestion = suggest_reference(prompt, texts, doubtful_mask, costs, language)
    return replace(
        first_pass,
        verdict="review" if reasons else "accepted",
        heard=first_pass.heard | {recogniser.name: transcript},
        suggestion=first_pass.suggestion if has_omission and suggestion == prompt else suggestion,
        reasons=tuple(reasons),
        words=words,
        margin=float(costs.max()),
        threshold=threshold,
        revisions=first_pass.revisions | {recogniser.name: recogniser.revision},
        rule_version=parameters.RULE_VERSION,
        passes=2,
    )


def _retain_omission_costs(
    prompt: str, first_pass: VerificationResult, language: Language
) -> Floats:
    """Return `first_pass.margin` for words that the first recogniser, or two others, omit.

    The second-pass model infers missing words from context, so it cannot rule out an omission.
    """
    votes = np.zeros(len(first_pass.words) + 1)
    for index, text in enumerate(first_pass.heard.values()):
        for span in find_differences(prompt, text, language):
            is_doubtful = any(word.doubtful for word in first_pass.words[span.window])
            has_fewer_words = len(span.heard.split()) < len(span.expected.split())
            if is_doubtful and has_fewer_words and -span.letter_gain >= MIN_OMITTED_LETTERS:
                votes[span.indices] += 1 if index else 2
    return np.where(votes >= 2, first_pass.margin or 0.0, 0.0)


def _select_rivals(
    prompt: str, first_pass: VerificationResult, language: Language
) -> list[Difference]:
    """Return `first_pass`'s alternatives to its doubtful words, and the deletion of each.

    The second-pass transcript can be in another language, so it is insufficient as the only
    competing hypothesis.
    """
    words = first_pass.words
    alternatives = [
        difference
        for text in first_pass.heard.values()
        for difference in find_differences(prompt, text, language)
        if any(word.doubtful for word in words[difference.window])
    ]
    deletions = [
        Difference(index, index + 1, normalise_text(word.text), "")
        for index, word in enumerate(words)
        if word.doubtful
    ]
    return sorted(
        dict.fromkeys(alternatives + deletions),
        key=lambda rival: -max(word.doubt for word in words[rival.window]),
    )


def _score_part(
    scorer: ParakeetScorer, prompt: str, rivals: Sequence[Difference]
) -> dict[Difference, float]:
    """Return the log-likelihood gain from applying each difference to `prompt`.

    The differences come from `scorer`'s transcript and from `rivals`. Case and punctuation affect
    tokenisation, so every scored text uses those of the transcript.
    """

    def compute_gains(texts: dict[Difference, str]) -> dict[Difference, float]:
        baseline, *scores = scorer.score_texts([join_words(splice_words(steps)), *texts.values()])
        if not math.isfinite(baseline):  # the prompt has a character outside the vocabulary
            return dict.fromkeys(texts, MAX_COST)
        return {span: score - baseline for span, score in zip(texts, scores, strict=True)}

    alignment = align_words(prompt, scorer.text, scorer.language)
    steps = [(s.heard, s.heard if s.kind == "match" else s.expected) for s in alignment]
    own_texts = {}
    for span in find_differences(prompt, scorer.text, scorer.language):
        own_steps = [(step.heard, step.heard) for step in span.steps]
        start, stop = span.step_indices.start, span.step_indices.stop
        own_texts[span] = join_words(splice_words([*steps[:start], *own_steps, *steps[stop:]]))
    gains = compute_gains(own_texts) if own_texts else {}
    for span in gains:
        gains[span] += 0 if span.expected and span.heard else parameters.LONE_WORD_COST
    # From this gain the clip goes to review at any weight, so the rivals need not be scored.
    if max(gains.values(), default=0) * parameters.KNOWN_ERROR_WEIGHT > SECOND_PASS_THRESHOLD:
        return gains
    word_count = len(split_words(prompt))
    rivals = [rival for rival in rivals if rival.last <= word_count and rival not in gains]
    rivals = rivals[: parameters.MAX_RIVAL_COUNT]
    return gains | compute_gains({r: _render_rival(alignment, steps, r) for r in rivals})


def _render_rival(
    alignment: Sequence[AlignmentStep], steps: Sequence[tuple[str, str]], rival: Difference
) -> str:
    # A multi-word match is one step, so it is replaced whole.
    word_indices = get_word_indices(alignment)
    start, stop = (bisect_left(word_indices, index) for index in (rival.first, rival.last))
    replacement = join_words([step.heard for step in rival.steps])
    first_word, *other_words = [word for word, _ in steps[start:stop]] or [""]
    replaced = [(first_word, replacement), *((word, "") for word in other_words)]
    return join_words(splice_words([*steps[:start], *replaced, *steps[stop:]]))
