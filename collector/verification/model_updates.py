"""Updates of a panel's pinned model revisions to the latest ones."""

import logging

from django.utils import timezone

from collector.errors import InputError
from collector.jobs.claims import Claim
from collector.jobs.queue import JobSet
from collector.speech.decision.parameters import DEFAULT_THRESHOLD, SECOND_PASS_MODEL
from collector.speech.recognisers import load_recogniser, model_selection
from collector.speech.recognisers.checkpoints import Checkpoint
from collector.verification.models import Panel, Trial
from collector.verification.panels import schedule_calibration, unload_unpinned_revisions

log = logging.getLogger(__name__)

THRESHOLD_RESET_NOTICE = (
    "The models were updated, so the default threshold applies until the panel has been calibrated "
    "again on the reviewed clips."
)


def update_models(claim: Claim) -> None:
    """Download the latest revisions, then pin them atomically, so that verification continues."""
    panel = Panel.objects.select_related("campaign").filter(campaign_id=int(claim.key)).first()
    if panel is None or not panel.recognisers:
        return
    try:
        with claim.suspend_limits():
            revisions, changed_names, weights_changed = _fetch_latest_models(panel)
            second_pass_revision = _fetch_latest_second_pass(panel)
    except InputError as error:
        with claim.atomic():
            record_failure(claim.key, error.detail)
    else:
        with claim.atomic():
            # Replacing the panel deletes this job, so the lease guarantees that the row exists.
            panel = Panel.objects.select_for_update().get(pk=panel.pk)
            if second_pass_revision and second_pass_revision != panel.second_pass_revision:
                panel.second_pass_revision = second_pass_revision
                changed_names.append(SECOND_PASS_MODEL)
            panel.revisions = revisions
            panel.update_result = _describe_update(changed_names, weights_changed=weights_changed)
            if weights_changed:
                _reset_calibration(panel)
            panel.save()
    unload_unpinned_revisions([*panel.recognisers, SECOND_PASS_MODEL])


def record_failure(campaign_id: str, error: str) -> None:
    result = f"The models were not updated. {error}"
    Panel.objects.filter(campaign_id=int(campaign_id)).update(update_result=result)


def _fetch_latest_models(panel: Panel) -> tuple[dict[str, str], list[str], bool]:
    """Return `panel`'s latest revisions, the updated model names, and whether weights changed."""
    # The store imports the conversion libraries, which the web process does not need.
    from collector.speech.recognisers.store import has_same_weights

    names, language = panel.recognisers, panel.campaign.speech_language
    latest = {name: Checkpoint(name, log.info).fetch_latest_revision() for name in names}
    current = {name: panel.revisions.get(name) or load_recogniser(name).revision for name in names}
    loaded = model_selection.load_panel(
        names, language, size=len(names), progress=log.info, revisions=latest
    )
    if loaded.refused:
        raise InputError(" ".join(loaded.refused.values()))
    revisions = loaded.revisions
    changed_names = [name for name in names if revisions[name] != current[name]]
    weights_changed = not all(
        has_same_weights(name, current[name], revisions[name], log.info) for name in changed_names
    )
    return revisions, changed_names, weights_changed


def _fetch_latest_second_pass(panel: Panel) -> str | None:
    if not (panel.uses_second_pass and panel.second_pass_revision):
        return None
    revision = Checkpoint(SECOND_PASS_MODEL, log.info).fetch_latest_revision()
    return load_recogniser(SECOND_PASS_MODEL, progress=log.info, revision=revision).revision


def _describe_update(changed_names: list[str], *, weights_changed: bool) -> str:
    date = timezone.localdate().isoformat()
    if not changed_names:
        return f"The models were up to date on {date}."
    result = f"Updated {', '.join(changed_names)} on {date}."
    return (
        result if weights_changed else f"{result} The weights are the same, so the threshold stays."
    )


def _reset_calibration(panel: Panel) -> None:
    """Discard the threshold and trials of `panel`, which are specific to the previous weights."""
    panel.threshold, panel.tightened = DEFAULT_THRESHOLD, False
    panel.threshold_set_at = timezone.now()
    panel.calibration = {key: value for key, value in panel.calibration.items() if key == "bound"}
    Trial.objects.filter(clip__campaign_id=panel.campaign_id).delete()
    # Deleting the job revokes the lease of a calibration that is running on the old weights.
    JobSet("calibrate", key=panel.campaign_id).cancel()
    if len(panel.recognisers) > 1:
        panel.notice = THRESHOLD_RESET_NOTICE
    schedule_calibration(panel)
