"""A clip's event history in chronological order."""

from dataclasses import dataclass
from datetime import datetime

from collector.corpus.models import Clip, Decision
from collector.verification.acceptance import RULE_TIGHTENED
from collector.verification.models import Verdict
from review.desk.models import SecondOpinion, SpotCheck
from review.desk.second_opinions import DISAGREEMENT


@dataclass(frozen=True)
class Event:
    timestamp: datetime
    actor: str
    action: str
    state: str = ""
    reference: str = ""
    detail: str = ""


def list_events(clip: Clip) -> list[Event]:
    if clip.contributor.imported_as:
        events = [Event(clip.recorded_at, "The import", "added it")]
    else:
        events = [Event(clip.recorded_at, "The contributor", "recorded it")]
    if verdict := getattr(clip, "verdict", None):
        events.append(_build_verdict_event(verdict))
    events += map(_build_decision_event, clip.decisions.select_related("reviewer"))
    for opinion in clip.second_opinions.select_related("reviewer"):
        if opinion.reviewer and opinion.given_at:
            events.append(
                _build_opinion_event(opinion, opinion.reviewer.username, opinion.given_at)
            )
    for note in clip.notes.select_related("reviewer"):
        events.append(Event(note.created_at, note.reviewer.username, "noted", detail=note.text))
    for skip in clip.skips.select_related("reviewer"):
        events.append(Event(skip.created_at, skip.reviewer.username, "skipped it"))
    for check in SpotCheck.objects.filter(verdict_id=clip.pk):
        result = f"found the accepted reference {'wrong' if check.wrong else 'right'}"
        events.append(Event(check.checked_at, "A spot check", result))
    return sorted(events, key=lambda event: event.timestamp)


def _build_verdict_event(verdict: Verdict) -> Event:
    rule = f"By the {verdict.rule} rule"
    if verdict.rule_version is not None:
        rule += f", version {verdict.rule_version}"
    if verdict.margin is not None and verdict.threshold is not None:
        rule += f", with a margin of {verdict.margin:.2f} against {verdict.threshold:.2f}"
    detail = [f"{rule}.", *(reason["detail"] for reason in verdict.reasons)]
    if verdict.revisions:
        # PostgreSQL does not keep the order of a JSON object's keys.
        models = (f"{name} at {verdict.revisions[name][:12]}" for name in verdict.recognisers)
        detail.append(f"Models: {', '.join(models)}.")
    action = f"gave the verdict “{verdict.outcome}”"
    return Event(verdict.created_at, "The panel", action, detail=" ".join(detail))


def _build_decision_event(decision: Decision) -> Event:
    actor = decision.reviewer.username if decision.reviewer else f"The {decision.source}"
    action, reason = "marked it", _format_reason(decision.reason)
    if decision.undoes_id:
        action = "undid a decision, back to"
    elif decision.reason == RULE_TIGHTENED:
        action, reason = "reopened it", "The rule was tightened, and no longer accepts it."
    elif decision.reason == DISAGREEMENT:
        action, reason = "left it to a maintainer", ""
    detail = f"{reason} {decision.note}".strip()
    return Event(decision.created_at, actor, action, decision.outcome, decision.reference, detail)


def _build_opinion_event(opinion: SecondOpinion, actor: str, timestamp: datetime) -> Event:
    action = f"{'agreed' if opinion.agrees else 'disagreed'} in a blind second opinion"
    return Event(
        timestamp, actor, action, opinion.outcome, opinion.reference, _format_reason(opinion.reason)
    )


def _format_reason(reason: str) -> str:
    return f"{reason.replace('_', ' ').capitalize()}." if reason else ""
