"""Checks of `deploy/` that need no Docker engine, and reverse-proxy tests with Caddy."""

import json
import os
import shutil
import subprocess

import pytest
import requests

from tests.support import ROOT
from tests.support.services import Service, find_executable
from tests.support.site import Site

pytestmark = pytest.mark.heavy


class Caddy(Service):
    """A Caddy server that runs `deploy/Caddyfile` on loopback, with its internal CA for TLS."""

    def __init__(self, upstream_port):
        self.upstream_port = upstream_port

    def prepare(self):
        self.url = f"https://localhost:{self.port}"
        self.authority = str(self.directory / "caddy/pki/authorities/local/root.crt")
        options = "{\nadmin off\nauto_https disable_redirects\nskip_install_trust\n"
        options += "default_bind 127.0.0.1\n}\n"
        (self.directory / "Caddyfile").write_text(options + (ROOT / "deploy/Caddyfile").read_text())
        return [
            "env",
            f"DOMAIN=localhost:{self.port}",
            "UPSTREAM_HOST=127.0.0.1",
            f"UPSTREAM_PORT={self.upstream_port}",
            f"XDG_DATA_HOME={self.directory}",
            f"XDG_CONFIG_HOME={self.directory}",
            find_executable("caddy"),
            "run",
        ]

    def send_request(self):
        requests.get(f"{self.url}/healthz", verify=self.authority).raise_for_status()


def test_site_behind_https_passes_deploy_checks_and_sets_secure_headers(redis_server):
    with Site(MISHEARD_URL="https://localhost", REDIS_URL=redis_server.url) as site:
        assert "no issues" in site.run("check", "--deploy", "--fail-level", "WARNING").stdout
        site.serve()
        assert requests.get(site.url, allow_redirects=False).status_code == 301
        with Caddy(site.port) as caddy:
            page = requests.get(f"{caddy.url}/staff/sign-in/", verify=caddy.authority)
        assert (page.status_code, page.history) == (200, [])
        assert "max-age" in page.headers["Strict-Transport-Security"]
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert "Secure" in page.headers["Set-Cookie"]


def test_the_compose_file_is_valid_and_exposes_only_the_proxy(tmp_path):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    (tmp_path / "deploy/.env").write_text(
        "DOMAIN=misheard.example\nPOSTGRES_PASSWORD=a\nMISHEARD_SECRET_KEY=b\n"
    )
    resolved = subprocess.check_output(
        [find_executable("docker-compose"), "config", "--format", "json"],
        cwd=tmp_path / "deploy",
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)},
    )
    services = json.loads(resolved)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]
    assert services["worker"]["environment"] == services["web"]["environment"]
