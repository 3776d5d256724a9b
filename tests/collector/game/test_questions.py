"""Custom campaign questions: the editor, the API, and k-anonymity (k = 5) in releases."""

import json

import pytest

from collector.corpus.models import Contributor
from collector.game import details
from review.releases.formats import FORMATS
from tests.review.releases.support import build_release, download_release
from tests.support.corpus import run_jobs
from tests.support.localities import create_speakers, get_released_values, publish_release

EDITOR_URL = "/staff/campaigns/test/questions/"


@pytest.fixture(autouse=True)
def questions(campaign):
    create = campaign.questions.create
    create(key="home", text="At home?", kind="choice", choices=["Scots", "English"], is_public=True)
    create(key="years", text="Years away?", kind="number", is_public=True)
    create(key="job", text="Occupation?", kind="text")


def post_question(client, question=None, **values):
    pk = question.pk if question else ""
    data = {f"question{pk}-{name}": value for name, value in values.items()}
    return client.post(EDITOR_URL, data | {"action": f"save{pk}"})


def get_released_answers(release, speakers):
    return [json.loads(value) for value in get_released_values(release, speakers, "answers")]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("years", "010,50", "10.5"),
        ("years", "٢٠", "20"),
        ("years", 100, "100"),
        ("years", "-0", "0"),
        ("job", " Sheep \n farmer", "Sheep farmer"),
        ("home", "Scots", "Scots"),
    ],
)
def test_answer_is_stored_in_canonical_form(player, key, value, expected):
    assert player.update_details(answers={key: value}).json()["answers"] == {key: expected}
    assert player.update_details(dialect="Doric").json()["answers"] == {key: expected}
    assert player.update_details(answers={key: ""}).json()["answers"] == {}


def test_invalid_answer_changes_nothing(player):
    invalid = [
        ("years", "ten"),
        ("years", "1,500"),
        ("home", "Welsh"),
        ("job", "x" * 81),
        ("pet", "Cat"),
    ]
    for key, value in invalid:
        response = player.update_details(answers={key: value}, dialect="Doric")
        assert response.json()["code"] == "answer" and key in response.json()["detail"]
    assert Contributor.objects.values_list("dialect", "answers").get() == ("", {})


def test_editor_validates_questions_and_freezes_answered_ones(campaign, as_maintainer, player):
    response = post_question(as_maintainer, text="Pets?", key="job", kind="choice", choices="Cat")
    assert response.context["forms"][-1].errors.keys() == {"key", "choices"}
    post_question(as_maintainer, text="Pets?", key="pet", kind="choice", choices="Cat\r\n\r\nDog")
    question = campaign.questions.get(key="pet")
    assert (question.choices, question.is_public) == (["Cat", "Dog"], False)

    player.update_details(answers={"pet": "Cat", "job": "Vet"})
    post_question(as_maintainer, question, text="Any pets?", choices="Cat\nDog", is_public="on")
    question.refresh_from_db()
    assert (question.text, question.is_public) == ("Any pets?", False)

    as_maintainer.post(EDITOR_URL, {"action": f"delete{question.pk}"})
    assert Contributor.objects.get().answers == {"job": "Vet"} and campaign.questions.count() == 3


def test_release_has_only_public_answers_that_five_speakers_share(campaign):
    common = {"home": "Scots", "job": "Crofter"}
    speakers = create_speakers(campaign, [""] * 5, answers=common | {"years": "3"})
    speakers += create_speakers(campaign, [""], answers=common | {"years": "41"})

    release = publish_release(campaign, "1.0")

    expected = [{"home": "Scots", "years": "3"}] * 5 + [{"home": "Scots"}]
    assert get_released_answers(release, speakers) == expected
    details.update_details(speakers[0], {"answers": {"job": ""}})
    assert campaign.releases.public().get() == release

    details.update_details(speakers[0], {"answers": {"years": ""}})
    run_jobs("reissue")
    reissue = campaign.releases.public().get(version="1.0-r1")
    assert get_released_answers(reissue, speakers) == [{}] + [{"home": "Scots"}] * 5


def test_every_format_has_the_answers_column(campaign, as_maintainer, make_clip, make_contributor):
    for _ in range(5):
        contributor = make_contributor(answers={"home": "Scots", "job": "Crofter"})
        make_clip(state="clean", contributor=contributor)

    for name in FORMATS:
        archive = download_release(as_maintainer, build_release(campaign, name=name))
        # Lhotse's manifests are compressed.
        assert b"Scots" in archive or name == "lhotse"
        assert b"At home?" in archive and b"Crofter" not in archive and b"Occupation" not in archive
