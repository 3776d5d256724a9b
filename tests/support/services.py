"""Real PostgreSQL, Redis and S3 (SeaweedFS) servers on loopback, in temporary directories."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

import pytest


def find_free_ports(count=1):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [s.getsockname()[1] for s in sockets]


def wait_until(condition, timeout=120, description="the condition"):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {description}"
        time.sleep(0.1)
    return result


def find_executable(name, *extra_directories):
    path = os.pathsep.join([os.environ["PATH"], *map(str, extra_directories)])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


class Service:
    """A server subprocess that keeps its port and data directory across restarts."""

    user = None
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="misheard-service-"))
        (self.port,) = find_free_ports()
        self.command = self.prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self):
        with (self.directory / "log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, user=self.user, cwd=self.directory
            )
        wait_until(self._is_ready, description=type(self).__name__)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def _is_ready(self):
        assert self.process.poll() is None, (self.directory / "log").read_text()[-2000:]
        with suppress(Exception):
            self.send_request()
            return True
        return False


class Postgres(Service):
    user = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # cannot run as root
    stop_signal = signal.SIGINT

    def prepare(self):
        initdb = Path(find_executable("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))))
        if self.user:
            shutil.chown(self.directory, self.user)
        subprocess.run(
            [initdb, "-D", "data", "-U", "misheard", "-A", "trust", "-E", "UTF8", "--no-sync"],
            env={"LC_ALL": "C.UTF-8"},
            user=self.user,
            cwd=self.directory,
            check=True,
            capture_output=True,
        )
        self.url = f"postgres://misheard@127.0.0.1:{self.port}/postgres"
        return [
            initdb.with_name("postgres"),
            *f"-D data -h 127.0.0.1 -p {self.port} -k".split(),
            "",
        ]

    def send_request(self, statement="SELECT 1"):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self):
        name = f"site_{uuid4().hex}"
        self.send_request(f"CREATE DATABASE {name}")
        return {"DATABASE_URL": self.url.removesuffix("postgres") + name}


class Redis(Service):
    def prepare(self):
        self.url = f"redis://127.0.0.1:{self.port}/0"
        return [find_executable("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)]

    def send_request(self, command="PING"):
        import redis

        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(command)


class S3(Service):
    def prepare(self):
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        parts = ["master.port", "volume.port", "filer.port"]
        parts += [f"{part}.grpc" for part in [*parts, "s3.port"]]
        return [
            "env",
            "AWS_ACCESS_KEY_ID=test",
            "AWS_SECRET_ACCESS_KEY=test",
            "WEED_MASTER_VOLUME_GROWTH_COPY_1=1",
            find_executable("weed"),
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=500",
            "-s3",
            "-s3.port.iceberg=0",
            f"-s3.port={self.port}",
            *[f"-{part}={port}" for part, port in zip(parts, find_free_ports(7), strict=True)],
        ]

    def client(self):
        import boto3
        from botocore.config import Config

        return boto3.client(
            "s3",
            endpoint_url=self.url,
            aws_access_key_id="test",
            aws_secret_access_key="test",
            region_name="us-east-1",
            config=Config(retries={"max_attempts": 0}, read_timeout=10),
        )

    def send_request(self):
        # SeaweedFS may take one write and then hold the next for 15 s, while it "warms up".
        for _ in range(2):
            self.client().put_object(Bucket=self.create_bucket(), Key="probe", Body=b"probe")

    def create_bucket(self):
        name = f"bucket-{uuid4().hex}"
        self.client().create_bucket(Bucket=name)
        return name


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as service:
        yield service


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as service:
        yield service


@pytest.fixture(scope="session")
def s3_server():
    with S3() as service:
        yield service


@pytest.fixture
def s3(s3_server, monkeypatch):
    """Return the S3 server, with boto3's environment variables set to its endpoint."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server
