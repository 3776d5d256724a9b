"""Database set-up and SQLite WAL checkpoints."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.dispatch import Signal
from filelock import FileLock

logger = logging.getLogger(__name__)

SET_UP_LOCK = 0x4D495348  # PostgreSQL advisory lock key

# Sent after migration, while the set-up lock is held.
initial_data_requested = Signal()


def set_up(*, with_packs: bool = True) -> None:
    """Migrate and, if `with_packs`, load the initial data. Safe to call concurrently."""
    with _hold_set_up_lock():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
        if with_packs:
            initial_data_requested.send(None)


@contextmanager
def _hold_set_up_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "set-up.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SET_UP_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SET_UP_LOCK])


def run_checkpoint_loop(path: str) -> None:
    """Checkpoint the WAL of the SQLite database at `path` every two seconds. Never returns.

    Before SQLite 3.51.3, a checkpoint that starts while another connection commits can corrupt
    the database. So automatic checkpoints are off, and this loop holds the write lock.
    """
    with (
        closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as lock_connection,
        closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as checkpoint_connection,
    ):
        while True:
            time.sleep(2)
            try:
                lock_connection.execute("BEGIN IMMEDIATE")
                checkpoint_connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            except sqlite3.OperationalError as error:
                logger.warning("WAL checkpoint of %s failed: %s", path, error)
            finally:
                lock_connection.rollback()
