"""The report section on relative error by region."""

from typing import Any

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.reports.document import (
    render_estimate,
    render_paragraph,
    render_section,
    render_table,
)
from collector.reports.markup import Html, join_html, render_tag
from collector.reports.outlines import CREDIT
from collector.reports.quantities import format_count
from review.benchmark.report.context import ReportContext
from review.benchmark.report.formatting import format_p_value, parse_estimate


def render_regions(context: ReportContext) -> Html:
    regions = context.results["regions"]
    if regions is None:
        located = context.results["dataset"]["located_clips"]
        reason = (
            "No model made an error on a located clip, so there is nothing to compare."
            if located
            else "No clean clip has a known region, so there is no regional analysis."
        )
        return render_section("By region", render_paragraph(reason), id="regions")
    introduction = render_paragraph(
        "A recording's relative error is its WER over that model's mean WER on all located "
        "recordings, averaged across the models. So 1 is the national level, and 1.25 is a "
        f"quarter more errors. This rests on {format_count(regions['clips'], 'clean clip')} from "
        f"{format_count(regions['contributors'], 'located contributor')}. No level is given for "
        f"fewer than {regions['fewest_contributors']} contributors. ",
        context.results["dataset"]["locations"],
    )
    smoothing = f"Smoothed over about {regions['bandwidth_km']} km"
    band = "with 95% bands. A gap has too few contributors."
    return render_section(
        "By region",
        introduction,
        context.render_figure("areas", "Relative error by dialect area, with 95% intervals."),
        _render_area_table(regions),
        render_tag(
            "div",
            context.render_figure(
                "map",
                f"{smoothing}. A dot is large where its own 95% interval excludes 1, which chance "
                f"alone will do here and there. Outline: {CREDIT}.",
            ),
            context.render_figure("latitude", f"From south to north, {band}"),
            class_="columns",
        ),
        context.render_figure("longitude", f"From west to east, {band}"),
        id="regions",
    )


def _render_area_table(regions: dict[str, Any]) -> Html | None:
    if not regions["areas"]:
        return None
    header = ["Dialect area", "Contributors", "Relative error", "p", "Adjusted for prompts", "p"]
    rows = (
        [
            area["name"],
            f"{area['contributors']:,}" if area["contributors"] else f"under {ANONYMITY_THRESHOLD}",
            *_render_level_cells(area["relative_error"], "too few"),
            *_render_level_cells(area["adjusted"], "–"),
            _format_shortfall(area),
        ]
        for area in regions["areas"]
    )
    needed = regions["contributors_for_gap"]
    return join_html(
        render_table(
            [*header, "More contributors needed"], rows, caption="Relative error by dialect area"
        ),
        render_paragraph(
            "P-values allow for testing every area. The last column is how many more "
            "contributors would reveal a 20% gap from the national level four times in five. ",
            f"Going by how much contributors vary here, that takes about {needed:,} in an area."
            if needed
            else "That cannot be estimated from so few.",
        ),
    )


def _render_level_cells(level: dict[str, Any] | None, missing: str) -> list[object]:
    if level is None:
        return [missing, "–"]
    p = format_p_value(level["p"])
    return [
        render_estimate(parse_estimate(level)),
        render_tag("strong", p) if level["differs"] else p,
    ]


def _format_shortfall(area: dict[str, Any]) -> str:
    shortfall = area["more_contributors"]
    if shortfall is None:
        return "–"
    return f"{'' if area['contributors'] else 'up to '}{shortfall:,}" if shortfall else "none"
