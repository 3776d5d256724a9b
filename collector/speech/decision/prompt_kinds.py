"""Prompt kinds. Each class defines how its clips are verified, suggested and scored.

Other modules read a kind's attributes and call its methods, and never compare its name.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol

from collector.errors import InputError
from collector.speech.decision import points
from collector.speech.decision.parameters import MAX_POINTS
from collector.speech.decision.results import Reason, VerificationResult
from collector.speech.decision.variant_selection import TextScorer, TextVerifier, verify_pattern
from collector.speech.text.error_counts import count_forgiving_errors
from collector.speech.text.normalisation import Language
from collector.speech.text.patterns import Choices, Pattern, split_variants

NAMING_POINTS = 25


class Recognition(Protocol):
    """The interface through which a prompt kind runs a panel on one recording."""

    @property
    def transcript(self) -> str: ...
    @property
    def score_texts(self) -> TextScorer: ...
    @property
    def verify_text(self) -> TextVerifier: ...


@dataclass(frozen=True)
class ScoringInput:
    """The first recogniser's result, and the confirmed texts, which are "" until a decision."""

    transcript: str
    language: Language
    attempted: bool | None = None
    reference: str = ""
    standard_text: str = ""


@dataclass(frozen=True)
class PromptKind:
    """A prompt of one kind. `text` is displayed, and `pattern` is "" without variables."""

    text: str = ""
    pattern: str = ""

    name: ClassVar[str]
    label: ClassVar[str]
    hint_key: ClassVar[str]  # the key of the instruction that the contributor sees
    # The contributor says `text`, so a difference is a misreading.
    is_scripted: ClassVar[bool] = False
    # The contributor can correct the transcript, and points wait for a confirmed standard text.
    is_free_speech: ClassVar[bool] = False
    # `text` is a question, and so never a candidate for the reference.
    is_question: ClassVar[bool] = False
    # For a listening study: no panel, no points and no release.
    is_stimulus: ClassVar[bool] = False
    has_open_variants: ClassVar[bool] = False  # a reviewer can add a variant
    needs_privacy_check: ClassVar[bool] = False

    @classmethod
    def parse(cls, text: str, variants: str = "") -> PromptKind:
        """Build a prompt from the `text` and `variants` cells; raise InputError if invalid."""
        if variants or Pattern.parse(text).variables:
            raise InputError(f"a prompt of the kind {cls.name} has no variants.")
        return cls(text)

    @property
    def source_text(self) -> str:
        """The `text` argument of `parse`."""
        return self.text

    @property
    def source_variants(self) -> str:
        """The `variants` argument of `parse`."""
        return ""

    def expand(self, choices: Choices) -> str:
        """Return the text of a correct reading with the variants `choices`."""
        return Pattern.parse(self.pattern).expand(choices) or self.text

    def verify(self, recognition: Recognition) -> VerificationResult:
        if self.pattern:
            pattern = Pattern.parse(self.pattern)
            return verify_pattern(pattern, recognition.score_texts, recognition.verify_text)
        return recognition.verify_text(self.text)

    def suggest_standard_text(self, spoken_text: str) -> str:
        return spoken_text

    @classmethod
    def get_standard_text(cls, reference: str, standard_text: str) -> str:
        """Return `standard_text` or, if it is empty and the kind is scripted, `reference`."""
        return standard_text or (reference if cls.is_scripted else "")

    def get_expected_text(self, spoken_text: str, language: Language) -> str:
        """Return the correct text that is closest to `spoken_text`."""
        return spoken_text

    def compute_points(self, scoring: ScoringInput) -> int:
        return 0


