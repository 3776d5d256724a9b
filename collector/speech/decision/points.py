"""A player's points, computed from the first recogniser's word error rate."""

from rapidfuzz import fuzz

from collector.speech.decision.parameters import MAX_POINTS, MIN_ATTEMPT_SIMILARITY
from collector.speech.text.error_counts import count_forgiving_errors, respell_hypothesis
from collector.speech.text.normalisation import Language, normalise_text


def compute_points(
    prompt: str,
    transcript: str,
    language: Language,
    *,
    reference: str | None = None,
    attempted: bool | None = None,
) -> int:
    """Return the capped WER of `transcript` in percent, or 0 if `prompt` was not attempted.

    `attempted` is the acoustic check's result; if it is None, text similarity is used. A
    `reference` overrides both. Errors are then counted against `reference`, but never exceed
    those against `prompt`, so a misreading adds no points.
    """
    errors, length, *_ = count_forgiving_errors(prompt, transcript, language)
    if reference is not None:
        if not is_similar_text(prompt, reference, language):
            return 0
        errors = min(errors, count_forgiving_errors(reference, transcript, language).word_errors)
    elif not (is_similar_text(prompt, transcript, language) if attempted is None else attempted):
        return 0
    return min(MAX_POINTS, max(1, round(MAX_POINTS * errors / length))) if errors and length else 0


def compute_similarity(prompt: str, transcript: str, language: Language) -> float:
    """Return the character similarity (0 to 100) of `prompt` and `transcript`, ignoring spaces."""
    respelled = respell_hypothesis(prompt, transcript, language)
    left, right = (normalise_text(text).replace(" ", "") for text in (prompt, respelled))
    return fuzz.ratio(left, right) if left and right else 0


def is_similar_text(prompt: str, transcript: str, language: Language) -> bool:
    return compute_similarity(prompt, transcript, language) >= MIN_ATTEMPT_SIMILARITY
