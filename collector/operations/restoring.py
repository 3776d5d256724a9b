"""Replace a site's data with a backup, excluding the clips withdrawn since."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import connection, connections, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from more_itertools import chunked
from tqdm import tqdm

import collector
from collector import database
from collector.corpus.models import Clip, Removal, RestoreHold
from collector.corpus.restore_hold import is_on_hold
from collector.corpus.storage import store
from collector.corpus.withdrawal import erase_files
from collector.errors import InputError, Outage
from collector.jobs.queue import JobSet
from collector.operations import backups
from collector.operations.backups import (
    FORMAT_VERSION,
    METADATA_FILE,
    get_persistent_models,
    open_backup,
)
from collector.operations.later_erasures import read_erasures, repeat_erasures
from collector.operations.removal_lists import (
    RemovalList,
    apply_removal_lists,
    end_hold,
    erase_listed_clips,
    merge_clip_ids,
    read_backup_removals,
)
from collector.verification.panels import prepare_panels

BATCH_SIZE = 500


def restore_backup(
    path: Path, *, removal_lists: list[RemovalList], no_removals: bool, replace: bool
) -> int:
    """Restore the backup at `path`, and return the count of its clips excluded as withdrawn.

    The site stays on hold unless `removal_lists` or the site's own list is current, or
    `no_removals` confirms that nothing was withdrawn after the backup.
    """
    with open_backup(path, str(path)) as (archive, metadata):
        missing_migrations = _find_missing_migrations(path, metadata)
        database.set_up(with_packs=False)
        if not replace and (Clip.objects.exists() or User.objects.exists()):
            raise InputError(
                f"This site contains {Clip.objects.count()} clips and "
                f"{User.objects.count()} accounts. Back it up, then pass "
                "--replace to overwrite them."
            )
        backup_removals = read_backup_removals(archive, metadata)
        removed_ids = merge_clip_ids([backup_removals, _read_site_removals(), *removal_lists])
        with _open_migrated_tables(path) if missing_migrations else nullcontext(archive) as tables:
            files = _select_files(archive, tables, {str(pk) for pk in removed_ids})
            with _restore_files(archive, files):
                stale_files = sorted(set(store.list_files("")) - set(files)) if replace else []
                # One transaction, so that a live site never shows a withdrawn clip.
                with transaction.atomic():
                    backup_time = backups.get_removals_time(archive, metadata)
                    excluded_count = _replace_rows(tables, backup_removals, backup_time)
                    excluded_count += apply_removal_lists(removal_lists)
                    if no_removals:
                        end_hold()
                    _reset_runtime_state(stale_files)
    return excluded_count


def _find_missing_migrations(path: Path, metadata: dict[str, Any]) -> set[tuple[str, str]]:
    known_migrations = set(MigrationLoader(None).graph.nodes)
    backup_migrations = {(app, name) for app, name in metadata["migrations"]}
    if metadata["format"] > FORMAT_VERSION or not backup_migrations <= known_migrations:
        raise InputError(f"{path} is from a later version of Misheard. Upgrade first.")
    return known_migrations - backup_migrations


@contextmanager
def _open_migrated_tables(path: Path) -> Iterator[ZipFile]:
    """Yield the tables of the older backup at `path`, migrated to the current schema.

    A subprocess migrates them in a temporary SQLite database, so the site database is unchanged.
    """
    with TemporaryDirectory(prefix="restore-", dir=settings.DATA_DIR) as directory:
        output_path = Path(directory) / "tables.zip"
        program = (
            "import sys, django; django.setup(); "
            f"from {__name__} import {migrate_tables.__name__} as main; main(*sys.argv[1:])"
        )
        overrides = {
            "DJANGO_SETTINGS_MODULE": "collector.settings",
            "MISHEARD_DATA_DIR": directory,
            "MISHEARD_SECRET_KEY": str(settings.SECRET_KEY),
            **dict.fromkeys(["DATABASE_URL", "MISHEARD_S3_BUCKET", "REDIS_URL"], ""),
        }
        process = subprocess.run(
            [sys.executable, "-c", program, path.resolve(), output_path],
            cwd=Path(collector.__file__).parent.parent,
            env=os.environ | overrides,
            capture_output=True,
            text=True,
        )
        if process.returncode:
            cause = process.stderr.strip().rpartition("\n")[2] or f"status {process.returncode}"
            raise InputError(f"The tables of {path} cannot be migrated: {cause}")
        with ZipFile(output_path) as tables:
            yield tables


def migrate_tables(backup_path: str, output_path: str) -> None:
    """Load `backup_path` into an empty database, migrate, and write the tables to `output_path`."""
    with open_backup(Path(backup_path), backup_path) as (archive, metadata):
        migrations = [(app, name) for app, name in metadata["migrations"]]
        executor = MigrationExecutor(connection)
        executor.migrate(list(dict(migrations).items()))  # the last of each app
        with transaction.atomic():
            _restore_tables(archive, metadata, executor.loader.project_state(migrations).apps)
    database.set_up(with_packs=False)
    with ZipFile(output_path, "w") as tables:
        backups.write_tables(tables)


def _select_files(archive: ZipFile, tables: ZipFile, removed_ids: set[str]) -> list[str]:
    """Return the archive's files, without orphans and the masters of `removed_ids`."""
    referenced_files = set()
    for table in json.loads(tables.read(METADATA_FILE))["columns"]:
        with tables.open(f"tables/{table}.jsonl") as lines:
            for line in lines:
                referenced_files.update(backups.find_file_references(table, line.decode()))
    names = (name[6:] for name in archive.namelist() if name.startswith("files/"))
    return [
        name
        for name in backups.exclude_orphan_files(names, referenced_files)
        if PurePosixPath(name).stem not in removed_ids
    ]


