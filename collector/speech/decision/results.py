"""JSON-serialisable results of one recogniser and of a whole panel."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from collector.speech.audio.decoding import Seconds
from collector.speech.decision.parameters import RULE_VERSION

Mask = NDArray[np.bool_]
Rule = Literal["exact", "evidence"]
Verdict = Literal["accepted", "review", "unusable"]


@dataclass(frozen=True)
class Word:
    """A word of the prompt, with times in the whole recording. `doubt` is from 0 to 1."""

    text: str
    start: Seconds
    end: Seconds
    doubt: float = 0.0
    doubtful: bool = False


@dataclass(frozen=True)
class Reason:
    """A cause of non-acceptance: a stable code, a message for reviewers and an optional span."""

    code: str
    detail: str
    start: Seconds | None = None
    end: Seconds | None = None
    # For a graded safeguard, its measurement as a multiple of its limit.
    score: float | None = None


@dataclass(frozen=True)
class RecognitionResult:
    """One recogniser's transcript of a clip, and its scores for the prompt."""

    recogniser: str
    text: str
    points: int
    # False for noise or a different sentence.
    attempted: bool
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class VerificationResult:
    """A panel's verdict, with the details that a reviewer needs."""

    verdict: Verdict
    heard: dict[str, str]
    suggestion: str
    reasons: tuple[Reason, ...]
    words: tuple[Word, ...]
    # Log-likelihood ratio of the transcripts to the prompt; None without speech.
    margin: float | None
    points: int
    attempted: bool
    # The rule that was applied: `evidence` without a threshold falls back to `exact`.
    rule: Rule
    threshold: float | None
    # Recogniser name to `Recogniser.revision`.
    revisions: dict[str, str] = field(default_factory=dict)
    rule_version: int = RULE_VERSION
    passes: int = 1
    # One per variable of the prompt; None where uncertain.
    variants: tuple[str | None, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
