"""The clip payload of the desk's API.

Unless `overruling` is set, it does not reveal that a clip is a spot check or a second opinion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db.models import Count, F
from django.urls import reverse

from collector.corpus.decisions import USABLE_STATES
from collector.corpus.models import Clip, Decision
from collector.speech.decision.results import Word
from collector.verification.models import Verdict
from review.desk import columns, proofreading, suggestions
from review.desk.authority import get_effective_decision
from review.desk.queues import filter_same_prompt, is_reviewed

EARLIER_CORRECTIONS = 3
# Word times are rough, and a word is hard to judge without the sounds next to it.
MARGIN_SECONDS = 0.2


@dataclass(frozen=True)
class TimeSpan:
    start: float
    end: float


@dataclass(frozen=True)
class Row:
    kind: str
    title: str
    text: str
    cells: Sequence[columns.Cell] = ()


def load_clips(clip_ids: Sequence[UUID]) -> list[Clip]:
    clips = Clip.objects.select_related("campaign", "verdict", "prompt").prefetch_related(
        "transcripts", "notes__reviewer"
    )
    clips_by_id = clips.in_bulk(clip_ids)
    return [clips_by_id[pk] for pk in clip_ids if pk in clips_by_id]


def build_payload(
    clip: Clip, *, overruling: bool = False, remarks: Sequence[str] = ()
) -> dict[str, Any]:
    verdict: Verdict | None = getattr(clip, "verdict", None)
    blind = is_reviewed(clip) and not overruling
    suggested = suggestions.suggest_reference(clip)
    suggestion = " ".join((suggested if blind else clip.reference or suggested).split())
    rows = build_rows(clip)
    known_texts = [row.text for row in rows]
    notices = list(remarks)
    if overruling:
        decision_rows = _build_decision_rows(clip)
        notices += [f"{row.title}: “{row.text}”" for row in decision_rows]
        rows += decision_rows
    if not blind:
        notices += [f"Note by {note.reviewer.username}: {note.text}" for note in clip.notes.all()]
    reasons = verdict.reasons if verdict else []
    # A duplicate upload is not audible, so it is stated.
    notices += [reason["detail"] for reason in reasons if reason["code"] == "duplicate"]
    words = _get_timed_words(verdict)
    unusable = verdict and verdict.outcome == Verdict.Outcome.UNUSABLE
    tier = f"Tier {clip.tier} · " if clip.tier else ""
    return {
        "id": clip.pk,
        "version": clip.version,
        "overruling": overruling,
        "language": clip.campaign.language,
        "about": f"{clip.spec.label} · {tier}{clip.duration:.1f} s",
        "audio": reverse("desk:audio", args=[clip.pk]),
        "page": reverse("desk:clip", args=[clip.pk]),
        "can_flag": clip.prompt_id is not None,
        "duration": clip.duration,
        # The detected speech span of an unusable clip is unreliable.
        "speech": TimeSpan(0, clip.duration) if unusable else _get_speech_span(clip),
        "words": words,
        "doubts": _merge_doubtful_spans(words, reasons, clip.duration),
        "rows": align_rows(clip, rows),
        "suggestion": suggestion,
        "warnings": proofreading.find_warnings(suggestion, known_texts),
        "remarks": notices,
        **suggestions.build_kind_payload(clip, is_blind=blind),
    }


def build_rows(clip: Clip) -> list[Row]:
    """Return comparison rows for `clip`: prompt, transcripts and most frequent corrections."""
    # A prompt implies its campaign, and naming both would have SQLite take the slower index.
    others = (Clip.objects if clip.prompt_id else clip.campaign.clips).exclude(pk=clip.pk)
    corrections = (
        filter_same_prompt(others, clip)
        .filter(state__in=USABLE_STATES, decided_by=Decision.Source.REVIEWER)
        .exclude(reference=F("prompt_text"))
        .values_list("reference")
        .annotate(times=Count("pk"))
        .order_by("-times", "reference")[:EARLIER_CORRECTIONS]
    )
    is_question = clip.spec.is_question
    return [
        Row("shown", "Suggestion" if is_question else "Prompt", suggestions.get_base_text(clip)),
        *([Row("earlier", "Speaker’s correction", clip.correction)] if clip.correction else []),
        *(
            Row(
                "heard",
                transcript.recogniser.rstrip("/").rpartition("/")[2],
                _format_transcript(transcript.text),
            )
            for transcript in clip.transcripts.all()
        ),
        *(
            Row("earlier", f"Earlier correction ×{times}", text)
            for text, times in (() if is_question else corrections)
        ),
    ]


def _format_transcript(transcript: str) -> str:
    """Lowercase an all-uppercase `transcript`, which some CTC recognisers produce."""
    return transcript.lower() if transcript.isupper() else transcript.strip()


def _build_decision_rows(clip: Clip) -> list[Row]:
    """Return rows for both decisions of a disputed `clip`, else for its effective decision."""
    dispute = clip.second_opinions.filter(agrees=False, closed_by=None).first()
    sides: list[Any] = []
    if dispute:
        sides = [dispute.first, dispute]
    elif is_reviewed(clip):
        sides = [get_effective_decision(clip)]
    return [
        Row(
            "decided",
            f"{side.reviewer.username} found it {side.outcome}"
            + (f" ({side.reason.replace('_', ' ')})" if side.reason else "")
            + (f", standard “{side.standard_text}”" if suggestions.has_two_texts(clip) else ""),
            side.reference,
        )
        for side in sides
    ]


def align_rows(clip: Clip, rows: list[Row]) -> list[Row]:
    base_text, language = suggestions.get_base_text(clip), clip.campaign.speech_language
    return [
        replace(row, cells=columns.align_to_columns(base_text, row.text, language)) for row in rows
    ]


def _get_speech_span(clip: Clip) -> TimeSpan:
    return _pad_span(clip.speech_start, clip.speech_end, clip.duration)


def _pad_span(start: float, end: float, duration: float) -> TimeSpan:
    return TimeSpan(max(0, start - MARGIN_SECONDS), min(duration, end + MARGIN_SECONDS))


def _get_timed_words(verdict: Verdict | None) -> list[Word]:
    """Return the words of `verdict`, at least one flagged `doubtful` to keep spot checks blind."""
    words = [Word(**word) for word in verdict.words] if verdict else []
    if words and not any(word.doubtful for word in words):
        least = max(range(len(words)), key=lambda index: words[index].doubt)
        words[least] = replace(words[least], doubtful=True)
    return words


def _merge_doubtful_spans(
    words: list[Word], reasons: list[dict[str, Any]], duration: float
) -> list[TimeSpan]:
    spans = [(word.start, word.end) for word in words if word.doubtful]
    spans += [(r["start"], r["end"]) for r in reasons if None not in (r.get("start"), r.get("end"))]
    merged: list[TimeSpan] = []
    for start, end in sorted(spans):
        span = _pad_span(start, end, duration)
        if merged and span.start <= merged[-1].end:
            merged[-1] = TimeSpan(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
