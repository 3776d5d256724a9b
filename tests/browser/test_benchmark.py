# ruff: noqa: F811 (the fixtures are imported)
import pytest
from playwright.sync_api import expect

from review.benchmark.analysis.results import compute_results
from review.benchmark.report.assembly import render_report_file
from review.benchmark.report.charts import render_figures
from review.benchmark.report.context import ReportContext
from tests.review.benchmark.fakes import decode_log, make_release  # noqa: F401
from tests.review.benchmark.simulation import simulate_benchmark
from tests.support.browser import PHONE, find_axe_violations, sign_in
from tests.support.corpus import run_jobs

pytestmark = pytest.mark.heavy


def has_no_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth <= 360")


def test_published_benchmark_plays_audio_for_a_visitor(
    live_server,
    open_page,
    maintainer,
    make_release,
    decode_log,
):
    make_release()
    page = open_page()
    sign_in(page, live_server, maintainer)
    page.goto(f"{live_server}/staff/benchmarks/")
    page.get_by_label("Models").fill("fake/good\nfake/poor")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("0 of 3 clips").first).to_be_visible()
    page.get_by_label("Models").fill("half/typed")

    run_jobs("benchmark")
    expect(page.get_by_role("link", name="Read the report")).to_be_visible()
    expect(page.get_by_label("Models")).to_have_value("half/typed")
    assert find_axe_violations(page) == []
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Anyone can read")).to_be_visible()

    visitor = open_page(color_scheme="dark", **PHONE)
    visitor.goto(f"{live_server}/benchmarks/")
    visitor.get_by_role("link", name="Test campaign 1.0").click()
    expect(visitor.locator("#leaderboard tbody th").first).to_have_text("fake/good")
    played = visitor.locator("audio").first.evaluate("a => a.play().then(() => a.duration)")
    assert played == pytest.approx(0.25)
    assert has_no_overflow(visitor)
    assert find_axe_violations(visitor) == []


def test_report_file_makes_no_other_request(open_page, tmp_path):
    results = compute_results(*simulate_benchmark(60, 2))
    report = tmp_path / "report.html"
    report.write_text(
        render_report_file(ReportContext(results, render_figures(results))), encoding="utf-8"
    )
    page = open_page(**PHONE)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert requests == [report.as_uri()]
    assert page.locator("figure svg").count() == 6
    assert has_no_overflow(page)
    assert find_axe_violations(page) == []
