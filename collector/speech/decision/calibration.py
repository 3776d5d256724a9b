"""Threshold selection from clean clips and the misreadings simulated on them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from random import Random
from typing import Any

from collector.errors import InputError
from collector.speech.audio.decoding import SAMPLE_RATE, Audio
from collector.speech.audio.fingerprints import compute_fingerprint
from collector.speech.audio.voice_activity import Span
from collector.speech.decision import parameters, simulation
from collector.speech.decision.panel_run import PanelRun
from collector.speech.decision.parameters import MAX_THRESHOLD, THRESHOLD_STEP
from collector.speech.decision.results import VerificationResult
from collector.speech.recognisers import Recogniser
from collector.speech.text.alignment import is_equivalent
from collector.speech.text.normalisation import Language
from collector.stats.intervals import compute_wilson_interval

KINDS_BY_GROUP = {
    "correct": ("correct",),
    "misread": (*simulation.PROMPT_KINDS, "real"),
    "cut": simulation.CUT_KINDS,
    "repeated": simulation.REPEAT_KINDS,
}

# Margins by kind of reading. None means that a safeguard rejects the reading at any threshold.
Trial = dict[str, list[float | None]]


@dataclass(frozen=True)
class AcceptanceRate:
    accepted: int
    tried: int

    @property
    def rate(self) -> float:
        return self.accepted / self.tried if self.tried else 0.0

    @property
    def upper_bound(self) -> float:
        """The upper limit of the 95% Wilson interval."""
        if not self.tried:
            return 1.0
        return compute_wilson_interval(self.accepted, self.tried).high or 0.0


@dataclass(frozen=True)
class OperatingPoint:
    """The acceptance rates at one threshold, for correct readings and each group of errors."""

    threshold: float
    correct: AcceptanceRate
    misread: AcceptanceRate
    cut: AcceptanceRate
    repeated: AcceptanceRate


@dataclass(frozen=True)
class Calibration:
    # None if no threshold is within the bound.
    threshold: float | None
    bound: float
    clips: int
    curve: tuple[OperatingPoint, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def format_table(self) -> str:
        """Return the curve as a text table that marks the chosen threshold."""
        lines = ["Threshold  Correct accepted  One word wrong (at most)    Cuts  Repeats"]
        for point in self.curve:
            chosen = "  <- chosen" if point.threshold == self.threshold else ""
            if chosen or point.threshold % 0.5 == 0:
                lines.append(
                    f"{point.threshold:9.2f}  {point.correct.rate:16.0%}  "
                    f"{point.misread.rate:15.1%} ({point.misread.upper_bound:6.1%})  "
                    f"{point.cut.rate:6.1%}  {point.repeated.rate:7.1%}{chosen}"
                )
        return "\n".join(lines)


def run_trial(
    recognisers: Sequence[Recogniser],
    audio: Audio,
    reference: str,
    language: Language,
    *,
    prompt: str | None = None,
    other_texts: Sequence[str] = (),
) -> Trial:
    """Return the deterministic margins of clean `audio` and of its simulated misreadings.

    A `prompt` that differs from `reference` is a real misreading. Substituted and inserted words
    come from `other_texts`.
    """
    random = Random(compute_fingerprint(audio))
    audio = audio.resample(SAMPLE_RATE)
    run = PanelRun(recognisers, audio, language)
    correct = run.verify(reference, "evidence", MAX_THRESHOLD)
    trial = {"correct": [_get_required_threshold(correct)]}
    if correct.verdict == "unusable":
        return trial

    def measure_margin(run: PanelRun, text: str) -> float | None:
        return _get_required_threshold(run.verify(text, "evidence", MAX_THRESHOLD))

    if prompt and not is_equivalent(prompt, reference, language):
        trial["real"] = [measure_margin(run, prompt)]
    words = [Span(word.start, word.end) for word in correct.words]
    if not words or words[-1].end - words[0].start > parameters.MAX_SIMULATED_DURATION:
        return trial
    for kind in simulation.PROMPT_KINDS:
        texts = dict.fromkeys(
            simulation.alter_prompt(kind, reference, language, random, other_texts)
            for _ in range(parameters.PROMPTS_PER_MISREADING_KIND)
        )
        trial[kind] = [measure_margin(run, text) for text in texts if text]
    for kind in simulation.AUDIO_KINDS:
        if altered := simulation.alter_audio(kind, audio, words, random):
            trial[kind] = [measure_margin(PanelRun(recognisers, altered, language), reference)]
    return trial


def get_shipped_threshold(names: Sequence[str], language: Language) -> float | None:
    """Return the precalibrated threshold for exactly these `names` and `language`, or None."""
    return parameters.SHIPPED_THRESHOLDS.get((language.code, *names))


def get_initial_threshold(names: Sequence[str], language: Language) -> float:
    return get_shipped_threshold(names, language) or parameters.DEFAULT_THRESHOLD


def choose_threshold(
    trials: Sequence[Trial], bound: float = 0.02, default: float | None = None
) -> Calibration:
    """Select a threshold at which the rate of accepted one-word misreadings is within `bound`.

    The bound applies to the upper limit of the 95% interval, so few `trials` give a low threshold.
    Of the safe thresholds, take the lowest that accepts nearly as many correct readings as any.
    The result is at least `default`, unless the rates measured there exceed the bounds.
    """
    if not 0 < bound < 1:
        raise InputError(f"bound must be between 0 and 1, such as 0.02; got {bound}.")

    def compute_point(threshold: float) -> OperatingPoint:
        rates = {}
        for group, kinds in KINDS_BY_GROUP.items():
            margins = [m for trial in trials for kind in kinds for m in trial.get(kind, ())]
            accepted_count = sum(m is not None and m <= threshold for m in margins)
            rates[group] = AcceptanceRate(accepted_count, len(margins))
        return OperatingPoint(threshold, **rates)

    def is_within_bounds(threshold: float, *, with_confidence: bool) -> bool:
        point = compute_point(threshold)
        misread_rate = point.misread.upper_bound if with_confidence else point.misread.rate
        audio_error_rate = max(point.cut.rate, point.repeated.rate)
        return misread_rate <= bound and audio_error_rate <= parameters.AUDIO_BOUND_FACTOR * bound

    step_count = round(MAX_THRESHOLD / THRESHOLD_STEP)
    curve = tuple(compute_point(step * THRESHOLD_STEP) for step in range(step_count + 1))
    safe_points = [
        point
        for point in curve
        if is_within_bounds(point.threshold + parameters.THRESHOLD_HEADROOM, with_confidence=True)
    ]
    best_rate = max((point.correct.rate for point in safe_points), default=0)
    min_rate = parameters.MIN_RELATIVE_ACCEPTANCE * best_rate
    chosen = next((p.threshold for p in safe_points if p.correct.rate >= min_rate), None)
    if default is not None and is_within_bounds(default, with_confidence=False):
        chosen = max(chosen or 0, default)
    return Calibration(chosen, bound, len(trials), curve)


def _get_required_threshold(result: VerificationResult) -> float | None:
    return result.margin if result.verdict == "accepted" else None
