"""The report's SVG figures, computed from the results."""

from typing import TYPE_CHECKING, Any

import numpy as np

from collector.reports import figures, maps
from collector.reports.markup import Html
from collector.reports.svg import BLUE, ORANGE
from collector.stats.intervals import Estimate
from review.benchmark.analysis.inputs import FORM_SUFFIXES
from review.benchmark.analysis.results import Results
from review.benchmark.report.formatting import format_model_label, get_tiers, parse_estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_NAMES = ("wer", "tiers", "areas", "map", "latitude", "longitude")
ADJUSTED = "Adjusted for prompts"
_AXIS_LABEL = "Relative error (1 is the national level)"
# The relative errors that get the map's strongest colours are 1 less and 1 plus this.
_COLOUR_RANGE = 0.3
# The second band is an outline, since two fills blend into one.
_CURVES: list[tuple[str, str, str, str, dict[str, Any]]] = [
    ("relative_error", "As measured", BLUE, "-", {"alpha": 0.22, "linewidth": 0}),
    ("adjusted", ADJUSTED, ORANGE, "--", {"facecolor": "none", "linestyle": ":"}),
]


def render_figures(results: Results) -> dict[str, Html]:
    """Render `results` as SVG by figure name, omitting figures without data."""
    regions = results["regions"]
    drawn = {"wer": _render_wer_chart(results), "tiers": _render_tier_chart(results)}
    if regions:
        drawn |= {
            "areas": _render_area_chart(regions["areas"]),
            "map": _render_error_map(results["dataset"]["country"], regions["map"]),
            "latitude": _render_curve(regions["latitude"], "latitude"),
            "longitude": _render_curve(regions["longitude"], "longitude"),
        }
    return {name: svg for name, svg in drawn.items() if svg}


def _render_model_chart(results: Results, series: dict[str, tuple[str, str]], title: str) -> Html:
    """Render a row per model. `series` maps each legend label to (clean subset, rate)."""
    models = results["models"]
    return figures.render_interval_chart(
        [format_model_label(name, model) for name, model in models.items()],
        {
            name: [
                parse_estimate(model["sets"]["clean"][subset][rate]) for model in models.values()
            ]
            for name, (subset, rate) in series.items()
        },
        title=title,
        axis_label="Word error rate",
        percent=True,
        from_zero=True,
    )


def _render_wer_chart(results: Results) -> Html:
    series = {name: ("all", f"wer{suffix}") for name, suffix in FORM_SUFFIXES.items()}
    return _render_model_chart(results, series, "Word error rate by model")


def _render_tier_chart(results: Results) -> Html | None:
    series = {f"Tier {tier}": (tier, "wer") for tier in get_tiers(results, "clean")}
    return (
        _render_model_chart(results, series, "Word error rate by tier") if len(series) > 1 else None
    )


def _render_area_chart(areas: list[dict[str, Any]]) -> Html | None:
    shown = [area for area in areas if area["relative_error"]]
    if not shown:
        return None
    return figures.render_interval_chart(
        [area["name"] for area in shown],
        {
            "As measured": [parse_estimate(area["relative_error"]) for area in shown],
            ADJUSTED: [parse_estimate(area["adjusted"]) for area in shown],
        },
        title="Relative error by dialect area",
        axis_label=_AXIS_LABEL,
        reference=1,
    )


def _render_error_map(country: str, cells: list[dict[str, Any]]) -> Html | None:
    if not any(cell["relative_error"] for cell in cells):
        return None

    def get_colour(value: float) -> str:
        return maps.get_diverging_colour((value - 1) / _COLOUR_RANGE)

    def build_point(cell: dict[str, Any]) -> maps.Point:
        level: Estimate | None = parse_estimate(cell["relative_error"])
        if level is None:
            return maps.Point(cell["latitude"], cell["longitude"], 0.2, hollow=True)
        weight = 3 if level.excludes(1) else 1
        return maps.Point(
            cell["latitude"], cell["longitude"], weight, level.format(), get_colour(level.value)
        )

    steps = 1 + _COLOUR_RANGE * np.array([-1, -0.5, 0, 0.5, 1])
    keys = [maps.LegendEntry(f"{step:.2f}", get_colour(step)) for step in steps]
    return maps.render_country_map(
        country,
        map(build_point, cells),
        title="Relative error across the country",
        colour_legend=_AXIS_LABEL,
        keys=[*keys, maps.LegendEntry("too few contributors", hollow=True)],
    )


def _render_curve(points: list[dict[str, Any]], coordinate: str) -> Html | None:
    if sum(1 for point in points if point["relative_error"]) < 2:
        return None
    degrees = np.array([point["degrees"] for point in points])

    def get_column(series: str, key: str) -> Any:
        return np.array([point[series] and point[series][key] for point in points], dtype=float)

    def draw_curves(axes: Axes) -> None:
        # Latitude runs upwards, as on the map beside it.
        is_vertical = coordinate == "latitude"
        fill: Any = axes.fill_betweenx if is_vertical else axes.fill_between
        for series, name, colour, dashes, band in _CURVES:
            low, high = get_column(series, "low"), get_column(series, "high")
            fill(degrees, low, high, **({"facecolor": colour, "edgecolor": colour} | band))
            line = (degrees, get_column(series, "value"))
            axes.plot(*(line[::-1] if is_vertical else line), dashes, color=colour, label=name)
        (axes.axvline if is_vertical else axes.axhline)(1, color=figures.FOREGROUND, linewidth=0.8)
        position_axis, value_axis = (
            (axes.yaxis, axes.xaxis) if is_vertical else (axes.xaxis, axes.yaxis)
        )
        position_axis.set_major_formatter(
            lambda value, _: _format_degrees(value, "NS" if is_vertical else "EW")
        )
        (axes.set_ylim if is_vertical else axes.set_xlim)(degrees[0], degrees[-1])
        value_axis.set_label_text(_AXIS_LABEL)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)

    width, height = (420, 660) if coordinate == "latitude" else (680, 320)
    return figures.render_chart(
        draw_curves, title=f"Relative error by {coordinate}", width=width, height=height
    )


def _format_degrees(value: float, hemispheres: str) -> str:
    value = (value + 180) % 360 - 180
    return f"{abs(value):.4g}°{hemispheres[int(value < 0)] if value else ''}"
