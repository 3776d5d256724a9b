"""Incremental calibration of a panel's threshold from the campaign's reviewed clips."""

import logging
from collections.abc import Sequence

from django.db.models import F, QuerySet
from django.utils import timezone

from collector.corpus import decisions
from collector.corpus.intake import load_master
from collector.corpus.models import Clip, Decision
from collector.jobs.claims import Claim
from collector.speech.decision import parameters
from collector.speech.decision.calibration import Calibration, choose_threshold, run_trial
from collector.speech.decision.parameters import DEFAULT_THRESHOLD, MAX_CALIBRATION_CLIPS
from collector.speech.decision.prompt_kinds import SCRIPTED_KINDS
from collector.speech.recognisers import Recogniser
from collector.verification.models import Panel, Trial
from collector.verification.panels import load_members, require_ready_panel
from prompts.models import Campaign

log = logging.getLogger(__name__)

DEFAULT_BOUND = 0.02
RETRY_SECONDS = 600


def get_confirmed_clips(campaign: Campaign) -> QuerySet[Clip]:
    """Return `campaign`'s human-decided clean clips; panel acceptances would bias calibration."""
    human_sources = [Decision.Source.REVIEWER, Decision.Source.IMPORT]
    readings = campaign.clips.filter(kind__in=SCRIPTED_KINDS)
    return readings.filter(state=Clip.State.CLEAN, decided_by__in=human_sources)


def get_current_trials(campaign: Campaign) -> QuerySet[Trial]:
    """Return the trials of `campaign` whose `clip_version` equals the clip's current version."""
    return Trial.objects.filter(clip__campaign=campaign, clip_version=F("clip__version"))


def sample_clips_without_trial(campaign: Campaign) -> list[Clip]:
    """Sample `campaign`'s clips without a trial, by random id, up to the maximum trial count."""
    trials = get_current_trials(campaign)
    clips = get_confirmed_clips(campaign).exclude(pk__in=trials.values("pk")).order_by("pk")
    return list(clips.select_related("campaign")[: max(MAX_CALIBRATION_CLIPS - trials.count(), 0)])


def sample_references(campaign: Campaign) -> list[str]:
    references = get_confirmed_clips(campaign).order_by("pk").values_list("reference", flat=True)
    return list(references[:MAX_CALIBRATION_CLIPS])


def build_trial(clip: Clip, recognisers: Sequence[Recogniser], other_texts: Sequence[str]) -> Trial:
    """Run the simulations on `clip` and return an unsaved row. Slow; makes no database query."""
    measurements = run_trial(
        recognisers,
        load_master(clip),
        clip.reference,
        clip.campaign.speech_language,
        prompt=clip.expected_text,
        other_texts=other_texts,
    )
    return Trial(clip_id=clip.pk, clip_version=clip.version, measurements=measurements)


def save_trial(trial: Trial) -> None:
    """Save `trial` unless its clip was withdrawn. Call it in a transaction."""
    if decisions.lock_clip(trial.clip_id):
        trial.save()


def compute_calibration(campaign: Campaign, bound: float) -> Calibration:
    """Select a threshold for the error rate `bound` from the stored trials of `campaign`.

    `DEFAULT_THRESHOLD` is used as a prior only if `bound` is at least `DEFAULT_BOUND`.
    """
    trials = list(get_current_trials(campaign).values_list("measurements", flat=True))
    return choose_threshold(trials, bound, DEFAULT_THRESHOLD if bound >= DEFAULT_BOUND else None)


def apply_calibration(panel: Panel, calibration: Calibration) -> None:
    threshold = calibration.threshold
    basis = f"Calibrated on {calibration.clips} reviewed clips:"
    guarantee = f"at most {calibration.bound:.1%} of simulated one-word misreadings"
    if threshold is None:
        panel.notice = f"{basis} no threshold accepts {guarantee}. The exact rule applies."
    else:
        panel.notice = f"{basis} the threshold {threshold:.2f} accepted {guarantee}."
    if threshold != panel.threshold:
        panel.threshold_set_at = timezone.now()
    panel.threshold, panel.calibration, panel.tightened = threshold, calibration.to_json(), False
    panel.save(
        update_fields=["threshold", "threshold_set_at", "calibration", "tightened", "notice"]
    )
    log.info("%s: %s", panel.campaign.slug, panel.notice)


def calibrate_campaign(claim: Claim) -> None:
    """Run the `calibrate` job of `claim`. An automatic job requeues until it has enough trials."""
    campaign = Campaign.objects.filter(pk=int(claim.key)).first()
    if campaign is None:
        return
    panel, is_automatic = require_ready_panel(campaign), claim.payload.get("automatic")
    if (clip_count := get_confirmed_clips(campaign).count()) < parameters.MIN_CALIBRATION_CLIPS:
        if is_automatic or panel.needs_calibration:
            claim.requeue(delay_seconds=RETRY_SECONDS)
        else:
            Panel.objects.filter(pk=panel.pk).update(notice=describe_clip_shortage(clip_count))
        return
    other_texts = sample_references(campaign)
    for clip in sample_clips_without_trial(campaign):
        trial = build_trial(clip, load_members(claim, panel.members), other_texts)
        with claim.atomic():
            save_trial(trial)
        claim.checkpoint()
    calibration = compute_calibration(campaign, panel.calibration.get("bound", DEFAULT_BOUND))
    with claim.atomic():
        panel = Panel.objects.select_for_update().get(pk=panel.pk)
        # Spot checks measure real errors, so only a maintainer's request overrides a tightening.
        if panel.tightened and is_automatic:
            return
        apply_calibration(panel, calibration)
        can_improve = is_automatic and calibration.clips < MAX_CALIBRATION_CLIPS
        if can_improve or calibration.threshold is None:
            claim.requeue(delay_seconds=RETRY_SECONDS)


def describe_clip_shortage(clip_count: int) -> str:
    return (
        f"Calibration needs {parameters.MIN_CALIBRATION_CLIPS} clean clips that a person "
        f"confirmed; there are {clip_count}."
    )
