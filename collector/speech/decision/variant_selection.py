"""Selection of a pattern's spoken variants by forced scoring."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from collector.speech.decision.results import Reason, VerificationResult
from collector.speech.text.patterns import Pattern

# The best variant's minimum lead over the second, in nats.
MIN_LEAD = 3.0
# The maximum `Word.doubt` of a variant's words. Above it, an unlisted word is more likely.
MAX_DOUBT = 0.7

type TextScorer = Callable[[Sequence[str]], Sequence[float]]
type TextVerifier = Callable[[str], VerificationResult]


def verify_pattern(
    pattern: Pattern, score_texts: TextScorer, verify_text: TextVerifier
) -> VerificationResult:
    """Verify the most likely expansion of `pattern`. An uncertain variant is None, for review.

    Variables are chosen one at a time, so the cost is linear in the number of variants.
    """
    choices: list[str] = []
    leads = []
    for index, variants in enumerate(pattern.variables):
        scores = np.array(score_texts([pattern.substitute(choices, index, v) for v in variants]))
        choices.append(variants[int(scores.argmax())])
        leads.append(np.ptp(np.sort(scores)[-2:]) if len(variants) > 1 else np.inf)
    result = verify_text(pattern.expand(choices))
    selected: list[str | None] = []
    reasons = list(result.reasons)
    for index, (variant, lead) in enumerate(zip(choices, leads, strict=True)):
        words = result.words[pattern.get_word_slice(choices, index)]
        doubt = max((word.doubt for word in words), default=1)
        is_certain = result.attempted and lead >= MIN_LEAD and doubt <= MAX_DOUBT
        selected.append(variant if is_certain else None)
        if words and not is_certain:
            detail = f"No listed variant is certain. The closest is “{variant}”."
            reasons.append(Reason("variant_unsure", detail, words[0].start, words[-1].end))
    verdict = "review" if result.verdict == "accepted" and None in selected else result.verdict
    return replace(result, verdict=verdict, reasons=tuple(reasons), variants=tuple(selected))
