import re
from pathlib import PurePath
from typing import Any, cast

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.utils.html import escape

from collector.errors import InputError
from collector.speech.recognisers.endpoints import is_endpoint
from collector.tables.datasets.splits import ALL_SPLITS
from collector.tables.reading import MAX_BYTES
from review.benchmark.decoders import check_name
from review.benchmark.endpoints import get_endpoints
from review.benchmark.prediction_columns import ColumnError
from review.benchmark.uploaded_predictions import UploadedPredictions, read_predictions
from review.releases.formats.rows import SPLITS
from review.releases.models import Release

MAX_NAME_LENGTH = 200


class ModelsForm(forms.Form):
    """The models to score, cleaned to `models`, `endpoints` and `files`."""

    models = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false", "autocapitalize": "off"}),
        help_text="One to a line: a Hugging Face id such as openai/whisper-small, with @revision "
        "if you like, or a directory on the server.",
    )
    endpoints = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        label="Remote models",
        help_text="The audio of the split is sent to each service that you select. A withdrawal "
        "cannot erase it there.",
    )
    predictions = forms.FileField(
        required=False,
        label="Predictions made elsewhere (optional)",
        help_text="CSV, TSV, xlsx or JSON Lines with the columns id and prediction, and a row for "
        f"every clean clip of the split. Up to {MAX_BYTES >> 20} MB.",
    )
    column = forms.CharField(
        required=False,
        max_length=MAX_NAME_LENGTH,
        label="Their column",
        help_text="Needed only if more than one column could hold the predictions.",
    )
    name = forms.CharField(
        required=False,
        max_length=MAX_NAME_LENGTH,
        label="Their model's name",
        help_text="As the leaderboard will show it. Left empty, it is the file's name.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = cast(forms.MultipleChoiceField, self.fields["endpoints"])
        try:
            field.choices = [(name, name) for name in get_endpoints()]
        except InputError as error:
            field.help_text = escape(f"MISHEARD_ENDPOINTS is invalid. {error.detail}")
        if not settings.BENCHMARK_ENDPOINTS:
            del self.fields["endpoints"]

    def clean_models(self) -> list[str]:
        typed = (name.strip() for name in re.split(r"[\n,;]", self.cleaned_data["models"]))
        names = list(dict.fromkeys(filter(None, typed)))
        for name in names:
            if is_endpoint(name):
                raise forms.ValidationError(
                    "An address cannot be entered here. The site's operator lists remote models "
                    "in MISHEARD_ENDPOINTS."
                )
            if len(name) > MAX_NAME_LENGTH:
                raise forms.ValidationError(
                    f"A model name must have at most {MAX_NAME_LENGTH} characters."
                )
            try:
                check_name(name)
            except InputError as error:
                raise forms.ValidationError(error.detail) from error
        return names

    def _read_upload(self, upload: UploadedFile[bytes], column: str) -> UploadedPredictions:
        try:
            return read_predictions(upload.read(MAX_BYTES + 1), str(upload.name), column)
        except ColumnError as error:
            message = f"{error.detail} Name the column here, and choose the file again."
            raise forms.ValidationError({"column": message}) from error
        except InputError as error:
            raise forms.ValidationError({"predictions": error.detail}) from error

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        file = data["predictions"] and self._read_upload(data["predictions"], data["column"])
        if data["column"] and not file:
            raise forms.ValidationError({"predictions": "Choose the file that has this column."})
        if not file and not data["models"] and not data.get("endpoints"):
            raise forms.ValidationError("Name a model, or choose a file of predictions.")
        files = {data["name"] or PurePath(file.file_name).stem: file} if file else {}
        return data | {"files": files}

    def get_arguments(self) -> dict[str, Any]:
        """Return the keyword arguments of `start_benchmark` or `add_models`."""
        upload_fields = ("predictions", "column", "name")
        return {key: value for key, value in self.cleaned_data.items() if key not in upload_fields}


class BenchmarkForm(ModelsForm):
    release = forms.ModelChoiceField(
        Release.objects.ready().select_related("campaign").defer("about", "changes"),
        empty_label=None,
    )
    split = forms.ChoiceField(
        choices=[(split, split.capitalize()) for split in (*reversed(SPLITS), ALL_SPLITS)],
        required=False,
    )
    against = forms.ChoiceField(
        choices=[("reference", "The reference, as spoken"), ("standard", "The standard text")],
        required=False,
        label="Score against",
        help_text="The standard text adds BLEU and chrF.",
    )
    field_order = ["release", "split", "against"]

    def clean_against(self) -> str:
        return self.cleaned_data["against"] or "reference"

    def clean_split(self) -> str:
        return self.cleaned_data["split"] or "test"
