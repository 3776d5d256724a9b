import pytest

from tests.browser.main_job import run_main_job
from tests.support.site import Site

pytestmark = pytest.mark.heavy


def test_play_verify_review_release_benchmark(open_page, tmp_path):
    with Site() as site:
        run_main_job(site, open_page, tmp_path)
