"""Expiring links that give one recipient access to a release that is not public."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from collector.errors import InputError
from collector.web.tokens import generate_token, hash_token
from review.releases.freezing import ensure_current
from review.releases.models import Copy, Progress, Release, ShareLink

QUERY_PARAMETER = "key"
MAX_DAYS = 365


@transaction.atomic
def create_link(release: Release, *, recipient: str, days: int) -> str:
    """Return a relative URL for `recipient`, valid for `days`. Only the token's hash is stored."""
    ensure_current(release)
    if not release.builds.filter(state=Progress.DONE).exists():
        raise InputError(f"Release {release} has no finished build to share.", "not_built")
    token, expires_at = generate_token(), timezone.now() + timedelta(days=days)
    release.links.create(recipient=recipient, token_hash=hash_token(token), expires_at=expires_at)
    return f"{release.public_url}?{QUERY_PARAMETER}={token}"


def get_links(release: Release) -> QuerySet[ShareLink]:
    """Return the links of `release`, its original and its reissues, which share `frozen_at`."""
    return ShareLink.objects.filter(
        release__campaign=release.campaign_id, release__frozen_at=release.frozen_at
    )


def find_link(release: Release, token: str) -> ShareLink | None:
    """Return the link with `token`, even if it has expired."""
    return get_links(release).filter(token_hash=hash_token(token)).first() if token else None


def record_download(link: ShareLink, release: Release) -> None:
    """Record a `Copy` of `release` for `link.recipient`, so that a withdrawal flags it."""
    copy = {"kind": Copy.Kind.LINK, "address": link.recipient, "state": Progress.DONE}
    if not release.copies.filter(**copy).exists():
        release.copies.create(**copy)
