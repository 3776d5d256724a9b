"""`misheard release`: frozen content and input validation."""

import json
import re
from datetime import timedelta

import pytest
import yaml
from django.core.management import CommandError, call_command
from django.utils import timezone

from collector.corpus import storage
from collector.corpus.contributors import record_consent
from collector.corpus.decisions import append_decision
from collector.corpus.models import Clip, Contributor
from collector.corpus.withdrawal import withdraw_contributor
from collector.tables.datasets import open_dataset
from prompts.models import Campaign
from review.releases.formats import FORMATS
from review.releases.models import Release
from tests.review.releases.support import hash_directory
from tests.support.corpus import PROMPTS


def read_card(directory):
    return (directory / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", FORMATS)
def test_later_edits_do_not_change_a_version(release, clips, make_clip, campaign, name):
    first = hash_directory(release("1.0", "--format", name))
    append_decision(clips[0], outcome="clean", reference="Something else.")
    append_decision(clips[1], outcome="rejected", reference="")
    make_clip(state="clean")
    Campaign.objects.filter(pk=campaign.pk).update(name="Renamed", licence="CC0-1.0")

    assert hash_directory(release("1.0", "--format", name)) == first


def test_a_version_lists_its_changes(release, clips, make_clip):
    assert "This is the first version." in read_card(release("1.0"))
    append_decision(clips[0], outcome="clean", reference="We walked to the shops.")
    append_decision(clips[1], outcome="rejected", reference="")
    append_decision(clips[2], outcome="raw", reference=clips[2].reference)
    new = make_clip(state="clean")

    directory = release("1.1")

    assert json.loads((directory / "changes.json").read_text()) == [
        {
            "since": "1.0",
            "added": [str(new.pk)],
            "corrected": [str(clips[0].pk)],
            "removed": [str(clips[1].pk)],
            "moved": [str(clips[2].pk)],
        }
    ]
    assert "Since 1.0: 1 clip added, 1 clip removed, 1 clip with a new reference" in read_card(
        directory
    )


def test_undecided_clips_raise_error_with_usable_cutoff(release, clips, make_clip):
    make_clip(state="review"), make_clip(state="clean"), make_clip(state="pending")

    with pytest.raises(CommandError, match=r"2 clips .* are undecided") as error:
        release()

    assert not Release.objects.exists()
    suggested_cutoff = re.search(r"--cutoff (\S+),", str(error.value))[1]
    directory = release("1.0", "--cutoff", suggested_cutoff)
    assert open_dataset(directory).count_rows() == 6
    assert "incomplete" not in read_card(directory)
    assert hash_directory(release("1.0", "--cutoff", suggested_cutoff)) == hash_directory(directory)


def test_card_reports_allow_undecided(release, clips, make_clip):
    make_clip(state="review")

    assert "released it with 1 clip still undecided" in read_card(
        release("1.0", "--allow-undecided")
    )


def test_date_cutoff_includes_end_of_day(release, clips):
    yesterday = timezone.localtime() - timedelta(days=1)
    Clip.objects.filter(pk=clips[0].pk).update(recorded_at=yesterday.replace(hour=23, minute=59))

    assert open_dataset(release("1.0", "--cutoff", str(yesterday.date()))).count_rows() == 1


@pytest.mark.parametrize("damage", ["truncated", "missing"])
def test_corrupt_master_raises_error_with_clip_id(release, clips, tmp_path, damage):
    name = clips[2].audio.name
    storage.save_file(name, storage.read_file(name)[:-4000])
    if damage == "missing":
        storage.store.erase(name)

    with pytest.raises(CommandError, match=f"Clip {clips[2].pk} is {damage}"):
        release(out=tmp_path / "out")

    assert not (tmp_path / "out").exists()
    assert not Release.objects.exists()
    assert not Clip.objects.filter(released=True).exists()
    append_decision(clips[2], outcome="rejected", reference="")
    assert open_dataset(release()).count_rows() == 5
    assert Clip.objects.filter(released=True).count() == 5


def test_failed_export_leaves_directory_unchanged(release, clips):
    directory = release()
    before = hash_directory(directory)
    storage.store.erase(clips[0].audio.name)

    with pytest.raises(CommandError):
        release("1.0", "--format", "nemo", out=directory)

    assert hash_directory(directory) == before
    assert Release.objects.ready().count() == 1


def test_export_overwrites_only_a_release(release, clips):
    directory = release()

    release("1.0", "--format", "nemo", out=directory)

    assert hash_directory(directory) == hash_directory(release("1.0", "--format", "nemo"))
    (directory / "audio/notes.txt").write_text("mine")
    with pytest.raises(CommandError, match="contains files that are not a release"):
        release(out=directory)
    assert (directory / "audio/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["../1"], "Version '../1' must be"),
        (["1.0", "--cutoff", "yesterday"], "Cut-off 'YESTERDAY' is not"),
        (["1.0", "--cutoff", "2001-01-01"], "No clean or raw clip"),
        (["1.0", "--splits", "80/10"], "three percentages"),
    ],
)
def test_invalid_option_raises_descriptive_error(release, clips, arguments, message):
    with pytest.raises(CommandError, match=message):
        release(*arguments)


