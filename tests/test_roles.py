"""The roles that may access each URL. A URL that is missing from TABLE fails the first test."""

from dataclasses import replace

from django.urls import URLResolver, get_resolver, resolve

from review.releases import publishing
from tests.support.calls import get, list_calls
from tests.support.world import ROLES, world  # noqa: F401

EVERYONE = set(ROLES)
NOBODY = set()
OWNER = {"owner"}
# These URLs contain no contributor id, so each client accesses only its own data.
EACH_THEIR_OWN = {"owner", "stranger"}
STAFF = {"reviewer", "maintainer"}
MAINTAINER = {"maintainer"}

TABLE = {
    "": [(EVERYONE, "schema")],
    "operations": [(EVERYONE, "health"), (MAINTAINER, "metrics removals")],
    "team": [
        (EVERYONE, "login logout join"),
        (STAFF, "password"),
        (MAINTAINER, "list role revoke"),
    ],
    "game": [
        (EVERYONE, "landing campaign mine map leaderboard theme about places rounds forget"),
        (EVERYONE, "share share_image invitation_image image variants"),
        (EACH_THEIR_OWN, "me archive own_clips"),
        (OWNER, "result round clip correction swap report own_clip own_audio"),
        (NOBODY, "missing no_such_call"),
    ],
    "desk": [
        (STAFF, "dashboard desk clips clip audio"),
        (STAFF, "api-claims api-release api-open api-check api-decision api-undo"),
        (STAFF, "api-skip api-unskip api-note api-flag api-variant"),
        (MAINTAINER, "retry guidelines reject-all undo-rejection erase-clip erase-contributor"),
    ],
    "campaigns": [
        (
            MAINTAINER,
            "list create overview open settings tiers texts consent panel regions questions",
        ),
        (MAINTAINER, "prompts prompt change_prompts import preview"),
        (MAINTAINER, "download_prompts download_texts download_regions"),
    ],
    "releases": [
        (EVERYONE, "datasets removals dataset download document"),
        (MAINTAINER, "list new detail build remove_build discard show publish settle"),
        (MAINTAINER, "share revoke export settle_export"),
    ],
    "benchmark": [
        (EVERYONE, "index page report results figure audio"),
        (MAINTAINER, "list detail publish retry delete remove"),
    ],
    "accents": [(MAINTAINER, "list charts table")],
    "listening": [
        (EVERYONE, "listen start"),
        (EACH_THEIR_OWN, "session questionnaire answer"),
        (OWNER, "sound"),
    ],
    "studies": [
        (MAINTAINER, "list new study add settings texts listeners results report table export"),
        (MAINTAINER, "remove action preview reapply override_origin delete"),
    ],
}
ADMITTED = {
    f"{app}:{name}".lstrip(":"): roles
    for app, rows in TABLE.items()
    for roles, names in rows
    for name in names.split()
}


def list_url_patterns(resolver, route="", app=""):
    """Yield the route and name of each URL pattern under `resolver`."""
    for each in resolver.url_patterns:
        joined = route + str(each.pattern).removeprefix("^")
        if isinstance(each, URLResolver):
            yield from list_url_patterns(each, joined, each.namespace or app)
        else:
            yield joined, f"{app}:{each.name}".lstrip(":")


def is_refusal(response):
    to_sign_in = response.get("Location", "").startswith("/staff/sign-in/?next=")
    return to_sign_in or response.status_code in (401, 403, 404)


def get_admitted_roles(call, clients):
    replies = {role: call.send_and_roll_back(client) for role, client in clients.items()}
    admitted = {role for role, reply in replies.items() if not is_refusal(reply)}
    for role, reply in replies.items():
        assert reply.status_code < 500, f"{call} as {role}"
        assert role in admitted or not reply.writes, f"{call} as {role} was refused too late"
    # Control: without it, a request that fails for every role would pass.
    assert not admitted or min(replies[role].status_code for role in admitted) < 400, str(call)
    return admitted


def test_every_url_admits_exactly_the_listed_roles(world):  # noqa: F811
    calls, routes = list_calls(world), dict(list_url_patterns(get_resolver()))
    assert set(routes.values()) == set(ADMITTED), "give each address a place in TABLE"
    assert {resolve(call.path).route for call in calls} == set(routes), "and one in list_calls"

    clients = {role: world.client(role) for role in ROLES}
    found = [(str(call), get_admitted_roles(call, clients)) for call in calls]
    assert found == [(str(call), ADMITTED[call.name]) for call in calls]

    for call in {call.name: call for call in calls}.values():
        other = replace(call, method="GET" if call.is_write else "POST")
        for role in {"stranger", "reviewer"} - ADMITTED[call.name]:
            reply = other.send_and_roll_back(clients[role])
            assert is_refusal(reply) or reply.status_code == 405, f"{other} as {role}"


def test_unpublished_objects_require_a_maintainer(world):  # noqa: F811
    calls = {call.name: call for call in list_calls(world) if not call.is_write}
    clients = {role: world.client(role) for role in ROLES}
    release = [calls[f"releases:{name}"] for name in ("dataset", "download", "document")]
    report = [calls[f"benchmark:{name}"] for name in ("page", "report", "results", "figure")]
    audio = calls["benchmark:audio"]

    def get_listings():
        return "".join(
            calls[name].send(clients["anonymous"]).text
            for name in ("releases:datasets", "benchmark:index")
        )

    assert release[0].address in get_listings() and report[0].address in get_listings()

    # A public benchmark of a private release gives figures, and none of the clips.
    publishing.set_public(world.release, public=False)
    for call in (*release, audio):
        assert get_admitted_roles(call, clients) == MAINTAINER, str(call)
    for call in report:
        assert str(audio.args[1]) not in call.send(clients["anonymous"]).text, str(call)

    world.benchmark.is_public = False
    world.benchmark.save()
    for call in (*report, get("listening:listen", world.draft_study.preview_link)):
        assert get_admitted_roles(call, clients) == MAINTAINER, str(call)
    assert release[0].address not in get_listings() and report[0].address not in get_listings()

    start = get("listening:start", world.draft_study.link).address
    refused = clients["anonymous"].post(start, {"consent": True}, "application/json")
    assert refused.json()["code"] == "closed"
