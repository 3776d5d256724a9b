"""The site's generated secret key."""

import os
import secrets
from pathlib import Path

from filelock import FileLock


def load_or_create_secret(path: Path) -> str:
    """Return the secret stored at `path`, generating it with mode 0600 if it is missing."""
    with FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        with path.open("r+", encoding="ascii") as file:
            secret = file.read().strip()
            if not secret:
                secret = secrets.token_urlsafe(50)
                file.write(secret)
                file.flush()
                os.fsync(file.fileno())
    return secret