def test_frozen_version_rejects_different_options(release, clips):
    release()

    with pytest.raises(CommandError, match="was frozen with another"):
        release("1.0", "--splits", "80/10/10")


def test_study_campaign_cannot_be_released(release, clips, campaign):
    Campaign.objects.filter(pk=campaign.pk).update(default_kind="word")

    with pytest.raises(CommandError, match="cannot be released"):
        release()


def test_clips_consented_under_other_licence_are_excluded(release, clips, campaign, make_clip):
    campaign.licence = "CC0-1.0"
    campaign.save()
    campaign.consent_texts.create(version=2, text="CC0 it is.", licence="CC0-1.0")
    consented_clip = make_clip(state="clean")

    directory = release()

    assert [recording.id for recording in open_dataset(directory).iterate_recordings()] == [
        str(consented_clip.pk)
    ]
    assert "7 clips from contributors who agreed to another licence" in read_card(directory)


def test_splits_are_speaker_disjoint_and_report_prompt_overlap(
    release, make_clip, make_contributor
):
    for _ in range(20):
        contributor = make_contributor()
        for text in PROMPTS[:2]:
            make_clip(text, state="clean", contributor=contributor)

    directory = release("1.0", "--splits", "60/20/20")

    pairs = set(Release.objects.get().entries.values_list("speaker", "split"))
    assert len(pairs) == 20
    assert sorted(name for _, name in pairs) == ["test"] * 4 + ["train"] * 12 + ["validation"] * 4
    assert "100% of validation clips and 100% of test clips read a prompt" in read_card(directory)


def test_card_contains_counts_provenance_and_licence(release, clips, make_clip, campaign):
    accepted = make_clip(heard=[PROMPTS[0], PROMPTS[0]])
    append_decision(accepted, outcome="clean", reference=PROMPTS[0], source="panel", rule="exact")

    text = read_card(release("1.0", "--publisher", "Dialect & Co"))

    assert "7 recordings" in text
    assert "model-0, model-1" in text
    assert "1 clip took the prompt as reference on the panel's word alone (rule: exact)" in text
    assert "is not measured" in text
    assert "beyond case and punctuation: 2 of 7" in text
    assert "> I agree." in text
    assert "https://creativecommons.org/licenses/by/4.0/" in text
    assert r"author = {{Dialect \& Co}}" in text


def test_card_escapes_user_input(release, clips, campaign):
    name = "<img src=x> [a](b)\n---\nlicense: mit ```"
    Campaign.objects.filter(pk=campaign.pk).update(name=name)
    campaign.consent_texts.update(text="# Big\n<script>")

    _, header, body = read_card(release()).split("---\n", 2)

    assert yaml.safe_load(header)["license"] == "cc-by-4.0"
    prose, citation = body.split("```bibtex")
    assert not re.search(r"<img|<script|\[a\]|\n> #", prose)
    assert citation.count("```") == 1


def test_inconsistent_spellings_are_listed(release, make_clip):
    make_clip(state="clean", reference="Any one can see the 7 ships.")
    make_clip(state="clean", reference="Anyone can see seven ships.")

    release()

    assert "Spelled inconsistently: any one (1), anyone (1)" in release.output
    assert "Spelled inconsistently: 7 (1), seven (1)" in release.output


def test_export_ignores_file_manager_metadata_files(release, clips):
    directory = release()
    before = hash_directory(directory)
    for parent in (directory, directory / "en-clean"):
        (parent / ".DS_Store").write_bytes(b"\0")

    assert hash_directory(release(out=directory)) == before


def test_the_card_does_not_claim_consent_for_imported_clips(release, clips, campaign):
    assert "came from elsewhere" not in (release() / "README.md").read_text()
    Contributor.objects.filter(pk=clips[0].contributor_id).update(imported_as="p225")
    record_consent(clips[3].contributor, campaign.consent_text)

    card = (release("1.1") / "README.md").read_text()

    assert "Contributors agreed to this" in card
    assert "3 clips came from elsewhere. No consent was taken here" in card


def test_import_of_old_export_skips_withdrawn_clips(release, clips, campaign, capsys):
    directory, withdrawn_clip = release(), clips[3]
    withdraw_contributor(withdrawn_clip.contributor)

    call_command("import_clips", directory, campaign=campaign.slug, references=True)

    assert capsys.readouterr().err.count("has withdrawn it") == 3
    assert not campaign.clips.filter(reference="We walked to the store.").exists()
