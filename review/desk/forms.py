"""Forms for queue filters, clip search and guidelines."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from collector.corpus.models import Clip
from prompts.models import Campaign
from review.desk import guidelines, queues, search


class CampaignForm(forms.Form):
    campaign = forms.ModelChoiceField(
        Campaign.objects.all(), to_field_name="slug", empty_label=None
    )


class QueueForm(CampaignForm):
    queue = forms.ChoiceField(choices=queues.QueueKind.choices, required=False)
    grouped = forms.BooleanField(required=False)

    def __init__(self, data: dict[str, Any], *, may_settle: bool) -> None:
        super().__init__(data)
        if not may_settle:
            kinds = [
                kind
                for kind in queues.QueueKind.choices
                if kind[0] != queues.QueueKind.DISAGREEMENTS
            ]
            self.fields["queue"] = forms.ChoiceField(choices=kinds, required=False)


class SearchForm(CampaignForm):
    text = forms.CharField(
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Prompt or reference"}),
    )
    state = forms.ChoiceField(
        required=False,
        choices=[("", "Any"), *Clip.State.choices, (search.ACCEPTED, "Clean, by the panel")],
    )
    tier = forms.IntegerField(required=False, min_value=1, max_value=1000)
    region = forms.CharField(
        required=False, max_length=100, widget=forms.TextInput({"placeholder": "Prefix or place"})
    )
    contributor = forms.CharField(required=False, max_length=200)
    reviewer = forms.ModelChoiceField(
        User.objects.order_by("username"), required=False, empty_label="Any"
    )


class GuidelinesForm(forms.Form):
    guidelines = forms.CharField(
        required=False,
        max_length=guidelines.MAX_LENGTH,
        widget=forms.Textarea({"rows": 28}),
        help_text="A line that starts with # is a heading. Save it empty to get the standard text.",
    )
