"""Selecting and loading a campaign's panel, and tightening its rule."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager

from django.db import transaction
from django.utils import timezone

from collector.errors import InputError, Outage
from collector.jobs.claims import Claim
from collector.jobs.queue import JobSet, enqueue
from collector.speech.decision.calibration import get_initial_threshold, get_shipped_threshold
from collector.speech.decision.parameters import SECOND_PASS_MODEL
from collector.speech.decision.prompt_kinds import STIMULUS_KINDS
from collector.speech.recognisers import (
    HubUnreachableError,
    Recogniser,
    UnusableModelError,
    is_loaded,
    is_loading,
    load_recogniser,
    model_selection,
    unload_recogniser,
)
from collector.verification.models import Panel, Trial
from prompts.models import Campaign

log = logging.getLogger(__name__)

UNSUPPORTED_LANGUAGE_NOTICE = (
    "None of the recognisers supports this language, so every clip goes to reviewers and earns no "
    "points. On the Panel page, list one that supports it, give a related language, or set the "
    "panel size to 0."
)
NO_RECOGNISER_NOTICE = "No recogniser: every clip goes to reviewers, and the pages offer no points."


class PanelLoading(Outage):
    """Another thread of this process is loading one of the panel's recognisers."""


def prepare_panels(*, cold: bool) -> None:
    """Enqueue the loading of each open campaign's panel. `cold` marks all panels as not loaded."""
    if cold:
        Panel.objects.update(ready=False)
    for campaign in Campaign.objects.exclude(default_kind__in=STIMULUS_KINDS).filter(is_open=True):
        enqueue("seat", campaign.pk)


@transaction.atomic
def reset_panel(campaign: Campaign) -> None:
    """Delete `campaign`'s panel and enqueue the selection of a new one. Verdicts are kept."""
    Panel.objects.filter(campaign=campaign).delete()
    Trial.objects.filter(clip__campaign=campaign).delete()
    JobSet("seat", "calibrate", "update_models", "second_pass", key=campaign.pk).cancel()
    enqueue("seat", campaign.pk)


def activate_panel(
    campaign: Campaign,
    open_transaction: Callable[[], AbstractContextManager[object]] = transaction.atomic,
) -> Panel:
    """Load the panel of `campaign`, selecting it first if necessary. This can take minutes."""
    language = campaign.speech_language
    stored = Panel.objects.filter(campaign=campaign).values_list("recognisers", "revisions")
    pinned, revisions = stored.first() or ([], {})
    candidates = (
        pinned or campaign.recognisers or model_selection.get_default_recognisers(language.code)
    )
    size = len(pinned) if pinned else campaign.panel_size
    try:
        selection = model_selection.load_panel(
            candidates, language, size=size, progress=log.info, revisions=revisions
        )
    except HubUnreachableError as error:
        raise Outage(error.detail) from error
    for name, reason in selection.refused.items():
        log.warning("%s: skipped recogniser %s: %s", campaign.slug, name, reason)
    is_usable = selection.names or selection.language_unsupported or size == 0
    if (pinned and selection.refused) or not is_usable:
        causes = " ".join(selection.refused.values())
        raise InputError(f"The panel of {campaign.slug} cannot be loaded. {causes}")

    with open_transaction():
        panel, _ = Panel.objects.select_for_update().get_or_create(campaign=campaign)
        if is_new := not panel.recognisers:
            panel.recognisers, panel.refused = selection.names, selection.refused
        if is_new or (panel.threshold is None and "curve" not in panel.calibration):
            panel.threshold = get_initial_threshold(panel.recognisers, language)
            panel.threshold_set_at, panel.notice = timezone.now(), _build_initial_notice(panel)
        if not panel.revisions and panel.recognisers == selection.names:
            panel.revisions = selection.revisions
        panel.ready, panel.fault = True, ""
        panel.save()
        schedule_calibration(panel)
        schedule_second_pass(panel)
        get_clip_jobs(campaign.pk, due_at__gt=timezone.now()).reschedule()
    log.info("%s: the panel is ready: %s", campaign.slug, ", ".join(panel.recognisers))
    return panel


