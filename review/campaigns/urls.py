from django.urls import include, path

from review.campaigns.views import campaigns, consent, panel, prompts, questions, regions, texts

app_name = "campaigns"

campaign_patterns = [
    path("", campaigns.show_overview, name="overview"),
    path("open/", campaigns.set_open_state, name="open"),
    path("settings/", campaigns.edit_settings, name="settings"),
    path("tiers/", campaigns.edit_tiers, name="tiers"),
    path("prompts/", prompts.list_prompts, name="prompts"),
    path("prompts.csv", prompts.download_prompts, name="download_prompts"),
    path("prompts/change/", prompts.change_prompts, name="change_prompts"),
    path("prompts/import/", prompts.upload_prompts, name="import"),
    path("prompts/import/<int:pk>/", prompts.preview_import, name="preview"),
    path("prompts/<int:pk>/", prompts.edit_prompt, name="prompt"),
    path("texts/", texts.edit, name="texts"),
    path("texts.csv", texts.download, name="download_texts"),
    path("consent/", consent.edit_consent, name="consent"),
    path("questions/", questions.edit_questions, name="questions"),
    path("panel/", panel.edit_panel, name="panel"),
    path("regions/", regions.edit_regions, name="regions"),
    path("regions.csv", regions.download_regions, name="download_regions"),
]

urlpatterns = [
    path("staff/campaigns/", campaigns.list_campaigns, name="list"),
    path("staff/campaigns/new/", campaigns.create_campaign, name="create"),
    path("staff/campaigns/<slug:slug>/", include(campaign_patterns)),
]
