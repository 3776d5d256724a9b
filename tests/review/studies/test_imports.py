"""Importing words, triplets, conditions and trials."""

import csv
import io
import zipfile
from collections import Counter

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from collector.corpus.storage import store
from collector.errors import InputError
from collector.jobs.claims import Claim
from collector.speech.audio.decoding import decode_audio
from collector.studies.models import Condition
from collector.studies.readiness import find_blockers
from review.studies import lifecycle, stimuli
from review.studies.drt import conditions, designs, hearing
from review.studies.sound import levels
from review.studies.stimuli import get_stimuli, load_audio
from review.studies.uploads import extract_upload
from review.studies.xab import comparisons
from tests.collector.studies import factories
from tests.collector.studies.factories import (
    create_study,
    encode_table,
    encode_wav,
    make_design_files,
    make_tone,
    make_upload,
)
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.django_db

MANDARIN = """\
filename,target,alternative,latin_target,latin_alternative,speaker_id,gender,age,country,block,\
feature,state,state_label,vowel_SAMPA,target_consonant_SAMPA,alternative_consonant_SAMPA,location
ma1.wav,妈,骂,ma1,ma4,S1,female,20-60,China,1,tone,present,high level,a,1.0,4.0,vocalic
ma1.wav,妈,马,ma1,ma3,S1,female,20-60,China,2,tone,present,high level,a,1.0,3.0,vocalic
ma4.wav,骂,妈,ma4,ma1,S2,Male,Oct-19,China,2,tone,absent,falling,a,4.0,1.0,vocalic
"""


def load_clean_stimulus(study, name):
    """Load the clean stimulus of the recording `name`."""
    return load_audio(
        get_stimuli(study).filter(condition=None, recording__name=name).earliest("id").key
    )


def import_study(files, prepared=True, **settings):
    study = create_study(hearing_triplets=0, **settings)
    with make_upload(files) as upload:
        designs.import_design(study, upload, prepared=prepared)
    run_jobs()
    return study


def list_stored_keys(study):
    return set(store.list_files(f"{study.directory}/"))


def test_cisco_design_import_preserves_blocks_and_samples(shared):
    source = (shared / "tables/drt-test-design.csv").read_bytes()
    rows = list(csv.DictReader(source.decode().splitlines()))
    sound = encode_wav(np.random.default_rng(0).uniform(-0.1, 0.1, 9000))
    audio = {f"English/wav/{row['filename']}": sound for row in rows}
    study = import_study({"English/test_design.csv": source, "English/meta.csv": "a,b", **audio})
    items = study.items.all()
    assert [(item.recording.name, item.target, item.blocks, item.phoneme) for item in items] == [
        (row["filename"], row["target"], [int(row["block"])], row["target_consonant_SAMPA"])
        for row in rows
    ]
    assert items[0].recording.region == "United States"
    assert np.array_equal(
        load_clean_stimulus(study, rows[0]["filename"]).samples, decode_audio(sound).samples
    )
    assert list_stored_keys(study) == set(get_stimuli(study).values_list("key", flat=True))
    assert find_blockers(study) == []


def test_import_parses_mandarin_tones_and_file_shared_by_two_pairs():
    study = import_study(
        {"d.csv": MANDARIN, "ma1.wav": encode_wav(make_tone()), "MA4.WAV": encode_wav(make_tone())}
    )
    assert list(study.items.values_list("target", "alternative", "latin_target", "phoneme")) == [
        ("妈", "骂", "ma1", "1"),
        ("妈", "马", "ma1", "1"),
        ("骂", "妈", "ma4", "4"),
    ]
    assert [one.gender for one in study.recordings.all()] == ["female", "male"]


