"""Forms for a campaign's settings, tiers and consent."""

from typing import Any

from django import forms
from django.db import transaction
from django.db.models import Count

from collector.tables.reading import normalise_key
from collector.verification.panels import reset_panel
from prompts.consent import LICENCES, PLACEHOLDER, get_draft_text
from prompts.creation import create_campaign
from prompts.models import Campaign, ConsentText
from prompts.packs import read_pack
from prompts.postcodes import get_default_prefix_length
from review.campaigns.forms.fields import CampaignForm, CountryField, LanguageField

MAX_TIERS = 10
CUSTOM_LICENCE = "custom"

# Languages that Whisper knows by another code.
RECOGNISER_LANGUAGE_CODES = {"nb": "no", "fil": "tl", "jv": "jw"}

_LANGUAGE_HELP = "Its code or English name: de, nb, pt-BR, Finnish."
_COUNTRY_HELP = "Whose postcodes and map the campaign uses."


class NewCampaignForm(forms.Form):
    name = forms.CharField(
        max_length=100, help_text="Contributors see it at the top of every page."
    )
    slug = forms.SlugField(
        label="Short name",
        max_length=40,
        help_text="For the public address and for commands, such as de. It cannot be changed.",
    )
    language = LanguageField(help_text=_LANGUAGE_HELP)
    country = CountryField(help_text=_COUNTRY_HELP)
    licence = forms.ChoiceField(
        choices=LICENCES.items(),
        help_text="Under which the recordings are published. The Consent page takes a custom one.",
    )

    def clean_slug(self) -> str:
        slug = str(self.cleaned_data["slug"]).lower()
        if slug == "new" or Campaign.objects.filter(slug__iexact=slug).exists():
            raise forms.ValidationError("That short name is taken.")
        return slug

    def save(self) -> Campaign:
        campaign = Campaign(**self.cleaned_data)
        campaign.recogniser_language = RECOGNISER_LANGUAGE_CODES.get(
            campaign.speech_language.code, ""
        )
        campaign.prefix_length = get_default_prefix_length(campaign.country)
        create_campaign(campaign)
        return campaign


class SettingsForm(CampaignForm):
    name = forms.CharField(max_length=100)
    colour = forms.RegexField(
        r"^#[0-9a-fA-F]{6}$",
        widget=forms.ColorInput,
        help_text="The public pages take its hue, in a shade that reads well in light and dark.",
    )
    language = LanguageField(help_text=_LANGUAGE_HELP)
    country = CountryField(help_text=f"{_COUNTRY_HELP} Another country starts without regions.")
    uses_places = forms.BooleanField(
        label="Ask for a place from a list, instead of a postcode",
        required=False,
        help_text="A change starts without regions. Adapt the consent text, which names postcodes.",
    )
    collects_dialect_reference = forms.BooleanField(
        label="Reviewers write free speech in the dialect too, beside its standard text",
        required=False,
    )

    def __init__(self, data: Any = None, *, campaign: Campaign) -> None:
        super().__init__(data, campaign=campaign)
        self.initial["colour"] = campaign.colour or read_pack("en").colour
        if campaign.clips.exists():
            self._disable_field("language", "Fixed, since the campaign has clips in this language.")
        if campaign.country and campaign.contributors.exclude(prefix="").exists():
            self._disable_field(
                "country", "Fixed, since contributors have given localities in this country."
            )
        if campaign.contributors.exclude(prefix="").exists():
            self._disable_field("uses_places", "Fixed, since contributors have given localities.")

    def _disable_field(self, name: str, reason: str) -> None:
        self.fields[name].disabled, self.fields[name].help_text = True, reason

    @transaction.atomic
    def save(self) -> None:
        campaign, changed = self.campaign, self.save_changes()
        if "uses_places" in changed or ("country" in changed and self.initial["country"]):
            campaign.regions.all().delete()
            campaign.dialect_areas.all().delete()
        if "country" in changed:
            campaign.prefix_length = get_default_prefix_length(campaign.country)
            campaign.save(update_fields=["prefix_length"])
        if "language" in changed and not campaign.collects_stimuli:
            campaign.recogniser_language = RECOGNISER_LANGUAGE_CODES.get(
                campaign.language.split("-")[0], ""
            )
            campaign.save(update_fields=["recogniser_language"])
            reset_panel(campaign)


