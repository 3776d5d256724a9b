"""A benchmark's report page and downloads: public if published, otherwise maintainers only."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from collector.corpus.models import Clip
from collector.corpus.playback import serve_stored_file
from collector.reports.document import CONTENT_SECURITY_POLICY
from collector.reports.svg import make_standalone
from collector.web.roles import is_maintainer
from review.benchmark.models import Benchmark, Report
from review.benchmark.report import assembly
from review.benchmark.report.context import ReportContext
from review.benchmark.report.method import format_title
from review.releases.models import Release


def _get_visible_benchmark(request: HttpRequest, pk: int) -> Benchmark:
    benchmarks = Benchmark.objects.select_related("release__campaign")
    if not is_maintainer(request.user):
        benchmarks = benchmarks.filter(is_public=True)
    return get_object_or_404(benchmarks.defer("release__about", "release__changes"), pk=pk)


def _is_release_public(benchmark: Benchmark) -> bool:
    return Release.objects.public().filter(pk=benchmark.release_id).exists()


def _get_visible_results(
    request: HttpRequest, benchmark: Benchmark, report: Report
) -> dict[str, Any]:
    """Return the results, without individual clips unless the user may access the release."""
    if is_maintainer(request.user) or _is_release_public(benchmark):
        return report.results
    return report.results | {"worst_clips": []}


def _load_results(request: HttpRequest, pk: int) -> tuple[dict[str, Any], Report]:
    report = get_object_or_404(Report, pk=pk)
    return _get_visible_results(request, _get_visible_benchmark(request, pk), report), report


@require_safe
def list_public_benchmarks(request: HttpRequest) -> HttpResponse:
    benchmarks = Benchmark.objects.with_summary().filter(is_public=True, report__isnull=False)
    return render(request, "benchmark/index.html", {"benchmarks": benchmarks})


@require_safe
@never_cache
def show_report(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = _get_visible_benchmark(request, pk)
    context: dict[str, Any] = {"benchmark": benchmark, "released": _is_release_public(benchmark)}
    if report := Report.objects.filter(pk=pk).first():
        results = _get_visible_results(request, benchmark, report)
        audio = {
            clip["id"]: reverse("benchmark:audio", args=[pk, clip["id"]])
            for clip in results["worst_clips"]
        }
        report_context = ReportContext(
            results,
            report.figures,
            audio,
            lambda name: reverse("benchmark:figure", args=[pk, name]),
        )
        context |= {
            "title": format_title(results),
            "lead": assembly.format_subtitle(results),
            "body": assembly.render_body(report_context),
        }
    return render(request, "benchmark/page.html", context)


@require_safe
@never_cache
def download_report(request: HttpRequest, pk: int) -> HttpResponse:
    """Serve report.html without audio, which a withdrawal could not erase from a download."""
    results, report = _load_results(request, pk)
    headers = {
        "Content-Security-Policy": f"{CONTENT_SECURITY_POLICY}; frame-ancestors 'none'",
        "Content-Disposition": content_disposition_header(True, "report.html"),
    }
    return HttpResponse(
        assembly.render_report_file(ReportContext(results, report.figures)), headers=headers
    )


@require_safe
@never_cache
def download_results(request: HttpRequest, pk: int) -> HttpResponse:
    results, _ = _load_results(request, pk)
    return HttpResponse(assembly.serialise_results(results), content_type="application/json")


@require_safe
@never_cache
def download_figure(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    _, report = _load_results(request, pk)
    if name not in report.figures:
        raise Http404
    return HttpResponse(make_standalone(report.figures[name]), content_type="image/svg+xml")


@require_safe
def serve_audio(request: HttpRequest, pk: int, clip_id: object) -> HttpResponseBase:
    results, _ = _load_results(request, pk)
    if str(clip_id) not in {clip["id"] for clip in results["worst_clips"]}:
        raise Http404
    clip = get_object_or_404(Clip, pk=clip_id)
    return serve_stored_file(request, clip.audio.name)
