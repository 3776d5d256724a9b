"""Round-trip tests of each release format with its reference reader."""

import csv
import hashlib
import io
import json

import pytest
import soundfile

from collector.corpus import storage
from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips
from collector.tables.datasets import open_dataset
from review.releases.formats import FORMATS
from review.releases.models import Entry, Release

SPECIAL_CHARACTER_TEXTS = [
    '"An opening quote that never closes',
    'One " in the middle',
    "A\ttab",
    "A line\r\nbreak and\u2028another",
    "=1+1 är två \\",
]


@pytest.fixture
def texts(clips, small_batches):
    """Store `SPECIAL_CHARACTER_TEXTS` as unnormalised references; return them by clip id."""
    clean = [clip for clip in clips if clip.state == "clean"]
    for clip, text in zip(clean, SPECIAL_CHARACTER_TEXTS, strict=True):
        Clip.objects.filter(pk=clip.pk).update(reference=text, prompt_text=text)
    return {str(clip.pk): text for clip, text in zip(clean, SPECIAL_CHARACTER_TEXTS, strict=True)}


def collapse_whitespace(texts):
    return {key: " ".join(text.split()) for key, text in texts.items()}


@pytest.mark.parametrize("name", ["parquet", "audiofolder"])
def test_datasets_loads_both_configurations(release, texts, tmp_path, name, monkeypatch):
    datasets = pytest.importorskip("datasets")
    if name == "audiofolder":
        # For a path this is all that `datasets` does, but it first imports torchcodec.
        monkeypatch.setattr(
            datasets.Audio, "encode_example", lambda self, path: {"bytes": None, "path": path}
        )
    directory = release("1.0", "--format", name)

    clean, raw = (
        datasets.load_dataset(str(directory), config, cache_dir=tmp_path / "cache")
        for config in ("en-clean", "en-raw")
    )

    assert list(clean) == ["test"]
    assert len(list(raw["test"].cast_column("audio", datasets.Audio(decode=False)))) == 6
    assert isinstance(clean["test"].features["audio"], datasets.Audio)
    rows = list(clean["test"].cast_column("audio", datasets.Audio(decode=False)))
    assert {row["id"]: row["text"] for row in rows} == texts
    assert {"duration", "speaker", "region", "prompt_level", "prompt"} < rows[0].keys()
    audio = rows[0]["audio"]
    audio_info = soundfile.info(io.BytesIO(audio["bytes"]) if audio["bytes"] else audio["path"])
    assert (audio_info.format, audio_info.samplerate, audio_info.subtype) == (
        "FLAC",
        16000,
        "PCM_16",
    )
    assert audio_info.duration == pytest.approx(rows[0]["duration"], abs=0.001)


@pytest.mark.heavy
def test_lhotse_reads_common_voice(release, texts, tmp_path):
    recipes = pytest.importorskip("lhotse.recipes")
    directory = release("1.0", "--format", "commonvoice")

    manifests = recipes.prepare_commonvoice(directory, tmp_path / "out", "en", splits=["validated"])

    supervisions = manifests["en"]["validated"]["supervisions"]
    assert {each.id: each.text for each in supervisions} == collapse_whitespace(texts)


