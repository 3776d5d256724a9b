"""Campaign lookup for commands."""

from collector.errors import InputError
from prompts.models import Campaign


def get_campaign(slug: str) -> Campaign:
    """Return the campaign with `slug`, ignoring case, or raise `InputError`."""
    campaign = Campaign.objects.filter(slug__iexact=slug).first()
    if campaign is None:
        slugs = ", ".join(Campaign.objects.values_list("slug", flat=True))
        raise InputError(f"There is no campaign {slug!r}. Available campaigns: {slugs}.")
    return campaign
