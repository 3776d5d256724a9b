"""A site and a backup created by release 0.1.0 load without data loss in the current code.

The current code is driven only by commands, HTTP and SQL, so refactoring does not affect this test.
"""

import hashlib
import json
import tarfile
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
import requests

from tests.support.services import wait_until
from tests.support.site import Site
from tests.upgrade.release_0_1_0 import run_script
from tests.upgrade.snapshots import contains_value, find_changed_columns, hash_files, read_tables

pytestmark = pytest.mark.heavy

BUILD_SCRIPT = Path(__file__).with_name("build_site_0_1_0.py")
JOB_KINDS = [
    "benchmark",
    "calibrate",
    "erase",
    "machine_listener",
    "reissue",
    "release_build",
    "release_freeze",
    "release_publish",
    "score",
    "seat",
    "stimuli",
    "survey",
    "verify",
]
# `table.column` for each column whose values a migration rewrites on purpose, with the reason.
REWRITTEN_COLUMNS = {
    "prompts_campaign.kind",  # becomes default_kind, whose values are prompt kinds
    "listening_study.countries",  # the stored default list becomes empty: follow the language
}


@dataclass
class OldSite:
    site: Site
    create_environment: object
    backup_path: Path
    manifest: dict
    tables: dict
    file_hashes: dict
    bucket: str


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def old_site(request, s3_server, tmp_path_factory):
    def create_environment():
        if request.param == "sqlite":
            return s3_server.environment
        return s3_server.environment | request.getfixturevalue("postgres").create_database()

    directory, bucket = tmp_path_factory.mktemp("upgrade"), s3_server.create_bucket()
    with Site(**create_environment()) as site:
        run_script(BUILD_SCRIPT, directory, bucket, environment=site.environment)
        manifest = json.loads((directory / "manifest.json").read_text())
        assert manifest["job_kinds"] == JOB_KINDS
        tables, file_hashes = read_tables(site), hash_files(site)
        yield OldSite(
            site,
            create_environment,
            directory / "backup.zip",
            manifest,
            tables,
            file_hashes,
            bucket,
        )


def fetch_response(site, path, token=None, session=requests):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    response = session.get(site.url + path, headers=headers, allow_redirects=False)
    assert response.status_code == 200, f"{path}: {response.status_code}"
    return response


def sign_in(site, credentials):
    session = requests.Session()
    fetch_response(site, "/staff/sign-in/", session=session)
    form = credentials | {"csrfmiddlewaretoken": session.cookies["csrftoken"]}
    session.post(f"{site.url}/staff/sign-in/", form, allow_redirects=False)
    return session


def assert_links_work(site, manifest):
    for path in manifest["pages"]:
        fetch_response(site, path)
    for path, token, expected in manifest["json_responses"]:
        actual = fetch_response(site, path, token).json()
        assert contains_value(actual, expected), f"{path}: {actual} does not contain {expected}"
    for path, token, expected in manifest["downloads"]:
        assert hashlib.sha256(fetch_response(site, path, token).content).hexdigest() == expected
    _, token, _ = manifest["json_responses"][0]
    archive = fetch_response(site, "/api/v1/campaigns/test/me/archive/", token)
    assert sum(name.endswith(".flac") for name in ZipFile(BytesIO(archive.content)).namelist()) == 3
    assert fetch_response(site, "/datasets/removed.txt").text.split() == [
        manifest["removed_clip_id"]
    ]
    session = sign_in(site, manifest["maintainer"])
    for path in manifest["staff_pages"]:
        fetch_response(site, path, session=session)


def count_archived_clips(site, path):
    with tarfile.open(fileobj=BytesIO(fetch_response(site, path).content)) as archive:
        return len({Path(n).name for n in archive.getnames() if n.endswith((".flac", ".mp3"))})


def assert_jobs_complete(site, old_site, s3_server):
    def is_queue_empty():
        jobs = site.query("SELECT kind, state, error FROM jobs_job")
        assert [job for job in jobs if job[1] == "failed"] == []
        # Calibration reschedules itself for as long as the panel has no threshold.
        return all(kind == "calibrate" and not error for kind, _, error in jobs)

    wait_until(is_queue_empty, 600, "the queued jobs")
    assert site.get_health()["models_ready"]
    assert site.query("SELECT count(*) FROM corpus_clip WHERE state = 'pending'") == [(0,)]
    assert site.query("SELECT count(*) FROM verification_verdict") == [(3,)]
    fetch_response(site, *old_site.manifest["queued_round"])
    assert count_archived_clips(site, "/datasets/other/1.0-r1/other-1.0-r1-audiofolder.tar") == 2
    assert count_archived_clips(site, "/datasets/small/1.0/small-1.0-commonvoice.tar") == 1
    assert site.query("SELECT state FROM releases_release WHERE version = '2.0'") == [("ready",)]
    for table in ("benchmark_benchmark", "accents_survey", "releases_copy"):
        assert site.query(f"SELECT state FROM {table}") == [("done",), ("done",)], table
    assert site.query("SELECT count(*) FROM listening_machineanswer") == [(4,)]
    assert site.query("SELECT DISTINCT state FROM listening_stimulus") == [("ready",)]
    assert "unreferenced/file.flac" not in hash_files(site)
    client, key = s3_server.client(), "copy/small-1.0-audiofolder/SHA256SUMS"
    assert client.head_object(Bucket=old_site.bucket, Key=key)["ContentLength"]
    client.delete_object(Bucket=old_site.bucket, Key=key)  # the next test must upload it again


def assert_site_is_complete(site, old_site, s3_server, *, reset_columns=frozenset()):
    changed_columns = find_changed_columns(old_site.tables, read_tables(site))
    file_hashes = hash_files(site)
    print("Changed columns:", changed_columns)
    published_labels = site.query(
        "SELECT label FROM corpus_contributor c "
        "JOIN corpus_publishedregion r ON r.id = c.published_region_id"
    )
    assert published_labels.count(("EH8",)) == 5
    server = site.serve()
    try:
        assert_jobs_complete(site, old_site, s3_server)
        assert_links_work(site, old_site.manifest)
    finally:
        site.kill(server, with_children=True)
        print(site.log[-6000:])
    assert changed_columns - REWRITTEN_COLUMNS - reset_columns == set()
    assert file_hashes == old_site.file_hashes


def test_a_site_of_0_1_0_opens_with_the_current_code(old_site, s3_server):
    old_site.site.run("migrate")
    assert_site_is_complete(old_site.site, old_site, s3_server)


def test_a_backup_of_0_1_0_restores_with_the_current_code(old_site, s3_server, tmp_path):
    removal_list = tmp_path / "removed.txt"
    removal_list.write_text(old_site.manifest["removed_clip_id"])
    with Site(**old_site.create_environment()) as site:
        site.run("migrate")  # the site already has the current tables
        assert "serves no voice" in site.run("restore", old_site.backup_path).stdout
        site.run("removals", removal_list)
        # A restored site has loaded no model yet.
        reset_columns = {"verification_panel.ready"}
        assert_site_is_complete(site, old_site, s3_server, reset_columns=reset_columns)
