"""Statistical contrasts between study conditions with disjoint listener groups."""

import numpy as np
from scipy.special import expit

from review.studies.drt import results

ITEM_COUNT, LISTENER_COUNT, STUDY_COUNT = 96, 10, 400


def simulate_contrast(rng, effect):
    """Simulate and compare two conditions `effect` logits apart (item SD 1, listener SD 0.5)."""
    item_logits, answers, listener_scores = rng.normal(1.5, 1, ITEM_COUNT), [], []
    for shift in (0, effect):
        logits = item_logits + rng.normal(shift, 0.5, (LISTENER_COUNT, 1))
        correct = rng.random(logits.shape) < expit(logits)
        right_counts = enumerate(correct.sum(axis=0).tolist())
        answers.append({item: results.Counts(n, LISTENER_COUNT - n) for item, n in right_counts})
        listener_scores.append(200 * correct.mean(axis=1) - 100)
    return results.compare_listener_groups(*answers, *listener_scores), results.compare_items(
        *answers
    )


def test_differences_between_listeners_are_not_reported_as_an_effect():
    rng = np.random.default_rng(0)
    contrasts = [simulate_contrast(rng, 0) for _ in range(STUDY_COUNT)]
    overall_rate, item_rate = np.mean([[each.p < 0.05 for each in pair] for pair in contrasts], 0)
    assert overall_rate <= 0.07 < 0.25 < item_rate
    covered = [each.difference.low <= 0 <= each.difference.high for each, _ in contrasts]
    assert np.mean(covered) >= 0.93


def test_true_effect_is_detected_with_90_percent_power():
    rng = np.random.default_rng(0)
    assert np.mean([simulate_contrast(rng, -1)[0].p < 0.05 for _ in range(50)]) > 0.9


def test_one_listener_gives_no_p_value():
    first, second = ({item: results.Counts(n, 1 - n) for item in range(20)} for n in (1, 0))
    found = results.compare_listener_groups(first, second, [100], [-100])
    assert (found.difference.value, found.difference.low, found.p) == (200, None, None)
