from django.conf import settings as site
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from collector.corpus.models import Clip, Contributor
from collector.errors import InputError
from collector.web.roles import maintainer_required
from prompts.models import Campaign, Prompt
from review.campaigns.forms.campaigns import NewCampaignForm, SettingsForm, TiersForm
from review.campaigns.forms.fields import get_language_name
from review.campaigns.readiness import build_checklist, set_open
from review.campaigns.views.pages import get_post_data, render_page, require_campaign


@maintainer_required
def list_campaigns(request: HttpRequest) -> HttpResponse:
    active_prompts = Prompt.objects.filter(retired=False)
    prompts = dict(active_prompts.values_list("tier__campaign").annotate(n=Count("pk")))
    contributors = dict(Contributor.objects.values_list("campaign").annotate(n=Count("campaign")))
    clips = dict(Clip.objects.values_list("campaign").annotate(n=Count("campaign")))
    rows = [
        {
            "campaign": campaign,
            "language": get_language_name(campaign.language),
            "counts": [counts.get(campaign.pk, 0) for counts in (prompts, contributors, clips)],
        }
        for campaign in Campaign.objects.all()
    ]
    return render(request, "campaigns/list.html", {"rows": rows})


@maintainer_required
def create_campaign(request: HttpRequest) -> HttpResponse:
    form = NewCampaignForm(get_post_data(request))
    if form.is_valid():
        return redirect("campaigns:overview", form.save().slug)
    return render(request, "campaigns/create.html", {"form": form})


@require_campaign
def show_overview(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    path = reverse("game:campaign", args=[campaign.slug])
    states = dict(campaign.clips.values_list("state").annotate(n=Count("state")))
    return render_page(
        request,
        "overview",
        campaign,
        checks=build_checklist(campaign),
        address=site.SITE_URL.rstrip("/") + path
        if site.SITE_URL
        else request.build_absolute_uri(path),
        contributors=campaign.contributors.count(),
        clips=sum(states.values()),
        states=states,
    )


@require_campaign
@require_POST
def set_open_state(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    try:
        set_open(campaign, request.POST.get("action") == "open")
    except InputError as error:
        messages.error(request, error.detail)
    else:
        messages.success(request, f"The campaign is {'open' if campaign.is_open else 'closed'}.")
    return redirect("campaigns:overview", campaign.slug)


@require_campaign
def edit_settings(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = SettingsForm(get_post_data(request), campaign=campaign)
    if form.is_valid():
        form.save()
        messages.success(request, "The settings are saved.")
        return redirect("campaigns:settings", campaign.slug)
    return render_page(request, "settings", campaign, form=form)


@require_campaign
def edit_tiers(request: HttpRequest, campaign: Campaign) -> HttpResponse:
    form = TiersForm(get_post_data(request), campaign=campaign)
    if form.is_valid():
        form.save()
        messages.success(request, "The tiers are saved.")
        return redirect("campaigns:tiers", campaign.slug)
    return render_page(request, "tiers", campaign, form=form)
