"""A Misheard instance run as subprocesses, and an HTTP client for its game API."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil
import psycopg
import requests

from tests.support import ROOT
from tests.support.services import find_free_ports, wait_until

EXCLUDED_VARIABLES = ("DATABASE_URL", "DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE")


class Site:
    """A data directory and the processes started on it, which are killed on exit."""

    def __init__(self, program=(sys.executable, ROOT / "manage.py"), **environment):
        self.directory = Path(tempfile.mkdtemp(prefix="misheard-site-"))
        self.data = self.directory / "data"
        self.program = list(program)
        self.environment = {k: v for k, v in os.environ.items() if k not in EXCLUDED_VARIABLES}
        self.environment |= {"MISHEARD_DATA_DIR": str(self.data), **environment}
        (self.port,) = find_free_ports()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, failure, *details):
        for process in self.processes:
            self.kill(process, with_children=True)
        if failure:
            print(self.log[-6000:])
        shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def log(self):
        log = self.directory / "log"
        return log.read_text() if log.exists() else ""

    def run(self, *arguments, check=True):
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment,
            cwd=self.directory,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def run_python(self, code):
        """Run `code` in the site's Django shell and return its stdout."""
        prelude = "from collector import database; database.set_up()\n"
        return self.run("shell", "-v0", "--no-imports", "-c", prelude + code).stdout.strip()

    def start(self, *arguments):
        with (self.directory / "log").open("a") as log:
            process = subprocess.Popen(
                [*self.program, *map(str, arguments)],
                env=self.environment,
                cwd=self.directory,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def serve(self, port=None):
        process = self.start("serve", "--port", port or self.port)

        def is_ready():
            assert process.poll() is None, self.log
            return self.get_health(port)

        wait_until(is_ready, description="the site")
        return process

    def get_health(self, port=None):
        with suppress(requests.ConnectionError):
            reply = requests.get(f"http://127.0.0.1:{port or self.port}/healthz")
            if reply.ok:
                return reply.json()
        return {}

    def wait_for_models(self):
        wait_until(lambda: self.get_health().get("models_ready"), 800, "the models")

    def get_first_maintainer_link(self):
        return re.findall(r"first maintainer at (\S+)", self.log)[-1]

    def kill(self, process, *, with_children=False):
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            for child in children if with_children else []:
                child.kill()
        process.wait()

    def query(self, statement):
        url = self.environment.get("DATABASE_URL")
        database = psycopg.connect(url) if url else sqlite3.connect(self.data / "misheard.sqlite3")
        with closing(database):
            return database.execute(statement).fetchall()


class Player:
    def __init__(self, url, campaign="test", **headers):
        self.session = requests.Session()
        self.session.headers.update(headers)
        reply = self.session.post(
            f"{url}/api/v1/rounds/", json={"campaign": campaign, "consent": True}
        )
        assert reply.status_code == 201, reply.text
        self.round = reply.json()
        self.session.cookies.clear()
        self.session.headers["Authorization"] = f"Bearer {self.round['token']}"
        self.url = f"{url}/api/v1/rounds/{self.round['id']}/"

    def upload(self, position, audio):
        return self.session.put(f"{self.url}clips/{position}/", data=audio)

    def result(self):
        return self.session.get(self.url).json()
