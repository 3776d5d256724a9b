from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collector.errors import InputError
from collector.reports.maps import Point, render_country_map
from prompts import region_import
from prompts.models import Campaign
from prompts.regions import RegionIndex
from review.campaigns.forms.regions import RegionsForm, RegionsUploadForm
from review.campaigns.views.pages import (
    build_csv_response,
    get_post_data,
    render_page,
    report_problems,
    require_campaign,
)

MAX_MAP_POINTS = 1500


@require_campaign
def edit_regions(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = RegionsForm(get_post_data(request), campaign=campaign)
    upload = RegionsUploadForm(get_post_data(request, "upload"), request.FILES or None)
    try:
        if form.is_valid():
            form.save()
            messages.success(request, "The regions' settings are saved.")
        elif upload.is_valid():
            name, content = upload.cleaned_data["file"]
            encoding = upload.cleaned_data["encoding"]
            result = region_import.import_regions(campaign, content, name=name, encoding=encoding)
            _report_import(request, result)
        elif get_post_data(request, "fetch"):
            _report_import(request, region_import.import_from_geonames(campaign))
        else:
            return _render_regions_page(request, campaign, form=form, upload=upload)
    except InputError as error:
        messages.error(request, error.detail)
    return redirect("campaigns:regions", campaign.slug)


@require_campaign
def download_regions(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    region_index = RegionIndex(campaign)
    rows = (
        [
            region_index.get_dialect_area(region.prefix)
            if column == "dialect_area"
            else getattr(region, column)
            for column in region_import.COLUMNS
        ]
        for region in campaign.regions.order_by("prefix")
    )
    return build_csv_response(f"{campaign.slug}-regions", region_import.COLUMNS, rows)


def _report_import(request: HttpRequest, result: region_import.RegionImport) -> None:
    messages.success(request, f"{result.summary}.")
    if result.encoding_notice:
        messages.warning(request, result.encoding_notice)
    report_problems(request, result.problems)


def _render_regions_page(request: HttpRequest, campaign: Campaign, **forms: object) -> HttpResponse:
    regions = list(campaign.regions.order_by("prefix"))
    points = [
        Point(region.latitude, region.longitude, label=f"{region.prefix} {region.town}")
        for region in regions[:: 1 + len(regions) // MAX_MAP_POINTS]
    ]
    region_index = RegionIndex(campaign)
    used_prefixes = (
        campaign.contributors.exclude(prefix="").values_list("prefix", flat=True).distinct()
    )
    return render_page(
        request,
        "regions",
        campaign,
        count=len(regions),
        map=render_country_map(campaign.country, points, title="The campaign's regions")
        if points
        else "",
        unplaced=sorted(
            prefix for prefix in used_prefixes if not region_index.get_locality(prefix)
        ),
        **forms,
    )
