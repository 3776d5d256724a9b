"""Named places as localities, for campaigns with `uses_places`.

A place's label, such as "Thun (Bern)", is stored wherever a postcode prefix would be.
"""

import re
import unicodedata

from django.db.models import F

from collector.errors import InputError
from prompts import postcodes
from prompts.models import MAX_LOCALITY_LENGTH, Campaign

MAX_PLACE_COUNT = 10_000


def build_place_label(town: str, county: str) -> str:
    """Return the label of `town` in `county`. It never has the form of a postcode prefix."""
    label = f"{town} ({county})" if county else town
    # Colons and semicolons delimit labels in the editor's list of dialect areas.
    label = " ".join(re.sub("[:;]", " ", label).split())
    label = label.title() if postcodes.is_prefix(label) else label
    if not any(map(str.isalpha, town)) or postcodes.is_prefix(label):
        raise InputError(f"town “{town}” is not the name of a place.")
    if len(label) > MAX_LOCALITY_LENGTH:
        raise InputError(f"town and county exceed {MAX_LOCALITY_LENGTH} characters together.")
    return label


def list_place_labels(campaign: Campaign) -> list[str]:
    """Return the labels of the campaign's places, most populous first."""
    regions = campaign.regions.order_by(F("population").desc(nulls_last=True), "prefix")
    return list(regions.values_list("prefix", flat=True)) if campaign.uses_places else []


def parse_place(campaign: Campaign, value: str) -> str:
    """Return the label that `value` names, or "" if it is blank. A unique town name suffices."""
    if not value.strip():
        return ""
    regions = campaign.regions.all() if campaign.uses_places else campaign.regions.none()
    if regions.filter(prefix=value).exists():
        return value
    key = get_search_key(value)
    labels = [
        label
        for label, town in regions.values_list("prefix", "town")
        if key in (get_search_key(label), get_search_key(town))
    ]
    if len(labels) != 1:
        # The message omits `value`, since a locality must stay out of logs.
        raise InputError(f"`place` matches {len(labels)} of the campaign's places, not 1.", "place")
    return labels[0]


def parse_locality(campaign: Campaign, value: str) -> str:
    """Return the place label or the postcode prefix of `value`, whichever `campaign` uses."""
    return (parse_place if campaign.uses_places else postcodes.parse_prefix)(campaign, value)


def get_search_key(name: str) -> str:
    """Return `name` without case, Latin diacritics, spaces and punctuation."""
    characters = unicodedata.normalize("NFKD", name.casefold())
    return re.sub(r"[\u0300-\u036f\s.,()'’-]", "", characters)
