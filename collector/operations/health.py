"""Storage health check for /healthz."""

import shutil
import tempfile
import uuid

from django.conf import settings
from django.core.cache import cache

from collector.corpus import storage
from collector.errors import Outage
from collector.speech.audio.decoding import MAX_BYTES

PROBE_BYTES = 64 * 1024
PROBE_INTERVAL_SECONDS = 2


def is_storage_writable() -> bool:
    """Return a write probe's result, cached for `PROBE_INTERVAL_SECONDS` as /healthz is public."""
    return bool(cache.get_or_set("storage_writable", _probe_storage, PROBE_INTERVAL_SECONDS))


def _probe_storage() -> bool:
    # With a bucket too, SQLite and the web server's request buffers need local disk space.
    directories = (settings.DATA_DIR, tempfile.gettempdir())
    if any(shutil.disk_usage(directory).free < MAX_BYTES for directory in directories):
        return False
    name = f"health-probe-{uuid.uuid4().hex}.partial"
    try:
        storage.save_file(name, bytes(PROBE_BYTES))
        storage.store.erase(name)
    except Outage:
        return False
    return True