class Read(PromptKind):
    name, label, hint_key = "read", "Read", "read_hint"
    is_scripted = True

    @classmethod
    def parse(cls, text: str, variants: str = "") -> PromptKind:
        pattern = Pattern.parse(text)
        if "{" in text and "|" in text:
            pattern.validate()
            if min(map(len, pattern.variables)) < 2:
                raise InputError("each {first|second} needs at least two variants.")
            return cls(pattern.expand(), str(pattern))
        if variants:
            raise InputError("a read prompt has its variants in the text, as {first|second}.")
        return cls(text)

    @property
    def source_text(self) -> str:
        return self.pattern or self.text

    def get_expected_text(self, spoken_text: str, language: Language) -> str:
        return self.expand(Pattern.parse(self.pattern).match_text(spoken_text, language))

    def compute_points(self, scoring: ScoringInput) -> int:
        return points.compute_points(
            self.get_expected_text(scoring.reference or scoring.transcript, scoring.language),
            scoring.transcript,
            scoring.language,
            reference=scoring.reference or None,
            attempted=scoring.attempted,
        )


class FreeSpeech(PromptKind):
    is_free_speech = True

    def verify(self, recognition: Recognition) -> VerificationResult:
        """Align the first transcript for its word times, and always request a review."""
        result = recognition.verify_text(recognition.transcript or self.text)
        if result.verdict == "unusable":
            return result
        reason = Reason("free_speech", "A person confirms the text of free speech.")
        reasons = (reason, *result.reasons)
        return replace(
            result, verdict="review", reasons=reasons, suggestion=recognition.transcript, points=0
        )

    def compute_points(self, scoring: ScoringInput) -> int:
        """Return points for the lower WER of `scoring`'s two confirmed texts; 0 if undecided."""
        counts = [
            count_forgiving_errors(text, scoring.transcript, scoring.language)
            for text in (scoring.standard_text, scoring.reference)
        ]
        rates = [count.word_errors / count.word_count for count in counts if count.word_count]
        return min(MAX_POINTS, round(MAX_POINTS * min(rates, default=0)))


class OwnWords(FreeSpeech):
    name, label, hint_key = "own_words", "Own words", "own_words_hint"

    def suggest_standard_text(self, spoken_text: str) -> str:
        return self.text


class Answer(FreeSpeech):
    name, label, hint_key = "answer", "Answer", "answer_hint"
    is_question = needs_privacy_check = True


class Name(PromptKind):
    name, label, hint_key = "name", "Name", "name_hint"
    is_question = has_open_variants = True

    @classmethod
    def parse(cls, text: str, variants: str = "") -> PromptKind:
        if not split_variants(variants):
            raise InputError("a name prompt needs variants, such as bun|cob|bap.")
        pattern = Pattern.from_variants(split_variants(variants))
        pattern.validate()
        return cls(text, str(pattern))

    @property
    def source_variants(self) -> str:
        return "|".join(Pattern.parse(self.pattern).variables[0])

    def verify(self, recognition: Recognition) -> VerificationResult:
        result = super().verify(recognition)
        return result if result.verdict == "unusable" else replace(result, points=NAMING_POINTS)

    def compute_points(self, scoring: ScoringInput) -> int:
        return NAMING_POINTS


class Word(PromptKind):
    name, label, hint_key = "word", "Word for a study", "words_hint"
    is_scripted = is_stimulus = True


KINDS: dict[str, type[PromptKind]] = {k.name: k for k in (Read, OwnWords, Name, Answer, Word)}
STIMULUS_KINDS = [name for name, kind in KINDS.items() if kind.is_stimulus]
SCRIPTED_KINDS = [name for name, kind in KINDS.items() if kind.is_scripted]


def get_kind(kind: str, default_kind: str = Read.name) -> type[PromptKind]:
    """Return the class named `kind`, ignoring case and treating spaces and hyphens as "_"."""
    name = "_".join(kind.lower().replace("-", " ").split()) or default_kind
    if name not in KINDS:
        raise InputError(f"the kind “{kind[:40]}” is not one of {', '.join(KINDS)}.")
    return KINDS[name]


def coerce_prompt(prompt: str | PromptKind) -> PromptKind:
    """Return `prompt` as a `PromptKind`, wrapping a string in `Read`."""
    return Read(prompt) if isinstance(prompt, str) else prompt
