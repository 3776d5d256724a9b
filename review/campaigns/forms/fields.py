"""Fields and a base form that the editor's pages share."""

import re
import unicodedata
from typing import Any

from babel import Locale
from django import forms

from collector.studies.locales import get_country_choices
from collector.tables.encodings import ENCODINGS
from collector.tables.reading import MAX_BYTES
from prompts.models import Campaign


class CampaignForm(forms.Form):
    """A form that edits the `campaign` attributes with the same names as its fields."""

    def __init__(self, data: Any = None, *, campaign: Campaign) -> None:
        self.campaign = campaign
        names = [name for name in self.base_fields if hasattr(campaign, name)]
        super().__init__(data, initial={name: getattr(campaign, name) for name in names})

    def save_changes(self) -> set[str]:
        """Save only the changed fields, to keep concurrent updates, and return their names."""
        changed = {
            name: value
            for name, value in self.cleaned_data.items()
            if name in self.initial and value != self.initial[name]
        }
        for name, value in changed.items():
            setattr(self.campaign, name, value)
        self.campaign.save(update_fields=list(changed))
        return set(changed)


class LanguageField(forms.CharField):
    """A language code or English language name, cleaned to a BCP 47 tag."""

    def clean(self, value: Any) -> str:
        entered = str(super().clean(value)).replace("_", "-")
        names = {name.casefold(): code for code, name in Locale("en").languages.items()}
        code, _, variant = names.get(entered.casefold(), entered).replace("_", "-").partition("-")
        if not entered:
            return ""
        if not re.fullmatch(r"[a-zA-Z]{2,3}", code) or not re.fullmatch(
            r"[a-zA-Z\d]{0,8}", variant
        ):
            raise forms.ValidationError("Enter a language code, such as de, nb or pt-BR.")
        variant = variant.upper() if len(variant) == 2 else variant.title()
        return f"{code.lower()}-{variant}".rstrip("-")


class CountryField(forms.ChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(choices=_get_country_choices, required=False, **options)


class LinesField(forms.CharField):
    """A list with one item per line. Subclasses override `parse_line` and `format_item`."""

    def __init__(self, *, rows: int, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows, "spellcheck": "false"})
        super().__init__(widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(self.format_item, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[Any]:
        lines = unicodedata.normalize("NFC", super().clean(value)).splitlines()
        items = []
        for line_number, line in enumerate(lines, start=1):
            try:
                items += [self.parse_line(line.strip())] if line.strip() else []
            except ValueError as error:
                raise forms.ValidationError(f"Line {line_number}: {error}") from error
        return items

    def parse_line(self, line: str) -> Any:
        return line

    def format_item(self, item: Any) -> str:
        return str(item)


class TableField(forms.FileField):
    """A file upload, cleaned to a (name, content) tuple."""

    def __init__(self, *, accept: str = ".csv,.tsv,.txt,.xlsx", **options: Any) -> None:
        super().__init__(widget=forms.FileInput({"accept": accept}), max_length=255, **options)

    def clean(self, data: Any, initial: Any = None) -> tuple[str, bytes] | None:
        upload = super().clean(data, initial)
        if upload and upload.size > MAX_BYTES:
            raise forms.ValidationError(f"The file is larger than {MAX_BYTES // 2**20} MB.")
        return (upload.name, upload.read()) if upload else None


class EncodingField(forms.ChoiceField):
    def __init__(self) -> None:
        choices = [("", "Detect"), *((name, name) for name in ENCODINGS)]
        super().__init__(choices=choices, required=False, label="The file's encoding")


def get_language_name(code: str) -> str:
    return str(Locale("en").languages.get(code.partition("-")[0], code))


def _get_country_choices() -> list[tuple[str, str]]:
    return [("", "None"), *get_country_choices()]


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class ImagesField(forms.Field):
    """Any number of image uploads, cleaned to a list."""

    widget = MultipleFileInput({"accept": ".png,.jpg,.jpeg,.webp,.gif"})

    def to_python(self, value: Any) -> list[Any]:
        return list(value or ())
