import shutil
import subprocess
import sys
import tomllib

from tests.support import ROOT

VERSION = (ROOT / ".python-version").read_text().strip()


def write_script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def find_python(directory):
    """Run deploy/find-python with only `directory` on the PATH, and an unusable python3."""
    write_script(directory / "python3", "exit 1")
    (directory / "cat").symlink_to(shutil.which("cat"))
    return subprocess.run(
        [ROOT / "deploy/find-python", VERSION],
        cwd=directory,
        env={"PATH": str(directory)},
        capture_output=True,
        text=True,
    )


def test_the_package_and_the_image_require_the_same_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f"=={VERSION}.*"
    assert (ROOT / "deploy/Dockerfile").read_text().startswith(f"FROM python:{VERSION}-")


def test_interpreter_is_found_regardless_of_python3_version(tmp_path):
    write_script(tmp_path / f"python{VERSION}", f'exec {sys.executable} "$@"')
    assert find_python(tmp_path).stdout.strip() == sys.executable


def test_a_missing_interpreter_is_requested_from_uv(tmp_path):
    (tmp_path / ".python/bin").mkdir(parents=True)
    write_script(tmp_path / "download", f'exec {sys.executable} "$@"')
    install = f'{shutil.which("cp")} download "$UV_PYTHON_BIN_DIR/python{VERSION}"'
    write_script(tmp_path / "uv", install)
    assert find_python(tmp_path).stdout.strip() == sys.executable


def test_missing_interpreter_error_includes_install_instructions(tmp_path):
    result = find_python(tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"Misheard needs Python {VERSION}" in result.stderr
