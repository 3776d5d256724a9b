from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collector.errors import InputError
from collector.web.texts import save_overrides
from prompts.models import Campaign
from review.campaigns.forms.texts import TextsForm, TextsUploadForm
from review.campaigns.text_overrides import COLUMNS, import_texts, list_editable_texts
from review.campaigns.views.pages import (
    build_csv_response,
    get_post_data,
    render_page,
    report_problems,
    require_campaign,
)


@require_campaign
def edit(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    texts = list_editable_texts(campaign)
    form = TextsForm(get_post_data(request), texts=texts, language=campaign.language)
    upload = TextsUploadForm(get_post_data(request, "upload"), request.FILES or None)
    if form.is_valid():
        save_overrides(campaign, form.cleaned_data)
        messages.success(request, f"{len(form.cleaned_data)} changed.")
        return redirect("campaigns:texts", campaign.slug)
    if upload.is_valid():
        name, content = upload.cleaned_data["file"]
        try:
            taken, problems = import_texts(campaign, content, name=name)
        except InputError as error:
            upload.add_error("file", error.detail)
        else:
            messages.success(request, f"{taken} taken from {name}.")
            report_problems(request, problems)
            return redirect("campaigns:texts", campaign.slug)
    return render_page(
        request,
        "texts",
        campaign,
        form=form,
        upload=upload,
        rows=[{"text": text, "field": form[text.key]} for text in texts],
        missing=sum(text.missing for text in texts),
    )


@require_campaign
def download(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    rows = (
        (text.key, text.section, text.default, text.override)
        for text in list_editable_texts(campaign)
    )
    return build_csv_response(f"{campaign.slug}-texts", COLUMNS, rows)
