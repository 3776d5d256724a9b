"""A rhyme test's scores, from the test trials of included listeners."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from django.db.models import Count, Q, QuerySet

from collector.speech.model_names import deduplicate_names, get_public_name
from collector.stats.intervals import Estimate, compute_t_interval, compute_wilson_interval
from collector.stats.significance import (
    compute_bounded_mean,
    compute_correlation,
    compute_p_value,
    run_welch_test,
)
from collector.studies import screening
from collector.studies.models import Condition, Item, Listener, MachineAnswer, Study, Trial
from review.studies.drt.scores import compute_score


@dataclass(frozen=True)
class Counts:
    right: int
    wrong: int

    @property
    def score(self) -> float:
        return compute_score(self.right, self.wrong)

    @property
    def estimate(self) -> Estimate:
        share = compute_wilson_interval(self.right, self.right + self.wrong)
        return Estimate(self.score, 200 * (share.low or 0) - 100, 200 * (share.high or 0) - 100)


# One condition's answers, by the id of the item.
Answers = dict[int, Counts]


@dataclass(frozen=True)
class Contrast:
    """A paired comparison of two answer sets over their common items."""

    items: int
    difference: Estimate
    p: float | None
    r: float | None


def _get_test_trials(study: Study) -> QuerySet[Trial]:
    return Trial.objects.filter(
        listener__in=screening.get_included_listeners(study), role=Trial.Role.TEST
    ).order_by()


def _count_answers(trials: QuerySet[Trial], *group_fields: str) -> Iterable[tuple[int, ...]]:
    return trials.values_list(*group_fields).annotate(
        right_answers=Count("id", filter=Q(correct=True)),
        wrong_answers=Count("id", filter=Q(correct=False)),
    )


def load_human_answers(study: Study, run: int | None = None) -> dict[int, Answers]:
    """Return the counts per item, by condition id. `run` restricts them to one run."""
    trials = _get_test_trials(study)
    if run is not None:
        trials = trials.filter(listener__run=run)
    answers: dict[int, Answers] = defaultdict(dict)
    for condition, item, right, wrong in _count_answers(
        trials, "listener__condition_id", "item_id"
    ):
        answers[condition][item] = Counts(right, wrong)
    return answers


def load_machine_answers(study: Study) -> dict[str, dict[int, Answers]]:
    """Return answer counts for `study` by public recogniser name and condition id; ties score 0."""
    answers: dict[str, dict[int, Answers]] = defaultdict(lambda: defaultdict(dict))
    rows = MachineAnswer.objects.filter(item__study=study).order_by("recogniser")
    for name, condition, item, correct in rows.values_list(
        "recogniser", "condition_id", "item_id", "correct"
    ):
        answers[name][condition][item] = Counts(int(correct is not False), int(correct is not True))
    return dict(
        zip(deduplicate_names(map(get_public_name, answers)), answers.values(), strict=True)
    )


def compute_listener_scores(study: Study, run: int | None = None) -> dict[int, list[float]]:
    """Return the listeners' DRT scores in `study` by condition id, limited to `run` if given."""
    scores, trials = defaultdict(list), _get_test_trials(study)
    if run is not None:
        trials = trials.filter(listener__run=run)
    for condition, _, right, wrong in _count_answers(
        trials, "listener__condition_id", "listener_id"
    ):
        scores[condition].append(compute_score(right, wrong))
    return scores


def compute_mean_score(answers: Iterable[Counts]) -> Estimate | None:
    """Return the mean score over items with its interval, or None without `answers`."""
    counts = list(answers)
    if not counts:
        return None
    scores = [each.score for each in counts]
    # Identical scores would give a zero-width t interval at any sample size.
    if len(set(scores)) == 1:
        return Counts(sum(one.right for one in counts), sum(one.wrong for one in counts)).estimate
    return compute_bounded_mean(scores, -100, 100)


def compute_group_scores[K: Hashable](
    answers: Answers, items: Iterable[Item], group: Callable[[Item], K]
) -> dict[K, Estimate | None]:
    groups = defaultdict(list)
    for item in items:
        if item.pk in answers:
            groups[group(item)].append(answers[item.pk])
    return {name: compute_mean_score(counts) for name, counts in groups.items()}


def compare_items(first: Answers, second: Answers) -> Contrast | None:
    shared = [item for item in first if item in second]
    if not shared:
        return None
    first_scores, second_scores = (
        [answers[item].score for item in shared] for answers in (first, second)
    )
    differences = [one - other for one, other in zip(first_scores, second_scores, strict=True)]
    return Contrast(
        len(shared),
        compute_t_interval(differences),
        compute_p_value(differences),
        compute_correlation(first_scores, second_scores),
    )


def compare_listener_groups(
    first: Answers, second: Answers, first_scores: Sequence[float], second_scores: Sequence[float]
) -> Contrast | None:
    """Compare the answers `first` and `second` of independent listener groups.

    A test over items alone confounds listener ability with the condition. The result therefore has
    the larger p-value and wider interval of that test and one over the per-listener scores.
    """
    by_items = compare_items(first, second)
    if by_items is None or by_items.p is None:
        return by_items
    mean = by_items.difference.value
    if min(len(first_scores), len(second_scores)) < 2:
        return replace(by_items, difference=Estimate(mean, None, None), p=None)
    p, half_width = run_welch_test(first_scores, second_scores)
    if (high := by_items.difference.high) is not None:
        half_width = max(half_width, high - mean)
    difference = Estimate(mean, mean - half_width, mean + half_width)
    return replace(by_items, difference=difference, p=max(p, by_items.p))


def compare_all_runs(study: Study) -> list[tuple[Condition, int, int, Contrast]]:
    runs = sorted(set(screening.get_included_listeners(study).values_list("run", flat=True)))
    if len(runs) < 2:
        return []
    answers = {run: load_human_answers(study, run) for run in runs}
    scores = {run: compute_listener_scores(study, run) for run in runs}

    def compare_runs(condition_id: int, first: int, second: int) -> Contrast | None:
        return compare_listener_groups(
            answers[first][condition_id],
            answers[second][condition_id],
            scores[first][condition_id],
            scores[second][condition_id],
        )

    return [
        (condition, first, second, comparison)
        for condition in study.conditions.all()
        for first, second in combinations(runs, 2)
        if (comparison := compare_runs(condition.pk, first, second))
    ]


def select_bonus_recipients(study: Study) -> list[Listener]:
    """Return the top `study.bonus_share` percent of the run by validation accuracy, with ties."""
    listeners = screening.get_included_listeners(study).filter(run=study.run)
    counts = screening.count_screening_trials(listeners)
    shares = {
        listener: validation.right / validation.total
        for listener in listeners
        if (validation := counts[listener.pk][Trial.Role.VALIDATION]).total
    }
    if not shares:
        return []
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    threshold = shares[ranked[math.ceil(len(ranked) * study.bonus_share / 100) - 1]]
    return [listener for listener in ranked if shares[listener] >= threshold]
