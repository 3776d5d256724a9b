"""Forms for the postcode prefix length, dialect areas and region uploads."""

import re
from typing import Any, cast

from django import forms
from django.db import transaction

from prompts import postcodes
from prompts.models import Campaign
from prompts.places import get_search_key
from prompts.regions import set_dialect_areas
from review.campaigns.forms.fields import CampaignForm, EncodingField, LinesField, TableField

MAX_PREFIX_COUNT = 50_000


class AreasField(LinesField):
    country = ""

    def clean(self, value: Any) -> list[Any]:
        self._count = 0
        return super().clean(value)

    def parse_line(self, line: str) -> tuple[str, list[str]]:
        name, _, listed = (part.strip() for part in line.rpartition(":"))
        if not name or len(name) > 180 or not listed:
            raise ValueError("give a name, a colon, and then the prefixes.")
        prefixes = []
        for item in re.findall(r"\d+ ?[-–] ?\d+|[^\s,;]+", listed):
            named = _expand_range(item) or [postcodes.parse_region_prefix(self.country, item)]
            prefixes += named
            self._count += len(named)
            if self._count > MAX_PREFIX_COUNT:
                raise ValueError(f"the areas list more than {MAX_PREFIX_COUNT:,} prefixes.")
        return name, prefixes

    def format_item(self, item: tuple[str, list[str]]) -> str:
        return f"{item[0]}: {', '.join(item[1])}"


class PlaceAreasField(LinesField):
    """Dialect areas as lists of places or counties, separated by semicolons."""

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(
            rows=8,
            required=False,
            max_length=1_000_000,
            label="Dialect areas",
            help_text="One to a line, with places or counties: “West: Bern; Murten (Fribourg)”.",
        )
        self._labels_by_name: dict[str, list[str]] = {}
        rows = list(campaign.regions.order_by("prefix").values_list("prefix", "town", "county"))
        # A county takes precedence over a town of the same name, and a label over both.
        for column in (1, 2, 0):
            groups: dict[str, list[str]] = {}
            for row in rows:
                groups.setdefault(get_search_key(row[column]), []).append(row[0])
            self._labels_by_name |= {
                name: labels for name, labels in groups.items() if column == 2 or len(labels) == 1
            }

    def parse_line(self, line: str) -> tuple[str, list[str]]:
        name, _, listed = (part.strip() for part in line.rpartition(":"))
        if not name or len(name) > 180 or not listed:
            raise ValueError("give a name, a colon, and then the places.")
        labels = {}
        for item in filter(get_search_key, listed.split(";")):
            if get_search_key(item) not in self._labels_by_name:
                raise ValueError(
                    f"“{item.strip()[:60]}” is neither a county nor exactly one place."
                )
            labels[get_search_key(item)] = self._labels_by_name[get_search_key(item)]
        return name, [label for group in labels.values() for label in group]

    def format_item(self, item: tuple[str, list[str]]) -> str:
        return f"{item[0]}: {'; '.join(item[1])}"


def _expand_range(item: str) -> list[str]:
    ends = re.fullmatch(r"([0-9]+) ?[-–] ?([0-9]+)", item)
    if not ends:
        return []
    first, last = ends.groups()
    if not len(first) == len(last) <= postcodes.MAX_PREFIX_LENGTH or first > last:
        raise ValueError(f"a range goes up between prefixes of one length, unlike {item}.")
    return [str(number).zfill(len(first)) for number in range(int(first), int(last) + 1)]


class RegionsForm(CampaignForm):
    prefix_length = forms.TypedChoiceField(
        label="Kept of a postcode", coerce=int, help_text="It is published with the voice."
    )
    areas = AreasField(
        rows=8,
        required=False,
        max_length=100_000,
        label="Dialect areas",
        help_text="One to a line, such as “North: 17-19, 20, 214”. The longest prefix decides.",
    )
    shorten = forms.BooleanField(
        label="Also cut the prefixes already collected. This cannot be undone.", required=False
    )

    def __init__(self, data: Any = None, *, campaign: Campaign) -> None:
        super().__init__(data, campaign=campaign)
        lengths = cast(forms.ChoiceField, self.fields["prefix_length"])
        lengths.choices = postcodes.get_prefix_length_choices(campaign.country).items()
        cast(AreasField, self.fields["areas"]).country = campaign.country
        if campaign.uses_places:
            del self.fields["prefix_length"]
            self.fields["areas"] = PlaceAreasField(campaign)
        self.truncations: dict[str, str] = {}
        self.fields["areas"].initial = list(campaign.dialect_areas.values_list("name", "prefixes"))
        self.fields["shorten"].widget = forms.HiddenInput()  # until there is something to confirm

    def clean_areas(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for name, prefixes in self.cleaned_data["areas"]:
            for prefix in prefixes:
                if names.setdefault(prefix, name) != name:
                    raise forms.ValidationError(f"{prefix} is in both {names[prefix]} and {name}.")
        return names

    def clean(self) -> None:
        if self.errors or self.campaign.uses_places:
            return
        after = Campaign(
            country=self.campaign.country, prefix_length=self.cleaned_data["prefix_length"]
        )
        too_fine = [
            code
            for code in self.cleaned_data["areas"]
            if postcodes.truncate_prefix(after, code) != code
        ]
        if too_fine:
            self.add_error("areas", f"{too_fine[0]} is longer than what is kept of a postcode.")
        stored = self.campaign.contributors.values_list("prefix", flat=True).distinct()
        self.truncations = {
            old: new for old in stored if (new := postcodes.truncate_prefix(after, old)) != old
        }
        if self.truncations and not self.cleaned_data["shorten"]:
            self.fields["shorten"].widget = forms.CheckboxInput()
            self.add_error(
                "shorten", "Contributors have given longer prefixes. Tick this to go on."
            )

    @transaction.atomic
    def save(self) -> None:
        self.save_changes()
        set_dialect_areas(self.campaign, self.cleaned_data["areas"])
        for old, new in self.truncations.items():
            self.campaign.contributors.filter(prefix=old).update(prefix=new)


class RegionsUploadForm(forms.Form):
    file = TableField(
        accept=".zip,.csv,.tsv,.txt,.xlsx",
        help_text=(
            "A GeoNames postal file, or a table with prefix, latitude and longitude, and if you "
            "have them town, county, population and dialect_area. For named places: a GeoNames "
            "gazetteer file, or the same table with town instead of prefix."
        ),
    )
    encoding = EncodingField()
