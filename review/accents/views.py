"""Maintainers' pages: the vowel charts of each release."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_http_methods

from collector.jobs.queue import JobSet
from collector.speech.phonetics import extra
from collector.tables.writing import encode_csv
from collector.web.roles import maintainer_required
from review.accents import surveys
from review.accents.areas import COLUMNS, build_area_charts, parse_word_list
from review.accents.forms import SurveyForm
from review.accents.models import Survey
from review.accents.release_charts import count_measurements, get_area_vowels, get_vowel_names
from review.releases.models import Progress, Release
from review.releases.reissuing import get_latest_reissue


@maintainer_required
@require_GET
def list_releases(request: HttpRequest) -> HttpResponse:
    ready = Release.objects.ready().select_related("campaign", "survey").defer("about", "changes")
    page = Paginator(ready, 50).get_page(request.GET.get("page"))
    return render(request, "accents/list.html", {"page": page, "advice": _get_install_advice()})


@maintainer_required
@require_http_methods(["GET", "POST"])
def show_charts(request: HttpRequest, pk: int) -> HttpResponse:
    release = get_object_or_404(Release.objects.select_related("campaign").defer("changes"), pk=pk)
    if release.state != Release.State.READY:
        successor = get_latest_reissue(release)
        if successor and successor.state == Release.State.READY:
            return redirect("accents:charts", successor.pk)
        return redirect("accents:list")

    survey = Survey.objects.filter(release=release).first()
    previous_survey = (
        survey or Survey.objects.filter(release__campaign=release.campaign).order_by("pk").last()
    )
    form = SurveyForm(
        request.POST if request.method == "POST" else None,
        initial=vars(previous_survey) if previous_survey else {},
    )
    if form.is_valid() and extra.is_installed():
        surveys.start_survey(release, **form.cleaned_data)
        return redirect("accents:charts", pk)

    context: dict[str, Any] = {"release": release, "survey": survey, "form": form}
    context |= {"advice": _get_install_advice(), "counts": count_measurements(release)}
    if survey and survey.state == Progress.RUNNING:
        job = JobSet("survey", key=pk).get_first()
        context["delay"] = job.error if job else None
    elif survey and survey.state == Progress.DONE:
        words = _get_chart_words(request, survey)
        vowels, speakers = get_area_vowels(release, words)
        measured_names = {vowel.name for vowel in vowels}
        context |= {
            "words": ", ".join(words),
            "missing_words": [word for word in words if word not in measured_names],
            "areas": len(speakers),
            "charts": build_area_charts(vowels, words, speakers),
        }
    return render(request, "accents/charts.html", context)


@maintainer_required
@require_GET
def download_table(request: HttpRequest, pk: int) -> HttpResponse:
    finished_surveys = Survey.objects.filter(
        state=Progress.DONE, release__state=Release.State.READY
    )
    survey = get_object_or_404(finished_surveys.select_related("release__campaign"), pk=pk)
    vowels, _ = get_area_vowels(survey.release, _get_chart_words(request, survey))
    name = f"{survey.release.campaign.slug}-{survey.release.version}-vowels.csv"
    return HttpResponse(
        encode_csv(COLUMNS, (vowel.format_row() for vowel in vowels)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _get_chart_words(request: HttpRequest, survey: Survey) -> list[str]:
    words = parse_word_list(request.GET.get("words", "").replace("\0", ""))
    return get_vowel_names(survey.release, words) if words else survey.words


def _get_install_advice() -> str:
    return "" if extra.is_installed() else extra.INSTALL_HINT