def test_raw_words_are_preprocessed_and_assigned_to_balanced_blocks():
    files = make_design_files() | {
        "bat0_male.wav": encode_wav(make_tone(rate=44_100, level=0.01, silence=2), 44_100)
    }
    study = import_study(files, prepared=False)
    audio = load_clean_stimulus(study, "bat0_male.wav")
    assert (audio.rate, audio.duration) == (16_000, pytest.approx(1.25, abs=0.02))
    assert levels.compute_rms_db(audio.samples[8000:-8000]) == pytest.approx(-26, abs=0.05)
    blocks = Counter((*item.blocks, item.recording.gender) for item in study.items.all())
    assert list(blocks.values()) == [2] * 8


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.wav,a,b,1", "line 3: gone.wav does not exist"),
        ("../../etc/passwd,a,b,1", "line 3: .* outside the archive"),
        ("a.wav,,b,1", "line 3: target is empty"),
        ("a.wav,a,a,1", "line 3: .* both “a”"),
        ("a.wav,c,b,1", "line 3: a.wav is “a” on an earlier line"),
        ("a.wav,a,c,first", "line 3: block “first” is not a number"),
        ("twice.wav,a,c,1", "line 3: twice.wav matches several files"),
    ],
)
def test_invalid_row_fails_import_with_line_number(row, cause):
    files = dict.fromkeys(["a.wav", "1/twice.wav", "2/twice.wav"], encode_wav(make_tone()))
    with pytest.raises(InputError, match=cause):
        import_study(files | {"d.csv": f"filename,target,alternative,block\na.wav,a,b,1\n{row}\n"})
    assert list(store.list_files("studies/")) == []


def test_import_rejects_pair_with_missing_word():
    with pytest.raises(InputError, match="have no recording: “b”"):
        import_study(
            {"d.csv": "file,target,alternative\na.wav,a,b\n", "a.wav": encode_wav(make_tone())}
        )


def test_invalid_audio_blocks_opening_until_replaced():
    study = import_study(
        make_design_files()
        | {"bat0_male.wav": b"text", "pat0_male.wav": encode_wav(np.zeros(9000))}
    )
    problems = get_stimuli(study).filter(state="failed").values_list("recording__name", "problem")
    assert [(name, problem[:18]) for name, problem in problems] == [
        ("bat0_male.wav", "The file is not au"),
        ("pat0_male.wav", "We heard no speech"),
    ]
    with pytest.raises(InputError, match="cannot be used"):
        lifecycle.open_study(study)
    with make_upload(make_design_files(2)) as files:
        designs.import_design(study, files, prepared=True)
    run_jobs()
    lifecycle.open_study(study)
    assert len(list_stored_keys(study)) == 8


def test_recordings_and_conditions_are_immutable_once_listeners_start():
    study = factories.create_open_drt_study()
    listener, files_before = factories.admit_listener(study), list_stored_keys(study)
    for cause in ("Close the study", "cannot be replaced"):
        with make_upload(make_design_files()) as files, pytest.raises(InputError, match=cause):
            designs.import_design(study, files, prepared=True)
        lifecycle.close_study(study)
    with pytest.raises(InputError, match="cannot be removed"):
        conditions.remove_condition(listener.condition)
    run_jobs()
    assert list_stored_keys(study) == files_before


def test_conditions_share_noise_across_job_preemption(monkeypatch):
    monkeypatch.setattr(Claim, "should_yield", lambda claim: True)
    monkeypatch.setattr(stimuli, "BATCH_SIZE", 3)
    study = import_study(make_design_files(2), prepared=False)
    sounds = []
    for codec in ("wideband", "g722"):
        condition = conditions.add_condition(Condition(study=study, codec=codec, snr=0))
        run_jobs()
        sounds.append(load_audio(condition.stimuli.last().key).samples[400:7000])
    assert condition.name == "G.722, noise at 0 dB SNR"
    assert levels.compute_rms_db(sounds[0]) == pytest.approx(-26, abs=3)
    assert np.corrcoef(sounds)[0, 1] > 0.98


def export_files(condition):
    file = io.BytesIO()
    conditions.export_stimuli(condition, file)
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_processed_import_requires_every_exported_stimulus():
    study = import_study(make_design_files(1))
    files = export_files(study.conditions.get())
    assert files == {
        name: data for name, data in make_design_files(1).items() if name.endswith(".wav")
    }
    processed = {
        f"amr/{name}": encode_wav(decode_audio(data).samples[::2], 8000)
        for name, data in files.items()
    }
    first = processed.pop("amr/bat0_female.wav")
    with (
        make_upload(processed) as upload,
        pytest.raises(InputError, match="1 of 4 stimuli: bat0_female"),
    ):
        conditions.import_processed_stimuli(study, "AMR", upload)

    with make_upload(processed | {"bat0_female.wav": first[:1000]}) as upload:
        truncated = conditions.import_processed_stimuli(study, "AMR", upload)
    run_jobs()
    assert truncated.stimuli.get(state="failed").problem == "Duration is 0.06 s, expected 0.40 s."
    conditions.remove_condition(truncated)

    with make_upload(processed | {"bat0_female.wav": first}) as upload:
        condition = conditions.import_processed_stimuli(study, "AMR", upload)
    run_jobs()
    assert find_blockers(study) == []
    assert {load_audio(one.key).rate for one in condition.stimuli.all()} == {16_000}
    assert len(list_stored_keys(study)) == 8


