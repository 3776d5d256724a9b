import pytest

from collector.game import site_language
from tests.collector.game.players import Player


@pytest.fixture(autouse=True)
def served_campaigns():
    yield
    site_language.served_campaigns.clear()


@pytest.fixture
def player(campaign):
    """Return a `Player` with a started round and no uploaded clips."""
    player = Player()
    player.start_round()
    return player
