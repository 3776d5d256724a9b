"""Public output depends on published regions alone."""

import random
from collections import Counter
from uuid import UUID

import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from collector.corpus.models import Clip
from collector.corpus.withdrawal import withdraw_contributor
from collector.game import details
from collector.game.coverage import get_coverage
from prompts.regions import RegionIndex, set_dialect_areas
from review.releases.reissuing import get_latest_reissue, reissue_pending
from tests.support.localities import (
    create_region_table,
    create_speaker,
    create_speakers,
    get_map_page,
    get_public_output,
    get_released_values,
    publish_release,
)

SCOTTISH_PREFIXES = ["EH1", "EH2", "G1", "G2", "AB1"]
PREFIXES = [*SCOTTISH_PREFIXES, "B1", "CV1"]


@pytest.fixture(autouse=True)
def region_table(campaign):
    create_region_table(campaign)


def get_map_counts(campaign):
    return {region.label: region.contributor_count for region in get_coverage(campaign).regions}


def get_reissue(release):
    reissue_pending(release.campaign)
    release.refresh_from_db()
    return get_latest_reissue(release)


def run_history(campaign, events, first_prefix):
    """Return the labels and the public output after each of `events`, then roll back."""
    labels, outputs = [], []
    with transaction.atomic():
        speakers = [create_speaker(campaign, first_prefix, clip_id=UUID(int=1))]
        for index, event in enumerate([*events, "release"], 2):
            if event == "release":
                publish_release(campaign, str(index))
            elif event == "withdraw" and len(speakers) > 1:
                withdraw_contributor(speakers.pop(1))
            elif event == "remove locality" and len(speakers) > 1:
                details.update_details(speakers[-1], {"postcode": ""})
            elif event in PREFIXES:
                speakers.append(create_speaker(campaign, event, clip_id=UUID(int=index)))
            reissue_pending(campaign)
            # Rendering is slow, so after an arrival only the map's data is compared.
            outputs.append(
                get_coverage(campaign) if event in PREFIXES else get_public_output(campaign)
            )
            clips = Clip.objects.order_by("pk")
            labels.append(list(clips.values_list("contributor__published_region__label")))
        transaction.set_rollback(True)
    return labels, outputs


@settings(max_examples=6)
@given(
    events=st.lists(
        st.sampled_from([*SCOTTISH_PREFIXES * 2, "B1", "release", "withdraw", "remove locality"]),
        min_size=7,
        max_size=12,
    ),
    prefixes=st.lists(st.sampled_from([*PREFIXES, ""]), min_size=2, max_size=2, unique=True),
)
@example(events=[*SCOTTISH_PREFIXES, "release", "withdraw", "G1"], prefixes=["EH1", "AB1"])
@example(events=[*["EH1"] * 5, "release", "withdraw"], prefixes=["B1", ""])
def test_an_unpublished_locality_does_not_affect_public_output(campaign, events, prefixes):
    first_labels, first_outputs = run_history(campaign, events, prefixes[0])
    second_labels, second_outputs = run_history(campaign, events, prefixes[1])

    for index, output in enumerate(first_outputs):
        if first_labels[index] != second_labels[index]:
            break  # the locality has completed a batch, so it is no longer unpublished
        assert output == second_outputs[index]


def test_map_counts_and_two_releases_do_not_locate_new_contributors(campaign):
    """Differencing attack: the map after each new speaker, releases before and after all ten."""
    generator, region_index = random.Random(1), RegionIndex(campaign)
    prefixes = [f"{area}{number}" for area in ("EH", "G", "AB", "B", "CV") for number in (1, 2, 3)]
    create_speakers(campaign, generator.choices(prefixes, k=60))
    publish_release(campaign, "0")
    for version in range(1, 6):
        newcomers, counts = [], Counter(get_map_counts(campaign))
        for prefix in generator.choices(prefixes, k=10):
            newcomers.append(create_speaker(campaign, prefix))
            previous_counts, counts = counts, Counter(get_map_counts(campaign))
            assert counts.total() - previous_counts.total() in (0, 5)
            assert all(count >= 5 for count in counts.values())
            for label in counts.keys() & set(prefixes):
                assert counts[label] - previous_counts[label] not in range(1, 5)
        release = publish_release(campaign, str(version))

        # The release adds no constraint to the map's, so subtracting one from the other gives 0.
        assert {key: value["speakers"] for key, value in release.about["regions"].items()} == counts
        for newcomer, label in zip(newcomers, get_released_values(release, newcomers), strict=True):
            assert label in ["", *region_index.get_enclosing_labels(newcomer.prefix)]


def test_release_positions_come_from_the_region_table(campaign):
    create_speakers(campaign, ["EH1", "EH2", "EH3", "EH4", "AB1"])

    assert publish_release(campaign, "1").about["regions"] == {
        "Scotland": {"speakers": 5, "lat": 55.95, "lon": -3.19, "area": "Scotland"}
    }


def test_a_withdrawal_changes_no_other_label(campaign):
    speakers = create_speakers(campaign, ["EH1"] * 5 + ["EH2"])
    release = publish_release(campaign, "1")
    withdraw_contributor(speakers.pop(0))

    expected = ["EH1"] * 4 + [""]
    assert get_released_values(get_reissue(release), speakers) == expected
    assert get_released_values(publish_release(campaign, "2"), speakers) == expected


def test_rejected_and_unusable_clips_do_not_fill_a_batch(campaign):
    create_speakers(campaign, ["EH1"] * 4)
    create_speaker(campaign, "EH1", state="rejected")
    create_speaker(campaign, "EH1", state="unusable")

    assert get_map_counts(campaign) == {}


def test_a_label_is_first_released_only_with_five_speakers(campaign):
    speaker = create_speaker(campaign, "EH1")
    create_speakers(campaign, ["EH1"] * 4, state="review")
    assert get_map_counts(campaign) == {"EH1": 5}

    assert get_released_values(publish_release(campaign, "1"), [speaker]) == [""]
    Clip.objects.update(state="clean")
    assert get_released_values(publish_release(campaign, "2"), [speaker]) == ["EH1"]


def test_imported_speakers_are_batched_like_players(campaign):
    for index in range(6):
        create_speaker(campaign, "G1", imported_as=f"speaker-{index}")
        assert get_map_counts(campaign) == ({"G1": 5} if index >= 4 else {})


def test_replacing_the_region_table_keeps_labels_and_their_positions(campaign):
    create_speakers(campaign, SCOTTISH_PREFIXES)
    expected = publish_release(campaign, "1").about["regions"]
    campaign.regions.all().delete()
    set_dialect_areas(campaign, {"EH": "East", "AB": "East", "G": "West"})

    assert publish_release(campaign, "2").about["regions"] == expected
    assert "<title>Scotland: 5</title>" in get_map_page(campaign)


def test_coarse_region_counts_for_all_its_towns_in_coverage_gaps(campaign):
    create_speakers(campaign, SCOTTISH_PREFIXES)

    assert [gap.locality.town for gap in get_coverage(campaign).gaps] == [
        "Birmingham",
        "Coventry",
    ]


def test_only_the_player_sees_their_own_locality_on_the_map(campaign, client, make_contributor):
    client.cookies[f"contributor-{campaign.pk}"] = make_contributor(prefix="AB10").token
    response = client.get("/c/test/map/")

    assert "Aberdeen (AB10)" in response.text
    assert "private" in response["Cache-Control"]
    assert "AB10" not in get_map_page(campaign)
