from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from collector.jobs.queue import JobSet, enqueue
from collector.verification.models import Panel
from collector.verification.panels import reset_panel
from prompts.models import Campaign
from review.campaigns.forms.panel import PanelForm
from review.campaigns.views.pages import get_post_data, render_page, require_campaign

_PANEL_RESET_MESSAGE = "A new panel is being loaded. Clips already verified keep their verdicts."


@require_campaign
def edit_panel(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    if campaign.collects_stimuli:
        raise Http404
    form = PanelForm(get_post_data(request), campaign=campaign)
    if form.is_valid():
        messages.success(
            request, _PANEL_RESET_MESSAGE if form.save() else "The panel's settings are saved."
        )
    elif get_post_data(request, "reload"):
        reset_panel(campaign)
        messages.success(request, _PANEL_RESET_MESSAGE)
    elif get_post_data(request, "calibrate"):
        enqueue("calibrate", campaign.pk)
        messages.success(request, "The panel will be calibrated on the reviewed clips.")
    elif get_post_data(request, "update_models"):
        enqueue("update_models", campaign.pk)
        messages.success(request, "A worker is looking for newer revisions of the models.")
    else:
        panel = Panel.objects.filter(campaign=campaign).first()
        update_jobs = JobSet("update_models", key=campaign.pk, state__in=["waiting", "running"])
        return render_page(
            request,
            "panel",
            campaign,
            form=form,
            panel=panel,
            is_loading=JobSet("seat", key=campaign.pk).count() > 0,
            is_updating=update_jobs.count() > 0,
            curve=_build_curve_rows(panel.calibration) if panel else [],
        )
    return redirect("campaigns:panel", campaign.slug)


def _build_curve_rows(calibration: dict[str, Any]) -> list[tuple[float, list[float | None]]]:
    """Return acceptance percentages from `calibration` at integer and selected thresholds."""
    rows = []
    for point in calibration.get("curve", ()):
        if point["threshold"] % 1 == 0 or point["threshold"] == calibration["threshold"]:
            shares = [point[group] for group in ("correct", "misread", "cut", "repeated")]
            percentages = [100 * s["accepted"] / s["tried"] if s["tried"] else None for s in shares]
            rows.append((point["threshold"], percentages))
    return rows
