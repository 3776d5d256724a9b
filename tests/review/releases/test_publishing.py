"""Uploads, to a real S3 server and to a mock of the Hub, both on loopback."""

import hashlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from django.core.management import CommandError
from django.utils import timezone

from collector.corpus import storage
from collector.corpus.decisions import append_decision
from collector.corpus.withdrawal import withdraw_contributor
from collector.errors import InputError
from collector.jobs.models import Job, Priority
from collector.jobs.running import run_next_job
from review.releases.copies import get_outdated_copies
from review.releases.publishing import parse_destination, publish_build
from tests.review.releases.mock_hub import REPOSITORY, TOKEN, MockHub
from tests.review.releases.support import (
    build_release,
    download_release,
    hash_archive,
    hash_directory,
)
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.usefixtures("small_batches")
UPLOADS = Job.objects.filter(kind="release_publish")
HUB_URL = f"hf://datasets/{REPOSITORY}"


def hash_contents(files):
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def hash_objects(s3, bucket, prefix):
    client = s3.client()
    keys = [item["Key"] for item in client.list_objects_v2(Bucket=bucket).get("Contents", [])]
    contents = {key: client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}
    return hash_contents({key.removeprefix(prefix): content for key, content in contents.items()})


@pytest.fixture
def hub(monkeypatch):
    with MockHub() as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "text", ["", "bucket", "s3://", "s3://bucket/../x", "hf://name", "https://example.org/a/b"]
)
def test_invalid_destination_raises_error(text):
    with pytest.raises(InputError, match="must be s3://"):
        parse_destination(text, "parquet")


@pytest.mark.heavy
def test_a_site_on_s3_builds_serves_and_publishes(request, s3, settings, as_maintainer, release):
    settings.S3_BUCKET = s3.create_bucket()
    settings.STORAGES = settings.STORAGES | {
        "default": {"BACKEND": "collector.corpus.s3.BucketStorage"}
    }
    campaign, clips = request.getfixturevalue("campaign"), request.getfixturevalue("clips")
    Job.objects.create(kind="score", key="pending", priority=Priority.SCORE)
    build, bucket = build_release(campaign, name="nemo"), s3.create_bucket()

    copy = publish_build(build, f"s3://{bucket}/open/")
    run_jobs("release_publish")

    expected = hash_directory(release("1.0", "--format", "nemo"))
    assert hash_objects(s3, bucket, "open/test-1.0-nemo/") == expected
    archive = download_release(as_maintainer, build)
    assert hash_archive(archive) == expected
    assert download_release(as_maintainer, build, Range="bytes=700-") == archive[700:]
    withdraw_contributor(clips[0].contributor)
    run_jobs("erase")
    assert copy in get_outdated_copies()
    assert list(storage.store.list_files("releases/")) == []


@pytest.mark.heavy
def test_missing_bucket_error_includes_bucket_name(s3, campaign, clips):
    copy = publish_build(build_release(campaign), "s3://no-such-bucket")

    run_next_job(UPLOADS)

    copy.refresh_from_db()
    assert copy.state == "failed"
    assert "bucket no-such-bucket failed" in copy.error


def test_hub_upload_merges_and_tags_each_version(hub, campaign, clips, release):
    hub.branches["main"]["NOTES.md"] = b"somebody's own file"
    publish_build(build_release(campaign), HUB_URL)
    run_jobs()
    for clip in clips[:3]:
        append_decision(clip, outcome="rejected", reference="")

    publish_build(build_release(campaign, "1.1"), f"https://huggingface.co/datasets/{REPOSITORY}")
    run_jobs()

    notes = hash_contents({"NOTES.md": b"somebody's own file"})
    assert hash_contents(hub.tags["1.0"]) == hash_directory(release("1.0")) | notes
    assert hash_contents(hub.branches["main"]) == hash_directory(release("1.1")) | notes


def test_failed_hub_upload_leaves_main_unchanged_and_resumes(hub, campaign, clips, release):
    build = build_release(campaign)
    hub.commits_allowed = 1

    copy = publish_build(build, HUB_URL)
    run_next_job(UPLOADS)

    copy.refresh_from_db()
    assert (copy.state, hub.branches["main"]) == ("failed", {})
    assert "quota is used up" in copy.error
    hub.commits_allowed = 2
    publish_build(build, HUB_URL)
    run_jobs()
    assert hash_contents(hub.branches["main"]) == hash_directory(release())


def test_withdrawal_aborts_upload(hub, campaign, clips):
    copy = publish_build(build_release(campaign), HUB_URL)
    Job.objects.create(kind="score", key="pending", priority=Priority.SCORE)
    run_next_job(UPLOADS)

    withdraw_contributor(clips[0].contributor)
    run_jobs("release_publish", "reissue")

    assert hub.branches["main"] == {}
    assert list(get_outdated_copies()) == [copy]


def test_publish_option_uploads_to_each_destination(hub, clips, release, client):
    directory = release("1.0", "--publish", "site", "--publish", HUB_URL)

    assert hash_contents(hub.branches["main"]) == hash_directory(directory)
    archive = client.get("/datasets/test/1.0/test-1.0-parquet.tar").getvalue()
    assert hash_archive(archive) == hash_directory(directory)
    hub.commits_allowed = 0
    with pytest.raises(CommandError, match="quota is used up"):
        release("1.1", "--publish", HUB_URL)


@pytest.mark.parametrize(
    ("options", "expected"), [([], "private"), (["--public-repository"], "public")]
)
def test_a_new_hub_repository_is_private_by_default(hub, clips, release, options, expected):
    release("1.0", "--publish", HUB_URL, *options)

    assert hub.visibility == expected


@pytest.mark.parametrize(
    ("visibility", "options"), [("public", []), ("private", ["--public-repository"])]
)
def test_existing_repository_with_other_visibility_gets_no_file(
    hub, clips, release, visibility, options
):
    hub.visibility = visibility

    with pytest.raises(CommandError, match=f"exists and is {visibility}"):
        release("1.0", "--publish", HUB_URL, *options)

    assert hub.branches == {"main": {}}


def test_existing_tag_is_moved(hub, clips, release):
    hub.tags["1.0"] = {"README.md": b"another build"}

    directory = release("1.0", "--publish", HUB_URL)

    assert hash_contents(hub.tags["1.0"]) == hash_directory(directory)


def test_hub_upload_resumes_after_retry_after_delay(hub, campaign, clips, release):
    copy = publish_build(build_release(campaign), HUB_URL)
    hub.rate_limited_commits = 4  # more than the job's attempts

    for _ in range(4):
        started_at = timezone.now()
        run_next_job(UPLOADS)
        assert 1 <= (UPLOADS.get().due_at - started_at).total_seconds() < 60
        UPLOADS.update(due_at=started_at)
    run_next_job(UPLOADS)

    copy.refresh_from_db()
    assert (copy.state, len(hub.statuses)) == ("done", 1)
    assert hash_contents(hub.branches["main"]) == hash_directory(release())


@pytest.mark.parametrize(
    ("code", "expected"), [("RequestTimeout", "running"), ("InvalidArgument", "failed")]
)
def test_s3_status_400_is_retried_only_if_transient(campaign, clips, monkeypatch, code, expected):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.end_headers()

        def do_PUT(self):
            self.send_response(400)
            self.end_headers()
            self.wfile.write(f"<Error><Code>{code}</Code><Message/></Error>".encode())

    copy = publish_build(build_release(campaign), "s3://bucket")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        run_next_job(UPLOADS)
        server.shutdown()

    copy.refresh_from_db()
    assert copy.state == expected
    assert code in UPLOADS.get().error
