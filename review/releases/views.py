"""Release management views for maintainers."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from collector.errors import InputError
from collector.jobs.queue import JobSet
from collector.speech.decision.prompt_kinds import STIMULUS_KINDS
from collector.web.roles import maintainer_required
from prompts.models import Campaign
from review.releases import (
    building,
    card_text,
    freeze_job,
    freezing,
    publishing,
    reissuing,
    research_export,
    share_links,
)
from review.releases.copies import get_outdated_copies, get_outdated_exports
from review.releases.coverage import compute_coverage
from review.releases.downloads import GeneratedDownload, TooManyDownloadsError, build_busy_response
from review.releases.forms import BuildForm, PublishForm, ReleaseForm, ShareForm
from review.releases.models import Progress, Release
from review.releases.spelling import find_inconsistent_spellings

MAX_SPELLING_GROUPS = 200

CAMPAIGNS = Campaign.objects.exclude(default_kind__in=STIMULUS_KINDS)
RELEASES = Release.objects.defer("changes", "withdrawn_ids")


@maintainer_required
def list_releases(request: HttpRequest) -> HttpResponse:
    context = {
        "campaigns": CAMPAIGNS.prefetch_related(Prefetch("releases", RELEASES.all())),
        "outdated": get_outdated_copies(),
        "outdated_exports": get_outdated_exports(),
    }
    return render(request, "releases/list.html", context)


@maintainer_required
def create_release(request: HttpRequest, slug: str) -> HttpResponse:
    campaign = get_object_or_404(CAMPAIGNS, slug=slug)
    form = ReleaseForm(request.POST or None, initial=_get_initial_values(campaign))
    if form.is_valid():
        data = form.cleaned_data
        try:
            release = freeze_job.request_release(
                campaign, data["version"], form.options, data["format"], masters=data["masters"]
            )
        except InputError as error:
            form.add_error(None, error.detail)
        else:
            return redirect(release)
    cutoff = getattr(form, "cleaned_data", {}).get("cutoff") or timezone.now()
    coverage = compute_coverage(campaign, cutoff)
    complete_cutoff = coverage.complete_cutoff and timezone.localtime(coverage.complete_cutoff)
    spellings = find_inconsistent_spellings(campaign, cutoff)
    context = {
        "campaign": campaign,
        "form": form,
        "coverage": coverage,
        "complete_cutoff": complete_cutoff,
        "spellings": spellings[:MAX_SPELLING_GROUPS],
        "more_spellings": len(spellings[MAX_SPELLING_GROUPS:]),
    }
    return render(request, "releases/new.html", context)


def _get_initial_values(campaign: Campaign) -> dict[str, Any]:
    states = (Release.State.FROZEN, Release.State.READY)
    previous = RELEASES.filter(campaign=campaign, state__in=states).first()
    if previous is None:
        return {"version": "1.0"}
    match = re.fullmatch(r"(.*?)([0-9]+)(?:-r[0-9]+)?", previous.version)
    return {
        "version": f"{match[1]}{int(match[2]) + 1}" if match else "",
        "publisher": previous.about["publisher"],
    }


@maintainer_required
def show_release(request: HttpRequest, pk: int) -> HttpResponse:
    release = get_object_or_404(RELEASES.select_related("campaign"), pk=pk)
    if release.state == Release.State.FREEZING:
        failed = JobSet(freezing.JOB_KIND, key=release.pk, state="failed").get_first()
        return render(request, "releases/freezing.html", {"release": release, "failed": failed})
    if release.state == Release.State.WITHDRAWN:
        context: dict[str, Any] = {
            "successor": reissuing.get_latest_reissue(release),
            "outdated": get_outdated_copies().filter(release=release),
        }
        return render(request, "releases/withdrawn.html", context | {"release": release})
    builds, copies = list(release.builds.all()), list(release.copies.all())
    context = {
        "release": release,
        "card": card_text.build_card_context(release.about),
        "builds": builds,
        "finished_builds": [build for build in builds if build.state == Progress.DONE],
        "copies": copies,
        "is_running": Progress.RUNNING in [*(b.state for b in builds), *(c.state for c in copies)],
        "build_form": BuildForm(),
        "share_form": ShareForm(),
        "links": share_links.get_links(release),
    }
    return render(request, "releases/detail.html", context)


def _wrap_release_action(action: Callable[..., HttpResponse | None]) -> Callable[..., Any]:
    """Make `action` a POST view that redirects to the release and flashes any `InputError`."""

    @maintainer_required
    @require_POST
    @wraps(action)
    def handle_action(request: HttpRequest, /, pk: int, **arguments: Any) -> HttpResponse:
        release = get_object_or_404(RELEASES, pk=pk)
        try:
            return action(request, release, **arguments) or redirect(release)
        except InputError as error:
            messages.error(request, error.detail)
            return redirect(release)

    return handle_action


@_wrap_release_action
def start_build(request: HttpRequest, release: Release) -> None:
    form = BuildForm(request.POST)
    if not form.is_valid():
        raise InputError(f"Unknown format {request.POST.get('format')!r}.")
    data = form.cleaned_data
    building.request_build(release, data["format"], masters=data["masters"])


@_wrap_release_action
def remove_build(request: HttpRequest, release: Release, build_id: str) -> HttpResponse | None:
    build = get_object_or_404(release.builds, pk=build_id)
    is_last_download = release.is_public and (
        list(release.builds.exclude(state=Progress.FAILED)) == [build]
    )
    if is_last_download and request.POST.get("confirmed") != "yes":
        return render(request, "releases/remove_build.html", {"release": release})
    building.remove_build(build)
    if is_last_download:
        publishing.set_public(release, public=False)
    return None


@_wrap_release_action
def discard_release(request: HttpRequest, release: Release) -> HttpResponse:
    if not freezing.discard_release(release):
        raise InputError(f"Release {release} cannot be discarded: it was built and may be cited.")
    messages.success(request, f"Discarded {release}.")
    return redirect("releases:list")


@_wrap_release_action
def set_visibility(request: HttpRequest, release: Release) -> None:
    publishing.set_public(release, public=request.POST.get("public") == "yes")


@_wrap_release_action
def start_upload(request: HttpRequest, release: Release) -> None:
    form = PublishForm(request.POST)
    if not form.is_valid():
        raise InputError(f"Missing or invalid: {', '.join(form.errors)}.")
    data = form.cleaned_data
    build = get_object_or_404(release.builds, pk=data["build"])
    publishing.publish_build(build, data["destination"], private=not data["public_repository"])


@_wrap_release_action
def resolve_copy(request: HttpRequest, release: Release, copy_id: int) -> HttpResponse:
    get_outdated_copies().filter(release=release, pk=copy_id).update(settled=True)
    return redirect("releases:list")


@never_cache
@_wrap_release_action
def create_share_link(request: HttpRequest, release: Release) -> HttpResponse:
    form = ShareForm(request.POST)
    if not form.is_valid():
        raise InputError(f"A share link needs a recipient and 1 to {share_links.MAX_DAYS} days.")
    path = share_links.create_link(release, **form.cleaned_data)
    url = settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)
    context = {"release": release, "url": url, **form.cleaned_data}
    return render(request, "releases/share_link.html", context)


@_wrap_release_action
def revoke_share_link(request: HttpRequest, release: Release, link_id: int) -> None:
    share_links.get_links(release).filter(pk=link_id).delete()


@maintainer_required
@require_POST
@never_cache
def download_research_export(request: HttpRequest, slug: str) -> HttpResponseBase:
    campaign = get_object_or_404(CAMPAIGNS, slug=slug)
    file_name = f"{slug}-research-{timezone.localdate()}.zip"
    try:
        export = research_export.record_export(
            campaign, f"{file_name}, downloaded by {request.user}"
        )
        content = GeneratedDownload(research_export.stream_zip(export))
    except InputError as error:
        messages.error(request, error.detail)
        return redirect("releases:list")
    except TooManyDownloadsError:
        export.delete()
        return build_busy_response()
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return StreamingHttpResponse(content, content_type="application/zip", headers=headers)


@maintainer_required
@require_POST
def resolve_research_export(request: HttpRequest, export_id: int) -> HttpResponse:
    get_outdated_exports().filter(pk=export_id).delete()
    return redirect("releases:list")
