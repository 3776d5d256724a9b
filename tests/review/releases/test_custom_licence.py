import json

import pytest
import yaml
from django.urls import reverse

TERMS_URL = "https://example.org/terms_(1)"
FORM_DATA = {
    "licence": "custom",
    "licence_name": "Research Only 1.0",
    "licence_url": TERMS_URL,
    "text": "I agree to {licence}.",
}


def test_custom_licence_appears_in_consent_text_card_and_croissant(
    campaign, clips, make_clip, release, as_maintainer
):
    url = reverse("campaigns:consent", args=[campaign.slug])

    as_maintainer.post(url, FORM_DATA)
    make_clip(state="clean")
    directory = release()

    assert campaign.consent_text.text == f"I agree to Research Only 1.0 ({TERMS_URL})."
    assert as_maintainer.get(url).context["form"].initial == FORM_DATA
    _, header, body = (directory / "README.md").read_text().split("---\n", 2)
    expected = {"license": "other", "license_name": "research-only-10", "license_link": TERMS_URL}
    assert expected.items() <= yaml.safe_load(header).items()
    assert "[Research Only 1.0](https://example.org/terms_%281%29)" in body
    assert "7 clips from contributors who agreed to another licence" in body
    assert json.loads((directory / "croissant.json").read_text())["license"] == TERMS_URL


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"licence_url": ""}, "needs a name and the URL"),
        ({"licence_url": "javascript:alert(1)"}, "valid URL"),
        ({"licence_name": "cc by 4.0"}, "is in the list"),
        ({"licence": "CC0-1.0"}, "to use Research Only 1.0"),
    ],
)
def test_invalid_custom_licence_creates_no_version(campaign, as_maintainer, changes, message):
    url = reverse("campaigns:consent", args=[campaign.slug])

    assert message in as_maintainer.post(url, FORM_DATA | changes).text
    assert campaign.consent_texts.count() == 1
