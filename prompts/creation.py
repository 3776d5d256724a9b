"""Campaign creation and pack installation."""

from django.db import transaction

from collector.speech.recognisers.model_selection import PANEL_SIZE, get_default_recognisers
from prompts.consent import publish_consent
from prompts.models import Campaign, Tier
from prompts.packs import SLUGS, Pack, find_pack, read_pack
from prompts.prompt_import import import_prompts, read_prompts
from prompts.region_import import import_regions


@transaction.atomic
def create_campaign(campaign: Campaign) -> None:
    """Save `campaign` with the defaults of its language's pack, or else of the English pack."""
    pack = find_pack(campaign.language)
    template = pack or read_pack("en")
    campaign.colour = campaign.colour or template.colour
    campaign.recognisers = pack.recognisers if pack else get_default_recognisers(campaign.language)
    if pack:
        campaign.spellings, campaign.guidelines = pack.spellings, pack.guidelines
    campaign.panel_size = pack.panel_size if pack else min(PANEL_SIZE, len(campaign.recognisers))
    campaign.save()
    Tier.objects.bulk_create(
        Tier(campaign=campaign, level=level, name=name)
        for level, name in enumerate(template.tiers, start=1)
    )
    publish_consent(campaign, text=template.consent, licence=campaign.licence)
    if pack and pack.country == campaign.country:
        import_regions(campaign, pack.directory / "regions.csv")


def install_initial_packs(**signal_arguments: object) -> None:
    """Install the packs if the database has no campaign."""
    if not Campaign.objects.exists():
        install_packs()


def install_packs() -> None:
    """Create an open campaign for each pack whose slug is unused."""
    for slug in SLUGS:
        _install_pack(read_pack(slug))


@transaction.atomic
def _install_pack(pack: Pack) -> None:
    if Campaign.objects.filter(slug=pack.directory.name).exists():
        return
    campaign = Campaign(
        slug=pack.directory.name,
        name=pack.name,
        language=pack.language,
        country=pack.country,
        licence=pack.licence,
        prefix_length=pack.prefix_length,
        is_open=True,
    )
    create_campaign(campaign)
    import_prompts(campaign, read_prompts(pack.directory / "prompts.tsv"))
