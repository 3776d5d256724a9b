"""Forms for overriding contributor-facing interface texts."""

from typing import Any

from django import forms

from collector.web.texts import OverridesForm
from review.campaigns.forms.fields import TableField
from review.campaigns.text_overrides import EditableText, validate_override


class TextsForm(OverridesForm):
    def __init__(self, data: Any, *, texts: list[EditableText], language: str) -> None:
        super().__init__(data)
        for text in texts:
            rows = 1 + len(text.default) // 60
            widget = forms.Textarea({"rows": rows, "lang": language, "dir": "auto"})
            self.add_text_field(text.key, label=text.default, initial=text.override, widget=widget)

    def clean_override(self, key: str, text: str) -> str:
        return validate_override(key, text)


class TextsUploadForm(forms.Form):
    file = TableField(label="Translated table")
