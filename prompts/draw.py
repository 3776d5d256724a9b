"""Weighted random selection of prompts."""

import random
from collections.abc import Collection, Mapping, Sequence

from prompts.models import Campaign, Prompt, Tier


def draw_round(
    campaign: Campaign, *, counts: Mapping[int, int], seen: Mapping[int, int]
) -> list[Prompt]:
    """Return one prompt from each non-empty tier of `campaign`, easiest first.

    `counts` maps a prompt id to its clip count, and `seen` to its view count for this contributor.
    """
    by_tier: dict[int, list[int]] = {}
    active = Prompt.objects.filter(tier__campaign=campaign, retired=False)
    for tier, prompt in active.values_list("tier", "pk"):
        by_tier.setdefault(tier, []).append(prompt)
    drawn = [choose_prompt_id(ids, counts=counts, seen=seen) for ids in by_tier.values()]
    return list(Prompt.objects.filter(pk__in=drawn).select_related("tier").order_by("tier__level"))


def draw_prompt(
    tier: Tier,
    *,
    counts: Mapping[int, int],
    seen: Mapping[int, int],
    exclude: Collection[int] = (),
) -> Prompt | None:
    """Return an active prompt of `tier` that is not in `exclude`, or None."""
    active = tier.prompts.filter(retired=False).exclude(pk__in=exclude)
    ids = list(active.values_list("pk", flat=True))
    return tier.prompts.get(pk=choose_prompt_id(ids, counts=counts, seen=seen)) if ids else None


def choose_prompt_id(
    ids: Sequence[int], *, counts: Mapping[int, int], seen: Mapping[int, int]
) -> int:
    """Sample one of the `ids` with the lowest `seen` count, weighted towards lower `counts`."""
    min_showings = min(seen.get(prompt, 0) for prompt in ids)
    candidates = [prompt for prompt in ids if seen.get(prompt, 0) == min_showings]
    # Weights use the difference from `min_count`, not the count, so that the bias is as strong
    # after a thousand recordings as after ten.
    min_count = min(counts.get(prompt, 0) for prompt in candidates)
    weights = [1 / (1 + counts.get(prompt, 0) - min_count) for prompt in candidates]
    return random.choices(candidates, weights)[0]
