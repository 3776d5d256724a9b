"""Benchmark management views for maintainers."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from collector.errors import InputError
from collector.jobs.models import Worker
from collector.jobs.queue import JobSet
from collector.speech.model_names import get_public_name
from collector.web.roles import maintainer_required
from review.benchmark import lifecycle
from review.benchmark.forms import BenchmarkForm, ModelsForm
from review.benchmark.models import Benchmark, Report, Run
from review.releases.models import Release

require_get_or_post = require_http_methods(["GET", "HEAD", "POST"])


def _suggest_models(release: Release) -> list[str]:
    """Return the panel's model names for `release`, resolving local paths from its campaign."""
    configured = release.campaign.recognisers
    by_public_name = {get_public_name(name): name for name in configured}
    names = [by_public_name.get(name, name) for name in release.about["panel"]]
    return [name for name in names if name in configured or "/" in name] or list(configured)


@maintainer_required
@require_get_or_post
def list_benchmarks(request: HttpRequest) -> HttpResponse:
    newest = Release.objects.ready().select_related("campaign").defer("changes").first()
    if request.method == "POST":
        form = BenchmarkForm(request.POST, request.FILES)
        if form.is_valid():
            try:
                return redirect(lifecycle.start_benchmark(**form.get_arguments()))
            except InputError as error:
                form.add_error(None, error.detail)
    else:
        suggested = _suggest_models(newest) if newest else []
        initial = {"release": request.GET.get("release"), "models": "\n".join(suggested)}
        form = BenchmarkForm(initial=initial)
    page = Paginator(Benchmark.objects.with_summary(), 20).get_page(request.GET.get("page"))
    return render(request, "benchmark/list.html", {"form": form, "page": page, "newest": newest})


@maintainer_required
@require_get_or_post
def show_benchmark(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark.objects.with_summary(), pk=pk)
    form = ModelsForm(request.POST, request.FILES) if request.method == "POST" else ModelsForm()
    if form.is_valid():
        try:
            lifecycle.add_models(benchmark, **form.get_arguments())
            return redirect(benchmark)
        except InputError as error:
            form.add_error(None, error.detail)
    context = {
        "benchmark": benchmark,
        "form": form,
        "clip_count": benchmark.get_entries().count(),
        "has_report": Report.objects.filter(pk=pk).exists(),
        "job": JobSet(lifecycle.JOB_KIND, key=pk).get_first(),
        "has_worker": Worker.objects.alive().exists(),
    }
    return render(request, "benchmark/detail.html", context)


@maintainer_required
@require_POST
def publish_benchmark(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    benchmark.is_public = request.POST.get("public") == "yes"
    benchmark.save(update_fields=["is_public"])
    return redirect(benchmark)


@maintainer_required
@require_POST
def retry_benchmark(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    lifecycle.retry_benchmark(benchmark)
    return redirect(benchmark)


@maintainer_required
@require_POST
def remove_model(request: HttpRequest, pk: int, run_pk: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_pk, benchmark=pk)
    try:
        lifecycle.remove_model(run)
    except InputError as error:
        messages.error(request, error.detail)
    return redirect(run.benchmark)


@maintainer_required
@require_POST
def delete_benchmark(request: HttpRequest, pk: int) -> HttpResponse:
    lifecycle.delete_benchmark(get_object_or_404(Benchmark, pk=pk))
    messages.success(request, "The benchmark is deleted.")
    return redirect("benchmark:list")
