"""Removal list parsing, erasure of the listed clips, and release of the restore hold."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from uuid import UUID
from zipfile import ZipFile, is_zipfile

from django.db import transaction
from more_itertools import chunked

from collector.corpus.models import Clip, Contributor, Removal, RestoreHold
from collector.corpus.withdrawal import withdraw_clips, withdraw_contributor
from collector.errors import InputError
from collector.operations.backups import REMOVALS_FILE, get_removals_time, open_backup
from prompts.models import Campaign

BATCH_SIZE = 500
CLIP_ID = re.compile(r"\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\b", re.IGNORECASE)
STALE_LIST_MESSAGE = (
    "The removal list is not current: it is no later than the backup, or lacks ids that the backup "
    "already lists. Its clips are erased, and the site still serves no voice."
)


@dataclass(frozen=True)
class RemovalList:
    clip_ids: set[UUID]
    # A site or a backup also has the rows, whose fingerprints keep the clips from being imported.
    rows: list[Removal] = field(default_factory=list)
    complete_until: datetime | None = None  # known for a backup only


def load_removal_list(path: Path) -> RemovalList:
    with path.open("rb") as file:
        return read_removal_list(file, str(path))


def read_removal_list(file: IO[bytes], name: str) -> RemovalList:
    """Parse `file`, a copy of `removed.txt` or a backup. Error messages use `name`."""
    if is_zipfile(file):
        with open_backup(file, name) as (archive, metadata):
            return read_backup_removals(archive, metadata)
    file.seek(0)
    return RemovalList(_parse_clip_ids(file.read(), name))


def read_backup_removals(archive: ZipFile, metadata: dict[str, Any]) -> RemovalList:
    table = Removal._meta.db_table
    fields = {each.attname: each for each in Removal._meta.concrete_fields}
    rows = []
    with archive.open(f"tables/{table}.jsonl") as lines:
        for line in lines:
            cells = zip(metadata["columns"][table], json.loads(line), strict=True)
            values = {name: fields[name].to_python(cell) for name, cell in cells if name in fields}
            rows.append(Removal(**values))
    clip_ids = _parse_clip_ids(archive.read(REMOVALS_FILE), REMOVALS_FILE)
    return RemovalList(clip_ids, rows, get_removals_time(archive, metadata))


def _parse_clip_ids(data: bytes, name: str) -> set[UUID]:
    text = data.decode("ascii", "ignore").replace("\0", "")  # ids are ASCII, also in UTF-16
    clip_ids: set[UUID] = set()
    for line_number, line in enumerate(text.splitlines(), 1):
        matches = CLIP_ID.findall(line)
        # Erasure is irreversible, so a table of clips must not pass for a removal list.
        if matches and re.search(r"\w", CLIP_ID.sub("", line)):
            raise InputError(f"{name} is not a removal list: line {line_number} is not a clip id.")
        clip_ids.update(map(UUID, matches))
    if text.strip() and not clip_ids:
        raise InputError(f"{name} contains no clip ids.")
    return clip_ids


@transaction.atomic
def erase_listed_clips(removal_lists: Sequence[RemovalList]) -> int:
    """Record every id in `removal_lists`, erase the matching clips, and return the clip count."""
    campaign_ids = set(Campaign.objects.values_list("pk", flat=True))
    rows = [row for removal_list in removal_lists for row in removal_list.rows]
    for row in rows:
        if row.campaign_id not in campaign_ids:
            row.campaign_id = None
    Removal.objects.bulk_create(rows, BATCH_SIZE, ignore_conflicts=True)
    erased_count = 0
    for clip_ids in chunked(merge_clip_ids(removal_lists), BATCH_SIZE):
        clips = Clip.objects.filter(pk__in=clip_ids)
        contributor_ids = list(clips.values_list("contributor", flat=True))
        erased_count += withdraw_clips(clips)
        for contributor in Contributor.objects.filter(pk__in=contributor_ids, clips=None):
            withdraw_contributor(contributor)
        Removal.objects.bulk_create([Removal(clip_id=pk) for pk in clip_ids], ignore_conflicts=True)
    return erased_count


def merge_clip_ids(removal_lists: Sequence[RemovalList]) -> set[UUID]:
    return {pk for removal_list in removal_lists for pk in removal_list.clip_ids}


@transaction.atomic
def apply_removal_lists(removal_lists: Sequence[RemovalList]) -> int:
    """Erase the clips in `removal_lists` and return their count; end the hold if up to date."""
    hold = RestoreHold.objects.first()
    if hold and _are_lists_current(removal_lists, hold.removals_complete_until):
        end_hold()
    return erase_listed_clips(removal_lists)


def _are_lists_current(removal_lists: Sequence[RemovalList], backup_time: datetime) -> bool:
    """Return whether `removal_lists` postdate `backup_time`.

    Removal lists are append-only, so one that lacks an id from before `backup_time` is older.
    """
    later_lists = [
        each
        for each in removal_lists
        if each.complete_until is None or each.complete_until > backup_time
    ]
    earlier_ids = Removal.objects.filter(withdrawn_at__lte=backup_time).values_list("pk", flat=True)
    return bool(later_lists) and merge_clip_ids(later_lists).issuperset(earlier_ids)


def end_hold() -> None:
    RestoreHold.objects.all().delete()
