"""Applying a changed rule to the clips that the panel has already accepted."""

from collections import defaultdict
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.decisions import revise_panel_decisions
from collector.corpus.models import Clip, Decision, Transcript
from collector.speech.text.alignment import is_equivalent
from collector.verification.models import Panel, Verdict
from prompts.models import Campaign

RULE_TIGHTENED, RULE_RESTORED = "rule_tightened", "rule_restored"


def reopen_failing_clips(panel: Panel, clips: QuerySet[Clip]) -> None:
    """Send to review the accepted `clips` that the panel's current rule would not accept."""
    accepted = _filter_panel_decided(clips, Clip.State.CLEAN)
    revise_panel_decisions(
        _find_failing_ids(panel, accepted),
        outcome=Clip.State.REVIEW,
        reason=RULE_TIGHTENED,
        rule=panel.rule,
    )


@transaction.atomic
def recheck_acceptance(clip: Clip) -> None:
    """Reopen the newly accepted `clip` if the rule was tightened during its verification.

    Call it after the verdict is committed. The panel's row lock serialises it with `tighten_rule`.
    """
    panel = Panel.objects.select_for_update().filter(campaign=clip.campaign_id).first()
    if panel and panel.tightened:
        reopen_failing_clips(panel, Clip.objects.filter(pk=clip.pk))


def restore_passing_clips(panel: Panel, clips: QuerySet[Clip]) -> None:
    """Re-accept the reopened `clips` that pass `panel`'s rule and have no human decision."""
    reopened = _filter_panel_decided(clips, Clip.State.REVIEW)
    revise_panel_decisions(
        set(reopened.values_list("pk", flat=True)) - _find_failing_ids(panel, reopened),
        outcome=Clip.State.CLEAN,
        reason=RULE_RESTORED,
        rule=panel.rule,
    )


def _filter_panel_decided(clips: QuerySet[Clip], state: str) -> QuerySet[Clip]:
    """Filter `clips` to those in `state` that the evidence rule accepted.

    Acceptances by the exact rule are excluded, because tightening does not affect them.
    """
    return clips.filter(
        state=state,
        decided_by=Decision.Source.PANEL,
        verdict__outcome=Verdict.Outcome.ACCEPTED,
        verdict__rule=Campaign.Rule.EVIDENCE,
    )


def _find_failing_ids(panel: Panel, clips: QuerySet[Clip]) -> set[UUID]:
    """Return the ids of `clips` whose stored margin or transcripts fail `panel`'s current rule."""
    if panel.rule == Campaign.Rule.EVIDENCE:
        return set(clips.filter(verdict__margin__gt=panel.threshold).values_list("pk", flat=True))
    transcripts = Transcript.objects.filter(clip__in=clips).order_by()
    ids_by_texts: dict[tuple[str, str], list[UUID]] = defaultdict(list)
    for clip_id, reference, text in transcripts.values_list("clip", "clip__reference", "text"):
        ids_by_texts[reference, text].append(clip_id)
    language = panel.campaign.speech_language
    return {
        pk
        for texts, ids in ids_by_texts.items()
        if not is_equivalent(*texts, language)
        for pk in ids
    }
