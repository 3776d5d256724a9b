"""`rediss://` against a real Redis that has a self-signed certificate for `localhost`."""

import os
import subprocess
import sys

import pytest
import redis

from tests.support.services import Service, find_executable

pytestmark = pytest.mark.heavy

CONNECT = "from collector.celery import app; app.connection_for_write().connect()"


class TlsRedis(Service):
    def prepare(self):
        self.certificate = self.directory / "certificate.pem"
        options = (
            "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
            "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        )
        subprocess.run(
            [find_executable("openssl"), *options.split()],
            cwd=self.directory,
            check=True,
            capture_output=True,
        )
        options = (
            f"--bind 127.0.0.1 --port 0 --tls-port {self.port} --tls-auth-clients no "
            "--tls-cert-file certificate.pem --tls-key-file key.pem"
        )
        return [find_executable("redis-server"), *options.split()]

    def send_request(self):
        with redis.Redis("localhost", self.port, ssl=True, ssl_ca_certs=self.certificate) as client:
            client.ping()


@pytest.fixture(scope="module")
def tls_redis():
    with TlsRedis() as service:
        yield service


@pytest.mark.parametrize(
    ("host", "trusted_by", "expected_error"),
    [
        ("localhost", None, "self-signed certificate"),
        ("127.0.0.1", "system", "mismatch"),
        ("127.0.0.1", "url", "mismatch"),
        ("localhost", "system", None),
        ("localhost", "url", None),
    ],
)
def test_certificate_and_host_name_are_verified(tls_redis, host, trusted_by, expected_error):
    environment = os.environ | {"REDIS_URL": f"rediss://{host}:{tls_redis.port}/0"}
    environment["DJANGO_SETTINGS_MODULE"] = "collector.settings"
    if trusted_by == "system":
        environment["SSL_CERT_FILE"] = str(tls_redis.certificate)
    elif trusted_by == "url":
        environment["REDIS_URL"] += f"?ssl_ca_certs={tls_redis.certificate}"
    result = subprocess.run(
        [sys.executable, "-c", CONNECT], env=environment, capture_output=True, text=True
    )
    assert (result.returncode == 0) == (expected_error is None), result.stderr
    assert (expected_error or "") in result.stderr
