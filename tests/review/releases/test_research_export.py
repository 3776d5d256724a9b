import csv
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from collector.corpus import storage
from collector.corpus.decisions import append_decision
from collector.corpus.detail_changes import save_details
from collector.corpus.withdrawal import withdraw_contributor
from collector.verification.models import Verdict
from review.releases.models import ResearchExport
from review.releases.textgrids import align_reference, format_textgrid
from tests.support.localities import create_region_table

EXPORT_URL = "/staff/releases/export/test/"
TIMED_WORDS = [
    {"text": "We", "start": 0.1, "end": 0.2},
    {"text": "walked", "start": 0.2, "end": 0.4},
    {"text": "home.", "start": 0.6, "end": 0.9},
]


def read_tier(path, tier_number):
    """Return the labelled intervals of tier `tier_number` in the TextGrid `path`, via Praat."""
    parselmouth = pytest.importorskip("parselmouth")
    call, grid = parselmouth.praat.call, parselmouth.read(str(path))
    queries = ("Get start time of interval", "Get end time of interval", "Get label of interval")
    intervals = [
        tuple(call(grid, query, tier_number, number) for query in queries)
        for number in range(1, call(grid, "Get number of intervals", tier_number) + 1)
    ]
    return [interval for interval in intervals if interval[2]]


def reject_as_abuse(clip, reviewer):
    append_decision(clip, outcome="rejected", reference="", reason="abuse", reviewer=reviewer)


def test_command_and_download_have_same_files_with_unsuppressed_details(
    campaign, make_clip, make_contributor, reviewer, as_maintainer, tmp_path
):
    create_region_table(campaign)
    speaker = make_contributor(prefix="EH1", gender="other", dialect="=Doric")
    clip = make_clip(state="clean", reference='We "gaed" hame ø.', contributor=speaker)
    Verdict.objects.update_or_create(clip=clip, defaults={"words": TIMED_WORDS})
    reject_as_abuse(make_clip(state="clean"), reviewer)
    directory = tmp_path / "export"

    call_command("research_export", "test", out=directory, stdout=StringIO())
    archive = ZipFile(BytesIO(as_maintainer.post(EXPORT_URL).getvalue()))

    with (directory / "clips.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    expected = {"locality": "EH1", "town": "Edinburgh", "gender": "other", "dialect": "'=Doric"}
    assert expected.items() <= row.items()
    assert (row["kind"], row["text"]) == ("read", clip.reference)
    assert (directory / row["file"]).read_bytes() == storage.read_file(clip.audio.name)
    assert read_tier(directory / f"clips/{clip.pk}.TextGrid", 3) == [
        (0.1, 0.2, "We"),
        (0.2, 0.9, '"gaed" hame ø.'),
    ]
    assert {name: archive.read(name) for name in archive.namelist()} == {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*.*")
    }
    with pytest.raises(CommandError, match="new or empty directory"):
        call_command("research_export", "test", out=directory)


@given(
    st.lists(st.sampled_from(["We", "walked", "home", "er", 'a"b']), max_size=7),
    st.floats(0.05, 2),
)
def test_textgrid_has_every_reference_word_in_order(tmp_path_factory, words, duration):
    path = tmp_path_factory.mktemp("textgrid") / "clip.TextGrid"
    tiers = {"words": align_reference(" ".join(words), TIMED_WORDS)}

    path.write_text(format_textgrid(tiers, duration), encoding="utf-8")

    intervals = read_tier(path, 1)
    assert " ".join(text for _, _, text in intervals).split() == words
    assert all(0 <= start < end <= round(duration, 6) for start, end, _ in intervals)


@pytest.mark.parametrize("change", ["withdrawal", "rejection", "detail"])
def test_export_is_listed_as_outdated_after_retraction(
    make_clip, make_contributor, reviewer, as_maintainer, change
):
    clip = make_clip(state="review", contributor=make_contributor(dialect="Doric"))
    as_maintainer.post(EXPORT_URL).getvalue()
    export = ResearchExport.objects.get()
    withdraw_contributor(make_clip().contributor)  # recorded after the export
    assert export.address not in as_maintainer.get("/staff/releases/").text

    if change == "withdrawal":
        withdraw_contributor(clip.contributor)
    elif change == "rejection":
        reject_as_abuse(clip, reviewer)
    else:
        save_details(clip.contributor, {"dialect": ""})

    assert export.address in as_maintainer.get("/staff/releases/").text
    response = as_maintainer.post(f"/staff/releases/exports/{export.pk}/settle/", follow=True)
    assert export.address not in response.text


def test_export_of_empty_campaign_shows_error(campaign, as_maintainer):
    assert "has no clips to export" in as_maintainer.post(EXPORT_URL, follow=True).text
