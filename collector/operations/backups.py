"""Write a backup: one zip file that restores into either database and either store.

It contains `backup.json` (the migrations and each table's columns), `tables/<table>.jsonl` (one
list of values per line), `files/<name>`, and `removals.txt` (one withdrawn clip id per line).
"""

import base64
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from django.apps import apps
from django.apps.registry import Apps
from django.db import connection, models
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from tqdm import tqdm

from collector.corpus.models import Clip, Removal, RestoreHold
from collector.corpus.storage import store
from collector.errors import InputError

METADATA_FILE = "backup.json"
REMOVALS_FILE = "removals.txt"
FORMAT_VERSION = 1
# Django recreates some of these; the others record processes and sign-in sessions.
TRANSIENT_TABLE_PREFIXES = (
    "auth_group",
    "auth_permission",
    "auth_user_",
    "axes_",
    "django_",
    "jobs_worker",
)
# Withdrawal finds the files in these directories through their rows.
AUDIO_DIRECTORIES = ("clips/", "releases/", "studies/")
AUDIO_FILE_REFERENCE = re.compile(f'"((?:{"|".join(AUDIO_DIRECTORIES)})[^"]+)"')


def get_persistent_models(registry: Apps) -> list[type[models.Model]]:
    all_models = registry.get_models(include_auto_created=True)
    return [
        m
        for m in all_models
        if not m._meta.proxy and not m._meta.db_table.startswith(TRANSIENT_TABLE_PREFIXES)
    ]


def write_backup(path: Path) -> tuple[int, list[str]]:
    """Write a backup to `path`. Return the clip count and the ids of clips with missing audio."""
    if path.exists():
        raise InputError(f"{path} exists already.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.touch(mode=0o600)
    try:
        with partial.open("wb") as file:
            with ZipFile(file, "w") as archive:
                with _open_snapshot():
                    referenced_files = write_tables(archive)
                    masters = dict(Clip.objects.values_list("audio", "pk"))
                copied = _write_files(archive, referenced_files)
                # Read last, so that a clip withdrawn meanwhile does not come back either.
                removed = set(Removal.objects.values_list("pk", flat=True))
                archive.writestr(REMOVALS_FILE, "".join(f"{pk}\n" for pk in sorted(removed)))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    included = {name: pk for name, pk in masters.items() if pk not in removed}
    return len(included), [str(pk) for name, pk in included.items() if name not in copied]


@contextmanager
def _open_snapshot() -> Iterator[None]:
    """Open a read snapshot that, unlike `atomic()` on SQLite, blocks no writer."""
    postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if postgres else "BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("COMMIT")


def write_tables(archive: ZipFile) -> set[str]:
    """Write the tables and `backup.json` to `archive`; return the referenced audio file names."""
    hold = RestoreHold.objects.first()
    removals_time = hold.removals_complete_until if hold else timezone.now()
    columns, referenced_files = {}, set()
    for model in tqdm(get_persistent_models(apps), "Tables", disable=None):
        table, fields = model._meta.db_table, model._meta.local_concrete_fields
        columns[table] = [field.attname for field in fields]
        member = ZipInfo(f"tables/{table}.jsonl")
        member.compress_type = ZIP_DEFLATED
        with archive.open(member, "w", force_zip64=True) as lines:
            for row in model._base_manager.order_by().values_list(*columns[table]).iterator():
                line = json.dumps(row, default=_serialise_value)
                lines.write(f"{line}\n".encode())
                referenced_files.update(find_file_references(table, line))
    migrations = sorted(MigrationRecorder(connection).applied_migrations())
    metadata = {
        "format": FORMAT_VERSION,
        "migrations": migrations,
        "columns": columns,
        "removals_complete_until": removals_time.isoformat(),
    }
    archive.writestr(METADATA_FILE, json.dumps(metadata))
    return referenced_files


def find_file_references(table: str, line: str) -> list[str]:
    """Return the audio file names in the JSON row `line`. Skip job tables: they list erasures."""
    return [] if table.startswith("jobs_") else AUDIO_FILE_REFERENCE.findall(line)


def exclude_orphan_files(names: Iterable[str], referenced_files: set[str]) -> list[str]:
    """Return `names` without audio outside `referenced_files`, which withdrawal could not erase."""
    return [n for n in names if n in referenced_files or not n.startswith(AUDIO_DIRECTORIES)]


@contextmanager
def open_backup(file: Path | IO[bytes], name: str) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    """Open the backup `file`; yield its archive and metadata. Error messages use `name`."""
    try:
        with ZipFile(file) as archive:
            if not {METADATA_FILE, REMOVALS_FILE}.issubset(archive.namelist()):
                raise InputError(f"{name} is not a Misheard backup.")
            yield archive, json.loads(archive.read(METADATA_FILE))
    except (BadZipFile, zlib.error, json.JSONDecodeError) as error:
        raise InputError(f"{name} is not a backup, or is damaged: {error}") from error


def get_removals_time(archive: ZipFile, metadata: dict[str, Any]) -> datetime:
    """Return the timestamp up to which the removal list in `archive` is complete."""
    if "removals_complete_until" in metadata:
        return datetime.fromisoformat(metadata["removals_complete_until"])
    # A 0.1.0 backup has only the member's timestamp, which is in the site's time zone.
    return datetime(
        *archive.getinfo(REMOVALS_FILE).date_time, tzinfo=timezone.get_default_timezone()
    )


def _serialise_value(value: object) -> str:
    """Serialise `value` in the form that its field's `to_python` parses."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _write_files(archive: ZipFile, referenced_files: set[str]) -> set[str]:
    copied = set()
    names = exclude_orphan_files(store.list_files(""), referenced_files)
    for name in tqdm(names, "Files", disable=None):
        try:
            source = store.stream(name)
        except FileNotFoundError:  # erased since it was listed
            continue
        with source, archive.open(f"files/{name}", "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target)
        copied.add(name)
    return copied
