from collections.abc import Callable
from datetime import datetime

from django import forms

from collector.errors import InputError
from review.releases import freezing
from review.releases.coverage import parse_cutoff
from review.releases.formats import DEFAULT_FORMAT, FORMATS
from review.releases.share_links import MAX_DAYS
from review.releases.splits import Shares, parse_shares


def _parse_field[T](parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except InputError as error:
        raise forms.ValidationError(error.detail) from error


class BuildForm(forms.Form):
    format = forms.ChoiceField(
        choices=[(name, dataset_format.label) for name, dataset_format in FORMATS.items()],
        initial=DEFAULT_FORMAT,
    )
    masters = forms.BooleanField(label="Lossless masters instead of 16 kHz", required=False)


class ReleaseForm(BuildForm):
    version = forms.CharField(
        max_length=freezing.MAX_VERSION_LENGTH, help_text="What researchers will cite, such as 1.0."
    )
    cutoff = forms.CharField(
        label="Cut-off",
        max_length=40,
        required=False,
        help_text="Covers the clips recorded up to this date or time, such as 2027-03-31. "
        "Empty means now.",
    )
    allow_undecided = forms.BooleanField(
        label="Leave undecided clips out, and say so on the card", required=False
    )
    splits = forms.CharField(
        max_length=20,
        required=False,
        help_text="Train, validation and test in percent, such as 80/10/10. Empty means as in the "
        "previous version, or test only. Speakers who were ever in test stay there.",
    )
    hold_out_prompts = forms.BooleanField(
        label="Hold out prompts, so that test shares none with train",
        required=False,
        help_text="Can drop half of the clips; the card gives the number. With Splits empty, "
        "it is kept from the previous version.",
    )
    publisher = forms.CharField(
        max_length=200, required=False, help_text="The author in the citation."
    )

    field_order = [
        "version",
        "cutoff",
        "allow_undecided",
        "publisher",
        "splits",
        "hold_out_prompts",
    ]

    def clean_cutoff(self) -> datetime | None:
        return _parse_field(parse_cutoff, self.cleaned_data["cutoff"])

    def clean_splits(self) -> Shares:
        return _parse_field(parse_shares, self.cleaned_data["splits"])

    @property
    def options(self) -> freezing.FreezeOptions:
        data = self.cleaned_data
        return freezing.FreezeOptions(
            cutoff=data["cutoff"],
            allow_undecided=data["allow_undecided"],
            shares=data["splits"],
            publisher=data["publisher"],
            hold_out_prompts=data["hold_out_prompts"],
        )


class PublishForm(forms.Form):
    build = forms.UUIDField()
    destination = forms.CharField(max_length=300)
    public_repository = forms.BooleanField(required=False)


class ShareForm(forms.Form):
    recipient = forms.CharField(
        max_length=100, help_text="Whom to contact if a contributor withdraws."
    )
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, max_value=MAX_DAYS, initial=14
    )
