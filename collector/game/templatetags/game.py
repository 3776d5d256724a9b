from typing import Any

from django import template

from collector.game import site_language
from collector.web.texts import fill_placeholders
from prompts.models import Campaign

register = template.Library()
register.simple_tag(fill_placeholders)


@register.simple_tag(takes_context=True)
def get_page_language(context: template.RequestContext, campaign: Campaign | str) -> dict[str, Any]:
    """Return the language context of `campaign`, or of the site if `campaign` is undefined."""
    if not isinstance(campaign, Campaign):
        campaigns = site_language.get_public_campaigns()
        campaign = site_language.select_site_campaign(context.request, campaigns)
    return site_language.build_language_context(campaign)
