"""Measure desk and staff page latency: python -m tests.benchmarks.desk [--clips N]"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from statistics import median

import django
import requests

BASELINE_CLIP_COUNT = 300
KEY_TARGET, PAGE_TARGET = 100, 300  # milliseconds
# The site's own web server alone: `serve` would also load the recognisers.
SERVER = """
import sys, django
django.setup()
from collector.operations.serving import create_web_server
create_web_server("127.0.0.1", int(sys.argv[1])).run()
"""
# Latency from the key event's timestamp to the next clip's `playing` event.
TIMING_SCRIPT = """{
  window.delays = [];
  let pressed = null;
  addEventListener("keydown", (event) => {
    if (event.key === "Enter") pressed = event.timeStamp;
  }, true);
  const play = HTMLMediaElement.prototype.play;
  HTMLMediaElement.prototype.play = function () {
    this.onplaying = () => {
      if (pressed !== null) delays.push(performance.now() - pressed);
      pressed = null;
    };
    return play.call(this);
  };
}"""


def get_page_paths(campaign):
    from django.contrib.auth.models import User

    clips = campaign.clips.order_by("recorded_at")
    clip = clips.exclude(contributor__prefix="").filter(decided_by="reviewer").first()
    reviewer = User.objects.get(username="reviewer-1").pk
    return {
        "Dashboard": "",
        "Desk": "desk/",
        "Clips, first page": "clips/",
        "Clips, last page": f"clips/?page={clips.count()}",
        "Clips by text": f"clips/?text={clip.prompt_text.split()[-1]}",
        "Clips by text beyond ASCII, none found": "clips/?text=smörgås",
        "Clips by state and tier": "clips/?state=clean&tier=2",
        "Clips by region": f"clips/?region={clip.contributor.prefix}",
        "Clips by contributor": f"clips/?contributor={clip.contributor_id}",
        "Clips by reviewer": f"clips/?reviewer={reviewer}",
        "A clip's history": f"clips/{clip.pk}/",
    }


def count_queries(client, campaign):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    counts = {}
    for name, path in get_page_paths(campaign).items():
        with CaptureQueriesContext(connection) as made:
            assert client.get(f"/staff/{path}", headers={"Host": "localhost"}).status_code == 200
        counts[name] = len(made)
    return counts


@contextmanager
def run_server():
    from tests.support.services import find_free_ports, wait_until

    (port,) = find_free_ports()
    url = f"http://127.0.0.1:{port}"

    def is_responding():
        assert server.poll() is None, "the server did not start"
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/staff/").ok

    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "collector.settings"}
    with subprocess.Popen([sys.executable, "-c", SERVER, str(port)], env=environment) as server:
        try:
            wait_until(is_responding, description="the site")
            yield url
        finally:
            server.kill()


def time_page(url, cookies, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        assert requests.get(url, cookies=cookies, allow_redirects=False).status_code == 200
        times.append((time.perf_counter() - start) * 1000)
    return times


def time_decisions(url, user, decisions):
    """Play and accept `decisions` clips, and return the key-to-playback delays in ms."""
    from tests.support.browser import manage_browsers, sign_in

    with manage_browsers() as launch:
        page = launch().new_page()
        sign_in(page, url, user)
        page.add_init_script(TIMING_SCRIPT)
        page.goto(f"{url}/staff/desk/")
        page.wait_for_selector("#reference:focus")
        for key in ("ArrowUp", *["Alt+Period"] * 4):
            page.keyboard.press(key)
        for _ in range(decisions):
            page.wait_for_selector("#heard.good")
            clip = page.get_attribute("#desk", "data-clip")
            page.keyboard.press("Enter")
            page.wait_for_selector(f"#desk:not([data-clip='{clip}'])")
        page.wait_for_selector("#heard.good")
        delays = page.evaluate("delays")
    assert len(delays) == decisions
    return delays


def print_row(name, times, target, queries):
    met = "yes" if max(times) <= target else "no"
    print(f"| {name} | {median(times):.0f} | {max(times):.0f} | {target} | {met} | {queries} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=100_000)
    parser.add_argument("--decisions", type=int, default=20, help="made in the browser")
    parser.add_argument("--repeats", type=int, default=7, help="of each page")
    options = parser.parse_args()
    os.environ.pop("DATABASE_URL", None)  # it seeds a scratch database, never a real one
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.contrib.auth.models import User
    from django.db import connection

    from collector import database
    from tests.benchmarks.seeding import seed_corpus
    from tests.support.corpus import create_client

    database.set_up()
    user = User.objects.create_superuser("maintainer")
    client = create_client(user)
    few = count_queries(client, seed_corpus(BASELINE_CLIP_COUNT))
    campaign = seed_corpus(max(1, options.clips - BASELINE_CLIP_COUNT))
    many, paths, total = (
        count_queries(client, campaign),
        get_page_paths(campaign),
        campaign.clips.count(),
    )
    connection.close()  # checkpoints SQLite's WAL

    print(f"{total:,} clips, on SQLite\n")
    clip_counts = f"{BASELINE_CLIP_COUNT} → {total:,}"
    print(f"| | Median ms | Slowest ms | Target ms | Met | Queries at {clip_counts} clips |")
    print("|---|--:|--:|--:|---|--:|")
    with run_server() as url:
        cookies = {"sessionid": client.cookies["sessionid"].value}
        time_page(f"{url}/staff/", cookies, 1)  # the server's first page compiles its templates
        for name, path in paths.items():
            times = time_page(f"{url}/staff/{path}", cookies, options.repeats)
            print_row(name, times, PAGE_TARGET, f"{few[name]} → {many[name]}")
        print_row(
            "Key to the next clip playing",
            time_decisions(url, user, options.decisions),
            KEY_TARGET,
            "",
        )


if __name__ == "__main__":
    main()
