import pytest
from playwright.sync_api import expect

from collector.corpus.withdrawal import withdraw_contributor
from tests.review.releases.support import hash_archive
from tests.support.browser import PHONE, find_axe_violations, sign_in
from tests.support.corpus import run_jobs

pytestmark = [pytest.mark.heavy, pytest.mark.django_db(transaction=True)]


def test_release_is_frozen_published_downloaded_and_reissued(
    live_server, open_page, maintainer, make_clip
):
    kept_clip = make_clip(state="clean", reference="Any one can come.")
    withdrawn_clip = make_clip(state="raw", reference="Anyone can come.")
    make_clip(state="review")
    page, visitor = open_page(), open_page(**PHONE)
    sign_in(page, live_server, maintainer)

    page.goto(f"{live_server}/staff/releases/")
    page.get_by_role("link", name="New release of Test campaign").click()
    expect(page.get_by_role("link", name="any one")).to_be_visible()
    page.get_by_role("button", name="Freeze and build").click()
    expect(page.get_by_role("alert")).to_contain_text("1 clip recorded up to the cut-off")
    assert find_axe_violations(page) == []
    page.get_by_role("button", name="Use the latest complete cut-off").click()
    page.get_by_role("button", name="Freeze and build").click()
    expect(page.get_by_text("Not frozen yet")).to_be_visible()
    assert find_axe_violations(page) == []
    run_jobs("release_freeze")
    expect(page.get_by_text("0 of 2 clips")).to_be_visible()
    run_jobs()
    page.get_by_label("Recipient").fill("Phonetics lab")
    page.get_by_role("button", name="Create link").click()
    visitor.goto(page.locator("#share-url").inner_text())
    expect(visitor.get_by_text("This version is not public")).to_be_visible()
    page.get_by_role("link", name="Back to the release").click()
    page.get_by_role("button", name="Make it public").click()
    expect(page.get_by_text("anyone can download")).to_be_visible()
    assert find_axe_violations(page) == []

    visitor.goto(f"{live_server}/datasets/")
    visitor.get_by_role("link", name="Test campaign 1.0").click()
    with visitor.expect_download() as download:
        visitor.get_by_role("link", name="Download").click()
    assert "en-raw/test-00000.parquet" in hash_archive(download.value.path().read_bytes())
    assert find_axe_violations(visitor) == []
    assert visitor.evaluate("document.documentElement.scrollWidth <= innerWidth")

    withdraw_contributor(withdrawn_clip.contributor)
    run_jobs()
    visitor.reload()
    visitor.get_by_role("link", name="Get version 1.0-r1").click()
    expect(visitor.get_by_text("Since 1.0: 1 clip withdrawn")).to_be_visible()
    assert kept_clip.entries.get().release.is_public
