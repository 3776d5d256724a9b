"""Public views: dataset pages, downloads and the removal list."""

from collections.abc import Callable
from functools import wraps
from typing import IO, cast

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from collector.web.range_responses import build_range_response
from collector.web.roles import is_maintainer
from review.releases import card_text, reissuing, retraction, share_links
from review.releases.building import get_build_checksums
from review.releases.documents import CHECKSUM_FILE, build_metadata_files, format_checksums
from review.releases.downloads import BuildDownload, TooManyDownloadsError, build_busy_response
from review.releases.formats import FORMATS
from review.releases.models import Build, Progress, Release, ShareLink


@require_safe
@never_cache
def list_removals(request: HttpRequest) -> StreamingHttpResponse:
    """Stream one clip id per line, the format that `misheard restore` reads."""
    ids = retraction.get_removed_clip_ids()
    return StreamingHttpResponse((f"{pk}\n" for pk in ids), content_type="text/plain")


@require_safe
@never_cache
def list_datasets(request: HttpRequest) -> HttpResponse:
    releases = Release.objects.public().select_related("campaign").defer("changes")
    rows = [(release, card_text.format_summary(release.about)) for release in releases]
    return render(request, "releases/datasets.html", {"rows": rows})


def _require_access(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Wrap `view` with an access check, and pass it the release and the share link."""

    @require_safe
    @never_cache
    @wraps(view)
    def check_access(
        request: HttpRequest, /, campaign: str, version: str, **arguments: str
    ) -> HttpResponseBase:
        releases = Release.objects.exclude(state=Release.State.FREEZING).select_related("campaign")
        release = get_object_or_404(
            releases.defer("changes"), campaign__slug=campaign, version=version
        )
        link = share_links.find_link(release, request.GET.get(share_links.QUERY_PARAMETER, ""))
        valid_link = link if link and not link.is_expired else None
        if not (release.is_public or valid_link or is_maintainer(request.user)):
            if link is None:
                raise Http404
            return render(request, "releases/expired.html", {"link": link}, status=410)
        if release.state != Release.State.WITHDRAWN:
            return view(request, release, valid_link, **arguments)
        successor = reissuing.get_latest_reissue(release)
        is_visible = successor and (successor.is_public or valid_link)
        context = {"release": release, "successor": is_visible and successor, "link": valid_link}
        return render(request, "releases/gone.html", context, status=410)

    return check_access


@_require_access
def show_dataset(request: HttpRequest, release: Release, link: ShareLink | None) -> HttpResponse:
    context = {
        "release": release,
        "link": link,
        "card": card_text.build_card_context(release.about),
        "benchmark": release.benchmarks.filter(is_public=True).values("pk").order_by("pk").last(),
        "builds": release.builds.exclude(state=Progress.FAILED),
    }
    return render(request, "releases/dataset.html", context)


@_require_access
def download_build(
    request: HttpRequest,
    release: Release,
    link: ShareLink | None,
    build_name: str,
    file_name: str = "",
) -> HttpResponseBase:
    """Serve the archive of the build `build_name`, or its document `file_name`."""
    finished_builds = release.builds.filter(state=Progress.DONE)
    build = next((each for each in finished_builds if each.name == build_name), None)
    if build is None:
        raise Http404
    if file_name:
        return _serve_document(build, file_name)
    try:
        response = build_range_response(
            request,
            build.size,
            lambda start: cast(IO[bytes], BuildDownload(build, start)),
            "application/x-tar",
            download_as=f"{build_name}.tar",
        )
    except TooManyDownloadsError:
        return build_busy_response()
    if link:
        share_links.record_download(link, release)
    # Browsers need an ETag to resume. The last part changes if the documents are rewritten.
    response["ETag"] = f'"{build.pk}-{build.parts.latest("pk").pk}"'
    return response


def _serve_document(build: Build, name: str) -> HttpResponse:
    if name == CHECKSUM_FILE:
        text = format_checksums(get_build_checksums(build))
    elif name in ("README.md", "croissant.json"):
        about, dataset_format = build.release.about, FORMATS[build.format]
        text = build_metadata_files(about, dataset_format, masters=build.masters)[name]
    else:
        raise Http404
    content_type = "application/json" if name.endswith(".json") else "text/plain; charset=utf-8"
    return HttpResponse(text, content_type)
