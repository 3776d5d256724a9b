"""Assembly of the report's sections into a page body or a standalone file."""

import json
from typing import Any

from collector.reports.document import render_document, render_notice, render_statistics
from collector.reports.markup import Html, join_html, render_tag
from collector.reports.quantities import format_count, format_duration
from review.benchmark.report import examples, gate, rates, regional
from review.benchmark.report.context import ReportContext
from review.benchmark.report.formatting import format_split, list_findings
from review.benchmark.report.method import format_title, render_method


def format_subtitle(results: dict[str, Any]) -> str:
    dataset = results["dataset"]
    parts = [
        f"{format_count(len(results['models']), 'model')} on {dataset['language_name']} speech",
        f"scored on {format_split(dataset['split'])}",
        "against standard text" if "translation" in results else "",
        dataset["licence"] and f"data under {dataset['licence']}",
        results["date"],
    ]
    return " · ".join(filter(None, parts))


def render_body(context: ReportContext) -> Html:
    results = context.results
    size = results["dataset"]["sets"]["clean"]["all"]
    return join_html(
        render_statistics(
            [
                ("Clean clips", f"{size['clips']:,}"),
                ("Speech", format_duration(size["hours"])),
                ("Contributors", f"{size['contributors']:,}"),
                ("Clips with a region", f"{results['dataset']['located_clips']:,}"),
            ]
        ),
        render_tag(
            "ul",
            (render_tag("li", finding) for finding in list_findings(results)),
            class_="findings",
        ),
        map(render_notice, results["caveats"]),
        gate.render_gate(context),
        rates.render_leaderboard(context),
        rates.render_text_forms(context),
        rates.render_tiers(context),
        regional.render_regions(context),
        examples.render_confusions(context),
        examples.render_worst_clips(context),
        render_method(results),
    )


def render_report_file(context: ReportContext) -> Html:
    return render_document(
        format_title(context.results), render_body(context), lead=format_subtitle(context.results)
    )


def serialise_results(results: dict[str, Any]) -> str:
    return json.dumps(results, ensure_ascii=False, indent=1, allow_nan=False) + "\n"
