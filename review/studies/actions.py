"""POST views for the buttons on a study's pages. Each redirects with a message."""

from collections.abc import Callable

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from collector.errors import InputError
from collector.jobs.queue import JobSet
from collector.studies import screening
from collector.studies.models import Condition, Listener, Study
from collector.web.roles import maintainer_required
from review.studies import lifecycle
from review.studies.drt import conditions, words
from review.studies.settings_forms import format_exclusion_changes


def _open_study(study: Study) -> str:
    lifecycle.open_study(study)
    return "The study is open. Give listeners its link."


def _open_new_run(study: Study) -> str:
    lifecycle.open_study(study, as_new_run=True)
    return f"Run {study.run} is open, at the same link."


def _close_study(study: Study) -> str:
    lifecycle.close_study(study)
    return "The study is closed. Those who are listening can finish."


def _retry_stimuli(study: Study) -> str:
    JobSet("stimuli", key=study.pk).retry()
    return "Trying again."


def _build_items(study: Study) -> str:
    used_count, skipped_count = words.build_items(study)
    skipped_notice = f" Left out, since a word has no checked recording: {skipped_count}."
    return f"Pairs made into items: {used_count}.{skipped_notice if skipped_count else ''}"


def _start_recording(study: Study) -> str:
    words.set_campaign_open(study, is_open=True)
    return "Contributors can record now."


def _stop_recording(study: Study) -> str:
    words.set_campaign_open(study, is_open=False)
    return "Recording is closed."


ACTIONS: dict[str, Callable[[Study], str]] = {
    "open": _open_study,
    "run-again": _open_new_run,
    "close": _close_study,
    "retry": _retry_stimuli,
    "build": _build_items,
    "start-recording": _start_recording,
    "stop-recording": _stop_recording,
}


def _run_and_redirect(request: HttpRequest, pk: int, action: Callable[[], str]) -> HttpResponse:
    try:
        messages.success(request, action())
    except InputError as error:
        messages.error(request, error.detail)
    return redirect("studies:study", pk)


@maintainer_required
@require_POST
def run_action(request: HttpRequest, pk: int, action: str) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    if action not in ACTIONS:
        raise Http404
    return _run_and_redirect(request, pk, lambda: ACTIONS[action](study))


@maintainer_required
@require_POST
def remove_condition(request: HttpRequest, pk: int, condition: int) -> HttpResponse:
    row = get_object_or_404(Condition, study=pk, pk=condition)

    def delete_row() -> str:
        conditions.remove_condition(row)
        return f"Removed “{row}”."

    return _run_and_redirect(request, pk, delete_row)


@maintainer_required
@require_POST
def start_preview(request: HttpRequest, pk: int) -> HttpResponse:
    """Delete earlier preview sessions, and redirect to the preview link."""
    study = get_object_or_404(Study, pk=pk)
    study.listeners.filter(preview=True).delete()
    condition = request.POST.get("condition", "")
    query = {"condition": condition} if condition.isdecimal() else None
    return redirect(reverse("listening:listen", args=[study.preview_link], query=query))


@maintainer_required
@require_POST
def reapply_rules(request: HttpRequest, pk: int) -> HttpResponse:
    changed_count = screening.reapply_rules(get_object_or_404(Study, pk=pk))
    messages.success(request, format_exclusion_changes(changed_count))
    return redirect("studies:listeners", pk)


@maintainer_required
@require_POST
def override_origin(request: HttpRequest, pk: int, listener: int) -> HttpResponse:
    accepted = {"accept": True, "reject": False}.get(request.POST.get("finding", ""))
    screening.override_origin(get_object_or_404(Listener, study=pk, pk=listener), accepted)
    page = {"page": request.POST.get("page", "1")}
    return redirect(
        reverse("studies:listeners", args=[pk], query=page, fragment=f"listener-{listener}")
    )


@maintainer_required
@require_POST
def delete_study(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    if "sure" not in request.POST:
        messages.error(request, "Tick the box to delete the study.")
        return redirect("studies:settings", pk)
    lifecycle.delete_study(study)
    messages.success(request, f"Deleted “{study}”.")
    return redirect("studies:list")