def test_triplet_import_reads_p808_table():
    key = (
        "math,hearing_test_url,hearing_test_ans\n"
        "m1.wav,https://example.org/clips/s1.wav,246\nm2.wav,https://example.org/s2.wav,026\nm3.wav,,"
    )
    study = create_study()
    with make_upload(
        {"general.csv": key, "s1.wav": encode_wav(make_tone()), "s2.wav": encode_wav(make_tone())}
    ) as files:
        hearing.import_triplets(study, files)
    assert list(study.recordings.values_list("name", "digits")) == [
        ("s1.wav", "246"),
        ("s2.wav", "026"),
    ]
    assert any("5 or more triplets" in blocker for blocker in find_blockers(study))
    cut = {"k.csv": "file,answer\ns1.wav,26", "s1.wav": encode_wav(make_tone())}
    with make_upload(cut) as files, pytest.raises(InputError, match="leading 0"):
        hearing.import_triplets(study, files)


def test_triplets_are_built_from_digits_at_the_studys_snrs():
    study = import_study(make_design_files(1), hearing_snrs=[20, 10])
    study.hearing_triplets = 4
    study.save()
    with make_upload(
        {f"digit_{n}.wav": encode_wav(make_tone(500 * n)) for n in range(1, 6)}
    ) as files:
        hearing.import_digits(study, files)
    run_jobs()
    lifecycle.open_study(study)
    trials = factories.admit_listener(study).trials.filter(role="hearing")
    assert [trial.stimulus.recording.snr for trial in trials] == [20, 20, 10, 10]
    for trial in trials:
        thirds = np.array_split(load_audio(trial.stimulus.key).samples[8000:-8000], 3)
        heard = [round(np.abs(np.fft.rfft(part, 16_000)).argmax() / 500) for part in thirds]
        assert "".join(map(str, heard)) == trial.expected


def test_xab_audio_is_level_matched():
    files = factories.make_xab_files(1) | {
        "a/0.wav": encode_wav(make_tone(level=0.9)),
        "b/0.wav": encode_wav(make_tone(level=0.01)),
    }
    study = create_study("xab")
    with make_upload(files) as upload:
        comparisons.import_comparisons(study, upload)
    run_jobs()
    for side in "xab":
        speech = load_clean_stimulus(study, f"{side}/0.wav").samples[1600:-1600]
        assert levels.compute_rms_db(speech) == pytest.approx(-26, abs=0.3)


@pytest.mark.parametrize("in_manifest", [True, False])
def test_reference_of_a_candidates_gender_is_refused_unless_allowed(in_manifest):
    row = {"x": "x/0.wav", "a": "a/0.wav", "b": "b/0.wav", "text": "Hi"}
    row |= {"system_a": "one", "system_b": "two"}
    files = factories.make_xab_files(1)
    if in_manifest:
        files["manifest.tsv"] = "file\tgender\nx/0.wav\tF\nb/0.wav\tF\nother.wav\tM\n"
    else:
        row |= {"gender_x": "Female", "gender_b": "woman"}
    study = create_study("xab")
    with make_upload(files | {"trials.csv": encode_table([row])}) as upload:
        with pytest.raises(InputError, match="line 2: x and a candidate are both female"):
            comparisons.import_comparisons(study, upload)
        assert comparisons.import_comparisons(study, upload, allow_same_gender=True) == 1


def test_missing_file_does_not_resolve_to_another_directory():
    files = factories.make_xab_files(1)
    del files["b/0.wav"]
    with make_upload(files) as upload, pytest.raises(InputError, match=r"b/0\.wav does not exist"):
        comparisons.import_comparisons(create_study("xab"), upload)


def test_invalid_zip_is_rejected():
    with pytest.raises(InputError, match="not a whole zip"):
        extract_upload(SimpleUploadedFile("a.zip", b"PK"), None).__enter__()