@contextmanager
def _restore_files(archive: ZipFile, names: list[str]) -> Iterator[None]:
    """Copy `names` from `archive` to the store. On an exception, erase the newly created files."""
    new_files = set(names) - set(store.list_files(""))
    try:
        for name in tqdm(names, "Files", disable=None):
            with archive.open(f"files/{name}") as content:
                store.put(name, content)
        yield
    except BaseException:
        with suppress(Outage):
            for name in new_files:
                store.erase(name)
        raise


def _read_site_removals() -> RemovalList:
    rows = list(Removal.objects.all())
    return RemovalList({row.pk for row in rows}, rows)


def _replace_rows(tables: ZipFile, backup_removals: RemovalList, backup_time: datetime) -> int:
    """Load `tables`, erase the clips in the site's list or `backup_removals`; return the count."""
    _lock_tables()
    site_removals, was_on_hold = _read_site_removals(), is_on_hold()
    later_erasures = read_erasures()
    known_ids = site_removals.clip_ids.union(Clip.objects.values_list("pk", flat=True))
    _restore_tables(tables, json.loads(tables.read(METADATA_FILE)), apps)
    end_hold()
    # A site that lacks a clip of the backup is another site, or an older copy of this one.
    backup_ids = backup_removals.clip_ids.union(Clip.objects.values_list("pk", flat=True))
    is_same_site = backup_ids <= known_ids
    if was_on_hold or not is_same_site:
        RestoreHold.objects.create(removals_complete_until=backup_time)
    erased_count = erase_listed_clips([site_removals, backup_removals])
    if is_same_site and backup_ids:
        repeat_erasures(later_erasures)
    return erased_count


def _lock_tables() -> None:
    """Lock the tables, so no withdrawal commits between reading the removals and the flush."""
    if connection.vendor == "postgresql":  # SQLite's transaction already holds the write lock
        names = ", ".join(
            connection.ops.quote_name(m._meta.db_table) for m in get_persistent_models(apps)
        )
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {names}")


def _restore_tables(archive: ZipFile, metadata: dict[str, Any], schema: Apps) -> None:
    tables = get_persistent_models(schema)
    names = [model._meta.db_table for model in tables]
    with connection.cursor() as cursor:
        for statement in connection.ops.sql_flush(no_style(), names, allow_cascade=True):
            cursor.execute(statement)
        for model in tqdm(tables, "Tables", disable=None):
            table = model._meta.db_table
            with archive.open(f"tables/{table}.jsonl") as lines:
                _insert_rows(model, metadata["columns"][table], lines)
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)


def _insert_rows(model: type[models.Model], columns: list[str], lines: Iterable[bytes]) -> None:
    """Insert `lines` into the table of `model` by SQL; `save()` would overwrite timestamps."""
    db = connections["default"]
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    fields = [by_name[column] for column in columns]
    statement = "INSERT INTO {} ({}) VALUES ({})".format(
        db.ops.quote_name(model._meta.db_table),
        ", ".join(db.ops.quote_name(str(field.column)) for field in fields),
        ", ".join(["%s"] * len(fields)),
    )
    rows = (
        [
            field.get_db_prep_save(field.to_python(value), db)
            for field, value in zip(fields, json.loads(line), strict=True)
        ]
        for line in lines
    )
    try:
        with db.cursor() as cursor:
            for batch in chunked(rows, BATCH_SIZE):
                cursor.executemany(statement, batch)
    except (ValueError, ValidationError) as error:
        raise InputError(f"The backup's {model._meta.db_table} is damaged: {error}") from error


def _reset_runtime_state(stale_files: list[str]) -> None:
    Session.objects.all().delete()
    JobSet().reclaim()
    erase_files(stale_files)
    prepare_panels(cold=True)
