"""Tests of the free-text question about the reference speaker's accent."""

import pytest
from django.urls import reverse

from collector.studies import screening, sessions
from collector.studies.origins import classify_answer, parse_accepted_answers
from tests.collector.studies.factories import (
    answer_correctly,
    complete_session_in_bulk,
    create_open_xab_study,
)

EXPECTED_VERDICTS = {
    "accepted": [
        *("SCOTLAND!", "I'd say Edinbrugh, maybe", "the north east", "Skane", "四川"),
        *("Not sure, Scotland maybe", "Edinburgh, Scotland", "no idea... Wales?"),
    ],
    "unclear": [
        *("I don't think it's Scotland", "New South Wales", "Northern Ireland", "not Scotland"),
        *("Scotland or Texas", "inte Skåne", "我觉得是四川人", "anywhere but Wales"),
    ],
    "rejected": ["north", "Iceland", "Shetland", "not sure", ""],
}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [(answer, verdict) for verdict, answers in EXPECTED_VERDICTS.items() for answer in answers],
)
def test_only_an_unambiguous_answer_is_accepted(answer, expected):
    accepted = parse_accepted_answers(
        "Scotland, Edinburgh\nNorth-East; Skåne\n\nIreland\n四川\nWales"
    )
    assert classify_answer(answer, accepted) == expected


def test_unclear_answer_occupies_slot_until_overridden(as_maintainer):
    study = create_open_xab_study(1, capacity=1)
    listener = complete_session_in_bulk(
        study, lambda trial: "not Scotland" if trial.role == "origin" else answer_correctly(trial)
    )
    assert not screening.get_included_listeners(study).exists()
    assert sessions.get_refusal_code(study, preview=False) == "full"
    for page in ("study", "listeners", "results", "report"):
        text = as_maintainer.get(reverse(f"studies:{page}", args=[study.pk])).text
        assert "1 listener is not counted" in text
    url = reverse("studies:override_origin", args=[study.pk, listener.pk])
    as_maintainer.post(url, {"finding": "accept"})
    assert list(screening.get_included_listeners(study)) == [listener]
    as_maintainer.post(url, {"finding": "reject"})
    assert sessions.get_refusal_code(study, preview=False) is None
