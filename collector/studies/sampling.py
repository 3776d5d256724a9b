"""Stratified sampling without replacement."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import chain, cycle, islice, zip_longest


def sample_stratified[T](
    population: Iterable[T], count: int, get_stratum: Callable[[T], Hashable], rng: random.Random
) -> list[T]:
    """Sample `count` of `population`, round-robin over strata, repeating only once exhausted."""
    shuffled = list(population)
    rng.shuffle(shuffled)
    strata: dict[Hashable, list[T]] = defaultdict(list)
    for member in shuffled:
        strata[get_stratum(member)].append(member)
    interleaved = (member for member in chain(*zip_longest(*strata.values())) if member is not None)
    return list(islice(cycle(interleaved), count))
