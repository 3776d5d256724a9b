import pytest
from django.utils import timezone

from collector.corpus.withdrawal import withdraw_contributor
from review.releases.models import Build, ShareLink
from tests.review.releases.support import build_release, hash_archive
from tests.support.corpus import run_jobs


@pytest.fixture
def build(campaign, clips):
    return build_release(campaign)


@pytest.fixture
def query(build, as_maintainer):
    url = f"{build.release.get_absolute_url()}links/"
    response = as_maintainer.post(url, {"recipient": "Phonetics lab", "days": 7})
    return "?" + response.context["url"].partition("?")[2]


def get_statuses(client, build, query):
    urls = [build.release.public_url, f"{build.base_url}.tar", f"{build.base_url}/SHA256SUMS"]
    responses = [client.get(url + query) for url in urls]
    for response in responses:
        response.getvalue()  # releases the download slot
    return {response.status_code for response in responses}


def test_link_grants_access_to_one_version_until_it_expires(campaign, build, query, client):
    assert get_statuses(client, build, query) == {200}
    assert f"{build.base_url}.tar{query}" in client.get(build.release.public_url + query).text
    assert get_statuses(client, build, "") == get_statuses(client, build, f"{query}x") == {404}
    assert get_statuses(client, build_release(campaign, "2.0"), query) == {404}
    assert build.release.public_url not in client.get(f"/datasets/{query}").text
    assert (ShareLink.objects.get().expires_at - timezone.now()).days == 6

    ShareLink.objects.update(expires_at=timezone.now())

    assert get_statuses(client, build, query) == {410}


def test_revoked_link_returns_404(build, query, client, as_maintainer):
    link_id = ShareLink.objects.get().pk

    as_maintainer.post(f"{build.release.get_absolute_url()}links/{link_id}/revoke/")

    assert get_statuses(client, build, query) == {404}


def test_withdrawal_lists_recipient_and_link_opens_reissue(
    build, query, clips, client, as_maintainer
):
    client.get(f"{build.base_url}.tar{query}").getvalue()

    withdraw_contributor(clips[0].contributor)
    run_jobs()

    reissue = Build.objects.get()
    assert get_statuses(client, build, query) == {410}
    assert reissue.release.public_url + query in client.get(build.release.public_url + query).text
    assert hash_archive(client.get(f"{reissue.base_url}.tar{query}").getvalue())
    assert "Phonetics lab" in as_maintainer.get("/staff/releases/").text


@pytest.mark.parametrize("days", [0, 366])
def test_lifetime_outside_limits_creates_no_link(build, as_maintainer, days):
    url = f"{build.release.get_absolute_url()}links/"

    response = as_maintainer.post(url, {"recipient": "Lab", "days": days}, follow=True)

    assert "1 to 365 days" in response.text
    assert not ShareLink.objects.exists()
