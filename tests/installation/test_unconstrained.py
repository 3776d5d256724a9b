"""`pip install` as users run it: outside the checkout, with the latest release of each library."""

import subprocess
import sys

import pytest

from tests.browser.main_job import run_main_job
from tests.support import ROOT
from tests.support.site import Site

pytestmark = pytest.mark.heavy

GIT_URL = f"git+{ROOT.as_uri()}"


def run_pip(environment, *arguments):
    subprocess.run([environment / "bin/pip", "-q", *arguments], cwd=environment, check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    return directory


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_runs_end_to_end(source, environment, open_page, tmp_path):
    requirement = GIT_URL
    if source == "wheel":
        run_pip(environment, "wheel", "--no-deps", GIT_URL, "--wheel-dir", tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    run_pip(environment, "uninstall", "--yes", "misheard")
    run_pip(environment, "install", "--only-binary", ":all:", requirement)
    with Site([environment / "bin/misheard"], PYTHONPATH="") as site:
        assert site.run_python("print(database.__file__)").startswith(str(environment))
        run_main_job(site, open_page, tmp_path)
