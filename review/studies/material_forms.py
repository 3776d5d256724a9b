"""Forms that add material to a study. `apply_changes` returns the success message."""

from typing import Any, ClassVar

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.template.defaultfilters import pluralize

from collector.errors import InputError
from collector.speech.decision.prompt_kinds import STIMULUS_KINDS
from collector.studies.models import Condition, Study
from collector.tables.reading import MAX_BYTES as MAX_TABLE_BYTES
from prompts.models import Campaign
from review.studies.drt import conditions, designs, hearing, machine, words
from review.studies.uploads import MAX_ARCHIVE_BYTES, Upload, extract_upload
from review.studies.xab import comparisons


class CappedFileField(forms.FileField):
    def __init__(self, *, limit: int, **options: Any) -> None:
        super().__init__(**options)
        self.limit = limit

    def validate(self, value: UploadedFile[Any] | None) -> None:
        super().validate(value)
        if value and (value.size or 0) > self.limit:
            raise forms.ValidationError(f"The file is larger than {self.limit >> 20} MB.")


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def _build_table_field(label: str, help_text: str, *, required: bool = False) -> CappedFileField:
    return CappedFileField(
        limit=MAX_TABLE_BYTES, label=label, help_text=help_text, required=required
    )


def _build_archive_field(help_text: str = "", *, required: bool = False) -> CappedFileField:
    return CappedFileField(
        limit=MAX_ARCHIVE_BYTES,
        label="Audio (zip)",
        help_text=f"{help_text} At most {MAX_ARCHIVE_BYTES >> 20} MB.",
        required=required,
        widget=forms.FileInput({"accept": ".zip"}),
    )


class StepForm(forms.Form):
    kind: ClassVar[str] = Study.Kind.DRT
    heading: ClassVar[str]
    introduction: ClassVar[str]
    button: ClassVar[str] = "Import"
    success_url_name: ClassVar[str] = "studies:study"

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study

    def apply_changes(self) -> str:
        raise NotImplementedError


class UploadForm(StepForm):
    def clean(self) -> None:
        if not self.errors and not any(map(self.cleaned_data.get, ("table", "archive"))):
            raise forms.ValidationError("Choose a file.")

    def apply_changes(self) -> str:
        table = self.cleaned_data.get("table")
        table_file = (table.name, table.read()) if table else None
        with extract_upload(self.cleaned_data.get("archive"), table_file) as upload:
            return self.import_upload(upload)

    def import_upload(self, upload: Upload) -> str:
        raise NotImplementedError


class DesignForm(UploadForm):
    heading = "Import recorded words"
    introduction = (
        "Upload Cisco’s test_design.csv with its audio, or a table like it: filename, target and "
        "alternative, and if you have them gender, speaker, region, block, feature and phoneme. "
        "A filename can also be the id of a released clip. This replaces the study’s words."
    )
    archive = _build_archive_field("Not needed if the table names only released clips.")
    table = _build_table_field("Table", "Not needed if it is in the zip.")
    audio = forms.ChoiceField(
        label="The audio is",
        widget=forms.RadioSelect,
        initial="prepared",
        choices=[
            ("prepared", "Already prepared, as Cisco’s is: leave it untouched"),
            ("raw", "As recorded: trim it, fade it and set its level"),
        ],
    )
    new_blocks = forms.BooleanField(
        label="Make new balanced blocks, even if the table has its own", required=False
    )

    def import_upload(self, upload: Upload) -> str:
        values = self.cleaned_data
        count = designs.import_design(
            self.study,
            upload,
            prepared=values["audio"] == "prepared",
            keep_blocks=not values["new_blocks"],
        )
        return f"Imported {_format_count(count, 'item')}."


class PairsForm(UploadForm):
    heading = "Have contributors record the words"
    introduction = (
        "Upload the word pairs: word_present and word_absent, and if you have them feature, "
        "present_phoneme and absent_phoneme. You get a link at which people record the words, "
        "and their recordings come to the desk to be checked."
    )
    table = _build_table_field("Word pairs", "CSV, TSV or xlsx.", required=True)

    def import_upload(self, upload: Upload) -> str:
        return f"Imported {_format_count(words.import_pairs(self.study, upload), 'pair')}."


class TripletsForm(UploadForm):
    heading = "Import ready-made triplets"
    introduction = (
        "Upload digit triplets in noise with their answer key: a table with file and answer, or "
        "the P.808 toolkit’s general.csv. They are played as they are."
    )
    archive = _build_archive_field(required=True)
    table = _build_table_field("Answer key", "Not needed if it is in the zip.")

    def import_upload(self, upload: Upload) -> str:
        count = hearing.import_triplets(self.study, upload)
        return f"Imported {_format_count(count, 'triplet')}."


class DigitsForm(UploadForm):
    heading = "Build triplets from digits"
    introduction = (
        "Upload one recording of each digit by one speaker, named 0.wav to 9.wav. Leave out any "
        "digit that its length gives away. The SNRs and the pass mark are in the settings."
    )
    button = "Build"
    archive = _build_archive_field(required=True)

    def import_upload(self, upload: Upload) -> str:
        return f"Building {_format_count(hearing.import_digits(self.study, upload), 'triplet')}."


