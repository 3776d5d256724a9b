"""The pages of a study, and its downloads."""

from collections.abc import Callable
from tempfile import TemporaryFile
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from collector.errors import InputError, Outage
from collector.reports.document import CONTENT_SECURITY_POLICY
from collector.studies import screening
from collector.studies.models import Condition, Listener, Study
from collector.studies.readiness import find_blockers
from collector.tables.writing import encode_csv
from collector.web.roles import maintainer_required
from collector.web.texts import save_overrides
from review.studies import exports, material, overview
from review.studies.drt import conditions
from review.studies.drt import report as drt
from review.studies.material_forms import STEPS
from review.studies.settings_forms import NewStudyForm, SettingsForm, TextsForm
from review.studies.xab import report as xab

PAGE_SIZE = 100


def _render_tab(request: HttpRequest, name: str, study: Study, **context: Any) -> HttpResponse:
    context["undecided_notice"] = screening.describe_undecided_listeners(study)
    return render(request, f"studies/{name}.html", {"study": study, "tab": name, **context})


def _submit_form(request: HttpRequest, form: forms.BaseForm, apply: Callable[[], str]) -> bool:
    """Validate `form` and call `apply`, adding failures to `form.errors`. Return success."""
    if not form.is_valid():
        return False
    try:
        messages.success(request, apply())
    except (InputError, Outage) as error:
        form.add_error(None, str(error))
        return False
    return True


def _get_form_arguments(request: HttpRequest) -> tuple[Any, ...]:
    return (request.POST, request.FILES) if request.method == "POST" else ()


def _set_download_name(response: HttpResponse, study: Study, name: str) -> HttpResponse:
    file = f"{slugify(study.title) or 'study'}-{name}"
    response["Content-Disposition"] = content_disposition_header(True, file) or ""
    return response


@maintainer_required
@require_safe
def list_studies(request: HttpRequest) -> HttpResponse:
    real = Q(listeners__preview=False)
    finished = Q(listeners__stage=Listener.Stage.FINISHED, listeners__excluded=False)
    undecided = Q(listeners__reasons=[screening.ORIGIN_UNCLEAR])
    studies = Study.objects.defer("spectrum", "texts").annotate(
        included=Count("listeners", filter=real & finished),
        excluded=Count("listeners", filter=real & Q(listeners__excluded=True) & ~undecided),
    )
    page = Paginator(studies.order_by("-id"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "studies/list.html", {"page": page})


@maintainer_required
def create_study(request: HttpRequest) -> HttpResponse:
    form = NewStudyForm(*_get_form_arguments(request))
    if form.is_valid():
        return redirect("studies:study", form.apply_changes().pk)
    return render(request, "studies/new.html", {"form": form})


@maintainer_required
@require_safe
def show_setup(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    site = settings.SITE_URL or request.build_absolute_uri("/").rstrip("/")
    has_listeners = material.has_test_listeners(study)
    return _render_tab(
        request,
        "setup",
        study,
        site=site,
        link=site + reverse("listening:listen", args=[study.link]),
        blockers=find_blockers(study),
        preparation=overview.summarise_preparation(study),
        has_listeners=has_listeners,
        editable=study.state != Study.State.OPEN and not has_listeners,
        **overview.summarise_material(study),
    )


@maintainer_required
def add_material(request: HttpRequest, pk: int, step: str) -> HttpResponse:
    if step not in STEPS:
        raise Http404
    study = get_object_or_404(Study, pk=pk, kind=STEPS[step].kind)
    form = STEPS[step](*_get_form_arguments(request), study=study)
    if _submit_form(request, form, form.apply_changes):
        return redirect(form.success_url_name, pk)
    return _render_tab(request, "step", study, form=form)


@maintainer_required
def edit_settings(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    # An invalid form still mutates its instance, so it gets a separate one.
    form = SettingsForm(*_get_form_arguments(request), instance=Study.objects.get(pk=pk))
    if _submit_form(request, form, form.apply_changes):
        return redirect("studies:settings", pk)
    return _render_tab(request, "settings", study, form=form)


@maintainer_required
def edit_texts(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    form = TextsForm(*_get_form_arguments(request), study=study)
    if form.is_valid():
        save_overrides(study, form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("studies:texts", pk)
    return _render_tab(request, "texts", study, form=form)


@maintainer_required
@require_safe
def list_listeners(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    queryset = study.listeners.filter(preview=False).select_related("condition").order_by("-id")
    if query := request.GET.get("q", "").replace("\0", "").strip():
        queryset = queryset.filter(Q(participant__iexact=query) | Q(code__iexact=query))
    if "undecided" in request.GET:
        queryset = queryset.filter(screening.AWAITS_DECISION)
    page = Paginator(queryset, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = overview.build_listener_rows(study, list(page))
    slots = overview.summarise_slots(study)
    return _render_tab(
        request, "listeners", study, page=page, rows=rows, query=query, occupancy=slots
    )


@maintainer_required
@require_safe
def show_results(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    included = screening.get_included_listeners(study).count()
    machines = overview.summarise_machine_listeners(study)
    return _render_tab(request, "results", study, included=included, machines=machines)


class PlanningForm(forms.Form):
    difference = forms.FloatField(min_value=0.1, max_value=100)


@maintainer_required
@require_safe
def show_report(request: HttpRequest, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    planning = PlanningForm(request.GET)
    difference = planning.cleaned_data["difference"] if planning.is_valid() else None
    html = (drt if study.is_drt else xab).render_report(study, difference)
    response = HttpResponse(html, headers={"Content-Security-Policy": CONTENT_SECURITY_POLICY})
    if "download" in request.GET:
        _set_download_name(response, study, "report.html")
    return response


@maintainer_required
@require_safe
def download_table(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    study = get_object_or_404(Study, pk=pk)
    export_table = exports.get_exporters(study).get(name)
    if export_table is None:
        raise Http404
    response = HttpResponse(
        encode_csv(*export_table(study)), content_type="text/csv; charset=utf-8"
    )
    return _set_download_name(response, study, f"{name}.csv")


@maintainer_required
@require_safe
def download_stimuli(request: HttpRequest, pk: int, condition: int) -> HttpResponseBase:
    row = get_object_or_404(Condition, study=pk, pk=condition)
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        conditions.export_stimuli(row, file)
    except InputError as error:
        file.close()
        messages.error(request, error.detail)
        return redirect("studies:study", pk)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{slugify(row.name) or 'stimuli'}.zip")
