import pytest
from django.utils import timezone
from playwright.sync_api import expect

from collector.corpus.models import Clip, RestoreHold
from tests.support.browser import PHONE, find_axe_violations, sign_in

pytestmark = [pytest.mark.heavy, pytest.mark.django_db(transaction=True)]


def test_maintainer_releases_restore_hold(live_server, open_page, maintainer, make_clip, tmp_path):
    (tmp_path / "removed.txt").write_text(f"{make_clip().pk}\n")
    RestoreHold.objects.create(removals_complete_until=timezone.now())
    page, visitor = open_page(), open_page(**PHONE)
    assert visitor.goto(f"{live_server}/datasets/").status == 503
    assert find_axe_violations(visitor) == []

    sign_in(page, live_server, maintainer)
    page.goto(f"{live_server}/staff/")
    page.get_by_role("button", name="Open the site").click()
    expect(page.get_by_role("alert")).to_contain_text("Either choose a file")
    assert find_axe_violations(page) == []
    page.get_by_label("Removal list").set_input_files(tmp_path / "removed.txt")
    page.get_by_role("button", name="Open the site").click()
    expect(page.get_by_text("The site is open. 1 clip erased.")).to_be_visible()
    assert not Clip.objects.exists()
    assert visitor.reload().status == 200
