"""Relative error by dialect area, by latitude and longitude, and on a map.

The results may be public while the locations are finer than the release's, so they contain no
contributor's position: curves and map use fixed grids, and each value aggregates many people.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.reports.outlines import get_territories
from collector.stats.intervals import Z_CRITICAL, ClusterBootstrap, Floats, encode_labels
from review.benchmark.analysis.inputs import BenchmarkClip, Corpus, Location
from review.benchmark.analysis.leaderboard import ALPHA
from review.benchmark.analysis.relative import (
    ContributorTotals,
    compute_relative_errors,
    estimate_prompt_difficulty,
)

MIN_CONTRIBUTORS = 10
EFFECT_SIZE = 0.2
POWER = 0.8
KM_PER_DEGREE = 111.2

# The smoothing kernel's standard deviation, and the map's spacing, as shares of the country.
_BANDWIDTH = 1 / 24
_SPACING = 1 / 34
# A smoothed level needs MIN_CONTRIBUTORS within this many bandwidths.
_NEIGHBOUR_BANDWIDTHS = 1.5

Weights = NDArray[np.float32]


def analyse_regions(
    clips: Sequence[BenchmarkClip], wer: Floats, corpus: Corpus
) -> dict[str, Any] | None:
    """Compute regional relative errors of `clips` from `wer` (clip, model); None if it is all 0."""
    if not wer.any():
        return None
    relative = compute_relative_errors(wer)
    # A speaker label with two locations counts as two contributors.
    clusters = [(clip.contributor, clip.location or Location()) for clip in clips]
    bootstrap = ClusterBootstrap(clusters)
    locations = [location for _, location in dict.fromkeys(clusters)]
    unadjusted = ContributorTotals.from_clips(bootstrap, relative, np.ones(len(clips)))
    adjusted = ContributorTotals.from_clips(
        bootstrap, relative, estimate_prompt_difficulty(clips, relative)
    )
    sample_size = (
        _compute_sample_size(unadjusted) if bootstrap.cluster_count >= MIN_CONTRIBUTORS else None
    )
    return {
        "clips": len(clips),
        "contributors": bootstrap.cluster_count,
        "fewest_contributors": MIN_CONTRIBUTORS,
        "contributors_for_gap": sample_size,
        "areas": _analyse_areas(corpus.areas, locations, unadjusted, adjusted, sample_size),
    } | _compute_smoothed_levels(locations, unadjusted, adjusted, corpus.country)


def _compute_sample_size(totals: ContributorTotals) -> int:
    """Return the contributor count per area needed to detect `EFFECT_SIZE` at `POWER`."""
    z_sum = Z_CRITICAL + NormalDist().inv_cdf(POWER)
    return max(MIN_CONTRIBUTORS, math.ceil((z_sum * totals.compute_deviation() / EFFECT_SIZE) ** 2))


def _analyse_areas(
    known_areas: Sequence[str],
    locations: Sequence[Location],
    unadjusted: ContributorTotals,
    adjusted: ContributorTotals,
    sample_size: int | None,
) -> list[dict[str, Any]]:
    # Empty areas are listed too, so that a row does not disclose a contributor's area.
    names = list(dict.fromkeys([*(location.area for location in locations), *known_areas]))
    area_indices = encode_labels(location.area for location in locations)
    sizes = np.bincount(area_indices, minlength=len(names)).tolist()
    tested = [area for area, name in enumerate(names) if name and sizes[area] >= MIN_CONTRIBUTORS]
    masks = [(area_indices == area).astype(np.float32) for area in tested]

    def test_areas(totals: ContributorTotals) -> dict[int, dict[str, Any]]:
        rows = zip(
            tested,
            totals.estimate_levels(masks),
            totals.compute_p_values(area_indices, tested),
            strict=True,
        )
        return {area: asdict(level) | {"p": p, "differs": p < ALPHA} for area, level, p in rows}

    levels, adjusted_levels = test_areas(unadjusted), test_areas(adjusted)
    rows = [
        {
            "name": name,
            "contributors": sizes[area] if sizes[area] >= ANONYMITY_THRESHOLD else None,
            "relative_error": levels.get(area),
            "adjusted": adjusted_levels.get(area),
            # Equal for all suppressed counts, which could otherwise be derived from it.
            "more_contributors": sample_size
            and max(0, sample_size - (sizes[area] if sizes[area] >= ANONYMITY_THRESHOLD else 0)),
        }
        for area, name in enumerate(names)
        if name
    ]

    def get_sort_key(row: dict[str, Any]) -> tuple[float, str]:
        return row["relative_error"]["value"] if row["relative_error"] else math.inf, row["name"]

    return sorted(rows, key=get_sort_key)


def _compute_smoothed_levels(
    locations: Sequence[Location],
    unadjusted: ContributorTotals,
    adjusted: ContributorTotals,
    country: str,
) -> dict[str, Any]:
    positions = np.array(
        [(location.longitude, location.latitude) for location in locations], dtype=float
    )
    known = positions[np.isfinite(positions).all(axis=1)]
    if len(known) < MIN_CONTRIBUTORS:
        return {"bandwidth_km": None, "latitude": [], "longitude": [], "map": []}
    mainland = get_territories(country)[:1]
    if mainland:
        outline = np.concatenate(mainland[0].rings)
        low, high = outline.min(axis=0), outline.max(axis=0)
        middle = (low[0] + high[0]) / 2
        positions[:, 0] = (positions[:, 0] - middle + 180) % 360 - 180 + middle
        # Exclude overseas territories, whose latitude may equal the mainland's.
        positions[((positions < low - 1) | (positions > high + 1)).any(axis=1)] = np.nan
    else:
        # Rounded and trimmed, so that the bounds reveal no contributor's position.
        ordered = np.sort(known, axis=0)
        low, high = (
            np.floor(ordered[ANONYMITY_THRESHOLD - 1]),
            np.floor(ordered[-ANONYMITY_THRESHOLD]) + 1,
        )
    km = KM_PER_DEGREE * np.array([math.cos(math.radians((low[1] + high[1]) / 2)), 1])
    extent = float(((high - low) * km).max())
    bandwidth = extent * _BANDWIDTH / km  # in degrees of longitude and of latitude

    def compute_curve(axis: int) -> list[dict[str, Any]]:
        grid = np.arange(low[axis], high[axis] + bandwidth[axis] / 3, bandwidth[axis] / 3)
        kernels = [
            _compute_kernel_weights(np.abs(positions[:, axis] - degrees) / bandwidth[axis])
            for degrees in grid
        ]
        rows = zip(
            grid,
            _compute_rounded_levels(unadjusted, kernels),
            _compute_rounded_levels(adjusted, kernels),
            strict=True,
        )
        return [
            {
                "degrees": round(float(degrees), 3),
                "relative_error": level,
                "adjusted": adjusted_level,
            }
            for degrees, level, adjusted_level in rows
        ]

    cells = (
        _build_grid(mainland[0].rings, low, high, extent * _SPACING)
        if mainland
        else np.empty((0, 2))
    )
    kernels = [
        _compute_kernel_weights(np.hypot(*((positions - cell) / bandwidth).T)) for cell in cells
    ]
    return {
        "bandwidth_km": round(extent * _BANDWIDTH),
        "latitude": compute_curve(1),
        "longitude": compute_curve(0),
        "map": [
            {"latitude": round(north, 3), "longitude": round(east, 3), "relative_error": level}
            for (east, north), level in zip(
                cells.tolist(), _compute_rounded_levels(unadjusted, kernels), strict=True
            )
        ],
    }


def _compute_kernel_weights(distances: Floats) -> Weights | None:
    """Return Gaussian weights for `distances` in bandwidths, or None with too few neighbours."""
    if np.count_nonzero(distances <= _NEIGHBOUR_BANDWIDTHS) < MIN_CONTRIBUTORS:
        return None
    return np.nan_to_num(np.exp(-(distances**2) / 2)).astype(np.float32)


def _compute_rounded_levels(
    totals: ContributorTotals, kernels: Sequence[Weights | None]
) -> list[dict[str, Any] | None]:
    """Return the relative error under each of `kernels`, rounded to 2 decimals.

    Exact averages could be solved for one contributor's value.
    """
    levels = iter(totals.estimate_levels([kernel for kernel in kernels if kernel is not None]))
    return [
        None
        if kernel is None
        else {key: value and round(value, 2) for key, value in asdict(next(levels)).items()}
        for kernel in kernels
    ]


def _build_grid(rings: Sequence[Floats], low: Floats, high: Floats, spacing_km: float) -> Floats:
    """Return the (longitude, latitude) points of a hexagonal grid that lie inside `rings`."""
    from matplotlib.path import Path

    points = []
    step = spacing_km / KM_PER_DEGREE
    for row, north in enumerate(np.arange(low[1] + step / 3, high[1], step * math.sqrt(3) / 2)):
        longitude_step = step / math.cos(math.radians(north))
        half_count = math.ceil((high[0] - low[0]) / 2 / longitude_step)
        easts = (low[0] + high[0]) / 2 + (
            np.arange(-half_count, half_count + 1) + row % 2 / 2
        ) * longitude_step
        points += [(east, north) for east in easts]
    grid = np.array(points)
    on_land: Floats = grid[np.any([Path(ring).contains_points(grid) for ring in rings], axis=0)]
    return on_land
