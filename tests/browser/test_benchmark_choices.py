# ruff: noqa: F811 (the fixtures are imported)
import pytest
from playwright.sync_api import expect

from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_clips
from tests.review.benchmark.fakes import make_release  # noqa: F401
from tests.review.releases.support import build_release
from tests.support.browser import find_axe_violations, sign_in
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.heavy


def test_an_ambiguous_upload_is_scored_on_the_chosen_column_and_the_test_split(
    live_server, page, maintainer, make_release, tmp_path
):
    release = make_release([""] * 5, shares={"train": 60, "test": 40})
    rows = "".join(
        f"{e.clip_id},{e.text},we walked\n" for e in release.entries.filter(split="test")
    )
    path = tmp_path / "ours.csv"
    path.write_text(f"id,text,whisper_output\n{rows}")
    sign_in(page, live_server, maintainer)
    page.goto(f"{live_server}/staff/benchmarks/")
    page.get_by_label("Models").fill("")
    page.get_by_label("Predictions made elsewhere").set_input_files(path)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Which column of ours.csv")).to_be_visible()
    assert find_axe_violations(page) == []

    page.get_by_label("Their column").fill("whisper_output")
    page.get_by_label("Predictions made elsewhere").set_input_files(path)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("2 clips in the test split")).to_be_visible()
    run_jobs("benchmark")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_role("row", name="column “whisper_output”")).to_contain_text("71.4%")

    withdraw_clips(Clip.objects.all())
    page.reload()
    expect(page.get_by_text("The report is down")).to_be_visible()


def test_removing_the_only_public_build_is_confirmed(
    live_server, page, maintainer, campaign, make_release
):
    release = make_release()
    build_release(campaign)
    sign_in(page, live_server, maintainer)
    page.goto(f"{live_server}{release.get_absolute_url()}")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("heading", name="Remove the only download?")).to_be_visible()
    assert find_axe_violations(page) == []
    page.get_by_role("button", name="Remove and take it down").click()
    expect(page.get_by_text("The site keeps no build")).to_be_visible()
