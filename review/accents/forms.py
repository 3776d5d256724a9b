from typing import Any

from django import forms

from collector.errors import InputError
from collector.speech.phonetics.dictionary import parse_pronunciations

MAX_CHARACTERS = 200_000


class SurveyForm(forms.Form):
    pronunciations = forms.CharField(
        label="Added pronunciations",
        required=False,
        max_length=MAX_CHARACTERS,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false"}),
        help_text="A word and its phones on each line. English takes ARPAbet: “loch L AA K”.",
    )
    phoneme_model = forms.CharField(
        required=False,
        max_length=300,
        help_text="A CTC model to align with. Leave it empty for the built-in English aligner, or "
        "for the default multilingual model in other languages.",
    )

    def clean_pronunciations(self) -> Any:
        try:
            parse_pronunciations(self.cleaned_data["pronunciations"].splitlines())
        except InputError as error:
            raise forms.ValidationError(error.detail) from error
        return self.cleaned_data["pronunciations"]
