"""Studies that use contributors' clips: eligibility and withdrawal."""

import pytest
from django.urls import reverse

from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip
from collector.corpus.storage import store
from collector.corpus.withdrawal import withdraw_contributor
from collector.errors import InputError
from collector.studies.models import Condition, Stimulus
from collector.studies.public.state import serialise_session
from prompts.models import Prompt
from review.studies import lifecycle, stimuli
from review.studies.drt import conditions, words
from review.studies.uploads import extract_upload
from review.studies.xab import comparisons
from tests.collector.studies.factories import (
    admit_listener,
    answer_next_trial,
    create_study,
    encode_table,
    encode_wav,
    make_tone,
    make_upload,
)
from tests.support.corpus import run_jobs
from tests.support.voice import synthesise_wav


def make_table_upload(content):
    return extract_upload(None, ("table.csv", content))


@pytest.fixture
def make_released_clip(make_clip, make_contributor):
    def create_clip(dialect="", gender=""):
        person = make_contributor(dialect=dialect, gender=gender)
        clip = make_clip(state="clean", contributor=person)
        Clip.objects.filter(pk=clip.pk).update(released=True)
        return clip

    return create_clip


def create_xab_from_clips(*clips):
    study = create_study("xab", screen=False)
    row = dict(zip("xab", (clip.pk for clip in clips), strict=True))
    with make_table_upload(
        encode_table([row | {"text": "Hello", "system_a": "1", "system_b": "2"}])
    ) as upload:
        comparisons.import_comparisons(study, upload)
    return study


def test_import_rejects_unreleased_clip(make_released_clip, make_clip):
    with pytest.raises(InputError, match="is not a released clip"):
        create_xab_from_clips(make_released_clip(), make_released_clip(), make_clip(state="clean"))


def test_trials_are_drawn_with_a_reference_of_another_gender(
    make_released_clip, campaign, as_maintainer
):
    study, regions = create_study("xab"), ("Fife", "Fife", "Kent")
    a, b = make_released_clip("Fife", "male"), make_released_clip("Kent", "male")
    make_released_clip("Fife", "male")
    with pytest.raises(InputError, match="another gender"):
        comparisons.draw_comparisons(study, campaign, regions, 5)
    x = make_released_clip("Fife", "female")
    assert comparisons.count_speakers_by_region(campaign) == [("Fife", 3), ("Kent", 1)]
    chosen = {side: f"{campaign.pk} {name}" for side, name in zip("xab", regions, strict=True)}
    url = reverse("studies:add", args=[study.pk, "released"])
    assert "Drew 1 trial." in as_maintainer.post(url, chosen | {"count": 5}, follow=True).text
    row = study.comparisons.get()
    assert (row.x.clip, row.b.clip, row.text, row.system_b) == (x, b, a.reference, "Kent")


def test_withdrawal_during_session_deletes_trials_and_finishes_session(make_released_clip):
    clips = [make_released_clip() for _ in range(3)]
    study = create_xab_from_clips(*clips)
    run_jobs()
    lifecycle.open_study(study)
    listener = answer_next_trial(admit_listener(study))
    withdraw_contributor(clips[1].contributor)
    run_jobs()
    assert len(list(store.list_files(f"{study.directory}/"))) == 2
    assert serialise_session(listener, study.link)["stage"] == "finished"
    with pytest.raises(InputError, match="not taking listeners"):
        admit_listener(study)


def test_withdrawal_during_stimulus_generation_leaves_no_file(make_released_clip, monkeypatch):
    clips = [make_released_clip() for _ in range(3)]
    study, commit = create_xab_from_clips(*clips), Stimulus.objects.bulk_update

    def withdraw_first(batch, fields):
        withdraw_contributor(clips[0].contributor)
        run_jobs("erase")
        stimuli.storage.save_file(batch[0].key, b"written after the eraser had run")
        return commit(batch, fields)

    monkeypatch.setattr(Stimulus.objects, "bulk_update", withdraw_first)
    run_jobs()
    assert set(store.list_files(f"{study.directory}/")) == {
        one.key for one in Stimulus.objects.all()
    }
    assert Stimulus.objects.count() == 2


def test_importing_pairs_creates_word_campaign_with_consent(db, shared):
    study = create_study()
    with make_table_upload((shared / "tables/drt-en-pairs.csv").read_bytes()) as upload:
        assert words.import_pairs(study, upload) == 96
    study.refresh_from_db()
    campaign = study.words
    assert (campaign.default_kind, campaign.is_open, campaign.tiers.count()) == ("word", False, 10)
    assert "played to the people who take the test" in campaign.consent_text.text
    prompts = Prompt.objects.filter(tier__campaign=campaign, retired=False)
    assert prompts.count() == 190  # "calf" and "knock" are in two pairs each
    with make_table_upload(b"word_present,word_absent\nbag,bad\n") as upload:
        words.import_pairs(study, upload)
    assert sorted(prompts.values_list("text", flat=True)) == ["bad", "bag"]


def test_approved_clips_become_items_and_withdrawal_erases_their_stimuli(
    make_clip, make_contributor
):
    study = create_study(hearing_triplets=0)
    with make_table_upload(
        b"word_present,word_absent,feature\nbag,back,voicing\nzoo,sue,voicing"
    ) as up:
        words.import_pairs(study, up)
    study.refresh_from_db()
    people = [
        make_contributor(study.words, gender=gender, dialect="Fife")
        for gender in ["female"] * 4 + ["male"] * 3
    ]

    def record_word(word, person, **options):
        return make_clip(word, contributor=person, audio=synthesise_wav("Bag."), **options)

    for person in people:
        record_word("bag", person, state="clean", reference="Bag.")
    record_word("bag", people[0], state="clean")
    record_word("back", people[1], state="clean", reference="bag")
    waiting = record_word("back", people[0])
    assert words.compute_coverage(study)[:2] == [
        words.Coverage("bag", women=4, men=3, others=0, waiting=0),
        words.Coverage("back", women=0, men=0, others=0, waiting=1),
    ]
    with pytest.raises(InputError, match="No pair"):
        words.build_items(study)

    append_decision(waiting, outcome="clean", reference="back", source="import")
    assert words.build_items(study) == (1, 1)
    conditions.add_condition(Condition(study=study, codec="pcmu"))
    run_jobs()
    bags = study.items.filter(target="bag")
    assert sorted(item.recording.gender for item in bags) == ["female"] * 3 + ["male"] * 3
    assert {item.recording.region for item in bags} == {"Fife"}
    assert len(study.items.get(target="back").blocks) == 6

    with make_upload(
        {f"{one.name}.wav": encode_wav(make_tone()) for one in study.recordings.all()}
    ) as files:
        conditions.import_processed_stimuli(study, "AMR", files)
    bundle = study.bundles.get().key
    theirs = {one.key for one in Stimulus.objects.filter(recording__clip__contributor=people[0])}
    before = set(store.list_files(f"{study.directory}/"))
    withdraw_contributor(people[0])
    run_jobs("erase")
    assert len(theirs & before) == 4
    assert bundle in before
    assert set(store.list_files(f"{study.directory}/")) == before - theirs - {bundle}
    assert study.items.count() == 5
