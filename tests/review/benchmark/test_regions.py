import json
from dataclasses import replace

import jiwer
import numpy as np
import pytest

from collector.speech.text.normalisation import Language, normalise_text
from review.benchmark.analysis.inputs import BenchmarkClip, Corpus, Location
from review.benchmark.analysis.regions import analyse_regions
from review.benchmark.analysis.results import compute_results
from review.benchmark.report.formatting import list_findings
from tests.review.benchmark.simulation import AREAS, simulate_benchmark


def index_areas(regions):
    return {area["name"]: area for area in regions["areas"]}


def find_nearest(points, **location):
    return min(points, key=lambda point: sum(abs(point[k] - at) for k, at in location.items()))


@pytest.fixture(scope="module")
def planted():
    return compute_results(*simulate_benchmark(2000, 4, effects={"Capital": 0.8, "North": 1.25}))


def test_simulated_effect_is_recovered_by_area(planted):
    areas = index_areas(planted["regions"])
    for series in ("relative_error", "adjusted"):
        assert {name for name in areas if areas[name][series]["differs"]} == {"Capital", "North"}
        for name, effect in [("Capital", 0.8), ("North", 1.25), ("South", 1)]:
            level = areas[name][series]
            # About three standard errors.
            assert level["value"] == pytest.approx(effect, rel=0.08)
            assert level["low"] < level["value"] < level["high"] < level["low"] + 0.15
    assert [finding[:10] for finding in list_findings(planted)[1:]] == ["In Capital", "In North, "]


@pytest.mark.parametrize(("name", "effect"), [("Capital", 0.8), ("North", 1.25)])
def test_simulated_effect_appears_in_curve_and_map(planted, name, effect):
    north, east = AREAS[name]
    for point in (
        find_nearest(planted["regions"]["latitude"], degrees=north),
        find_nearest(planted["regions"]["map"], latitude=north, longitude=east),
    ):
        level = point["relative_error"]
        assert level["value"] == pytest.approx(effect, rel=0.08)
        assert not level["low"] <= 1 <= level["high"]
    assert find_nearest(planted["regions"]["latitude"], degrees=68)["relative_error"] is None


def test_no_area_differs_without_an_effect():
    results = compute_results(*simulate_benchmark(1000, 3))
    for area in results["regions"]["areas"]:
        assert not area["relative_error"]["differs"]
        assert not area["adjusted"]["differs"]
    assert list_findings(results)[1].startswith("No dialect area differs")


def simulate_areas(sizes, rng, effect=1.0):
    """Analyse simulated WERs for areas of `sizes` speakers; `effect` scales area 0's WER."""
    clips, wer = [], []
    for area, size in enumerate(sizes):
        for person in range(size):
            speaker_effect = rng.gamma(2, 0.5) * (effect if area == 0 else 1)
            for tier in (1, 2, 3):
                location = Location(f"area {area}")
                clips.append(
                    BenchmarkClip("", "x", 1, f"{area} {person}", "", tier, location=location)
                )
                wer.append(rng.poisson(speaker_effect, 2) / 10)
    return analyse_regions(clips, np.array(wer), Corpus("", Language("sv"), clips))


def test_false_positive_rate_matches_alpha():
    rng = np.random.default_rng(0)
    found = [
        any(
            area["relative_error"]["differs"]
            for area in simulate_areas([10, 12, 15, 60], rng)["areas"]
        )
        for _ in range(30)
    ]
    assert sum(found) <= 4


def test_sample_size_gives_the_stated_power():
    rng = np.random.default_rng(1)
    sample_size = simulate_areas([300, 300], rng)["contributors_for_gap"]
    level = index_areas(simulate_areas([sample_size, 10 * sample_size], rng))["area 0"][
        "relative_error"
    ]
    # 80% power puts the gap 2.8 standard errors out, and an interval spans 3.92 of them.
    assert (level["high"] - level["low"]) / 3.92 == pytest.approx(0.2 / 2.8, rel=0.25)


def test_adjustment_removes_the_effect_of_hard_prompts():
    results = compute_results(*simulate_benchmark(1000, 3, hard_prompts_in="West"))
    west = index_areas(results["regions"])["West"]
    assert west["relative_error"]["value"] > 1.25
    assert west["adjusted"]["low"] < 1 < west["adjusted"]["high"]
    assert any("In West" in line and "may explain it" in line for line in list_findings(results))


def test_relative_error_is_klangs_over_located_clean_clips():
    corpus, outputs = simulate_benchmark(75, 3)
    clips = [replace(c, location=None) if c.region == "Dales" else c for c in corpus.clips]
    located = [clip for clip in clips if clip.clean and clip.location]
    wer = np.array(
        [
            [
                jiwer.wer(normalise_text(clip.text), normalise_text(each.texts[clip.id]))
                for each in outputs
            ]
            for clip in located
        ]
    )
    expected = (wer / wer.mean(axis=0))[[clip.region == "North" for clip in located]].mean()
    regions = compute_results(replace(corpus, clips=clips), outputs)["regions"]
    assert index_areas(regions)["North"]["relative_error"]["value"] == pytest.approx(expected)


def test_level_is_null_below_the_minimum_contributor_count():
    regions = simulate_areas([9, 10, 40], np.random.default_rng(0))
    areas = index_areas(regions)
    assert areas["area 0"]["relative_error"] is areas["area 0"]["adjusted"] is None
    assert areas["area 0"]["more_contributors"] == regions["contributors_for_gap"] - 9
    assert areas["area 1"]["relative_error"]["value"] > 0


def test_results_do_not_reveal_an_isolated_contributors_location():
    corpus, outputs = simulate_benchmark(60, 2)

    def serialise_with_outlier(location):
        clips = [
            replace(c, location=location) if c.speaker == "000000" else c for c in corpus.clips
        ]
        areas = [*AREAS, "Lapland", "Torne Valley"]
        return json.dumps(compute_results(replace(corpus, clips=clips, areas=areas), outputs))

    lapland, valley = Location("Lapland", 68.4, 23.9), Location("Torne Valley", 67.2, 23.9)
    assert serialise_with_outlier(lapland) == serialise_with_outlier(valley)


def test_contributors_overseas_count_in_their_area_but_not_on_the_curve():
    azores = Location("Azores", 38.7, -27.2)
    clips = [BenchmarkClip("", "x", 1, str(number), location=azores) for number in range(12)]
    regions = analyse_regions(
        clips, np.ones((12, 1)), Corpus("", Language("pt"), clips, country="PT")
    )
    assert regions["areas"][0]["relative_error"]["value"] == 1
    assert find_nearest(regions["latitude"], degrees=38.7)["relative_error"] is None


def test_model_without_errors_is_excluded_from_average():
    corpus, outputs = simulate_benchmark(50, 1)
    perfect = replace(outputs[0], name="perfect", texts={c.id: c.text for c in corpus.clips})
    both, alone = (
        compute_results(corpus, each)["regions"] for each in ([*outputs, perfect], outputs)
    )
    assert index_areas(both)["North"]["adjusted"] == pytest.approx(
        index_areas(alone)["North"]["adjusted"]
    )
    assert compute_results(corpus, [perfect])["regions"] is None
