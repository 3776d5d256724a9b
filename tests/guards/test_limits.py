"""Input past a limit is refused by a real server that has little memory and CPU time to spare."""

import resource

import psutil
import pytest
import requests

from tests.collector.game.players import make_take
from tests.guards.oversized import (
    MB,
    encode_silence,
    get_workbook_parts,
    make_workbook,
    make_zip,
    make_zip_with_many_names,
    make_zip_with_zeros,
)
from tests.support.services import wait_until
from tests.support.site import Player, Site

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit"),
]

SPARE_MEMORY = 450 * MB
SPARE_CPU_SECONDS = 15
CSRF = "t" * 32
# The web server alone: workers would load models.
SERVER = """
from django.contrib.auth.models import User
from django.utils import timezone
from collector import database
from collector.studies import models
from review.studies import lifecycle
from collector.operations.serving import create_web_server
from review.releases.models import Release
database.set_up()
User.objects.create_superuser("maintainer", password="pw")
lifecycle.create_study(models.Study(kind="drt", title="A study", language="en"))
Release.objects.create(
    campaign_id=1, version="1", state="ready", cutoff=timezone.now(), about=dict(panel=[])
)
create_web_server("127.0.0.1", {port}).run()
"""


@pytest.fixture(scope="module")
def server():
    with Site() as site:
        process = site.start("shell", "--no-imports", "-c", SERVER.format(port=site.port))
        wait_until(site.get_health, description="the site")
        site.staff = requests.Session()
        site.staff.cookies.set("csrftoken", CSRF, domain="127.0.0.1")
        site.staff.headers["X-CSRFToken"] = CSRF
        site.staff.post(f"{site.url}/staff/sign-in/", {"username": "maintainer", "password": "pw"})
        site.staff.headers["X-CSRFToken"] = site.staff.cookies["csrftoken"]
        assert Player(site.url, "en").upload(1, make_take()).status_code == 202  # loads the decoder
        site.process = psutil.Process(process.pid)
        site.process.rlimit(
            resource.RLIMIT_DATA, (site.process.memory_info().data + SPARE_MEMORY,) * 2
        )
        yield site


@pytest.fixture
def capped(server):
    seconds = round(sum(server.process.cpu_times()[:2])) + SPARE_CPU_SECONDS
    server.process.rlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
    yield server
    assert server.get_health() and "MemoryError" not in server.log, server.log[-3000:]


@pytest.mark.parametrize(
    ("audio", "code"),
    [(lambda: encode_silence(hours=5), "too_long"), (lambda: bytes(40 * MB), "too_large")],
    ids=["hours in a small file", "large"],
)
def test_oversized_clip_is_rejected(capped, audio, code):
    player = Player(capped.url, "en")
    assert player.upload(1, audio()).json()["code"] == code
    assert player.upload(1, make_take()).status_code == 202


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (lambda: b"[" + b"[]," * (8 * MB) + b"[]]", "too_large"),
        (lambda: b"[" * MB, "parse_error"),
        (lambda: b"9" * MB, "parse_error"),
    ],
    ids=["large", "deep", "one long number"],
)
def test_oversized_json_is_rejected(capped, body, code):
    headers = {"Content-Type": "application/json"}
    reply = requests.post(f"{capped.url}/api/v1/rounds/", body(), headers=headers)
    assert reply.json()["code"] == code


def test_oversized_form_is_rejected(capped):
    for fields in ({"username": "a" * 3 * MB}, [("a", "")] * 6000):
        assert capped.staff.post(f"{capped.url}/staff/sign-in/", fields).status_code == 400


def test_oversized_prefix_range_is_rejected(capped):
    form = {"prefix_length": 3, "areas": "North: " + "0000-9999," * 9900}
    reply = capped.staff.post(f"{capped.url}/staff/campaigns/sv/regions/", form)
    assert "more than 50,000 prefixes" in reply.text


CELL = b'<c t="s"><v>0</v></c>'
TABLES = {
    "large.csv": (lambda: bytes(65 * MB), "larger than 64 MB"),
    "one line.csv": (lambda: b"," * (20 * MB), "longer than 100,000 characters"),
    "empty lines.csv": (lambda: b"text" + b"\n" * (20 * MB), "more than 50,000 rows"),
    "rows.csv": (lambda: b"text,tier\n" + b"ab,1\n" * 900_000, "more than 50,000 rows"),
    "wide.csv": (lambda: b"text," + b"ab," * 30_000 + b"\na" * 40_000, "more than 1,000 columns"),
    "far cell.xlsx": (
        lambda: make_workbook(b'<row>%s<c r="XFD1048576"><v>1</v></c></row>' % CELL),
        "more than 5,000,000 cells",
    ),
    "far cell, spaced.xlsx": (
        lambda: make_workbook(b'<row>%s<c r = "XFD1048576"><v>1</v></c></row>' % CELL),
        "more than 5,000,000 cells",
    ),
    "far row.xlsx": (
        lambda: make_workbook(b'<row>%s</row><row r="1000000">%s</row>' % (CELL * 900, CELL)),
        "more than 5,000,000 cells",
    ),
    "one text in every cell.xlsx": (
        lambda: make_workbook(b"<row>%s</row>" % CELL * 100_000, shared=b"a" * 30_000),
        "unpacks to more than",
    ),
    "zeros.xlsx": (
        lambda: make_zip_with_zeros(get_workbook_parts(), "xl/zeros", megabytes=1000),
        "unpacks to more than",
    ),
    "zeros, misstated.xlsx": (
        lambda: make_zip_with_zeros(get_workbook_parts(), "xl/zeros", megabytes=1000, declared=10),
        "not a readable xlsx",
    ),
    "names.xlsx": (lambda: make_zip_with_many_names(1_300_000), "files"),
}


@pytest.mark.parametrize("name", TABLES)
def test_oversized_table_is_rejected(capped, name):
    content, cause = TABLES[name]
    address = f"{capped.url}/staff/campaigns/en/prompts/import/"
    assert cause in capped.staff.post(address, {"level": 1}, files={"file": (name, content())}).text


ARCHIVES = {
    "zeros": (lambda: make_zip_with_zeros({}, "a.wav", megabytes=3000), "unpacks to more than"),
    "misstated": (
        lambda: make_zip_with_zeros({}, "a.wav", megabytes=3000, declared=10),
        "not a whole zip",
    ),
    "names": (lambda: make_zip_with_many_names(1_300_000), "more than 20,000 files"),
    "deep": (lambda: make_zip({"a/" * 1500 + "a.wav": ""}), "directories"),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_oversized_archive_is_rejected(capped, name):
    content, cause = ARCHIVES[name]
    address, files = f"{capped.url}/staff/studies/1/add/design/", {"archive": ("a.zip", content())}
    assert cause in capped.staff.post(address, {"audio": "raw"}, files=files).text


PREDICTIONS = {
    "objects.json": lambda: b"[" + b"{}," * (10 * MB) + b"{}]",
    "lines.jsonl": lambda: b"{}\n" * (10 * MB),
}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_oversized_predictions_are_rejected(capped, name):
    files = {"predictions": (name, PREDICTIONS[name]())}
    response = capped.staff.post(f"{capped.url}/staff/benchmarks/", {"release": 1}, files=files)
    assert "has more than" in response.text
