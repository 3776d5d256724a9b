"""`?prompt=` makes a swap idempotent, and ties a report to the prompt that was shown."""

from collector.web.models import Usage
from prompts.models import PromptReport
from tests.support.corpus import PROMPTS


def test_swap_retry_is_idempotent_when_throttled(campaign, player):
    campaign.tiers.get(level=1).prompts.create(text=PROMPTS[1])
    url = f"{player.round}prompts/1/swap/?prompt={player.prompts[0]['id']}"

    first = player.send_request("post", url).json()
    Usage.objects.update(used=10**9)
    second = player.send_request("post", url).json()

    assert first == second == player.get_result()["prompts"][0]
    assert first["text"] == PROMPTS[1]


def test_report_applies_to_the_shown_prompt_after_a_swap(campaign, player):
    campaign.tiers.get(level=1).prompts.create(text=PROMPTS[1])
    player.send_request("post", f"{player.round}prompts/1/swap/")
    url = f"{player.round}prompts/1/report/?prompt={player.prompts[0]['id']}"

    assert player.send_request("post", url, {"reason": "other"}).status_code == 204
    assert PromptReport.objects.get().prompt.text == PROMPTS[0]
