from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from review.team.invitations import create_invitation, set_role
from review.team.models import Invitation

pytestmark = pytest.mark.django_db


def join_team(link, name):
    secret = "a long enough phrase"
    fields = {"username": name, "password1": secret, "password2": secret}
    Client().post("/staff/join/", {"token": link.partition("#")[2], **fields})
    return User.objects.filter(username=name).first()


def test_invitation_creates_one_reviewer(as_maintainer):
    link = as_maintainer.post("/staff/team/", {"role": "reviewer"}, follow=True).context["link"]
    joined = join_team(link, "first")
    assert (joined.is_staff, joined.is_superuser) == (True, False)
    assert join_team(link, "second") is None


def test_expired_or_missing_token_creates_no_user():
    link = create_invitation(as_maintainer=False)
    Invitation.objects.update(expires_at=timezone.now())
    assert join_team(link, "late") is None
    assert join_team("", "stranger") is None


def test_bootstrap_invitations_expire_once_a_maintainer_exists():
    earlier, latest = (create_invitation(as_maintainer=True, is_first=True) for _ in range(2))
    assert join_team(latest, "owner").is_superuser
    assert join_team(earlier, "stranger") is None


def test_last_maintainer_cannot_be_demoted(as_maintainer, maintainer):
    as_maintainer.post(f"/staff/team/members/{maintainer.pk}/", {"role": "removed"})
    assert User.objects.get(pk=maintainer.pk).is_active


def test_a_removed_reviewer_is_signed_out(as_maintainer, as_reviewer, reviewer):
    assert as_reviewer.get("/staff/password/").status_code == 200
    as_maintainer.post(f"/staff/team/members/{reviewer.pk}/", {"role": "removed"})
    assert as_reviewer.get("/staff/password/").status_code == 302


def test_failed_logins_lock_out_the_address(reviewer):
    def sign_in(password, address="127.0.0.1"):
        fields = {"username": "reviewer", "password": password}
        return Client().post("/staff/sign-in/", fields, REMOTE_ADDR=address).status_code

    assert [sign_in("guess") for _ in range(5)] == [200] * 4 + [429]
    assert sign_in("pw") == 429
    assert sign_in("pw", "127.0.0.2") == 302
    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in("pw") == 302


def test_a_reload_after_inviting_creates_no_second_invitation(as_maintainer):
    page = as_maintainer.post("/staff/team/", {"role": "reviewer"}, follow=True)
    assert page.request["REQUEST_METHOD"] == "GET"
    assert page.context["link"]
    assert not as_maintainer.get("/staff/team/").context["link"]
    assert Invitation.objects.count() == 1


@pytest.mark.parametrize("role", ["reviewer", "removed"])
def test_a_former_maintainer_cannot_use_their_own_invitation(as_maintainer, maintainer, role):
    link = as_maintainer.post("/staff/team/", {"role": "maintainer"}, follow=True).context["link"]
    User.objects.create_superuser("successor")
    set_role(maintainer, role)
    assert join_team(link, "returning") is None
