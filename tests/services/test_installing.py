"""Package installation from a wheel and from a git URL."""

import os
import re
import subprocess
import sys

import pytest
import requests

from tests.support import ROOT
from tests.support.services import find_executable
from tests.support.site import Player, Site

pytestmark = pytest.mark.heavy


def run_pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", *map(str, arguments), "--no-deps", "-q"], check=True
    )


def test_a_wheel_built_from_git_serves_outside_the_checkout(tmp_path):
    find_executable("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run_pip("wheel", f"git+{ROOT.as_uri()}", "--wheel-dir", tmp_path)
    run_pip("install", *tmp_path.glob("*.whl"), "--target", tmp_path / "site")
    installed = tmp_path / "site"
    with Site([installed / "bin/misheard"], PYTHONPATH=os.fspath(installed)) as site:
        assert site.run_python("print(database.__file__)").startswith(str(installed))
        site.serve()
        page = requests.get(f"{site.url}/c/sv/")
        assert 'lang="sv"' in page.text
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert assets
        assert all(requests.get(site.url + asset).ok for asset in assets)
        assert requests.get(f"{site.url}/c/sv/map/").ok
        assert len(Player(site.url, "sv").round["prompts"]) == 3
        assert "/staff/join/#" in site.get_first_maintainer_link()
        assert (site.data / "secret").stat().st_mode & 0o077 == 0
