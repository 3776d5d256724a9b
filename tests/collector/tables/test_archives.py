import io
import zipfile

import pytest

from collector.tables.archives import extract_archive, find_table
from collector.tables.errors import TableError


def build_archive(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return packed


def test_extraction_skips_metadata_files(tmp_path):
    names = ["set/Pairs.CSV", "set/README.txt", "set\\å.wav", "__MACOSX/set/._Pairs.CSV", "set/"]
    files = extract_archive(build_archive(dict.fromkeys(names, "x")), tmp_path)
    assert [file.name for file in files] == ["Pairs.CSV", "README.txt", "å.wav"]
    assert find_table(files) == tmp_path / "set" / "Pairs.CSV"


def test_find_table_rejects_zero_or_several_tables(tmp_path):
    with pytest.raises(TableError, match=r"multiple tables \(a.csv, b.tsv\)"):
        find_table([tmp_path / "a.csv", tmp_path / "b.tsv"])
    with pytest.raises(TableError, match="no table"):
        find_table([tmp_path / "a.wav"])


def test_path_traversal_aborts_extraction(tmp_path):
    for name in ("../out.txt", "..\\out.txt", str(tmp_path / "out.txt")):
        with pytest.raises(TableError, match="outside the archive"):
            extract_archive(build_archive({"fine.txt": "x", name: "x"}), tmp_path / "into")
    assert not list(tmp_path.iterdir())


def test_limits_are_checked_before_extraction(tmp_path):
    with pytest.raises(TableError, match="unpacks to more than 1 MB"):
        extract_archive(build_archive({"big": bytes(2**21)}), tmp_path, max_bytes=2**20)
    with pytest.raises(TableError, match="more than 1 files"):
        extract_archive(build_archive({"a": "", "b": ""}), tmp_path, max_files=1)
    assert not list(tmp_path.iterdir())


def test_truncated_archive_raises_table_error(tmp_path):
    with pytest.raises(TableError, match="not a whole zip"):
        extract_archive(io.BytesIO(build_archive({"a": "x"}).getvalue()[:-10]), tmp_path)
