"""Maintainer views for bulk rejection and erasure."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from collector.corpus.models import Clip, Contributor
from collector.corpus.withdrawal import withdraw_clips, withdraw_contributor
from collector.errors import InputError
from collector.reports.quantities import format_count
from collector.web.roles import get_staff_user, maintainer_required
from review.desk import bulk
from review.desk.models import BulkRejection


@maintainer_required
@require_POST
def reject_contributor(request: HttpRequest, contributor_id: UUID) -> HttpResponse:
    contributor = get_object_or_404(Contributor, pk=contributor_id)
    _run_and_report(
        request,
        lambda: bulk.reject_all_clips(contributor, reviewer=get_staff_user(request)),
        "rejected",
    )
    return _redirect_to_clips(contributor)


@maintainer_required
@require_POST
def undo_rejection(request: HttpRequest, rejection_id: int) -> HttpResponse:
    rejection = get_object_or_404(BulkRejection, pk=rejection_id)
    _run_and_report(
        request,
        lambda: bulk.undo_bulk_rejection(rejection, reviewer=get_staff_user(request)),
        "put back",
    )
    return _redirect_to_clips(rejection.contributor)


@maintainer_required
@require_POST
def erase_clip(request: HttpRequest, clip_id: UUID) -> HttpResponse:
    contributor = Contributor.objects.filter(clips=clip_id).first()
    if contributor is None:
        return _report_already_erased(request, "clip")
    _run_and_report(request, lambda: withdraw_clips(Clip.objects.filter(pk=clip_id)), "erased")
    return _redirect_to_clips(contributor)


@maintainer_required
@require_POST
def erase_contributor(request: HttpRequest, contributor_id: UUID) -> HttpResponse:
    """Withdraw a contributor who has no private link, such as an imported speaker."""
    contributor = Contributor.objects.filter(pk=contributor_id).first()
    if contributor is None:
        return _report_already_erased(request, "contributor")
    _run_and_report(
        request, lambda: withdraw_contributor(contributor), "erased, and the contributor's details"
    )
    return redirect(reverse("desk:clips", query={"campaign": contributor.campaign.slug}))


def _report_already_erased(request: HttpRequest, noun: str) -> HttpResponse:
    """Redirect with a success message for a duplicate erasure request, as from a double click."""
    messages.success(request, f"This {noun} has already been erased.")
    return redirect("desk:clips")


def _run_and_report(request: HttpRequest, action: Callable[[], int], result_label: str) -> None:
    try:
        messages.success(request, f"{format_count(action(), 'clip')} {result_label}.")
    except InputError as error:
        messages.error(request, error.detail)


def _redirect_to_clips(contributor: Contributor) -> HttpResponse:
    query = {"campaign": contributor.campaign.slug, "contributor": str(contributor.pk)}
    return redirect(reverse("desk:clips", query=query))
