"""Building one listener's trial sequence for an XAB test."""

import random

from collector.studies.models import Comparison, Listener, Stimulus, Trial
from collector.studies.sampling import sample_stratified


def build_xab_trials(listener: Listener, rng: random.Random) -> list[Trial]:
    study = listener.study
    comparisons = list(study.comparisons.all())
    if not comparisons:
        return []
    stimulus_ids = dict(
        Stimulus.objects.filter(recording__study=study).values_list("recording_id", "id")
    )

    def build_trial(role: str, row: Comparison, first: int, second: int, flipped: bool) -> Trial:
        left, right = (second, first) if flipped else (first, second)
        return Trial(
            role=role,
            comparison=row,
            stimulus_id=stimulus_ids[row.x_id],
            left_id=stimulus_ids[left],
            right_id=stimulus_ids[right],
            flipped=flipped,
            expected=str(int(flipped)) if role == Trial.Role.ATTENTION else "",
        )

    # Sides alternate within each pair of systems, and the other block is the mirror image.
    ordered = sorted(comparisons, key=lambda row: (sorted((row.system_a, row.system_b)), row.pk))
    trials = [
        build_trial(
            Trial.Role.TEST,
            row,
            row.a_id,
            row.b_id,
            flipped=bool(index % 2) != (row.system_a > row.system_b),
        )
        for index, row in enumerate(ordered, start=listener.block or 0)
    ]
    checks = sample_stratified(
        comparisons, study.attention_checks * study.screen, lambda row: row.pk, rng
    )
    trials += [
        build_trial(
            Trial.Role.ATTENTION, row, row.x_id, rng.choice((row.a_id, row.b_id)), bool(index % 2)
        )
        for index, row in enumerate(checks, start=rng.randrange(2))
    ]
    rng.shuffle(trials)
    reference = stimulus_ids[comparisons[0].x_id]
    trials.insert(0, Trial(role=Trial.Role.VOLUME, stimulus_id=reference))
    if study.screen and (origin := study.recordings.filter(is_origin_reference=True).first()):
        trials.append(Trial(role=Trial.Role.ORIGIN, stimulus_id=stimulus_ids[origin.pk]))
    return trials
