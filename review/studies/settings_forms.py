"""Forms for a study's settings and texts."""

import re
from typing import Any, cast

from django import forms
from django.db import transaction
from django.db.models import Q

from collector.studies import locales, screening
from collector.studies.models import Recording, Study
from collector.studies.texts import MAX_LENGTH, get_default_texts
from collector.web.texts import OverridesForm
from review.studies import lifecycle, material
from review.studies.drt import hearing, words

SECTIONS = {
    "Study": ["title", "language", "countries", "page_language"],
    "Recruiting": [
        *("capacity", "idle_minutes", "completion_code", "screened_code", "needs_participant_id")
    ],
    "Hearing screen": ["hearing_triplets", "hearing_pass_mark", "hearing_snrs"],
    "Items": [
        *("practice_items", "validation_items", "validation_mark", "replay"),
        *("bonus_share", "bonus"),
    ],
    "Trials": [
        *("show_text", "highlight", "screen", "attention_checks"),
        *("origin_reference", "accepted_origins"),
    ],
    "Exclusions": ["rules"],
}
FORM_ONLY_FIELDS = {"rules", "origin_reference"}
HIDDEN_SECTIONS = {"drt": ["Trials"], "xab": ["Hearing screen", "Items"]}
LABELS = {
    "title": ("Title", "For staff. Listeners never see it."),
    "language": ("Language of the speech", "A code such as en, sv or zh."),
    "page_language": ("Language of the listeners’ texts", "Change it when you translate them."),
    "capacity": ("Listeners", ""),
    "idle_minutes": ("Minutes until an idle listener’s place reopens", ""),
    "completion_code": ("Prolific completion code", "Everyone else gets a code of their own."),
    "screened_code": ("Prolific code for those who are stopped early", ""),
    "needs_participant_id": ("Admit only listeners with a Prolific or MTurk id", ""),
    "hearing_triplets": ("Triplets", "0 leaves the screen out."),
    "hearing_pass_mark": ("Pass mark", "How many triplets must be wholly right."),
    "practice_items": ("Practice items", ""),
    "validation_items": ("Validation items", "In wideband, mixed in with the block."),
    "validation_mark": ("Validation mark (%)", "More than this must be right."),
    "replay": ("Let listeners play a word again", ""),
    "bonus_share": ("Bonus for the best (%)", "By their validation items, with all ties."),
    "bonus": ("Bonus amount", ""),
    "show_text": ("Show the text", ""),
    "highlight": ("Have listeners highlight what decided it", "Needs the text shown."),
    "screen": ("Screen by attention checks and the accent question", ""),
    "attention_checks": ("Attention checks", "X itself is a candidate. All must be right."),
    "accepted_origins": (
        "Accepted answers to “where is this accent from?”",
        "One a line, such as Scotland, Scottish, Edinburgh. You decide on unclear answers.",
    ),
}


def format_exclusion_changes(count: int) -> str:
    return f"Exclusions changed for {count or 'no'} listener{'s' * (count != 1)}."