def schedule_calibration(panel: Panel) -> None:
    if panel.needs_calibration:
        enqueue("calibrate", panel.campaign_id, {"automatic": True})


def schedule_second_pass(panel: Panel) -> None:
    if panel.uses_second_pass:
        enqueue("second_pass", panel.campaign_id)


def get_clip_jobs(campaign_id: int, **lookups: object) -> JobSet:
    return JobSet("score", "verify", payload__campaign=campaign_id, **lookups)


def _build_initial_notice(panel: Panel) -> str:
    if not panel.recognisers:
        return UNSUPPORTED_LANGUAGE_NOTICE if panel.refused else NO_RECOGNISER_NOTICE
    if len(panel.recognisers) < 2:
        return "With fewer than two recognisers nothing is accepted automatically."
    if get_shipped_threshold(panel.recognisers, panel.campaign.speech_language) is None:
        return "The default threshold applies until enough clips are reviewed to calibrate it."
    return ""


def record_load_error(campaign_id: int | str, error: str) -> None:
    Panel.objects.update_or_create(
        campaign_id=campaign_id, defaults={"ready": False, "fault": error}
    )


def require_ready_panel(campaign: Campaign) -> Panel:
    """Return the panel of `campaign`; if it is not loaded, raise `Outage` to postpone the job."""
    panel = Panel.objects.select_related("campaign").filter(campaign=campaign, ready=True).first()
    if panel is None:
        if not JobSet("seat", key=campaign.pk).count():
            enqueue("seat", campaign.pk)
        raise Outage(f"The recognisers of {campaign.slug} are not ready.")
    return panel


def load_members(claim: Claim, members: list[tuple[str, str | None]]) -> list[Recogniser]:
    """Return the recognisers of `members`, suspending the limits of `claim` while they load."""
    if all(is_loaded(name, revision) for name, revision in members):
        return [load_recogniser(name, revision=revision) for name, revision in members]
    # Each waiting job would take a thread, so only the first one waits for a model.
    if any(is_loading(name) and not is_loaded(name, revision) for name, revision in members):
        raise PanelLoading(f"Another job is loading the recognisers {members}.")
    with claim.suspend_limits():
        try:
            loaded = [
                load_recogniser(name, progress=log.info, revision=revision)
                for name, revision in members
            ]
        except (UnusableModelError, HubUnreachableError) as error:
            raise Outage(error.detail) from error
        unload_unpinned_revisions([name for name, _ in members])
    return loaded


def unload_unpinned_revisions(names: list[str]) -> None:
    """Unload from this process the revisions of the models `names` that no panel pins."""
    panels = Panel.objects.all()
    pinned = [member for panel in panels for member in panel.members]
    pinned += [(SECOND_PASS_MODEL, panel.second_pass_revision or None) for panel in panels]
    for name in names:
        unload_recogniser(
            name, keep_revisions={revision for other, revision in pinned if other == name}
        )


@transaction.atomic
def tighten_rule(campaign: Campaign, reason: str) -> str:
    """Halve `campaign`'s threshold, or switch to `exact` if already halved; describe the change."""
    panel = Panel.objects.select_for_update().filter(campaign=campaign).first()
    if panel is None:
        return ""
    if panel.threshold is None or panel.rule == Campaign.Rule.EXACT:
        action = "The exact rule is already in force; consider other recognisers."
    elif panel.tightened:
        Campaign.objects.filter(pk=campaign.pk).update(rule=Campaign.Rule.EXACT)
        action = "The campaign now uses the exact rule."
    else:
        action = f"The threshold went from {panel.threshold:.2f} to {panel.threshold / 2:.2f}."
        panel.threshold, panel.tightened = panel.threshold / 2, True
    panel.threshold_set_at = timezone.now()
    panel.notice = f"{reason} {action}"
    panel.save()
    log.warning("%s: %s", campaign.slug, panel.notice)
    return action
