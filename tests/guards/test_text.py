"""User text is escaped under a strict CSP, and no malformed value causes a server error."""

import csv
import io
from contextlib import suppress
from dataclasses import replace
from pprint import pformat

import pytest
import werkzeug
from django.test import Client
from django.urls import NoReverseMatch
from PIL import Image

from collector.game.models import Round
from collector.game.texts import ENGLISH_TEXTS
from collector.studies.texts import get_default_texts
from collector.tables.writing import encode_csv
from prompts.models import Prompt
from review.studies import exports
from tests.collector.game.players import Player, decide_clip
from tests.guards.injections import MARKUP, Page, find_injections
from tests.support.calls import get, list_calls
from tests.support.world import World

HUGE = "9" * 30
MALFORMED_VALUES = {"markup": MARKUP, "NUL": "a\0b", "huge": HUGE, "long": "x" * 20_000}
MALFORMED_JSON_VALUES = {"surrogate": "a\ud800b", "number": int(HUGE), "nested": [{}]}


@pytest.fixture
def marked(campaign, make_contributor, make_clip):
    """Return a `World` in which every user-supplied string contains `MARKUP`."""
    campaign.name = campaign.guidelines = MARKUP
    campaign.texts = {key: f"{MARKUP} {text}" for key, text in ENGLISH_TEXTS.items()}
    campaign.save()
    campaign.tiers.update(name=MARKUP)
    campaign.consent_texts.update(text=MARKUP)
    Prompt.objects.update(text=f"{MARKUP} is what we read")
    campaign.regions.create(prefix="EH1", town=MARKUP, county=MARKUP, latitude=56, longitude=-3)
    campaign.dialect_areas.create(name=MARKUP, prefixes=["EH1"])
    for number in range(5):  # enough for a release to name the region and the dialect
        speaker = make_contributor(prefix="EH1", dialect=MARKUP, imported_as=f"{MARKUP}{number}")
        make_clip(f"{MARKUP} is what we read", state="clean", contributor=speaker)
    world = World(campaign, text=MARKUP)
    world.reviewer.username = MARKUP
    world.reviewer.save()
    world.study.texts = dict.fromkeys(get_default_texts(world.study), MARKUP)
    world.study.save()
    return world


def create_clients(world):
    return {role: world.client(role) for role in ("owner", "reviewer", "maintainer")}


def test_stored_text_is_escaped_in_pages_images_and_tables(marked):
    reads = [call for call in list_calls(marked) if not call.is_write]
    for study in (marked.study, marked.accent_study):
        reads += [get("studies:table", study.pk, name) for name in exports.get_exporters(study)]
    figures = marked.benchmark.report.figures
    reads += [get("benchmark:figure", marked.benchmark.pk, name) for name in figures]
    clients, faults, showing = create_clients(marked), [], set()
    for call in reads:
        reply = call.send(clients[call.role])
        faults += [(call.address, fault) for fault in find_injections(reply)]
        is_page = reply["Content-Type"].startswith("text/html")
        if MARKUP in Page(reply.text).text if is_page else b"<x-mark>" in reply.body:
            showing.add(call.name)
    assert not faults, pformat(faults)
    assert showing >= {
        *("game:campaign", "game:share", "game:map", "desk:clip", "desk:clips", "team:list"),
        *("campaigns:prompts", "campaigns:download_prompts", "campaigns:download_regions"),
        *("releases:dataset", "benchmark:page", "benchmark:report", "accents:charts"),
        *("accents:table", "listening:listen", "studies:report", "studies:table"),
    }


