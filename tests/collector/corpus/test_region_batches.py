from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from collector.corpus.region_batches import plan_batches

PREFIXES = st.text("16", min_size=3, max_size=3) | st.just("")


def get_chain(prefix):
    return [prefix, prefix[:2], "North" if prefix > "5" else "South"] if prefix else []


def plan_labels(prefixes, labels=()):
    return plan_batches(
        {index: get_chain(prefix) for index, prefix in enumerate(prefixes)}, dict(enumerate(labels))
    )


def assign_labels(prefixes, labels=()):
    result = dict(enumerate(labels))
    for batch in plan_labels(prefixes, labels):
        result |= dict.fromkeys(batch.members, batch.label)
    return [result.get(index, "") for index in range(len(prefixes))]


def test_contributors_get_the_finest_label_that_five_share():
    prefixes = ["114"] * 5 + ["211"] * 3 + ["212"] * 2 + ["611", "711", "811", "911", "912", ""]

    assert assign_labels(prefixes) == ["114"] * 5 + ["21"] * 5 + ["North"] * 5 + [""]


def test_new_contributors_join_existing_label_only_in_batches_of_five():
    assert assign_labels(["114"] * 9, ["114"] * 5) == ["114"] * 5 + [""] * 4
    assert assign_labels(["114"] * 10, ["114"] * 5) == ["114"] * 10


def test_a_coarse_label_is_refined_when_batches_fill():
    prefixes = ["114", "114", "114", "211", "211", "114", "114", "211", "211", "211"]

    assert assign_labels(prefixes[:5]) == ["South"] * 5
    assert assign_labels(prefixes, ["South"] * 5) == prefixes


def test_a_refinement_leaves_nobody_or_at_least_five_in_the_coarse_label():
    assert assign_labels(["114"] * 5 + ["211"], ["South"] * 6) == ["South"] * 6
    assert assign_labels(["114"] * 10 + ["211"], ["South"] * 11) == ["114"] * 6 + ["South"] * 5


def test_label_removed_from_region_table_is_only_refined_to_the_locality():
    assert assign_labels(["114"] * 4 + ["115"], ["Renamed"] * 5) == ["Renamed"] * 5
    assert assign_labels(["114"] * 5, ["Renamed"] * 5) == ["114"] * 5


@given(st.lists(st.lists(PREFIXES, max_size=15), max_size=8))
def test_every_transition_and_every_label_is_shared_by_five(arrivals):
    prefixes, labels = [], []
    for newcomers in arrivals:
        prefixes += newcomers
        labels += [""] * len(newcomers)
        for batch in plan_labels(prefixes, labels):
            assert len(batch.members) >= 5
            for index in batch.members:
                chain = [*get_chain(prefixes[index]), ""]
                assert labels[index] == batch.previous_label
                assert chain.index(batch.label) < chain.index(batch.previous_label)
                labels[index] = batch.label
            assert all(count >= 5 for label, count in Counter(labels).items() if label)
        assert plan_labels(prefixes, labels) == []
