import unicodedata

import pytest

from collector.tables.errors import TableError
from collector.tables.manifests import read_manifest, resolve_file


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "set" / "clips").mkdir(parents=True)
    for name in ("set/clips/a.wav", unicodedata.normalize("NFD", "set/clips/å.wav"), "other.wav"):
        (tmp_path / name).touch()
    return tmp_path / "set"


def parse_manifest(directory, *lines, **options):
    (directory / "manifest.csv").write_text("\n".join(lines), encoding="utf-8")
    return read_manifest(directory / "manifest.csv", **options)


def test_invalid_rows_are_reported_by_line_and_skipped(directory):
    manifest = parse_manifest(
        directory,
        "File Name,Sentence,speaker,region,tier",
        "clips/a.wav,One,anna,011,2.0",
        "clips/gone.wav,Two",
        "clips/a.wav,",
        "clips/a.wav,Three,,,hard",
        ",Four",
        f"{'x' * 5000},Five",
        "clips\\å.wav,Six",
    )
    first, last = manifest.rows
    assert (first.line, first.speaker, first.region, first.tier) == (2, "anna", "011", 2)
    assert (last.file, last.tier, last.path.is_file()) == ("clips\\å.wav", None, True)
    assert [problem.line for problem in manifest.problems] == [3, 4, 5, 6, 7]
    assert str(manifest.problems[0]) == "line 3: clips/gone.wav does not exist."


def test_resolve_file_rejects_paths_outside_root(directory):
    assert resolve_file("clips/a.wav", directory, root=directory).is_file()
    for file in ("../other.wav", f"{directory.parent}/other.wav"):
        assert resolve_file(file, directory).is_file()
        with pytest.raises(TableError, match="outside the archive"):
            resolve_file(file, directory, root=directory)


def test_manifest_without_rows_raises_an_error(directory):
    with pytest.raises(TableError, match="no rows"):
        parse_manifest(directory, "file,text")


def test_real_manifests_parse_without_problems(shared):
    paths = list(shared.glob("*/manifest.tsv"))
    assert paths
    for path in paths:
        manifest = read_manifest(path)
        assert not manifest.problems
        assert len(manifest.rows) == len(path.read_text(encoding="utf-8").splitlines()) - 1


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        ("offset;duration", "1,5;2", (1.5, 3.5)),
        ("Start time;End time", "1:02.5;0:01:04", (62.5, 64)),
        ("start_ms;end_ms", "500;1500", (0.5, 1.5)),
        ("start;end", "3;", (3, float("inf"))),
        ("start;end", "2.5E-01;１．５", (0.25, 1.5)),
        ("start;end", ";", None),
        ("duration", "2", None),
    ],
)
def test_time_columns_define_a_segment(directory, columns, cells, expected):
    (row,) = parse_manifest(directory, f"file;text;{columns}", f"clips/a.wav;One;{cells}").rows
    assert (row.segment and (row.segment.start, row.segment.end)) == expected


def test_invalid_times_are_reported_by_line(directory):
    rows = [f"clips/a.wav,One,{times}" for times in ("2,1", "-1,2", "soon,2", ",2")]
    manifest = parse_manifest(directory, "file,text,start,end", *rows)
    assert ([problem.line for problem in manifest.problems], manifest.rows) == ([2, 3, 4, 5], [])