class ListField(forms.CharField):
    """A list entered on one line, separated by commas, semicolons or spaces."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return ", ".join(each if isinstance(each, str) else f"{each:g}" for each in value)

    def split_values(self, value: Any) -> list[str]:
        return re.findall(r"[^\s,;]+", super().clean(value))


class CountriesField(ListField):
    def clean(self, value: Any) -> list[str]:
        codes = [
            "GB" if code == "UK" else code for code in map(str.upper, self.split_values(value))
        ]
        if unknown := set(codes) - dict(locales.get_country_choices()).keys():
            raise forms.ValidationError(f"Not a country code: {', '.join(sorted(unknown))}.")
        return list(dict.fromkeys(codes))


class SnrsField(ListField):
    def clean(self, value: Any) -> list[float]:
        if re.search(r"\d,\d", value or ""):
            raise forms.ValidationError("Put a space after each comma, and write 2.5 with a point.")
        snr = forms.FloatField(min_value=-20, max_value=40)
        snrs = [snr.clean(part.replace("−", "-")) for part in self.split_values(value)]
        if not 1 <= len(snrs) <= 30:
            raise forms.ValidationError(f"Enter 1 to 30 SNRs, not {len(snrs)}.")
        return snrs


class RecordingField(forms.ModelChoiceField[Recording]):
    def label_from_instance(self, recording: Recording) -> str:
        return f"{recording.name} ({recording.region})" if recording.region else recording.name


class StudyForm(forms.ModelForm[Study]):
    countries = CountriesField(
        required=False,
        label="Where listeners may live",
        help_text="Country codes, such as GB, IE. Empty: wherever the language is official.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.fields.keys() & LABELS.keys():
            self.fields[name].label, self.fields[name].help_text = LABELS[name]

    def _validate_language(self, field: str) -> str:
        code = str(self.cleaned_data[field]).replace("_", "-")
        if not re.fullmatch(r"[A-Za-z0-9-]{2,12}", code) or not locales.is_language_code(code):
            raise forms.ValidationError(f"“{code}” is not a language code, such as en, sv or zh.")
        base, dash, rest = code.partition("-")
        return base.lower() + dash + rest

    def clean_language(self) -> str:
        return self._validate_language("language")

    def clean_page_language(self) -> str:
        return self._validate_language("page_language")


class NewStudyForm(StudyForm):
    kind = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=Study.Kind.DRT,
        choices=[
            (Study.Kind.DRT, "Rhyme test: how much do people understand?"),
            (Study.Kind.XAB, "Accent similarity: which of two accents is more like a third?"),
        ],
    )

    class Meta:
        model = Study
        fields = ["kind", "title", "language", "countries"]

    def apply_changes(self) -> Study:
        return lifecycle.create_study(self.instance)


class SettingsForm(StudyForm):
    hearing_snrs = SnrsField(
        label="SNRs (dB)", help_text="For triplets built from digits. Listeners get each in turn."
    )
    origin_reference = RecordingField(
        queryset=None,
        required=False,
        label="Recording for the accent question",
        help_text="Fixed once a listener has started, unless it is erased.",
    )
    rules = forms.MultipleChoiceField(
        label="Exclude a listener for",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Saving applies the rules again to everyone who has listened.",
    )

    class Meta:
        model = Study
        fields = [
            name for names in SECTIONS.values() for name in names if name not in FORM_ONLY_FIELDS
        ]
        widgets = {"accepted_origins": forms.Textarea({"rows": 4})}

    def __init__(self, *args: Any, instance: Study, **kwargs: Any) -> None:
        super().__init__(*args, instance=instance, **kwargs)
        for section in HIDDEN_SECTIONS[instance.kind]:
            for name in SECTIONS[section]:
                del self.fields[name]
        self._rules = screening.get_rules(instance)
        self._snrs = list(instance.hearing_snrs)
        self.fields["rules"].choices = self._rules.items()  # type: ignore[attr-defined]
        self.initial["rules"] = [rule for rule in self._rules if rule not in instance.waived]
        if instance.is_drt:
            self.fields["capacity"].label = "Listeners for each block in each condition"
        else:
            self._configure_origin_reference(instance)

    def _configure_origin_reference(self, study: Study) -> None:
        field = cast(RecordingField, self.fields["origin_reference"])
        reference = study.recordings.filter(is_origin_reference=True).first()
        field.queryset = study.recordings.filter(
            Q(pk__in=study.comparisons.values("x")) | Q(is_origin_reference=True)
        )
        self.initial["origin_reference"] = reference
        if reference:
            field.empty_label = None
            field.disabled = material.has_test_listeners(study)

    def get_sections(self) -> dict[str, list[forms.BoundField]]:
        return {
            heading: [self[name] for name in names]
            for heading, names in SECTIONS.items()
            if names[0] in self.fields
        }

    def clean(self) -> None:
        values = self.cleaned_data
        if 0 < values.get("hearing_triplets", 0) < values.get("hearing_pass_mark", 0):
            self.add_error("hearing_pass_mark", "The pass mark exceeds the number of triplets.")
        if values.get("highlight") and not values.get("show_text"):
            self.add_error("highlight", "Highlighting needs the text shown.")

    @transaction.atomic
    def apply_changes(self) -> str:
        """Save the settings, reapply the exclusion rules, and return the success message."""
        study = self.instance
        study.waived = [rule for rule in self._rules if rule not in self.cleaned_data["rules"]]
        if study.hearing_snrs != self._snrs:
            hearing.rebuild_triplets(study)
        study.save(update_fields=[*self.fields.keys() - FORM_ONLY_FIELDS, "waived"])
        if reference := self.cleaned_data.get("origin_reference"):
            study.recordings.update(is_origin_reference=Q(pk=reference.pk))
        if {"language", "countries"} & set(self.changed_data):
            words.update_campaign(study)
        lifecycle.validate_open_study(study)
        return f"Saved. {format_exclusion_changes(screening.reapply_rules(study))}"


class TextsForm(OverridesForm):
    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._defaults = get_default_texts(study)
        for name, default in self._defaults.items():
            rows = 1 + len(default) // 70
            self.add_text_field(
                name,
                label=name.replace("_", " ").capitalize(),
                initial=study.texts.get(name, default),
                max_length=MAX_LENGTH,
                help_text=f"Default: {default}" if name in study.texts else "",
                widget=forms.Textarea({"rows": rows + 1}) if rows > 1 else forms.TextInput(),
            )

    def clean_override(self, key: str, text: str) -> str:
        text = text.replace("\r\n", "\n")
        return "" if text == self._defaults[key] else text
