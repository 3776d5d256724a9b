"""Reconciliation of the panel's rule, and of its accepted clips, with the spot checks."""

from django.db import transaction
from django.db.models import QuerySet

from collector.corpus.models import Clip
from collector.verification.acceptance import reopen_failing_clips, restore_passing_clips
from collector.verification.models import Panel
from collector.verification.panels import tighten_rule
from prompts.models import Campaign
from review.desk import spot_checks
from review.desk.models import SpotCheck, Tightening


@transaction.atomic
def reconcile_rule(campaign: Campaign, changed_clips: QuerySet[Clip]) -> None:
    """Tighten the rule, or revert a tightening, after decisions on `changed_clips`. Idempotent.

    Call it after the deciding transaction: it locks the panel and then clips, so a caller that
    already holds a clip's lock could deadlock with another reviewer.
    """
    panel = Panel.objects.select_for_update().filter(campaign=campaign).first()
    if panel is None:
        return
    all_clips = Clip.objects.filter(campaign=campaign)
    was_reverted = _revert_unsupported_tightenings(panel)
    was_tightened = _tighten_if_supported(panel)
    if was_reverted:
        restore_passing_clips(panel, all_clips)
    if panel.tightened:
        # An undo can restore an acceptance that was made under the looser rule.
        reopen_failing_clips(panel, all_clips if was_tightened else changed_clips)
    if tightening := get_active_tightening(panel):
        panel.notice = f"{_describe_evidence(count_evidence(tightening))} {tightening.action}"
        panel.save(update_fields=["notice"])


def get_active_tightening(panel: Panel) -> Tightening | None:
    """Return the tightening that set the current rule. A later calibration supersedes it."""
    return panel.tightenings.filter(applied_at=panel.threshold_set_at).first()


def count_evidence(tightening: Tightening) -> spot_checks.SpotCheckCounts:
    """Count the current spot check results for clips accepted under the rule before `tightening`.

    Later checks are included only if the error rate then exceeds the limit: they are biased
    towards correct clips, because doubtful clips were removed from the sample.
    """
    checks = SpotCheck.objects.filter(
        campaign=tightening.panel.campaign_id,
        verdict__created_at__gte=tightening.previous_set_at,
        verdict__created_at__lt=tightening.applied_at,
    )
    counts = spot_checks.count_checks(checks)
    if counts.is_too_high:
        return counts
    return spot_checks.count_checks(checks.filter(checked_at__lte=tightening.applied_at))


def _revert_unsupported_tightenings(panel: Panel) -> bool:
    was_reverted = False
    while (tightening := get_active_tightening(panel)) and (
        not count_evidence(tightening).is_too_high
    ):
        if tightening.switched_to_exact:
            Campaign.objects.filter(pk=panel.campaign_id).update(rule=Campaign.Rule.EVIDENCE)
            panel.campaign.refresh_from_db(fields=["rule"])
        panel.threshold = tightening.previous_threshold
        panel.threshold_set_at = tightening.previous_set_at
        panel.tightened = tightening.previously_tightened
        panel.notice = tightening.previous_notice
        panel.save()
        tightening.delete()
        was_reverted = True
    return was_reverted


def _tighten_if_supported(panel: Panel) -> bool:
    # Errors under an earlier rule do not estimate this rule's error rate.
    counts = spot_checks.count_spot_checks(panel.campaign, since=panel.threshold_set_at)
    if not counts.is_too_high:
        return False
    previous_rule = panel.rule
    tightening = Tightening(
        panel=panel,
        previous_threshold=panel.threshold,
        previous_set_at=panel.threshold_set_at,
        previous_notice=panel.notice,
        previously_tightened=panel.tightened,
    )
    tightening.action = tighten_rule(panel.campaign, _describe_evidence(counts))
    panel.refresh_from_db()
    panel.campaign.refresh_from_db(fields=["rule"])
    tightening.applied_at = panel.threshold_set_at
    tightening.switched_to_exact = panel.rule != previous_rule
    tightening.save()
    return True


def _describe_evidence(counts: spot_checks.SpotCheckCounts) -> str:
    estimate = counts.estimate.format(".1%") if counts.estimate else ""
    return (
        f"Spot checks found {counts.wrong} of {counts.checked} accepted references wrong: "
        f"{estimate}, clearly above {spot_checks.MAX_ERROR_RATE:.0%}."
    )
