import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from prompts.draw import choose_prompt_id, draw_prompt, draw_round
from prompts.models import Prompt


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=12))
def test_prompts_do_not_repeat_until_the_tier_is_exhausted(recordings):
    counts, seen = dict(enumerate(recordings)), Counter()
    for cycle in (1, 2):
        for _ in counts:
            seen[choose_prompt_id(list(counts), counts=counts, seen=seen)] += 1
        assert seen == dict.fromkeys(counts, cycle)


def test_selection_is_biased_to_low_counts_at_any_scale():
    random.seed(1)
    drawn = Counter(
        choose_prompt_id([1, 2], counts={1: 1000, 2: 1004}, seen={}) for _ in range(1000)
    )
    assert drawn[1] > 3 * drawn[2] > 0


def test_round_has_one_active_prompt_per_nonempty_tier(german):
    easy, middle, hard = german.tiers.all()
    last = Prompt.objects.create(tier=hard, text="Schwer")
    first = Prompt.objects.create(tier=easy, text="Leicht")
    for tier in (easy, middle):
        Prompt.objects.create(tier=tier, text="Weg", retired=True)
    assert draw_round(german, counts={}, seen={first.pk: 9}) == [first, last]
    assert draw_prompt(easy, counts={}, seen={}) == first
    assert draw_prompt(easy, counts={}, seen={}, exclude=[first.pk]) is None