@pytest.mark.parametrize("quoting", [csv.QUOTE_NONE, csv.QUOTE_MINIMAL])
def test_common_voice_parses_with_and_without_quoting(release, texts, quoting):
    directory = release("1.0", "--format", "commonvoice")

    with (directory / "en/validated.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=quoting))

    assert {row["id"]: row["sentence"].strip() for row in rows} == collapse_whitespace(texts)
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_nemo_manifest_has_one_clip_per_line(release, texts):
    directory = release("1.0", "--format", "nemo")

    lines = (directory / "en-clean-test.jsonl").read_text(encoding="ascii").splitlines()

    rows = [json.loads(line) for line in lines]
    assert {row["id"]: row["text"] for row in rows} == texts
    for row in rows:
        audio_info = soundfile.info(directory / row["audio_filepath"])
        assert audio_info.duration == pytest.approx(row["duration"], abs=0.001)


@pytest.mark.parametrize("name", FORMATS)
def test_mlcroissant_reads_the_records(release, texts, name):
    mlcroissant = pytest.importorskip("mlcroissant")
    directory = release("1.0", "--format", name)

    dataset = mlcroissant.Dataset(directory / "croissant.json")
    raw = list(dataset.records("en-raw"))

    assert not dataset.metadata.issues.errors
    assert (directory / dataset.metadata.url).is_file()
    assert len(raw) == 6
    assert all(row["en-raw/audio"] for row in raw)
    assert {row["en-raw/id"].decode() for row in raw} > texts.keys()


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_round_trips_with_valid_checksums(release, texts, name):
    directory = release("1.0", "--format", name, "--splits", "50/0/50")

    layout = "nemo" if name in ("kaldi", "lhotse") else name
    dataset = open_dataset(directory)
    recordings = list(dataset.iterate_recordings())

    assert (dataset.layout, dataset.language, dataset.count_rows()) == (layout, "en", 6)
    clean = {r.id: r.text for r in recordings if r.configuration == "clean"}
    assert collapse_whitespace(clean) == collapse_whitespace(texts)
    assert [r.tier for r in recordings if r.configuration == "raw"] == [3]
    assert len({r.speaker for r in recordings}) == 2
    listed = dict(
        line.split("  ")[::-1] for line in (directory / "SHA256SUMS").read_text().splitlines()
    )
    assert listed == {
        path.relative_to(directory).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in directory.rglob("*")
        if path.is_file() and path.name != "SHA256SUMS"
    }


def test_masters_are_exported_byte_identical(release, clips):
    recordings = open_dataset(release("1.0", "--masters")).iterate_recordings()

    assert {r.id: r.audio for r in recordings} == {
        str(clip.pk): storage.read_file(clip.audio.name) for clip in clips[:6]
    }


def test_datasets_cache_is_invalidated_by_new_version(release, clips, tmp_path):
    datasets = pytest.importorskip("datasets")

    def load_rows(version, *options):
        directory = release(version, *options, out=tmp_path / "dataset")
        rows = datasets.load_dataset(str(directory), "en-clean", cache_dir=tmp_path / "cache")
        return list(rows["test"].cast_column("audio", datasets.Audio(decode=False)))

    assert len(load_rows("1.0")) == 5
    withdraw_clips(Clip.objects.filter(pk=clips[0].pk))
    reissued_rows = load_rows("1.0-r1")
    assert len(reissued_rows) == 4
    assert load_rows("1.0-r1", "--masters")[0]["audio"] != reissued_rows[0]["audio"]


@pytest.mark.heavy
@pytest.mark.parametrize("options", [[], ["--masters"]])
@pytest.mark.parametrize("name", ["kaldi", "lhotse"])
def test_lhotse_validates_manifests_and_audio(release, clips, texts, monkeypatch, name, options):
    lhotse = pytest.importorskip("lhotse")
    monkeypatch.chdir(release("1.0", "--format", name, *options))
    rate = clips[0].sample_rate if options else 16000

    if name == "kaldi":
        recordings, supervisions, _ = lhotse.load_kaldi_data_dir("data/en-clean-test", rate)
    else:
        recordings, supervisions, cuts = (
            lhotse.load_manifest(f"manifests/en-clean_{kind}_test.jsonl.gz")
            for kind in ("recordings", "supervisions", "cuts")
        )
        lhotse.validate(cuts, read_data=True)

    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    actual = {supervision.id[-36:]: supervision.text for supervision in supervisions}
    assert collapse_whitespace(actual) == collapse_whitespace(texts)
    for recording in recordings:
        audio_info = soundfile.info(recording.sources[0].source)
        assert (audio_info.samplerate, audio_info.frames) == (rate, recording.num_samples)


def test_kaldi_tables_are_sorted_by_utterance_and_by_speaker(release, texts):
    directory = release("1.0", "--format", "kaldi") / "data/en-raw-test"

    tables = {path.name: path.read_bytes().splitlines() for path in directory.iterdir()}

    assert all(lines == sorted(lines) for lines in tables.values())
    pairs = [(key, line.split()[0]) for line in tables["spk2utt"] for key in line.split()[1:]]
    assert pairs == [tuple(line.split()) for line in tables["utt2spk"]]
    assert len(tables["text"]) == len(pairs) == 6


@pytest.mark.parametrize(
    ("format_version", "age_band", "expected"),
    [
        (2, "30-44", ("", "female_feminine")),
        (2, "fourties", ("fourties", "female_feminine")),
        (1, "30-44", ("30-44", "female")),
    ],
)
def test_common_voice_age_and_gender_values(release, clips, format_version, age_band, expected):
    release()
    Entry.objects.update(age_band=age_band, gender="female")
    Release.objects.update(about=Release.objects.get().about | {"format_version": format_version})

    directory = release("1.0", "--format", "commonvoice")

    with (directory / "en/validated.tsv").open(encoding="utf-8") as file:
        row = next(csv.DictReader(file, delimiter="\t"))
    assert (row["age"], row["gender"]) == expected
    recording = next(open_dataset(directory).iterate_recordings())
    assert (recording.age_band, recording.gender) == (age_band, "female")
