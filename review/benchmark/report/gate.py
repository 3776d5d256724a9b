"""The report section on the regression gate."""

from typing import Any

from collector.reports.document import (
    render_details,
    render_paragraph,
    render_section,
    render_table,
)
from collector.reports.markup import Html, join_html, render_tag
from collector.speech.text.normalisation import Language
from review.benchmark.analysis.leaderboard import ALPHA
from review.benchmark.analysis.regions import POWER
from review.benchmark.report import gate_summary
from review.benchmark.report.context import ReportContext
from review.benchmark.report.examples import render_clip

_METHOD = (
    "A model has regressed where the lower bound of its change in WER is above the tolerance. "
    f"Over all areas and models together, the chance of a false alarm is at most {ALPHA:.0%}. It "
    "passes if every upper bound is within the tolerance. The last column is the true change that "
    f"would be reported as a regression {POWER:.0%} of the time; a dash means that no change "
    "is detected so reliably."
)


def render_gate(context: ReportContext) -> Html | None:
    if not (gate := context.results.get("gate")):
        return None
    return render_section(
        gate_summary.HEADINGS[gate["verdict"]],
        render_paragraph(_METHOD),
        (_render_candidate(context, name) for name in gate["models"]),
        id="gate",
    )


def _render_candidate(context: ReportContext, name: str) -> Html:
    results = context.results
    candidate = results["gate"]["models"][name]
    language = Language(results["dataset"]["language"])
    rows = [_render_scope_row(*scope) for scope in gate_summary.list_scopes(candidate)]
    caption = f"WER of {name}, overall and by area"
    untested = gate_summary.describe_untested_areas(candidate)
    hint = "Run the benchmark with --audio to embed these clips."
    return join_html(
        render_tag("h3", f"{name} against {results['gate']['baseline']}"),
        render_paragraph(render_tag("strong", gate_summary.describe_verdict(results, name))),
        rows
        and render_table(gate_summary.SCOPE_HEADER, rows, caption=caption, text_columns=(0, 1)),
        untested and render_paragraph(untested),
        render_tag(
            "div",
            (
                _render_word_table(words, f"Words that got {direction} with {name}", language)
                for direction, words in candidate["words"].items()
                if words
            ),
            class_="columns",
        ),
        (
            render_details(
                f"Clips that got {direction}",
                None if context.audio_urls else render_paragraph(hint),
                (render_clip(context, clip, is_open=True) for clip in clips),
            )
            for direction, clips in candidate["clips"].items()
            if clips
        ),
    )


def _render_scope_row(name: str, scope: dict[str, Any]) -> list[object]:
    name, verdict, *counts, change, detectable = gate_summary.format_scope_row(name, scope)
    value, _, bounds = change.partition(" ")
    return [
        name,
        render_tag("strong", verdict) if scope["verdict"] == "regression" else verdict,
        *counts,
        [value, " ", render_tag("small", bounds.strip("()"), class_="interval")],
        detectable,
    ]


def _render_word_table(words: list[dict[str, Any]], caption: str, language: Language) -> Html:
    rows = (
        [
            render_tag("bdi", word["word"], lang=language.code),
            *(f"{word[key]:,}" for key in ("occurrences", "baseline_errors", "errors")),
        ]
        for word in words
    )
    return render_table(["Word", "Said", "Baseline errors", "Errors"], rows, caption=caption)
