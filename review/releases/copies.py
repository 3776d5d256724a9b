"""Records of copies outside the site, which a withdrawal cannot erase."""

import socket
from pathlib import Path

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from collector.corpus.models import Clip
from review.releases.models import Copy, Progress, Release, ResearchExport


def get_directory_address(directory: Path) -> str:
    return f"{socket.gethostname()}:{directory.resolve()}"


@transaction.atomic
def record_directory_copy(release: Release, kind: Copy.Kind, directory: Path) -> None:
    """Record that `directory` holds a copy of `release`, replacing any record of that `kind`."""
    address = get_directory_address(directory)
    Copy.objects.filter(kind=kind, address=address).delete()
    release.copies.create(kind=kind, address=address, state=Progress.DONE)


def get_outdated_copies() -> QuerySet[Copy]:
    """Return the unresolved copies of withdrawn releases."""
    copies = Copy.objects.filter(release__state=Release.State.WITHDRAWN, settled=False)
    return copies.select_related("release__campaign").defer("release__about", "release__changes")


def get_outdated_exports() -> QuerySet[ResearchExport]:
    return ResearchExport.objects.filter(is_outdated=True).select_related("campaign")


def mark_exports_outdated(clips: QuerySet[Clip]) -> None:
    """Flag the research exports that contain one of `clips`."""
    exported = clips.filter(campaign=OuterRef("campaign"), recorded_at__lte=OuterRef("created_at"))
    ResearchExport.objects.filter(Exists(exported)).update(is_outdated=True)
