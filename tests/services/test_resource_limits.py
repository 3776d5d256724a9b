"""Server behaviour on exhaustion of disk space, file descriptors or database resources."""

import resource
import socket
import sys
from contextlib import ExitStack

import pytest
import requests

from tests.support import ROOT
from tests.support.services import Postgres, find_executable, wait_until
from tests.support.site import Site

pytestmark = pytest.mark.heavy


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_health_check_fails_while_disk_rejects_uploads(redis_server):
    with Site(REDIS_URL=redis_server.url) as site:
        pid = site.serve().pid
        original = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1000, original[1]))
        wait_until(lambda: requests.get(f"{site.url}/healthz").status_code == 503, 20)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, original)
        wait_until(site.get_health, 20)
        assert list((site.data / "files").iterdir()) == []


def test_pages_return_503_during_database_outage(redis_server):
    with (
        Postgres() as database,
        Site(REDIS_URL=redis_server.url, **database.create_database()) as site,
    ):
        site.serve()
        database.stop()
        for path in ("/", "/c/en/", "/datasets/", "/datasets/removed.txt"):
            response = requests.get(site.url + path)
            assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
            assert "Error 503" in response.text


def test_slow_uploads_do_not_exhaust_the_default_descriptor_limit(redis_server):
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = [find_executable("prlimit"), f"--nofile=1024:{hard_limit}"]
    # More than waitress buffers in memory, so each upload holds a socket and a temporary file.
    partial_upload = b"PUT /api/v1/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000\r\n\r\n"
    partial_upload += bytes(600_000)
    with (
        Site([*limit, sys.executable, ROOT / "manage.py"], REDIS_URL=redis_server.url) as site,
        ExitStack() as connections,
    ):
        site.serve()
        for _ in range(560):
            connection = socket.create_connection(("127.0.0.1", site.port), timeout=30)
            connections.enter_context(connection).sendall(partial_upload)
        assert requests.get(f"{site.url}/c/en/", timeout=30).status_code == 200
        assert "Too many open files" not in site.log