class TiersForm(forms.Form):
    """One name field per tier, plus one for a new tier. An empty name deletes an unused tier."""

    def __init__(self, data: Any = None, *, campaign: Campaign) -> None:
        super().__init__(data)
        self.campaign = campaign
        tiers = campaign.tiers.annotate(size=Count("prompts")).order_by("level")
        for tier in tiers:
            self.fields[f"tier_{tier.level}"] = forms.CharField(
                label=f"Tier {tier.level}",
                max_length=60,
                initial=tier.name,
                required=bool(tier.size),
                help_text=f"Prompts: {tier.size:,}"
                if tier.size
                else "Empty the name to remove it.",
                error_messages={"required": "Move its prompts to another tier first."},
            )
        self.levels = [tier.level for tier in tiers]
        if len(self.levels) < MAX_TIERS:
            self.levels.append(max(self.levels, default=0) + 1)
            self.fields[f"tier_{self.levels[-1]}"] = forms.CharField(
                label="Add a tier", max_length=60, required=False
            )

    def clean(self) -> None:
        if not self.errors and not any(self.cleaned_data.values()):
            raise forms.ValidationError("A campaign needs at least one tier.")

    @transaction.atomic
    def save(self) -> None:
        # Levels are never renumbered, since clips and releases record them.
        for level in self.levels:
            if name := self.cleaned_data[f"tier_{level}"]:
                self.campaign.tiers.update_or_create(level=level, defaults={"name": name})
            else:
                self.campaign.tiers.filter(level=level, prompts=None).delete()


class ConsentForm(forms.Form):
    licence = forms.ChoiceField(
        choices=[*LICENCES.items(), (CUSTOM_LICENCE, "Custom licence")],
        help_text="After a change, releases leave out those who agreed only to another licence.",
    )
    licence_name = forms.CharField(
        label="Name of the custom licence",
        max_length=40,
        required=False,
        help_text="Change the name whenever its terms change.",
    )
    licence_url = forms.URLField(label="URL of its terms", max_length=300, required=False)
    text = forms.CharField(
        label="Consent text",
        max_length=10_000,
        widget=forms.Textarea({"rows": 16, "dir": "auto"}),
        help_text=(
            "Say plainly that the voice and the postcode prefix are published, and have the "
            f"speaker confirm being an adult. {PLACEHOLDER} becomes the licence's name."
        ),
    )

    def __init__(self, data: Any = None, *, current: ConsentText) -> None:
        super().__init__(
            data, initial={"licence": current.licence, "text": get_draft_text(current)}
        )
        if current.licence_url:
            self.initial.update(licence=CUSTOM_LICENCE, licence_name=current.licence)
            self.initial["licence_url"] = current.licence_url
        if current.campaign.collects_stimuli:  # never released, so no licence to choose
            self.fields["licence"] = forms.CharField(disabled=True, widget=forms.HiddenInput)
            del self.fields["licence_name"], self.fields["licence_url"]
            self.fields["text"].help_text = "Say who will hear the recordings, and what for."

    def clean(self) -> dict[str, Any]:
        """Return the keyword arguments of `publish_consent`."""
        data = self.cleaned_data
        name, url = data.pop("licence_name", ""), data.pop("licence_url", "")
        if self.errors:
            return data
        if data["licence"] != CUSTOM_LICENCE:
            if name not in ("", self.initial.get("licence_name")):
                self.add_error("licence", f"Choose “Custom licence” to use {name}.")
            return data
        if not name or not url:
            raise forms.ValidationError("A custom licence needs a name and the URL of its terms.")
        if normalise_key(name) in map(normalise_key, LICENCES):
            raise forms.ValidationError(f"{name} is in the list of licences. Choose it there.")
        return data | {"licence": name, "licence_url": url}
