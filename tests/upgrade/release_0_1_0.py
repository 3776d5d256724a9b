"""The source tree of release 0.1.0 and the library versions that it needs, cached across runs."""

import os
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
import pytest
from filelock import FileLock

from tests.support import ROOT

COMMIT = "1ef0291"
# The libraries whose current releases 0.1.0 cannot run on, or that are no longer installed.
PINNED_LIBRARIES = ["av", "django", "django-csp"]
CACHE_DIRECTORY = platformdirs.user_cache_path("misheard") / "test-upgrade"


def install_release():
    """Return the cached directory that holds `source` and `libraries`."""
    directory = CACHE_DIRECTORY / "-".join(
        [COMMIT, sys.implementation.cache_tag, *PINNED_LIBRARIES]
    )
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE_DIRECTORY / "lock"):
        if directory.exists():
            return directory
        archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"commit {COMMIT} is not in this clone: {archive.stderr.decode()}")
        with TemporaryDirectory(dir=CACHE_DIRECTORY) as temporary_directory:
            staging = Path(temporary_directory) / "release"
            with tarfile.open(fileobj=BytesIO(archive.stdout)) as source:
                source.extractall(staging / "source")
            command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            command += ["--only-binary", ":all:", "--target", staging / "libraries"]
            command += ["--constraint", staging / "source/deploy/constraints.txt"]
            subprocess.run([*command, *PINNED_LIBRARIES], check=True)
            staging.rename(directory)
    return directory


def run_script(script, *arguments, environment):
    """Run the Python file `script` with 0.1.0's packages first on the import path."""
    directory = install_release()
    import_path = os.pathsep.join([str(directory / "source"), str(directory / "libraries")])
    overrides = {
        "PYTHONPATH": import_path,
        "DJANGO_SETTINGS_MODULE": "collector.settings",
        "HF_HUB_ETAG_TIMEOUT": "30",  # 0.1.0 passes no timeout, and a very large one overflows
    }
    process = subprocess.run(
        [sys.executable, "-P", script, *arguments],
        env=environment | overrides,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
