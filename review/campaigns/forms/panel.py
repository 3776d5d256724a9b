"""The form for a campaign's recognisers and acceptance rule."""

import re

from django import forms
from django.db import transaction

from collector.speech.text.normalisation import normalise_text
from collector.verification.panels import reset_panel
from prompts.models import Campaign
from review.campaigns.forms.fields import CampaignForm, LanguageField, LinesField

MAX_PANEL_SIZE = 6
MAX_SPELLING_WORDS = 6  # in words; the cost of comparing two texts grows with it


class RecognisersField(LinesField):
    def parse_line(self, line: str) -> str:
        # People paste the address of a model's page.
        name = re.sub(r"^https?://(www\.)?huggingface\.co/", "", line).rstrip("/")
        if "://" in name or not 0 < len(name) <= 300:
            raise ValueError("enter a hub id such as openai/whisper-small, or a directory.")
        return name


class SpellingsField(LinesField):
    def parse_line(self, line: str) -> list[str]:
        spellings = [part.strip() for part in re.split(r"[=,;/|\t]", line) if normalise_text(part)]
        if len(spellings) < 2:
            raise ValueError("give at least two spellings, with = between them.")
        if any(
            len(normalise_text(spelling).split()) > MAX_SPELLING_WORDS for spelling in spellings
        ):
            raise ValueError(f"a spelling has at most {MAX_SPELLING_WORDS} words.")
        return spellings

    def format_item(self, item: list[str]) -> str:
        return " = ".join(item)


class PanelForm(CampaignForm):
    recognisers = RecognisersField(
        rows=5,
        max_length=5000,
        label="Recognisers, best first",
        help_text=(
            "One to a line: a hub id, id@revision, or a directory on the workers. Players try to "
            "break the first. One that cannot be loaded is replaced by the next."
        ),
    )
    panel_size = forms.IntegerField(
        label="Panel size",
        min_value=0,
        max_value=MAX_PANEL_SIZE,
        help_text="With 1, every clip goes to review. With 0, there are no points either.",
    )
    recogniser_language = LanguageField(
        label="The recognisers' code for the language",
        required=False,
        help_text="Another code for it (no for nb), or a related language (de for Swiss German).",
    )
    rule = forms.ChoiceField(
        label="Accept a clip without review when",
        widget=forms.RadioSelect,
        choices=[
            (
                Campaign.Rule.EVIDENCE,
                "Evidence: the audio fits the prompt within a calibrated margin",
            ),
            (Campaign.Rule.EXACT, "Exact: every recogniser hears just the prompt"),
        ],
    )
    spellings = SpellingsField(
        rows=8,
        required=False,
        max_length=200_000,
        label="Accepted spellings",
        help_text="Ways to write the same spoken words, a group to a line: all right = alright",
    )

    @transaction.atomic
    def save(self) -> bool:
        """Save the settings, and return whether the panel was reset."""
        is_new = bool(self.save_changes() & {"recognisers", "panel_size", "recogniser_language"})
        if is_new:
            reset_panel(self.campaign)
        return is_new
