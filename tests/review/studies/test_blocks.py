import random
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from collector.studies.sampling import sample_stratified
from review.studies.drt.blocks import WordRecording, make_blocks

features = st.lists(st.integers(1, 9), min_size=1, max_size=6)
genders = st.lists(st.sampled_from(["female", "male", ""]), min_size=1, max_size=6)


def compute_imbalance(recordings, trait, one, other):
    counts = Counter(getattr(recording, trait) for recording in recordings)
    return abs(counts[one] - counts[other])


@settings(max_examples=100)
@given(features, st.integers(1, 3), st.integers(0, 10_000))
def test_blocks_contain_one_word_per_pair_balanced_by_gender_and_feature(sizes, each, seed):
    pairs = [(feature, pair) for feature, size in enumerate(sizes) for pair in range(size)]
    recordings = [
        WordRecording((pair, present, gender, number), pair, str(pair[0]), present, gender)
        for pair in pairs
        for present in (True, False)
        for gender in ("female", "male")
        for number in range(each)
    ]
    blocks = make_blocks(recordings, random.Random(seed))
    assert len(blocks) == 4 * each
    assert Counter(recording for block in blocks for recording in block) == Counter(recordings)
    for block in blocks:
        assert sorted(recording.pair for recording in block) == pairs
        by_feature = [[t for t in block if t.feature == str(n)] for n in range(len(sizes))]
        for part in (block, *by_feature):
            assert compute_imbalance(part, "gender", "female", "male") <= 1
            assert compute_imbalance(part, "present", True, False) <= 1


@given(st.lists(st.tuples(genders, genders), min_size=1, max_size=8))
def test_uneven_pairs_fill_every_block_with_equal_word_frequencies(pairs):
    recordings = [
        WordRecording((pair, present, number), pair, "voicing", bool(present), gender)
        for pair, words in enumerate(pairs)
        for present, word in enumerate(words)
        for number, gender in enumerate(word)
    ]
    blocks = make_blocks(recordings, random.Random(0))
    assert {recording for block in blocks for recording in block} == set(recordings)
    for block in blocks:
        assert sorted(recording.pair for recording in block) == list(range(len(pairs)))
    counts = Counter((recording.pair, recording.present) for block in blocks for recording in block)
    assert set(counts.values()) == {len(blocks) // 2}


@given(st.integers(1, 30), st.integers(0, 60))
def test_stratified_sample_has_no_duplicates_until_population_is_exhausted(size, count):
    drawn = sample_stratified(range(size), count, lambda number: number % 3, random.Random(0))
    assert len(drawn) == count
    assert len(set(drawn[:size])) == min(size, count)
    assert len({number % 3 for number in drawn[:3]}) == min(size, count, 3)
