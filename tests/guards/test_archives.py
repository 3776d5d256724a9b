"""Paths in an uploaded zip's table cannot resolve to files outside the archive."""

import io
import stat
import zipfile

import pytest

from collector.studies.models import Recording
from tests.collector.studies.factories import create_study, encode_table, encode_wav, make_tone
from tests.support.calls import post

ROWS = {
    "design": lambda file: [
        {"filename": file, "target": "bat", "alternative": "pat"},
        {"filename": "a.wav", "target": "pat", "alternative": "bat"},
    ],
    "triplets": lambda file: [{"file": file, "answer": "246"}],
    "trials": lambda file: [
        {"x": file, "a": "a.wav", "b": "b.wav", "text": "Hello", "system_a": 1, "system_b": 2}
    ],
}


@pytest.mark.parametrize("step", ROWS)
def test_zip_table_cannot_read_server_files_by_path_or_symlink(as_maintainer, tmp_path, step):
    study, private = create_study("xab" if step == "trials" else "drt"), tmp_path / "private.wav"
    private.write_bytes(encode_wav(make_tone(777)))

    def send(named):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("table.csv", encode_table(ROWS[step](named)))
            for name in "xab":
                archive.writestr(f"{name}.wav", encode_wav(make_tone(200 + ord(name))))
            link = zipfile.ZipInfo("link")
            link.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(link, str(tmp_path))
        files = {"archive": ("audio.zip", file.getvalue())}
        return post("studies:add", study.pk, step, audio="raw", files=files).send(as_maintainer)

    climbing = f"../../../../../../..{private}"
    for named in (str(private), climbing, climbing.replace("/", "\\")):
        assert "lies outside the archive" in send(named).text
    assert "does not exist" in send("link/private.wav").text
    assert not Recording.objects.exists()
    assert send("x.wav").status_code == 302
