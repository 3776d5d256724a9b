"""Balanced assignment of listeners to slots. A slot is one block in one condition."""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q

from collector.studies.models import Listener, Study
from collector.studies.screening import AWAITS_DECISION


@dataclass(frozen=True)
class Slot:
    condition_id: int | None
    block: int
    capacity: int
    finished: int
    active: int

    @property
    def occupancy(self) -> int:
        return self.finished + self.active


def get_idle_cutoff(study: Study, now: datetime) -> datetime:
    return now - timedelta(minutes=study.idle_minutes)


def get_block_numbers(study: Study) -> list[int]:
    return sorted({n for blocks in study.items.values_list("blocks", flat=True) for n in blocks})


def load_slots(study: Study, now: datetime) -> list[Slot]:
    """Return the slots of `study` in its current run, not counting excluded or idle listeners."""
    rows = (
        study.listeners.filter(Q(excluded=False) | AWAITS_DECISION, preview=False, run=study.run)
        .filter(
            Q(stage=Listener.Stage.FINISHED)
            | Q(stage=Listener.Stage.TRIALS, last_seen__gte=get_idle_cutoff(study, now))
        )
        .order_by()
        .values_list("condition_id", "block", "stage")
        .annotate(Count("id"))
    )
    counts = Counter({(condition, block, stage): n for condition, block, stage, n in rows})
    return [
        Slot(
            condition,
            block,
            capacity,
            counts[condition, block, Listener.Stage.FINISHED],
            counts[condition, block, Listener.Stage.TRIALS],
        )
        for condition, block, capacity in _get_slot_capacities(study)
    ]


def _get_slot_capacities(study: Study) -> list[tuple[int | None, int, int]]:
    if not study.is_drt:
        # The two blocks mirror each other's sides, and share the listeners.
        return [(None, 1, (study.capacity + 1) // 2), (None, 2, study.capacity // 2)]
    blocks = get_block_numbers(study)
    conditions = study.conditions.values_list("id", flat=True)
    return [(condition, block, study.capacity) for condition in conditions for block in blocks]


def select_least_occupied(slots: list[Slot], rng: random.Random) -> Slot | None:
    """Return the free slot with the lowest occupancy, or None.

    Ties go to the block with the most listeners in other conditions, so that a small pilot has the
    same items in every condition, and then to `rng`.
    """
    by_block: Counter[int] = Counter()
    for slot in slots:
        by_block[slot.block] += slot.occupancy
    return min(
        (slot for slot in slots if slot.occupancy < slot.capacity),
        key=lambda slot: (slot.occupancy, -by_block[slot.block], rng.random()),
        default=None,
    )
