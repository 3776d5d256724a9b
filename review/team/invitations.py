"""Invitation links and role changes."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from collector.errors import InputError
from collector.web.tokens import generate_token, hash_token
from review.team.models import Invitation

VALID_DAYS = 7
ROLES = ("reviewer", "maintainer", "removed")


def get_maintainers() -> QuerySet[User]:
    return User.objects.filter(is_active=True, is_superuser=True)


def create_invitation(
    *, as_maintainer: bool, label: str = "", is_first: bool = False, created_by: User | None = None
) -> str:
    """Create an invitation and return its path, with the token in the unlogged URL fragment."""
    token = generate_token()
    Invitation.objects.create(
        token_hash=hash_token(token),
        as_maintainer=as_maintainer,
        label=label,
        is_first=is_first,
        created_by=created_by,
        expires_at=timezone.now() + timedelta(days=VALID_DAYS),
    )
    return f"{reverse('team:join')}#{token}"


def get_valid_invitations() -> QuerySet[Invitation]:
    unexpired = Invitation.objects.filter(expires_at__gt=timezone.now())
    return unexpired.filter(is_first=False) if get_maintainers().exists() else unexpired


@transaction.atomic
def accept_invitation(token: str, user: User) -> None:
    """Consume the invitation with `token` and save `user`. Raise InputError if it is invalid."""
    invitation = (
        get_valid_invitations().select_for_update().filter(token_hash=hash_token(token)).first()
    )
    if invitation is None:
        raise InputError(
            "This link is incomplete, used or expired. Ask a maintainer for a new one."
        )
    invitation.delete()
    user.is_staff, user.is_superuser = True, invitation.as_maintainer
    user.save()


@transaction.atomic
def set_role(user: User, role: str) -> None:
    """Set the role of `user`. "removed" deactivates the account and keeps its decisions."""
    if role not in ROLES:
        raise InputError(f"role must be one of {', '.join(ROLES)}, not {role!r}.")
    maintainers = list(get_maintainers().select_for_update().order_by("pk"))
    if role != "maintainer" and maintainers == [user]:
        raise InputError(
            "Cannot remove the last maintainer. Assign the role to another user first."
        )
    user.is_active, user.is_superuser = role != "removed", role == "maintainer"
    user.save(update_fields=["is_active", "is_superuser"])
    if role != "maintainer":
        # They have seen these links, and could use one to regain access.
        Invitation.objects.filter(created_by=user).delete()
