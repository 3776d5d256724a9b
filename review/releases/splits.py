"""Assignment of speakers to the train, validation and test splits."""

import re
from collections import Counter
from collections.abc import Mapping

from collector.errors import InputError
from review.releases.formats.rows import SPLITS
from review.releases.models import Entry, Release

Shares = dict[str, int]

TEST_ONLY: Shares = {"test": 100}
HOLD_OUT_SHARES: Shares = {"train": 80, "validation": 10, "test": 10}


def parse_shares(text: str) -> Shares:
    """Parse train, validation and test percentages such as "80/10/10". Return {} if blank."""
    if not text.strip():
        return {}
    parts = re.split(r"[\s/,:;%]+", text.strip(" %"))
    numbers = [int(part) for part in parts if re.fullmatch(r"[0-9]{1,3}", part)]
    if len(parts) != len(SPLITS) or len(numbers) != len(SPLITS) or sum(numbers) != 100:
        raise InputError(
            f"Splits {text!r} must be three percentages (train/validation/test) that add up to "
            "100, such as 80/10/10.",
            code="bad_splits",
        )
    if not numbers[-1]:
        raise InputError(f"Splits {text!r} must have a test percentage above 0.", code="bad_splits")
    return {split: share for split, share in zip(SPLITS, numbers, strict=True) if share}


def resolve_shares(
    requested: Shares, hold_out_prompts: bool, previous: Release | None
) -> tuple[Shares, bool]:
    """Return the split percentages and whether prompts are held out.

    Without `requested`, both are inherited from `previous`: defaulting to `TEST_ONLY` would
    permanently move its train speakers to test.
    """
    if hold_out_prompts and requested and "train" not in requested:
        raise InputError("Holding out prompts needs a train share above 0.", code="bad_splits")
    inherited = previous.about if previous and not requested else {}
    holds_out = hold_out_prompts or "prompt_hold_out" in inherited
    shares = requested or inherited.get("shares", TEST_ONLY)
    if holds_out and "train" not in shares:
        shares = HOLD_OUT_SHARES
    return {split: shares[split] for split in SPLITS if split in shares}, holds_out


def get_earlier_splits(release: Release) -> dict[str, str]:
    """Map speakers to their split in the campaign's other versions. Test takes precedence."""
    entries = Entry.objects.filter(release__campaign=release.campaign_id).exclude(release=release)
    pairs = entries.values_list("speaker", "split").distinct()
    return dict(sorted(pairs, key=lambda pair: SPLITS.index(pair[1])))


def assign_splits(
    clip_counts: Mapping[str, int], shares: Shares, earlier: Mapping[str, str]
) -> dict[str, str]:
    """Map each speaker in `clip_counts` to a split.

    Speakers keep their `earlier` split, so no version's test speakers are in another's train split.
    Each new speaker goes to the split that is smallest relative to its share.
    """
    assigned = {
        speaker: earlier[speaker] for speaker in clip_counts if earlier.get(speaker) in shares
    }
    split_sizes: Counter[str] = Counter()
    for speaker, split in assigned.items():
        split_sizes[split] += clip_counts[speaker]
    for speaker in sorted(clip_counts.keys() - assigned.keys()):
        assigned[speaker] = min(
            reversed(shares), key=lambda split: split_sizes[split] / shares[split]
        )
        split_sizes[assigned[speaker]] += clip_counts[speaker]
    return assigned