def mutate_call(call):
    """Yield `call` with each of its fields replaced by each malformed value."""
    for place, given in enumerate(call.args):
        odd = HUGE if isinstance(given, int) else "a\0b"
        variant = replace(call, args=(*call.args[:place], odd, *call.args[place + 1 :]))
        with suppress(NoReverseMatch):  # the URL pattern rejects the value
            yield variant.path, variant
    for kind, odd in MALFORMED_VALUES.items():
        for name in call.query:
            yield f"?{name} {kind}", replace(call, query=call.query | {name: odd})
        for name, (file, content) in call.files.items():
            renamed = call.files | {name: (odd[:200] + file, content)}
            yield f"{name} name {kind}", replace(call, files=renamed)
            if file.endswith(".csv"):
                header, first, *rest = csv.reader(io.StringIO(content.decode("utf-8-sig")))
                for at, column in enumerate(header):
                    table = encode_csv(header, [[*first[:at], odd, *first[at + 1 :]], *rest])
                    yield (
                        f"{column} {kind}",
                        replace(call, files=call.files | {name: (file, table)}),
                    )
    for kind, odd in (
        MALFORMED_VALUES | MALFORMED_JSON_VALUES
        if call.path.startswith("/api/")
        else MALFORMED_VALUES
    ).items():
        for name in call.body if isinstance(call.body, dict) else ():
            yield f"{name} {kind}", replace(call, body=call.body | {name: odd})


def test_malformed_values_cause_no_error_and_are_escaped(world):
    clients, faults = create_clients(world), []
    variants = {
        (str(call), change): variant
        for call in list_calls(world)
        for change, variant in mutate_call(call)
    }
    for (name, change), variant in variants.items():
        is_markup = change.endswith("markup")
        reply = variant.send_and_roll_back(clients[variant.role], follow=is_markup)
        if is_markup or reply.status_code >= 500:
            faults += [(name, change, fault) for fault in find_injections(reply)]
    assert not faults, pformat(faults)


def test_share_image_renders_arbitrary_text(campaign, client):
    player = Player()
    campaign.name = "\u202e\U0001f600\u0301\ufdfd" * 20
    campaign.save()
    player.play_round(f"{MARKUP} {'W' * 2000} \x1b\n\u202e" + "a " * 200)
    decide_clip(player.get_clips()[0])
    reply = get("game:share_image", campaign.slug, Round.objects.get().share_id).send(client)
    assert Image.open(io.BytesIO(reply.body)).size == (1200, 630)


@pytest.mark.parametrize("charset", ["utf-7", "idna", "bz2", "undefined"])
def test_request_charset_parameter_is_ignored(site, charset):
    # In UTF-7, +2AA- is a lone surrogate.
    body = b'--b\r\nContent-Disposition: form-data; name="username"\r\n\r\n+2AA-\r\n--b--\r\n'
    reply = werkzeug.Client(site, use_cookies=False).post(
        "/staff/sign-in/?next=%ff",
        data=body,
        content_type=f"multipart/form-data; boundary=b; charset={charset}",
        headers={"Cookie": f"csrftoken={'t' * 32}", "X-CSRFToken": "t" * 32},
    )
    assert 'value="+2AA-"' in reply.text


def test_json_accepts_an_escaped_backslash_before_u0000(make_clip, as_reviewer):
    address = f"/api/v1/desk/clips/{make_clip().pk}/note/"
    replies = [
        as_reviewer.post(address, {"text": text}, "application/json").status_code
        for text in ("\\u0000 \U0001f600", "\\\0")
    ]
    assert replies == [204, 400]


def test_cookie_with_nul_matches_no_contributor(db, client):
    reply = client.get("/staff/", headers={"Cookie": 'sessionid="aaaaaaaa\\000"'})
    assert reply.status_code == 302


def test_error_pages_comply_with_the_csp(as_reviewer, monkeypatch):
    monkeypatch.setattr("review.desk.views._get_campaign", lambda request: 1 / 0)
    as_reviewer.raise_request_exception = False
    replies = [
        as_reviewer.post("/staff/password/", "a" * 3_000_000, "application/x-www-form-urlencoded"),
        Client(enforce_csrf_checks=True).post("/staff/sign-in/"),
        as_reviewer.get("/staff/team/"),
        as_reviewer.get("/<x-mark>"),
        as_reviewer.get("/staff/"),
    ]
    assert [reply.status_code for reply in replies] == [400, 403, 403, 404, 500]
    for reply in replies:
        reply.body = reply.content
        assert set(find_injections(reply)) <= {"status 500"} and "base.css" in reply.text
