"""CSRF tests: a cross-site request may carry cookies but never has the CSRF token."""

from dataclasses import replace

from tests.support.calls import list_calls

TOKEN = "t" * 32
# Reading these is counted against a quota, or recorded in a listener's session.
READS_WITH_SIDE_EFFECTS = {"game:archive", "listening:sound"}
# With a listener's cookie, a repeated start only returns the session's state.
IDLE_WRITES = {"listening:start"}


def browsers(world):
    roles = ("owner", "reviewer", "maintainer")
    clients = {role: world.client(role, checks_csrf=True) for role in roles}
    for client in clients.values():
        client.cookies["csrftoken"] = TOKEN
    return clients


def test_writes_require_csrf_token_and_same_origin(world):
    clients, followed, unguarded = browsers(world), set(), []
    for call in list_calls(world):
        client = clients[call.role]
        if call.is_write:
            assert call.send_and_roll_back(client, x_csrftoken=TOKEN).status_code < 400, str(call)
            forged = [
                call.send_and_roll_back(client),
                call.send_and_roll_back(client, x_csrftoken=TOKEN, origin="http://elsewhere.test"),
            ]
            status = 200 if call.name in IDLE_WRITES else 403
            if any(reply.status_code != status or reply.writes for reply in forged):
                unguarded.append(str(call))
        # A link needs no token, so following one must change nothing.
        if call.path not in followed and call.name not in READS_WITH_SIDE_EFFECTS:
            followed.add(call.path)
            reply = replace(call, method="GET").send_and_roll_back(client)
            if any("django_session" not in statement for statement in reply.writes):
                unguarded.append(f"GET {call.name}")
    assert unguarded == []


def test_cross_site_form_cannot_replace_the_contributor_cookie(world):
    """A cross-site POST has no cookies, so a `Set-Cookie` would overwrite the existing token."""
    client = world.client("anonymous", checks_csrf=True)
    for call in list_calls(world):
        if call.name in ("game:rounds", "listening:start"):
            reply = client.post(call.address, call.encode_body()[0], "text/plain")
            assert (reply.status_code, dict(reply.cookies)) == (415, {})
