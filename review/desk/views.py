"""Views for the dashboard, the desk and clip pages."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from collector.corpus.decisions import MAX_REFERENCE_LENGTH
from collector.corpus.models import Clip
from collector.corpus.playback import serve_stored_file
from collector.jobs.models import Worker
from collector.jobs.queue import JobSet
from collector.verification.models import Panel
from collector.web.roles import is_maintainer, maintainer_required, reviewer_required
from prompts.models import Campaign
from review.desk import forms, guidelines, history, reasons, search, spot_checks, statistics
from review.desk.queues import QueueKind
from review.desk.reviewing import MAX_REMARK_LENGTH
from review.desk.tightening import count_evidence, get_active_tightening

PAGE_SIZE = 50
MAX_FAILED_JOBS = 20


def _get_campaign(request: HttpRequest) -> Campaign | None:
    """Return the campaign in the query string, else in the session, else the first with clips."""
    campaigns = {campaign.slug: campaign for campaign in Campaign.objects.all()}
    if (slug := request.GET.get("campaign")) in campaigns:
        _store_in_session(request, campaigns[slug])
    if remembered := campaigns.get(request.session.get("campaign", "")):
        return remembered
    with_clips = Campaign.objects.filter(
        Exists(Clip.objects.filter(campaign=OuterRef("pk")))
    ).first()
    return with_clips or next(iter(campaigns.values()), None)


def _store_in_session(request: HttpRequest, campaign: Campaign) -> None:
    if request.session.get("campaign") != campaign.slug:
        request.session["campaign"] = campaign.slug


@reviewer_required
@require_safe
def show_dashboard(request: HttpRequest) -> HttpResponse:
    campaign = _get_campaign(request)
    context: dict[str, Any] = {
        "campaigns": Campaign.objects.all(),
        "campaign": campaign,
        "workers": Worker.objects.alive().order_by("name"),
        "jobs": dict(JobSet().count_by("state")),
        "due": JobSet(state="waiting", due_at__lte=timezone.now()).count(),
        "failed": JobSet(state="failed").get_latest(MAX_FAILED_JOBS),
    }
    if campaign:
        funnel, throughput = (
            statistics.compute_funnel(campaign),
            statistics.compute_throughput(campaign),
        )
        panel = Panel.objects.select_related("campaign").filter(campaign=campaign).first()
        tightening = get_active_tightening(panel) if panel else None
        context |= {
            "funnel": funnel,
            "throughput": throughput,
            "backlog": statistics.compute_backlog(campaign, funnel, throughput),
            "agreement": statistics.compute_agreement(campaign),
            "panel": panel,
            "sampled": f"{spot_checks.get_sample_rate(campaign):.0%}",
            "checks": spot_checks.count_spot_checks(campaign),
            "tightening_checks": tightening and count_evidence(tightening),
            "latest_checks": panel
            and spot_checks.count_spot_checks(campaign, since=panel.threshold_set_at),
        }
    return render(request, "desk/dashboard.html", context)


@maintainer_required
@require_POST
def retry_jobs(request: HttpRequest) -> HttpResponse:
    job_id = request.POST.get("job", "")
    job_ids = [int(job_id)] if job_id.isdecimal() and len(job_id) < 19 else []
    count = (JobSet() if job_id == "all" else JobSet(pk__in=job_ids)).retry()
    messages.success(request, f"{count:,} job{pluralize(count)} will be tried again.")
    return redirect("desk:dashboard")


@reviewer_required
@require_safe
def show_desk(request: HttpRequest, clip_id: UUID | None = None) -> HttpResponse:
    opened = get_object_or_404(Clip, pk=clip_id) if clip_id else None
    campaign = opened.campaign if opened else _get_campaign(request)
    if campaign is None:
        return render(request, "desk/desk.html")
    parameters = request.GET.dict() | {"campaign": campaign.slug}
    form = forms.QueueForm(parameters, may_settle=is_maintainer(request.user))
    form.is_valid()
    context = {
        "campaign": campaign,
        "opened": opened,
        "form": form,
        "filters": {
            "campaign": campaign.slug,
            "queue": form.cleaned_data.get("queue") or QueueKind.REVIEW,
            "grouped": form.cleaned_data["grouped"],
            "since": timezone.now(),
        },
        "reasons": reasons.GROUPS,
        "guidelines": guidelines.parse_sections(campaign),
        "max_reference": MAX_REFERENCE_LENGTH,
        "max_remark": MAX_REMARK_LENGTH,
    }
    return render(request, "desk/desk.html", context)


@maintainer_required
@require_http_methods(["GET", "HEAD", "POST"])
def edit_guidelines(request: HttpRequest, slug: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, slug=slug)
    initial = {"guidelines": guidelines.get_text(campaign)}
    form = forms.GuidelinesForm(request.POST or None, initial=initial)
    if form.is_valid():
        Campaign.objects.filter(pk=campaign.pk).update(**form.cleaned_data)
        messages.success(request, "The guidelines are saved.")
        return redirect("desk:guidelines", slug)
    context = {
        "campaign": campaign,
        "form": form,
        "guidelines": guidelines.parse_sections(campaign),
    }
    return render(request, "desk/guidelines.html", context)


@reviewer_required
@require_safe
def list_clips(request: HttpRequest) -> HttpResponse:
    campaign = _get_campaign(request)
    if campaign is None:
        return render(request, "desk/clips.html")
    form = forms.SearchForm(request.GET.dict() | {"campaign": campaign.slug})
    matches = search.search_clips(**form.cleaned_data) if form.is_valid() else Clip.objects.none()
    # Ids first, so that a late page skips over an index and not over whole rows.
    ids = matches.order_by("-recorded_at").values_list("pk", flat=True)
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    page_clips = Clip.objects.filter(pk__in=list(page)).select_related("contributor")
    context: dict[str, Any] = {
        "campaign": campaign,
        "form": form,
        "page": page,
        "clips": page_clips.order_by("-recorded_at"),
    }
    if name := form.cleaned_data.get("contributor"):
        contributors = list(search.find_contributors(campaign, name)[:2])
        if len(contributors) == 1:
            rejections = (
                contributors[0].bulk_rejections.filter(undone_at=None).select_related("reviewer")
            )
            context |= {"contributor": contributors[0], "rejections": rejections}
    return render(request, "desk/clips.html", context)


@reviewer_required
@require_safe
def show_clip(request: HttpRequest, clip_id: UUID) -> HttpResponse:
    related = Clip.objects.select_related("campaign", "contributor", "verdict")
    clip = get_object_or_404(related, pk=clip_id)
    return render(request, "desk/clip.html", {"clip": clip, "events": history.list_events(clip)})


@reviewer_required
@require_safe
def serve_audio(request: HttpRequest, clip_id: UUID) -> HttpResponseBase:
    return serve_stored_file(request, str(get_object_or_404(Clip, pk=clip_id).audio))
