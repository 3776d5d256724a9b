import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from collector.corpus.decisions import reopen_clip
from collector.corpus.withdrawal import withdraw_contributor
from collector.jobs.running import run_next_job
from prompts.models import Campaign
from review.releases.models import Copy, Entry, Release
from tests.review.releases.support import build_release, download_release
from tests.support.corpus import run_jobs

NEW_URL = "/staff/releases/new/test/"


def test_a_release_is_private_until_it_is_made_public(campaign, clips, client, as_maintainer):
    build = build_release(campaign)
    urls = [build.release.public_url, f"{build.base_url}.tar", f"{build.base_url}/README.md"]
    visibility_url = f"{build.release.get_absolute_url()}show/"
    assert [client.get(url).status_code for url in urls] == [404] * 3
    assert "Nothing is published" in client.get("/datasets/").text

    as_maintainer.post(visibility_url, {"public": "yes"})

    assert build.release.public_url in client.get("/datasets/").text
    assert download_release(client, build)
    assert "en-clean/test-00000.parquet" in client.get(f"{build.base_url}/SHA256SUMS").text
    assert client.get(f"{build.base_url}/croissant.json").json()["version"] == "1.0"
    as_maintainer.post(visibility_url, {"public": "no"})
    assert [client.get(url).status_code for url in urls] == [404] * 3


@pytest.mark.parametrize("frozen", [False, True])
def test_an_unbuilt_version_is_discarded_but_never_published(
    clips, as_maintainer, monkeypatch, frozen
):
    monkeypatch.setattr("review.releases.freezing.PAGE_SIZE", 1)
    detail_url = as_maintainer.post(NEW_URL, {"version": "1.0", "format": "nemo"}).url
    if frozen:
        run_jobs("release_freeze")

    response = as_maintainer.post(f"{detail_url}show/", {"public": "yes"}, follow=True)
    as_maintainer.post(f"{detail_url}discard/")
    run_jobs()

    assert ("has no finished build" if frozen else "is not frozen yet") in response.text
    assert not Release.objects.exists()


def test_freeze_job_applies_form_options(clips, as_maintainer):
    form_data = {"version": "1.0", "format": "nemo", "splits": "50/0/50", "publisher": "Us"}
    detail_url = as_maintainer.post(NEW_URL, form_data).url
    assert not Entry.objects.exists()
    assert "Not frozen yet" in as_maintainer.get("/staff/releases/").text
    assert "exists already" in as_maintainer.post(NEW_URL, form_data).text
    assert (
        "is not frozen yet"
        in as_maintainer.post(f"{detail_url}builds/", form_data, follow=True).text
    )

    run_jobs()

    release = Release.objects.ready().get()
    assert release.entries.count() == release.clip_count > 0
    assert (release.about["publisher"], release.builds.get().format) == ("Us", "nemo")
    assert release.about["shares"] == {"train": 50, "test": 50}


def test_failed_freeze_shows_error_and_frees_version(clips, as_maintainer, reviewer):
    form_data = {"version": "1.0", "format": "nemo"}
    detail_url = as_maintainer.post(NEW_URL, form_data).url
    reopen_clip(clips[0], reviewer=reviewer, reason="disagreement")

    run_next_job()

    assert "Freezing stopped. 1 clip recorded" in as_maintainer.get(detail_url).text
    assert as_maintainer.post(NEW_URL, form_data | {"allow_undecided": "on"}).status_code == 302
    run_jobs()
    assert Release.objects.get().state == Release.State.READY


def test_freeze_restarts_after_worker_crash(clips, as_maintainer):
    as_maintainer.post(NEW_URL, {"version": "1.0", "format": "nemo"})
    release = Release.objects.get()
    release.entries.create(clip=clips[0], text="Half written", duration=1)

    run_jobs()

    assert not release.entries.filter(text="Half written").exists()
    assert Release.objects.ready().get().clip_count == release.entries.count()


def test_built_version_cannot_be_discarded(campaign, clips, as_maintainer):
    detail_url = build_release(campaign).release.get_absolute_url()

    assert "cannot be discarded" in as_maintainer.post(f"{detail_url}discard/", follow=True).text
    assert (
        "exists already" in as_maintainer.post(NEW_URL, {"version": "1.0", "format": "nemo"}).text
    )
    assert 'value="1.1"' in as_maintainer.get(NEW_URL).text


def test_outdated_copy_is_listed_until_resolved(clips, release, as_maintainer):
    release()
    withdraw_contributor(clips[0].contributor)
    copy = Copy.objects.get()
    detail_url = copy.release.get_absolute_url()
    assert copy.address in as_maintainer.get(detail_url).text

    response = as_maintainer.post(f"{detail_url}copies/{copy.pk}/settle/", follow=True)

    assert copy.address not in response.text


def test_pages_escape_user_input(campaign, clips, as_maintainer):
    Campaign.objects.filter(pk=campaign.pk).update(name="<b>Bold</b>")
    campaign.consent_texts.update(text="<b>Bold</b>")
    release = build_release(Campaign.objects.get(pk=campaign.pk)).release

    for url in ("/staff/releases/", NEW_URL, release.get_absolute_url(), release.public_url):
        text = as_maintainer.get(url).text
        assert "&lt;b&gt;Bold" in text
        assert "<b>" not in text


@pytest.mark.parametrize("url", ["/staff/releases/", NEW_URL, "/datasets/", "/datasets/test/1.0/"])
def test_pages_make_a_constant_number_of_queries(campaign, clips, make_clip, as_maintainer, url):
    def count_queries():
        Release.objects.update(is_public=True)
        with CaptureQueriesContext(connection) as captured:
            assert as_maintainer.get(url).status_code == 200
        return len(captured)

    build_release(campaign)
    before = count_queries()
    make_clip(state="clean")
    build_release(campaign, name="nemo"), build_release(campaign, "1.1")

    assert count_queries() == before
