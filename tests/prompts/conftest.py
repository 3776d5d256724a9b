import pytest

from prompts.creation import create_campaign
from prompts.models import Campaign


@pytest.fixture
def german(db):
    campaign = Campaign(slug="de", name="Verhört", language="de", country="DE", prefix_length=3)
    create_campaign(campaign)
    return campaign
