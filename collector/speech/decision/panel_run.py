"""The first pass: running a panel of recognisers on a clip, and collecting their scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from collector.speech.audio.decoding import Audio, Seconds, create_no_speech_error
from collector.speech.audio.excerpts import FRAME_SECONDS, extract_excerpts
from collector.speech.audio.signal_faults import detect_signal_faults
from collector.speech.decision import parameters, rules
from collector.speech.decision import points as scoring
from collector.speech.decision.differences import Difference
from collector.speech.decision.prompt_kinds import PromptKind, coerce_prompt
from collector.speech.decision.results import Reason, RecognitionResult, Rule, VerificationResult
from collector.speech.recognisers import Recogniser
from collector.speech.recognisers.base import get_revisions
from collector.speech.recognisers.forced_scoring import ForcedScorer
from collector.speech.text.alignment import align_words
from collector.speech.text.normalisation import Language, join_words, split_words

# Scorers of longer speech take hundreds of megabytes, so they are not cached.
MAX_CACHED_DURATION: Seconds = 20


def recognise_clip(
    recogniser: Recogniser, audio: Audio, prompt: str, language: Language
) -> RecognitionResult:
    """Run one `recogniser` on `audio` to compute points. `verify_clip` can reuse the result.

    Its evidence includes the `reasons` that the safeguards give for this recogniser alone.
    """
    run = PanelRun([recogniser], audio, language)
    recognition = run.recognise(recogniser, prompt)
    reasons = run.verify(prompt, "exact", None, [recognition]).to_json()["reasons"]
    return replace(recognition, evidence=recognition.evidence | {"reasons": reasons})


def verify_clip(
    recognisers: Sequence[Recogniser],
    audio: Audio,
    prompt: str | PromptKind,
    language: Language,
    rule: Rule = "evidence",
    threshold: float | None = None,
    *,
    cached: Sequence[RecognitionResult] = (),
    known_errors: Collection[Difference] = (),
    is_duplicate: bool = False,
) -> VerificationResult:
    """Verify `audio` against `prompt`, running only the `recognisers` that are not in `cached`."""
    run = PanelRun(recognisers, audio, language)
    spec = coerce_prompt(prompt)
    result = spec.verify(PromptRun(run, spec.text, rule, threshold, cached, known_errors))
    return rules.mark_duplicate(result) if is_duplicate else result


class PanelRun:
    """A panel bound to one recording. Each model encodes it once, for any number of prompts."""

    def __init__(self, recognisers: Sequence[Recogniser], audio: Audio, language: Language) -> None:
        self.recognisers = recognisers
        self.audio = audio
        self.language = language
        self.excerpts = extract_excerpts(audio)
        self._scorers: dict[str, list[ForcedScorer]] = {}

    def verify(
        self,
        prompt: str,
        rule: Rule,
        threshold: float | None,
        cached: Sequence[RecognitionResult] = (),
        known_errors: Collection[Difference] = (),
    ) -> VerificationResult:
        revisions = get_revisions(self.recognisers)
        if not self.excerpts:
            error = create_no_speech_error()
            return rules.build_unusable_result(revisions, Reason(error.code, error.detail))
        # Evidence from another revision of a model is stale, and is recomputed.
        reusable = {
            recognition.recogniser: recognition
            for recognition in cached
            if (recognition.recogniser, recognition.evidence.get("revision")) in revisions.items()
        }
        recognitions: list[RecognitionResult] = []
        for recogniser in self.recognisers:
            recognitions.append(
                reusable.get(recogniser.name) or self.recognise(recogniser, prompt, recognitions)
            )
        signal_faults = [
            Reason(*fault) for fault in detect_signal_faults(self.audio, self.excerpts)
        ]
        result = rules.decide_verdict(
            recognitions, prompt, self.language, signal_faults, rule, threshold, known_errors
        )
        return replace(result, revisions=revisions)

    def get_scorers(self, recogniser: Recogniser, drafts: Sequence[str]) -> list[ForcedScorer]:
        scorers = self._scorers.get(recogniser.name) or [
            recogniser.create_scorer(excerpt, self.language, drafts) for excerpt in self.excerpts
        ]
        frame_count = sum(len(excerpt.frames) for excerpt in self.excerpts)
        if frame_count * FRAME_SECONDS <= MAX_CACHED_DURATION:
            self._scorers[recogniser.name] = scorers
        return scorers

    def recognise(
        self, recogniser: Recogniser, prompt: str, previous: Sequence[RecognitionResult] = ()
    ) -> RecognitionResult:
        drafts = [*(recognition.text for recognition in previous[:1]), prompt]
        scorers = self.get_scorers(recogniser, drafts)
        if not scorers:
            return RecognitionResult(recogniser.name, "", 0, False)
        text = join_words([scorer.text for scorer in scorers])
        parts = split_prompt(prompt, scorers, self.language)
        # Only the first recogniser determines the points, so only it runs the acoustic check.
        attempted = previous[0].attempted if previous else self._is_attempted(prompt, text, parts)
        points = scoring.compute_points(prompt, text, self.language, attempted=attempted)
        evidence = _collect_evidence(parts) | {"revision": recogniser.revision}
        return RecognitionResult(recogniser.name, text, points, attempted, evidence)

    def _is_attempted(self, prompt: str, text: str, parts: list[tuple[ForcedScorer, str]]) -> bool:
        similarity = scoring.compute_similarity(prompt, text, self.language)
        if similarity >= parameters.CERTAIN_ATTEMPT_SIMILARITY:
            return True
        scorer, part = max(parts, key=lambda pair: len(pair[1]))
        support = scorer.compute_audio_support(part)
        if support is None:
            return similarity >= parameters.MIN_ATTEMPT_SIMILARITY
        return support >= parameters.MIN_AUDIO_SUPPORT


@dataclass(frozen=True)
class PromptRun:
    """The `Recognition` for a prompt kind. `cached` and `known_errors` are for `prompt_text`."""

    run: PanelRun
    prompt_text: str
    rule: Rule
    threshold: float | None
    cached: Sequence[RecognitionResult] = ()
    known_errors: Collection[Difference] = ()

    @cached_property
    def transcript(self) -> str:
        scorers = self.run.get_scorers(self.run.recognisers[0], [self.prompt_text])
        return join_words([scorer.text for scorer in scorers])

    def verify_text(self, text: str) -> VerificationResult:
        if text != self.prompt_text:
            return self.run.verify(text, self.rule, self.threshold)
        return self.run.verify(text, self.rule, self.threshold, self.cached, self.known_errors)

    def score_texts(self, texts: Sequence[str]) -> list[float]:
        """Return the panel's mean log-likelihood of each of `texts`, summed over the excerpts."""
        totals = np.zeros(len(texts))
        for recogniser in self.run.recognisers if self.run.excerpts else ():
            scorers = self.run.get_scorers(recogniser, texts[:1])
            parts = [split_prompt(text, scorers, self.run.language) for text in texts]
            for index, scorer in enumerate(scorers):
                excerpt_texts = [part[index][1] for part in parts]
                if len(set(excerpt_texts)) > 1:
                    totals += scorer.compute_likelihoods(excerpt_texts)
        return list(totals / len(self.run.recognisers))


