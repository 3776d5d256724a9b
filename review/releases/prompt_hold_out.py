"""Prompt-disjoint splits: validation and test share no prompt with train.

Speakers are assigned to splits first. Each prompt is then either held out or used for training,
and a clip is dropped if its prompt and its speaker are on different sides.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from uuid import UUID
from zlib import crc32

from collector.errors import InputError
from collector.speech.text.normalisation import normalise_text
from review.releases.models import Entry, Release
from review.releases.splits import Shares

# Prompts that differ only in case or punctuation are the same prompt.
_get_prompt_key = lru_cache(maxsize=10_000)(normalise_text)


@dataclass
class HoldOutPlan:
    """Held-out prompt keys, retained contributors, and dropped-clip statistics (`cost`)."""

    prompt_keys: set[str]
    contributors: set[UUID] = field(default_factory=set)
    cost: dict[str, float] = field(default_factory=dict)

    def includes(self, prompt: str, split: str) -> bool:
        return (_get_prompt_key(prompt) in self.prompt_keys) != (split == "train")


def plan_hold_out(
    release: Release,
    iterate_clips: Callable[[], Iterable[tuple[Mapping[str, Any], str]]],
    shares: Shares,
) -> HoldOutPlan:
    """Select held-out prompts for `shares`. Raise `InputError` if train or test would be empty."""
    train_counts, evaluation_counts = Counter[str](), Counter[str]()
    for clip, split in iterate_clips():
        counts = train_counts if split == "train" else evaluation_counts
        counts[_get_prompt_key(clip["prompt_text"])] += 1
    earlier = _get_earlier_hold_outs(release)
    plan = HoldOutPlan(select_prompts(train_counts, evaluation_counts, shares["train"], earlier))
    kept_splits, dropped_count, dropped_seconds = set(), 0, 0.0
    for clip, split in iterate_clips():
        if plan.includes(clip["prompt_text"], split):
            kept_splits.add(split)
            plan.contributors.add(clip["contributor_id"])
        else:
            dropped_count += 1
            dropped_seconds += clip["duration"]
    if empty_splits := sorted({"train", "test"} - kept_splits):
        raise InputError(
            f"Holding out prompts leaves no clip in {' or '.join(empty_splits)}. It needs at least "
            "2 prompts and 2 speakers, and speakers who were ever in test stay there.",
            "bad_splits",
        )
    plan.cost = {
        "dropped_clips": dropped_count,
        "dropped_hours": round(dropped_seconds / 3600, 4),
        "usable_clips": train_counts.total() + evaluation_counts.total(),
    }
    return plan


def select_prompts(
    train_counts: Counter[str],
    evaluation_counts: Counter[str],
    train_share: int,
    earlier: Mapping[str, bool],
) -> set[str]:
    """Return the prompts to hold out, given each prompt's clip count on either side.

    `earlier` fixes whether a prompt is held out. The others are taken in order of least loss to
    train, until train is at most `train_share` percent of the remaining clips.
    """
    selected = {key for key, is_held_out in earlier.items() if is_held_out}
    train_size = sum(count for key, count in train_counts.items() if key not in selected)
    evaluation_size = sum(evaluation_counts[key] for key in selected)
    # The checksum breaks ties without favouring prompts that begin with the same words.
    for key in sorted(
        evaluation_counts.keys() - earlier.keys(),
        key=lambda key: (train_counts[key] / evaluation_counts[key], crc32(key.encode()), key),
    ):
        loss = train_counts[key]
        is_balanced = train_size * (100 - train_share) <= evaluation_size * train_share
        if not loss or (loss < train_size and not is_balanced):
            selected.add(key)
            train_size -= loss
            evaluation_size += evaluation_counts[key]
    return selected


def _get_earlier_hold_outs(release: Release) -> dict[str, bool]:
    """Map prompt keys to their held-out status in the campaign's other prompt-disjoint releases."""
    releases = release.campaign.releases.filter(about__has_key="prompt_hold_out")
    pairs = Entry.objects.filter(release__in=releases).values_list("prompt", "split").distinct()
    return {_get_prompt_key(prompt): split != "train" for prompt, split in pairs.iterator()}
