"""Validation errors and confirmation steps on the release pages."""

import pytest
from django.urls import reverse

from review.releases.publishing import set_public
from tests.review.releases.support import build_release, download_release


@pytest.mark.parametrize("cutoff", ["0001-01-01T00:00+05:00", "9999-12-31T23:59-05:00"])
def test_a_cutoff_outside_the_datetime_range_is_a_form_error(clips, as_maintainer, cutoff):
    form = {"version": "1.0", "format": "parquet", "cutoff": cutoff}
    response = as_maintainer.post("/staff/releases/new/test/", form)
    assert "cutoff" in response.context["form"].errors


def test_removing_the_last_public_build_needs_confirmation(campaign, clips, client, as_maintainer):
    first, last = build_release(campaign, name="nemo"), build_release(campaign)
    release = last.release
    set_public(release, public=True)
    first_url, last_url = (
        reverse("releases:remove_build", args=[release.pk, each.pk]) for each in (first, last)
    )
    assert as_maintainer.post(first_url).status_code == 302

    assert "only download" in as_maintainer.post(last_url).text
    assert download_release(client, last)

    as_maintainer.post(last_url, {"confirmed": "yes"})
    assert not release.builds.exists()
    assert release.public_url not in client.get("/datasets/").text
