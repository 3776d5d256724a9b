"""Building one listener's trial sequence for a rhyme test."""

import random

from collector.studies.models import Item, Listener, Stimulus, Study, Trial
from collector.studies.models.material import TRIPLET_USES
from collector.studies.sampling import sample_stratified


def build_drt_trials(listener: Listener, rng: random.Random) -> list[Trial]:
    study, condition = listener.study, listener.condition
    items = list(study.items.select_related("recording"))
    block = [item for item in items if listener.block in item.blocks]
    if not block or condition is None:
        return []
    stimuli = Stimulus.objects.filter(recording__study=study)
    clean = dict(stimuli.filter(condition=None).values_list("recording_id", "id"))
    processed = dict(stimuli.filter(condition=condition).values_list("recording_id", "id"))

    def build_trials(role: str, selected: list[Item], stimulus_ids: dict[int, int]) -> list[Trial]:
        # Each side is correct equally often, so a constant response scores 0.
        sides = sample_stratified([False, True], len(selected), bool, rng)
        rng.shuffle(sides)
        return [
            Trial(
                role=role,
                item=item,
                stimulus_id=stimulus_ids[item.recording_id],
                flipped=flipped,
                expected=str(int(flipped)),
            )
            for item, flipped in zip(selected, sides, strict=True)
        ]

    validation, practice, sample = _select_auxiliary_items(study, items, block, listener.block)
    practice_trials = build_trials(Trial.Role.PRACTICE, practice, clean)
    test_trials = build_trials(Trial.Role.TEST, block, clean if condition.is_clean else processed)
    test_trials += build_trials(Trial.Role.VALIDATION, validation, clean)
    rng.shuffle(practice_trials)
    rng.shuffle(test_trials)
    triplets = sample_stratified(
        study.recordings.filter(use__in=TRIPLET_USES),
        study.hearing_triplets,
        lambda recording: recording.snr,
        rng,
    )
    triplets.sort(key=lambda triplet: -(triplet.snr or 0))
    return [
        Trial(role=Trial.Role.VOLUME, stimulus_id=clean[sample.recording_id]),
        *(
            Trial(role=Trial.Role.HEARING, stimulus_id=clean[triplet.pk], expected=triplet.digits)
            for triplet in triplets
        ),
        *practice_trials,
        *test_trials,
    ]


def _select_auxiliary_items(
    study: Study, items: list[Item], block: list[Item], block_number: int | None
) -> tuple[list[Item], list[Item], Item]:
    """Return the validation items, practice items and volume sample for `block`.

    They are identical across conditions, so screening is too. They exclude the recordings of
    `block`, whose wideband versions would reveal the answers.
    """
    tested = {item.recording_id for item in block}
    others = [item for item in items if item.recording_id not in tested] or items
    sample = sample_stratified(
        others,
        study.validation_items + study.practice_items + 1,
        lambda item: (item.feature, item.recording.gender),
        random.Random(f"{study.link} {block_number}"),
    )
    return sample[: study.validation_items], sample[study.validation_items : -1], sample[-1]
