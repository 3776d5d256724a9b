"""Dataset layouts, audio paths and clip ids."""

import json

import pytest

from collector.tables.datasets import open_dataset
from collector.tables.datasets.ids import ClipIdMatcher

COMMON_VOICE = 'client_id\tpath\tsentence\ns1\t{}\t"Hej\n'
ROW = {"audio_filepath": "clips/a.mp3", "text": '"Hej', "duration": 1.5}


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")


def format_jsonl(*rows):
    return "".join(json.dumps({"text": "Hej"} | row) + "\n" for row in rows)


@pytest.mark.parametrize("is_directory", [True, False])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test.tsv", COMMON_VOICE.format("a.mp3")),
        ("validated.tsv", COMMON_VOICE.format("a")),
        ("metadata.csv", 'File name;Transcription\nclips\\a.mp3;"""Hej"\n'),
        ("manifest.tsv", 'file\ttext\nclips/a.mp3\t"Hej\n'),
        ("metadata.jsonl", format_jsonl({"file_name": "clips/a.mp3", "text": '"Hej'})),
        ("dev_manifest.json", format_jsonl(ROW)),
        ("manifest.json", json.dumps([ROW], indent=1)),
    ],
)
def test_layout_is_read_from_its_directory_or_its_table(tmp_path, name, content, is_directory):
    other_files = {"config.json": "{}", "out.jsonl": format_jsonl(ROW | {"pred_text": "Hey"})}
    write_files(tmp_path, {name: content, "clips/a.mp3": "", **other_files})
    (recording,) = open_dataset(tmp_path if is_directory else tmp_path / name).iterate_recordings()
    assert (recording.id, recording.text) == ("a", '"Hej')
    assert recording.audio == tmp_path / "clips/a.mp3"


def test_absolute_path_is_read_only_inside_the_dataset(tmp_path):
    rows = [{"audio_filepath": str(tmp_path / name)} for name in ("set/a.wav", "b.wav")]
    write_files(tmp_path, {"set/m.jsonl": format_jsonl(*rows), "set/a.wav": "", "b.wav": ""})
    problems = []
    recordings = open_dataset(tmp_path / "set").iterate_recordings(problems.append)
    assert [recording.id for recording in recordings] == ["a"]
    assert problems == [f"m.jsonl, line 2: {tmp_path}/b.wav is outside the dataset's directory."]


def test_ids_distinguish_equal_stems_and_segments(tmp_path):
    names = ["north/1.wav", "south/1.wav", "south/2.wav"]
    rows = [{"audio_filepath": name} for name in names]
    rows += [
        {"audio_filepath": "talk.wav", "duration": 2} | extra for extra in ({}, {"offset": 2.5})
    ]
    write_files(
        tmp_path, {"m.jsonl": format_jsonl(*rows), **dict.fromkeys([*names, "talk.wav"], "")}
    )
    audio = {
        recording.id: recording.audio for recording in open_dataset(tmp_path).iterate_recordings()
    }
    assert list(audio) == ["north/1", "south/1", "2", "talk@0", "talk@2500"]
    assert [audio[key].end for key in ("talk@0", "talk@2500")] == [2, 4.5]


@pytest.mark.parametrize(
    ("identifier", "offset", "expected"),
    [
        ("North\\1.WAV", None, "north/1"),
        ("/data/south/1.wav", None, "south/1"),
        ("1.wav", None, None),
        ("south/2.wav", None, "2"),
        ("7", None, "test/7"),
        ("train/7.wav", None, None),
        ("talk.wav", "2.5", "talk@2500"),
        ("talk.wav", None, "talk@0"),
        ("talk.wav", "9", None),
    ],
)
def test_prediction_is_matched_by_path_and_offset(identifier, offset, expected):
    matcher = ClipIdMatcher({"north/1", "south/1", "2", "test/7", "talk@0", "talk@2500"})
    assert matcher.find_clip_id(identifier, offset) == expected
