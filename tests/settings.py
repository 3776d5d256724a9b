"""Production settings with a temporary data directory. `DATABASE_URL` selects PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["MISHEARD_DATA_DIR"] = tempfile.mkdtemp(prefix="misheard-test-")
atexit.register(shutil.rmtree, os.environ["MISHEARD_DATA_DIR"], ignore_errors=True)
# Playwright keeps an event loop in the main thread, which Django takes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Only the tests of the second pass download its model. Sites started by tests inherit this.
os.environ["MISHEARD_SECOND_PASS"] = "false"
for name in ("REDIS_URL", "MISHEARD_S3_BUCKET", "MISHEARD_URL"):
    os.environ.pop(name, None)

from collector.settings import *  # noqa: E402, F403
from collector.settings import DATA_DIR, DATABASES  # noqa: E402

DATABASES["default"]["CONN_MAX_AGE"] = 0
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, so that threads lock it as they do in production.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
