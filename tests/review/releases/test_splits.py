import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.errors import InputError
from review.releases.splits import assign_splits, parse_shares
from tests.review.benchmark.fakes import make_release  # noqa: F401

SHARES = {"train": 80, "validation": 10, "test": 10}
speakers = st.dictionaries(st.text("abcdef", min_size=1), st.integers(1, 30), min_size=1)


@pytest.mark.parametrize("text", ["80/10/10", "80, 10, 10", "80% 10% 10%", " 80:10:10 "])
def test_parse_shares_accepts_common_separators(text):
    assert parse_shares(text) == SHARES


@pytest.mark.parametrize("text", ["80/20", "80/10/20", "0.8/0.1/0.1", "90/10/0", "a/b/c"])
def test_parse_shares_rejects_invalid_text(text):
    with pytest.raises(InputError):
        parse_shares(text)


@given(speakers, speakers)
def test_speakers_keep_their_split_and_test_is_never_empty(first, more):
    earlier = assign_splits(first, SHARES, {})

    later = assign_splits(more | first, SHARES, earlier)

    assert "test" in earlier.values()
    assert later.keys() == (more | first).keys()
    assert earlier.items() <= later.items()


def get_splits(release):
    return dict(release.entries.values_list("clip_id", "split"))


def test_clip_from_test_only_version_is_never_assigned_to_train(make_release):  # noqa: F811
    first = get_splits(make_release([""] * 4))
    second = get_splits(make_release([""] * 4, "2.0", shares=SHARES))

    assert first.items() <= second.items()
    assert "train" in second.values()


def test_every_earlier_version_counts_and_test_takes_precedence(make_release):  # noqa: F811
    make_release([""] * 4)
    make_release([], "2.0").entries.update(split="train")

    assert set(get_splits(make_release([], "3.0", shares=SHARES)).values()) == {"test"}


def test_a_version_without_shares_keeps_the_previous_splits(make_release):  # noqa: F811
    first = get_splits(make_release([""] * 4, shares=SHARES))

    assert get_splits(make_release([], "2.0", shares=parse_shares(""))) == first
    assert set(get_splits(make_release([], "3.0", shares=parse_shares("0/0/100"))).values()) == {
        "test"
    }
