import pytest
from django.http import Http404

from collector.corpus import storage
from collector.corpus.playback import serve_stored_file


@pytest.mark.parametrize(
    ("asked", "status", "body", "content_range"),
    [
        ("", 200, b"0123456789", None),
        ("bytes=0-1", 206, b"01", "bytes 0-1/10"),
        ("bytes=-3", 206, b"789", "bytes 7-9/10"),
        ("bytes=-30", 206, b"0123456789", "bytes 0-9/10"),
        ("bytes=6-", 206, b"6789", "bytes 6-9/10"),
        ("bytes=8-99", 206, b"89", "bytes 8-9/10"),
        ("bytes=10-", 416, b"", "bytes */10"),
        ("bytes=-0", 416, b"", "bytes */10"),
        ("bytes=0-1,4-5", 200, b"0123456789", None),
    ],
)
def test_range_request_returns_requested_bytes(rf, asked, status, body, content_range):
    storage.save_file("a/b.flac", b"0123456789")
    response = serve_stored_file(rf.get("/", headers={"Range": asked}), "a/b.flac")
    assert (response.status_code, b"".join(response)) == (status, body)
    assert response.get("Content-Range") == content_range


def test_missing_file_is_not_found(rf):
    with pytest.raises(Http404):
        serve_stored_file(rf.get("/"), "a/b.flac")
