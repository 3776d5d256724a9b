"""Conformance of every API endpoint to the OpenAPI schema, tested with generated requests."""

import re

import pytest
import schemathesis
from django.core.management import call_command
from django.urls import resolve
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.calls import list_calls, roll_back_writes

# A schema-valid request can still contain undecodable audio or an invalid postcode, and a
# schema-invalid one is partly corrected below.
DISABLED_CHECKS = ("positive_data_acceptance", "negative_data_rejection")
CONFIG = {"checks": {name: {"enabled": False} for name in DISABLED_CHECKS}}
CSRF = "t" * 32


def get_credentials(world, path):
    """Return the listener, reviewer or contributor credentials that `path` requires."""
    if path.startswith("/api/v1/desk/"):
        session = world.client("reviewer").cookies["sessionid"].value
        return {"Cookie": f"sessionid={session}; csrftoken={CSRF}", "X-CSRFToken": CSRF}
    tokens = world.listener_tokens if path.startswith("/api/v1/studies/") else world.tokens
    return {"Authorization": f"Bearer {tokens['owner']}"}


@pytest.mark.heavy
def test_every_response_matches_the_schema(world, site, client):
    described = client.get("/api/v1/schema/", {"format": "json"}).json()
    schema = schemathesis.openapi.from_dict(described, config=schemathesis.Config.from_dict(CONFIG))
    schema.app = site
    calls = [call for call in list_calls(world) if call.path.startswith("/api/")]
    tried, statuses = set(), set()

    def fuzz_operation(operation):
        pattern = re.sub(r"{\w+}", "[^/]+", operation.path)
        (working,) = (
            call
            for call in calls
            if call.method == operation.method.upper() and re.fullmatch(pattern, call.path)
        )
        real = {name: str(value) for name, value in resolve(working.path).kwargs.items()}
        headers = get_credentials(world, operation.path) | {"Host": "localhost"}
        tried.add(str(working))

        @settings(max_examples=8)
        @given(st.one_of(*(operation.as_strategy(mode) for mode in GenerationMode)), st.booleans())
        def send_case(case, use_unknown_ids):
            # Generated ids match no row, so they would exercise only the 404 path.
            if not use_unknown_ids:
                case.path_parameters = real
                if isinstance(case.body, dict) and isinstance(case.body.get("campaign"), str):
                    case.body["campaign"] = world.campaign.slug
            with roll_back_writes():
                statuses.add(case.call_and_validate(headers=headers).status_code)

        send_case()

    for result in schema.get_all_operations():
        fuzz_operation(result.ok())

    left_out = {str(call) for call in calls} - tried
    assert left_out == {"GET schema", "GET game:no_such_call", "POST game:forget"}
    assert {200, 201, 204, 400, 404} <= statuses


def test_schema_is_valid_and_generated_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
