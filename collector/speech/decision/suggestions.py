"""The suggested reference for a clip that goes to review."""

from collections.abc import Sequence

from collector.speech.decision.differences import find_differences
from collector.speech.decision.parameters import CERTAIN_SUGGESTION_COST
from collector.speech.decision.results import Mask
from collector.speech.recognisers.forced_scoring import Floats
from collector.speech.text.alignment import AlignmentStep, align_words
from collector.speech.text.normalisation import Language, join_words, normalise_text
from collector.speech.text.splicing import splice_words
from collector.speech.text.writing_systems import to_lower, to_upper


def suggest_reference(
    prompt: str, texts: Sequence[str], doubtful_mask: Mask, word_costs: Floats, language: Language
) -> str:
    """Return `prompt` with the doubtful spans replaced where two of `texts` agree on the words.

    Most doubtful clips are correct readings with recognition errors, so one transcript is rarely
    enough. A span is replaced whole or not at all, since a partial replacement is ungrammatical.
    """
    candidates, *others = (find_differences(prompt, text, language) for text in texts)
    applied_indices: set[int] = set()
    for difference in candidates:
        window = slice(max(0, difference.first - 1), difference.last + 2)
        is_certain = word_costs[window].max() >= CERTAIN_SUGGESTION_COST
        is_confirmed = any(difference in differences for differences in others)
        is_audible = difference.expected.replace(" ", "") != difference.heard.replace(" ", "")
        is_reliable = is_confirmed or (is_certain and len(difference.steps) == 1)
        if doubtful_mask[window].any() and is_audible and is_reliable:
            applied_indices.update(difference.step_indices)
    if not applied_indices:
        return prompt
    steps = [
        (step.expected, step.heard if index in applied_indices else _choose_form(step))
        for index, step in enumerate(align_words(prompt, texts[0], language.phonetic))
    ]
    text = join_words(splice_words(steps, language.code)) or prompt
    if prompt.isupper():
        return to_upper(text, language.code)
    return to_lower(text, language.code) if prompt.islower() else text


def _choose_form(step: AlignmentStep) -> str:
    """Return `step`'s word, in the transcript's case if equal: it may no longer be initial."""
    is_same_word = normalise_text(step.heard) == normalise_text(step.expected)
    return step.heard if is_same_word else step.expected
