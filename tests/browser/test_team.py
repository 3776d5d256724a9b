"""Chromium tests of creating and accepting staff invitations."""

import pytest
from django.contrib.auth.models import User

from review.team.invitations import create_invitation
from review.team.models import Invitation
from tests.support.browser import sign_in

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.heavy


def submit_join_form(page):
    page.fill("[name=username]", "newcomer")
    for name in ("password1", "password2"):
        page.fill(f"[name={name}]", "a long enough phrase")
    page.get_by_role("button", name="Create account").click()


def test_new_invitation_link_loads_in_tab_of_used_link(live_server, page):
    page.goto(f"{live_server.url}/staff/join/#used")
    submit_join_form(page)
    expect(page.get_by_text("used or expired")).to_be_visible()
    page.goto(live_server.url + create_invitation(as_maintainer=False))
    expect(page.get_by_text("used or expired")).to_be_hidden(timeout=5000)
    submit_join_form(page)
    page.wait_for_url("**/staff/")
    assert User.objects.get().username == "newcomer"


def test_a_double_click_and_a_reload_create_one_invitation(live_server, page, maintainer):
    sign_in(page, live_server.url, maintainer)
    page.goto(f"{live_server.url}/staff/team/")
    page.get_by_role("button", name="Make a link").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 10); }"
    )
    expect(page.locator("#invitation")).to_be_visible()
    page.reload()
    assert Invitation.objects.count() == 1
