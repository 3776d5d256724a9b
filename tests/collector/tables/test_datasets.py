"""Third-party datasets. The release tests cover reading a release's own formats."""

import csv

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from collector.tables.datasets import DatasetError, open_dataset

CARD = """---
configs:
- config_name: sv-clean
  data_files:
  - split: test
    path: data/a/*.parquet
- config_name: sv-raw
  data_files:
  - split: test
    path: [data/a/*.parquet, data/b/**]
---
"""


def build_row(number, **cells):
    audio = {"bytes": b"sound %d" % number, "path": f"{number}.wav"}
    return {"id": f"clip{number}", "audio": audio, "text": "Hej.", **cells}


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)


def get_configurations(path):
    return [
        (recording.id, recording.configuration)
        for recording in open_dataset(path).iterate_recordings()
    ]


def test_clips_in_clean_and_raw_are_yielded_once(shared, tmp_path):
    with (shared / "tables/klang-45-rows.tsv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    rows = [build_row(0) | cells | {"prompt_level": int(cells["prompt_level"])} for cells in table]
    write_parquet(tmp_path / "sv-clean/test-00000-of-00001.parquet", rows[:40])
    write_parquet(tmp_path / "sv-raw/test-00000-of-00001.parquet", rows)

    dataset = open_dataset(tmp_path)
    read = list(dataset.iterate_recordings())

    assert (dataset.language, dataset.count_rows()) == ("sv", 45)
    assert [recording.configuration for recording in read] == ["clean"] * 40 + ["raw"] * 5
    assert [(r.id, r.speaker, r.region, r.tier, r.text) for r in read] == [
        (r["id"], r["speaker"], r["region"], r["prompt_level"], r["text"]) for r in rows
    ]


def test_card_configurations_determine_clean_files(tmp_path):
    (tmp_path / "README.md").write_text(CARD)
    write_parquet(tmp_path / "data/a/0.parquet", [build_row(1)])
    write_parquet(tmp_path / "data/b/0.parquet", [build_row(2)])
    write_parquet(tmp_path / ".cache/0.parquet", [build_row(3)])

    assert get_configurations(tmp_path) == [("clip1", "clean"), ("clip2", "raw")]
    assert open_dataset(tmp_path).language == "sv"


def test_raw_directory_is_classified_as_raw(tmp_path):
    write_parquet(tmp_path / "sv-raw/test.parquet", [build_row(1)])

    assert (
        get_configurations(tmp_path / "sv-raw")
        == get_configurations(tmp_path / "sv-raw/test.parquet")
        == [("clip1", "raw")]
    )


def test_several_clean_configurations_raise_an_error(tmp_path):
    (tmp_path / "README.md").write_text(CARD.replace("sv-raw", "nb"))
    write_parquet(tmp_path / "data/a/0.parquet", [build_row(1)])

    with pytest.raises(DatasetError, match=r"multiple configurations \(sv-clean, nb\)"):
        open_dataset(tmp_path)


def test_column_aliases_float_cells_and_duplicate_ids_are_handled(tmp_path):
    cells = {"id": 7, "transcription": "Hej.", "speaker_id": 12, "region": 114.0, "tier": 2.0}
    write_parquet(tmp_path / "one.parquet", [cells | {"audio": b"a"}, cells | {"audio": b"b"}])

    first, second = open_dataset(tmp_path / "one.parquet").iterate_recordings()

    assert (first.id, first.speaker, first.region, first.tier) == ("7", "12", "114", 2)
    assert (second.audio, second.id != first.id) == (b"b", True)


def test_invalid_common_voice_rows_are_reported_by_line(tmp_path):
    directory = tmp_path / "cv-corpus/sv-SE"
    (directory / "clips").mkdir(parents=True)
    for name in ("clips/a.mp3", "clips/b.mp3", "secret.mp3"):
        (directory / name).write_bytes(b"sound")
    header = "Client ID\tpath \tSentence\tlocale\n"
    (directory / "other.tsv").write_text(header + "x\tb.mp3\tNobody checked this.\tsv-SE\n")
    (directory / "validated.tsv").write_text(
        header + 'x\ta.mp3\t"Hej då\tsv-SE\nx\tgone.mp3\tHej\tsv-SE\n\n'
        "x\t../secret.mp3\tHej\tsv-SE\ny\tb.mp3\tJa.\tsv-SE\nz\tb.mp3\nz\ta.mp3\tCut in\n\t \t\n",
        encoding="utf-8",
    )
    dataset, problems = open_dataset(tmp_path), []

    read = [(r.id, r.text, r.speaker) for r in dataset.iterate_recordings(problems.append)]

    assert (dataset.language, read) == ("sv", [("a", '"Hej då', "x"), ("b", "Ja.", "y")])
    assert [problem.rpartition("validated.tsv, ")[2] for problem in problems] == [
        "line 3: gone.mp3 does not exist.",
        "line 5: ../secret.mp3 is outside the dataset's directory.",
        "line 7: the text is empty.",
        "line 8: a tab or a line break in a cell has broken the row.",
    ]
    with pytest.raises(DatasetError, match="line 3"):
        list(dataset.iterate_recordings())


def test_invalid_dataset_raises_an_error_with_the_cause(tmp_path):
    with pytest.raises(DatasetError, match="holds no dataset"):
        open_dataset(tmp_path)
    (tmp_path / "a.parquet").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(DatasetError, match=r"a\.parquet cannot be read"):
        get_configurations(tmp_path)
    write_parquet(tmp_path / "a.parquet", [{"audio": b"a", "label": 1}])
    with pytest.raises(DatasetError, match="has no text column"):
        get_configurations(tmp_path)


def get_splits(path):
    return {recording.id: recording.split for recording in open_dataset(path).iterate_recordings()}


def test_splits_are_inferred_from_paths(tmp_path):
    paths = ["data/train-00000.parquet", "Dev/0.parquet", "sv_test.parquet", "latest.parquet"]
    for index, path in enumerate(paths):
        write_parquet(tmp_path / path, [build_row(index)])

    expected = {"clip0": "train", "clip1": "validation", "clip2": "test", "clip3": ""}
    assert get_splits(tmp_path) == expected


def test_card_split_overrides_the_file_name(tmp_path):
    (tmp_path / "README.md").write_text(CARD)
    write_parquet(tmp_path / "data/a/train.parquet", [build_row(1)])

    assert get_splits(tmp_path) == {"clip1": "test"}


def test_common_voice_splits_are_read_from_split_tables(tmp_path):
    (tmp_path / "clips").mkdir()
    for name, clip_ids in {"validated": "abc", "train": "a", "test": "b"}.items():
        rows = "".join(f"{clip_id}.mp3\tHej.\n" for clip_id in clip_ids)
        (tmp_path / f"{name}.tsv").write_text(f"path\tsentence\n{rows}")
    for clip_id in "abc":
        (tmp_path / f"clips/{clip_id}.mp3").touch()

    assert get_splits(tmp_path) == {"a": "train", "b": "test", "c": ""}
