import pytest
from django.db import connection

from tests.support.world import world  # noqa: F401


@pytest.fixture
def site(db, monkeypatch):
    """Return the production WSGI application, patched to keep the test's transaction open."""
    from collector.wsgi import application

    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return application
