"""The spans in which a transcript differs from the prompt, and texts built from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from collector.speech.audio.voice_activity import find_true_runs
from collector.speech.recognisers.forced_scoring import get_word_indices
from collector.speech.text.alignment import AlignmentStep, align_words
from collector.speech.text.normalisation import Language, join_words, normalise_text, split_words


@dataclass(frozen=True)
class Difference:
    """A transcript's replacement for the prompt's words in the range [`first`, `last`)."""

    first: int
    last: int
    # Both texts are normalised, and one may be empty.
    expected: str
    heard: str
    # The steps of the alignment in this span, and their indices in it.
    steps: Sequence[AlignmentStep] = field(default=(), compare=False)
    step_indices: range = field(default=range(0), compare=False)

    @property
    def indices(self) -> range:
        """The indices of the replaced words or, for an insertion, the index of the next word."""
        return range(self.first, max(self.last, self.first + 1))

    @property
    def window(self) -> slice:
        """The replaced words, with one more on each side."""
        return slice(max(0, self.first - 1), self.last + 1)

    @property
    def edit_count(self) -> int:
        """The edit distance in characters, ignoring spaces."""
        return Levenshtein.distance(self.expected.replace(" ", ""), self.heard.replace(" ", ""))

    @property
    def letter_gain(self) -> int:
        """The transcript's length minus the prompt's in this span, ignoring spaces."""
        return len(self.heard.replace(" ", "")) - len(self.expected.replace(" ", ""))

    def shift(self, offset: int) -> Difference:
        return replace(self, first=self.first + offset, last=self.last + offset)


def find_differences(prompt: str, transcript: str, language: Language) -> list[Difference]:
    """Return each maximal mismatch in the phonetic alignment of `prompt` and `transcript`."""
    alignment = align_words(prompt, transcript, language.phonetic)
    starts = get_word_indices(alignment)
    differences = []
    for start, end in find_true_runs(np.array([step.kind != "match" for step in alignment], bool)):
        steps = alignment[start:end]
        last = starts[end - 1] + len(split_words(steps[-1].expected))
        expected = normalise_text(join_words([step.expected for step in steps]), language.code)
        heard = normalise_text(join_words([step.heard for step in steps]), language.code)
        differences.append(
            Difference(starts[start], last, expected, heard, steps, range(start, end))
        )
    return differences
