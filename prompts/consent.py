"""Versions of a campaign's consent text."""

from django.db import transaction

from collector.errors import InputError
from collector.tables.reading import normalise_key
from prompts.models import Campaign, ConsentText

LICENCES = {
    "CC-BY-4.0": "CC BY 4.0",
    "CC0-1.0": "CC0 1.0",
    "CC-BY-SA-4.0": "CC BY-SA 4.0",
    "CC-BY-NC-4.0": "CC BY-NC 4.0",
    "CC-BY-NC-SA-4.0": "CC BY-NC-SA 4.0",
}
PLACEHOLDER = "{licence}"


def publish_consent(
    campaign: Campaign, *, text: str, licence: str, licence_url: str = ""
) -> ConsentText:
    """Return the consent version with `text` and `licence`, creating it unless it is the latest."""
    name = _format_licence(licence, licence_url)
    text = text.replace("\r\n", "\n").replace(PLACEHOLDER, name).strip()
    is_published = not campaign.collects_stimuli
    if is_published and normalise_key(name) not in normalise_key(text):
        raise InputError(f"The text must name the licence. Write {name} or {PLACEHOLDER} in it.")
    with transaction.atomic():
        Campaign.objects.filter(pk=campaign.pk).update(licence=licence)  # also takes the row's lock
        campaign.licence = licence
        latest = campaign.consent_texts.order_by("version").last()
        if latest and (latest.text, latest.licence) == (text, licence):
            return latest
        version = latest.version + 1 if latest else 1
        return campaign.consent_texts.create(
            version=version, text=text, licence=licence, licence_url=licence_url
        )


def get_draft_text(consent: ConsentText) -> str:
    """Return the text of `consent` with the licence name replaced by `PLACEHOLDER`."""
    return consent.text.replace(_format_licence(consent.licence, consent.licence_url), PLACEHOLDER)


def _format_licence(licence: str, url: str) -> str:
    """Return the name of `licence`, with the `url` of its terms if it is a custom one."""
    return f"{licence} ({url})" if url else LICENCES.get(licence, licence)
