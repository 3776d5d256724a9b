import pytest

from review.desk import second_opinions
from tests.support.desk import Desk


@pytest.fixture(autouse=True)
def no_second_opinions(monkeypatch):
    monkeypatch.setattr(second_opinions, "SAMPLE_RATE", 0)


@pytest.fixture
def desk(reviewer, campaign):
    return Desk(reviewer, campaign)


@pytest.fixture
def other_desk(django_user_model, campaign):
    return Desk(django_user_model.objects.create_user("other_desk", is_staff=True), campaign)


@pytest.fixture
def maintainer_desk(maintainer, campaign):
    return Desk(maintainer, campaign)