class ProcessedForm(UploadForm):
    heading = "Import processed stimuli"
    introduction = (
        "For AMR or a codec of your own: export a condition’s stimuli, process them, and zip the "
        "results under the same names. Every file must be there, and about as long as it was."
    )
    name = forms.CharField(label="Name of the condition", max_length=80)
    archive = _build_archive_field(required=True)

    def import_upload(self, upload: Upload) -> str:
        condition = conditions.import_processed_stimuli(
            self.study, self.cleaned_data["name"], upload
        )
        return f"Added “{condition}”."


class ConditionForm(StepForm):
    heading = "Add a condition"
    introduction = (
        "Noise is added first, if you give an SNR. Then the sound goes through the codec."
    )
    button = "Add"
    snr = forms.FloatField(
        label="Speech-shaped noise, SNR in dB",
        help_text="Over the active speech, from −20 to 40. Empty for no noise.",
        required=False,
        min_value=-20,
        max_value=40,
    )
    codec = forms.ChoiceField(
        choices=[each for each in Condition.Codec.choices if each[0] != Condition.Codec.EXTERNAL]
    )
    kbps = forms.IntegerField(
        label="Bitrate in kbit/s",
        help_text="For Opus: 6 to 128.",
        required=False,
        min_value=6,
        max_value=128,
    )
    name = forms.CharField(max_length=80, required=False, help_text="Empty: named after its chain.")

    def clean(self) -> None:
        values = self.cleaned_data
        if "kbps" in values and (values.get("codec") == Condition.Codec.OPUS) != bool(
            values["kbps"]
        ):
            self.add_error("kbps", "Opus needs a bitrate, and the other codecs take none.")

    def apply_changes(self) -> str:
        condition = conditions.add_condition(Condition(study=self.study, **self.cleaned_data))
        return f"Added “{condition}”."


class MachineForm(StepForm):
    heading = "Let a recogniser take the test"
    introduction = (
        "It hears every item in every condition, and chooses the likelier of the two words. "
        "Its answers are reported apart from people’s."
    )
    button = "Start"
    success_url_name = "studies:results"
    recogniser = forms.CharField(
        max_length=200,
        initial="openai/whisper-base",
        help_text="A Whisper or wav2vec2 model’s id on the Hugging Face Hub, or a directory.",
    )

    def apply_changes(self) -> str:
        machine.enqueue_machine_listener(self.study, self.cleaned_data["recogniser"])
        return "The recogniser will listen in the background."


class ComparisonsForm(UploadForm):
    kind = Study.Kind.XAB
    heading = "Import trials"
    introduction = (
        "Each row has x (the reference), a, b, text, system_a and system_b. The first three name "
        "files in the zip, or released clips by id. Genders come from gender_x, gender_a and "
        "gender_b, or from a manifest in the zip. This replaces the study’s trials."
    )
    archive = _build_archive_field("Not needed if the table names only released clips.")
    table = _build_table_field("Table", "Not needed if it is in the zip.")
    allow_same_gender = forms.BooleanField(
        label="Allow X to have a candidate’s gender",
        help_text="Listeners may then take a like voice for a like accent.",
        required=False,
    )

    def import_upload(self, upload: Upload) -> str:
        allowed = self.cleaned_data["allow_same_gender"]
        count = comparisons.import_comparisons(self.study, upload, allow_same_gender=allowed)
        return f"Imported {_format_count(count, 'trial')}."


class ReleasedForm(StepForm):
    kind = Study.Kind.XAB
    heading = "Draw trials from released clips"
    introduction = (
        "Each trial is one sentence read by three speakers, the reference of another gender than "
        "the candidates where that is known. The regions take the place of systems. This replaces "
        "the study’s trials."
    )
    button = "Draw"
    x = forms.ChoiceField(label="Region of the reference X")
    a = forms.ChoiceField(label="Region of one candidate")
    b = forms.ChoiceField(label="Region of the other candidate")
    count = forms.IntegerField(
        label="Trials, at most", initial=20, min_value=1, max_value=comparisons.MAX_COMPARISONS
    )

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, study=study, **kwargs)
        groups = [
            (campaign.name, [(f"{campaign.pk} {name}", f"{name} ({n})") for name, n in regions])
            for campaign in Campaign.objects.exclude(default_kind__in=STIMULUS_KINDS)
            if (regions := comparisons.count_speakers_by_region(campaign))
        ]
        for side in comparisons.SIDES:
            self.fields[side].choices = groups  # type: ignore[attr-defined]
        self.fields["x"].help_text = (
            "With the number of speakers." if groups else "No released clip has a region yet."
        )

    def apply_changes(self) -> str:
        values = self.cleaned_data
        campaigns, regions = zip(*(values[side].split(" ", 1) for side in "xab"), strict=True)
        if len(set(campaigns)) > 1:
            raise InputError("Choose all three regions from one campaign.")
        campaign = Campaign.objects.get(pk=campaigns[0])
        count = comparisons.draw_comparisons(self.study, campaign, regions, values["count"])
        return f"Drew {_format_count(count, 'trial')}."


STEPS: dict[str, type[StepForm]] = {
    "design": DesignForm,
    "pairs": PairsForm,
    "triplets": TripletsForm,
    "digits": DigitsForm,
    "processed": ProcessedForm,
    "condition": ConditionForm,
    "machine": MachineForm,
    "trials": ComparisonsForm,
    "released": ReleasedForm,
}
