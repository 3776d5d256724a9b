from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from collector.errors import InputError
from prompts.consent import publish_consent
from prompts.models import Campaign
from review.campaigns.forms.campaigns import ConsentForm
from review.campaigns.views.pages import get_post_data, render_page, require_campaign


@require_campaign
def edit_consent(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    current = campaign.consent_text
    form = ConsentForm(get_post_data(request), current=current)
    if form.is_valid():
        try:
            consent = publish_consent(campaign, **form.cleaned_data)
        except InputError as error:
            form.add_error("text", error.detail)
        else:
            if consent == current:
                messages.info(request, "Nothing changed, so there is no new version.")
            else:
                messages.success(request, f"Version {consent.version} is now in force.")
            return redirect("campaigns:consent", campaign.slug)
    versions = campaign.consent_texts.annotate(agreed=Count("consents")).order_by("-version")
    return render_page(request, "consent", campaign, form=form, versions=versions)
