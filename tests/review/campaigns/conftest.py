import pytest
from django.urls import reverse


@pytest.fixture
def send(as_maintainer, campaign):
    """Return a function that POSTs to a campaign view, follows redirects and reloads `campaign`."""

    def send(page, *args, **data):
        address = reverse(f"campaigns:{page}", args=[campaign.slug, *args])
        response = as_maintainer.post(address, data, follow=True)
        campaign.refresh_from_db()
        return response

    return send


@pytest.fixture
def visit(as_maintainer, campaign):
    def visit(page, *args, **query):
        return as_maintainer.get(reverse(f"campaigns:{page}", args=[campaign.slug, *args]), query)

    return visit
