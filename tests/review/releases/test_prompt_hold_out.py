from collections import Counter

import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from collector.corpus.models import Clip
from review.releases import card_text
from review.releases.freezing import FreezeOptions, freeze_release, mark_ready
from review.releases.models import Release
from review.releases.prompt_hold_out import select_prompts
from tests.support.corpus import run_jobs
from tests.support.localities import create_speaker

SHARES = {"train": 50, "test": 50}
prompt_counts = st.dictionaries(st.sampled_from("abcdefgh"), st.integers(1, 20)).map(Counter)


def create_readers(campaign, speaker_count):
    """Create `speaker_count` speakers of the same four prompts, upper-cased at odd indices."""
    for index in range(speaker_count):
        clip = create_speaker(campaign, "").clips.get()
        Clip.objects.filter(pk=clip.pk).delete()
        for word in ("north", "south", "east", "west"):
            clip.pk, clip.prompt_text = None, f"GO {word.upper()}" if index % 2 else f"Go {word}."
            clip.save(force_insert=True)


def get_prompts(release, split):
    prompts = release.entries.filter(split=split).values_list("prompt", flat=True)
    return {prompt.lower().strip(".") for prompt in prompts}


@given(prompt_counts, prompt_counts, st.dictionaries(st.sampled_from("abc"), st.booleans()))
def test_selection_keeps_earlier_assignments_and_never_empties_train(train, evaluation, earlier):
    selected = select_prompts(train, evaluation, 80, earlier)

    assert all((key in selected) == is_held_out for key, is_held_out in earlier.items())
    assert evaluation.keys() - train.keys() - earlier.keys() <= selected
    assert bool(train.keys() - selected) == any(not earlier.get(key) for key in train)


def test_form_option_gives_disjoint_splits_and_reports_cost(campaign, as_maintainer):
    create_readers(campaign, 4)
    form_data = {"version": "1", "format": "nemo", "splits": "50/0/50", "hold_out_prompts": "on"}

    detail_url = as_maintainer.post("/staff/releases/new/test/", form_data).url
    run_jobs("release_freeze")

    release = Release.objects.get()
    train, test = get_prompts(release, "train"), get_prompts(release, "test")
    assert (len(train), len(test), train & test) == (2, 2, set())
    assert release.entries.values("speaker", "split").distinct().count() == 4
    assert "That cost 8 of 16 clips (50%" in as_maintainer.get(detail_url).text


def test_next_version_inherits_hold_out_and_prompt_assignments(campaign):
    create_readers(campaign, 2)
    first = freeze_release(campaign, "1", FreezeOptions(shares=SHARES, hold_out_prompts=True))
    mark_ready(first)
    create_readers(campaign, 3)
    train_clips = first.entries.filter(split="train").values("clip")
    Clip.objects.filter(pk__in=train_clips).update(state="rejected")

    second = freeze_release(campaign, "2", FreezeOptions())

    assert get_prompts(second, "test") == get_prompts(first, "test")
    assert "train shares no prompt" in card_text.describe_overlap(second.about)


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "leaves no clip in train"), (["--splits", "0/0/100"], "needs a train share")],
)
def test_hold_out_without_train_speakers_raises_error(clips, release, options, message):
    release("1.0")

    with pytest.raises(CommandError, match=message):
        release("2.0", "--hold-out-prompts", *options)

    assert Release.objects.count() == 1