def split_prompt(
    prompt: str, scorers: list[ForcedScorer], language: Language
) -> list[tuple[ForcedScorer, str]]:
    """Assign each excerpt its part of `prompt`, by aligning the prompt with the transcripts."""
    if len(scorers) == 1:
        return [(scorers[0], prompt)]
    ends = np.cumsum([len(split_words(scorer.text)) for scorer in scorers[:-1]])
    parts: list[list[str]] = [[] for _ in scorers]
    word_count = 0
    for pair in align_words(prompt, join_words([scorer.text for scorer in scorers]), language):
        parts[int(np.searchsorted(ends, word_count, "right"))].append(pair.expected)
        word_count += len(split_words(pair.heard))
    return list(zip(scorers, map(join_words, parts), strict=True))


def _collect_evidence(parts: list[tuple[ForcedScorer, str]]) -> dict[str, Any]:
    """Merge the prompt scores of `parts`, with timestamps relative to the whole recording."""
    costs, presence_costs = np.zeros((2, 1 + sum(len(split_words(part)) for _, part in parts)))
    times: list[list[float]] = []
    unexplained: dict[str, list[float]] = {}
    for scorer, part in parts:
        scores = scorer.score_prompt(part)
        indices = slice(len(times), len(times) + len(scores.costs))
        costs[indices] += scores.costs
        if scores.presence_costs is not None:
            presence_costs[indices] += scores.presence_costs
        spans = (scorer.excerpt.get_span(*frames) for frames in scores.word_frames)
        times += [[span.start, span.end] for span in spans]
        for kind, frames_span in scores.unexplained_spans.items():
            span = scorer.excerpt.get_span(frames_span.start_frame, frames_span.end_frame)
            entry = [round(frames_span.score, 3), span.start, span.end]
            unexplained[kind] = max(unexplained.get(kind, entry), entry)
    return {
        "weight": parts[0][0].weight,
        "costs": costs.round(3).tolist(),
        "objections": presence_costs.round(3).tolist(),
        "times": times,
        "unexplained": unexplained,
    }
