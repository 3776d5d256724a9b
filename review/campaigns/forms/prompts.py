"""Forms for importing, filtering and editing prompts."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.db import transaction

from collector.corpus.variants import update_clip_patterns
from collector.errors import InputError
from collector.tables.encodings import transcode_to_utf8
from prompts.models import Campaign, Prompt
from prompts.prompt_import import is_duplicate, validate_prompt_text
from review.campaigns.forms.fields import EncodingField, ImagesField, TableField
from review.campaigns.prompt_statistics import PromptStatistics

FILTERS: dict[str, tuple[str, Callable[[PromptStatistics], bool]]] = {
    "active": ("In play", lambda prompt: not prompt.retired),
    "attention": ("Needing a look", lambda prompt: prompt.needs_attention),
    "retired": ("Retired", lambda prompt: prompt.retired),
    "all": ("All", lambda prompt: True),
}
ORDERS: dict[str, tuple[str, Callable[[PromptStatistics], Any]]] = {
    "tier": ("Tier", lambda prompt: prompt.level),
    "misread": ("Most misread", lambda prompt: -prompt.misread_lower_bound),
    "hardest": ("Hardest", lambda prompt: (prompt.difficulty is None, -(prompt.difficulty or 0))),
    "easiest": ("Easiest", lambda prompt: (prompt.difficulty is None, prompt.difficulty or 0)),
    "reported": ("Most reported", lambda prompt: -prompt.reports - prompt.flags),
    "recorded": ("Least recorded", lambda prompt: prompt.recordings),
}


def build_tier_field(campaign: Campaign, *, blank: str = "", **options: Any) -> forms.Field:
    """Return a tier choice field that cleans to the level. `blank` labels the empty choice."""
    choices = [(str(tier.level), f"{tier.level} · {tier.name}") for tier in campaign.tiers.all()]
    return forms.TypedChoiceField(
        choices=[("", blank), *choices] if blank else choices,
        coerce=int,
        empty_value=None,
        required=not blank,
        **options,
    )


class FilterForm(forms.Form):
    search = forms.CharField(required=False, widget=forms.SearchInput)
    show = forms.ChoiceField(required=False, choices=[(k, v[0]) for k, v in FILTERS.items()])
    order = forms.ChoiceField(required=False, choices=[(k, v[0]) for k, v in ORDERS.items()])

    def __init__(self, data: Any, *, campaign: Campaign) -> None:
        super().__init__(data)
        self.fields["tier"] = build_tier_field(campaign, blank="All")

    def filter_prompts(self, prompts: list[PromptStatistics]) -> list[PromptStatistics]:
        self.is_valid()  # an invalid parameter shows a field error and is ignored
        values = self.cleaned_data
        is_shown, search = (
            FILTERS[values.get("show") or "active"][1],
            values.get("search", "").casefold(),
        )
        matches = [
            prompt
            for prompt in prompts
            if is_shown(prompt)
            and search in prompt.text.casefold()
            and values.get("tier") in (None, prompt.level)
        ]
        return sorted(matches, key=ORDERS[values.get("order") or "tier"][1])


class ImportForm(forms.Form):
    file = TableField(
        required=False,
        help_text="CSV, TSV or xlsx with the columns text and tier, or a plain list.",
    )
    encoding = EncodingField()
    images = ImagesField(required=False, help_text="The files that the column image names.")
    pasted = forms.CharField(
        label="Or type them, one to a line",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 7, "dir": "auto"}),
    )

    def __init__(self, data: Any, files: Any, *, campaign: Campaign) -> None:
        super().__init__(data, files)
        self.fields["level"] = build_tier_field(
            campaign, blank="None", label="Tier for prompts that come without one"
        )

    def clean(self) -> None:
        if self.errors:
            return
        file, pasted = self.cleaned_data["file"], self.cleaned_data["pasted"]
        if bool(file) == bool(pasted.strip()):
            raise forms.ValidationError("Either choose a file or type the prompts.")
        if file and (encoding := self.cleaned_data["encoding"]):
            try:
                file = file[0], transcode_to_utf8(file[1], file[0], encoding)
            except InputError as error:
                raise forms.ValidationError(error.detail) from error
        self.cleaned_data["file"] = file or ("typed.txt", pasted.encode())


class PromptForm(forms.Form):
    text = forms.CharField(
        widget=forms.Textarea({"rows": 3, "dir": "auto"}),
        help_text="Clips keep the text that was shown. A new wording is measured afresh.",
    )
    variants = forms.CharField(help_text="With | between them. Clips are matched again.")
    image_alt = forms.CharField(
        label="The image in words, for those who cannot see it", max_length=300
    )
    retired = forms.BooleanField(label="Retired: never drawn again", required=False)

    def __init__(self, data: Any, *, prompt: Prompt) -> None:
        initial = {
            "text": prompt.spec.source_text,
            "variants": prompt.spec.source_variants,
            "image_alt": prompt.image_alt,
            "level": prompt.tier.level,
            "retired": prompt.retired,
        }
        super().__init__(data, initial=initial)
        self.prompt = prompt
        self.fields["level"] = build_tier_field(prompt.tier.campaign, label="Tier")
        if not prompt.spec.has_open_variants:
            del self.fields["variants"]
        if not prompt.image_id:
            del self.fields["image_alt"]
        self.order_fields(["text", "variants", "image_alt", "level"])

    def clean(self) -> None:
        if self.errors:
            return
        values = self.cleaned_data
        try:
            text = validate_prompt_text(values["text"])
            self.spec = self.prompt.spec.parse(text, values.get("variants", ""))
        except InputError as error:
            self.add_error("text", error.detail[0].upper() + error.detail[1:])
            return
        if self.spec.text != self.prompt.text and is_duplicate(self.prompt, self.spec.text):
            self.add_error("text", "The campaign already has this prompt.")

    @transaction.atomic
    def save(self) -> None:
        prompt, values = self.prompt, self.cleaned_data
        prompt.tier = prompt.tier.campaign.tiers.get(level=values["level"])
        prompt.text, prompt.pattern = self.spec.text, self.spec.pattern
        prompt.image_alt, prompt.retired = values.get("image_alt", ""), values["retired"]
        prompt.save()
        update_clip_patterns(prompt)


class ChangeForm(forms.Form):
    """A bulk action on the selected prompts."""

    action = forms.ChoiceField(choices=[(name, name) for name in ("retire", "restore", "move")])

    def __init__(self, data: Any = None, *, campaign: Campaign) -> None:
        super().__init__(data)
        self.campaign = campaign
        self.fields["level"] = build_tier_field(campaign, label="Tier to move to")
        self.fields["prompts"] = forms.ModelMultipleChoiceField(
            Prompt.objects.filter(tier__campaign=campaign)
        )

    def save(self) -> str:
        """Apply the action, and return a summary message."""
        prompts, action = self.cleaned_data["prompts"], self.cleaned_data["action"]
        if action == "move":
            tier = self.campaign.tiers.get(level=self.cleaned_data["level"])
            return f"{prompts.update(tier=tier)} moved to {tier.name}."
        return f"{prompts.update(retired=action == 'retire')} {action}d."
