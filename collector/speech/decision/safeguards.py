"""Detection of speech that is not in the prompt. These checks apply regardless of the margin."""

from collections.abc import Sequence
from statistics import fmean

from collector.speech.decision.differences import find_differences
from collector.speech.decision.parameters import MIN_EXTRA_SPEECH_LETTERS
from collector.speech.decision.results import Reason, RecognitionResult, Word
from collector.speech.text.normalisation import Language

REPEAT = ("repeat", "The speaker seems to restart or to repeat something.")
EXTRA_SPEECH = ("extra_speech", "There is speech that the prompt does not account for.")
REASON_BY_SPAN_KIND = {"echo": REPEAT, "backtrack": REPEAT, "stray": EXTRA_SPEECH}


def find_unexplained_speech(recognitions: Sequence[RecognitionResult]) -> Reason | None:
    """Return a reason for the top-scoring span of a kind flagged by `recognitions`' mean score."""
    spans_by_kind = [recognition.evidence["unexplained"] for recognition in recognitions]
    for kind, (code, detail) in REASON_BY_SPAN_KIND.items():
        spans = [entry[kind] for entry in spans_by_kind if kind in entry]
        if spans and (mean_score := fmean(score for score, _, _ in spans)) > 1:
            _, start, end = max(spans)
            return Reason(code, detail, start, end, round(mean_score, 2))
    return None


def find_inserted_speech(
    prompt: str, texts: Sequence[str], words: Sequence[Word], language: Language
) -> Reason | None:
    """Return a reason if any of `texts` has a long insertion relative to `prompt`.

    Whisper omits extraneous speech at a low cost, so the margins do not detect it.
    """
    for text in texts:
        for difference in find_differences(prompt, text, language):
            has_insertion = any(step.kind == "insertion" for step in difference.steps)
            if has_insertion and difference.letter_gain >= MIN_EXTRA_SPEECH_LETTERS:
                neighbours = words[max(0, difference.first - 1) : difference.first + 1]
                return Reason(*EXTRA_SPEECH, neighbours[0].start, neighbours[-1].end)
    return None
