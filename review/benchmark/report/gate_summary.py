"""The regression gate's result as plain text and as Markdown."""

from typing import Any

from babel.lists import format_list

from collector.reports.markup import escape_markdown
from collector.reports.quantities import format_count
from review.benchmark.analysis.gate import MIN_AREA_CONTRIBUTORS, MIN_CLIPS
from review.benchmark.analysis.regions import MIN_CONTRIBUTORS, POWER
from review.benchmark.report.formatting import format_split

OVERALL = "All clips"
VERDICT_LABELS = {"pass": "Pass", "regression": "Regression", "inconclusive": "Too little data"}
HEADINGS = {
    "pass": "Regression gate: passed",
    "regression": "Regression gate: failed",
    "inconclusive": "Regression gate: too little data",
}
SCOPE_HEADER = [
    *("Scope", "Verdict", "Contributors", "Baseline WER", "WER", "Change, in points"),
    f"Detectable with {POWER:.0%} power",
]
_SUMMARY_WORD_COUNT = 5


def list_scopes(candidate: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Return the tested scopes of `candidate`: overall, then areas by descending WER change."""
    scopes = [(OVERALL, candidate["overall"]), *candidate["areas"].items()]
    tested = [(name, scope) for name, scope in scopes if "difference" in scope]
    return sorted(tested, key=lambda row: (row[0] != OVERALL, -row[1]["difference"]["value"]))


def format_scope_row(name: str, scope: dict[str, Any]) -> list[str]:
    value, low, high = (100 * scope["difference"][key] for key in ("value", "low", "high"))
    return [
        name,
        VERDICT_LABELS[scope["verdict"]],
        f"{scope['contributors']:,}",
        f"{scope['baseline_wer']:.1%}",
        f"{scope['wer']:.1%}",
        f"{value:+z.1f} ({low:+z.1f} to {high:+z.1f})",
        f"{100 * detectable:+.1f}" if (detectable := scope["detectable_difference"]) else "–",
    ]


def describe_verdict(results: dict[str, Any], name: str) -> str:
    """Return the verdict on candidate `name`, with its reasons."""
    gate = results["gate"]
    candidate = gate["models"][name]
    points = f"{100 * gate['tolerance']:g}"
    claim = f"worse than {gate['baseline']} by more than {points} WER point{'s' * (points != '1')}"
    scopes = [("overall", candidate["overall"])]
    scopes += [(f"in {area}", scope) for area, scope in candidate["areas"].items()]
    matching = {label: scope for label, scope in scopes if scope["verdict"] == candidate["verdict"]}
    where = format_list(list(matching), locale="en_GB")
    if candidate["verdict"] == "regression":
        return f"{name} is {claim} {where}."
    if candidate["verdict"] == "pass":
        return f"{name} is not {claim}{', overall or in any tested area' * (len(matching) > 1)}."
    sentences = [f"There is too little data to tell whether {name} is {claim}"]
    if "difference" not in candidate["overall"]:
        return (
            f"{sentences[0]}. The gate needs {MIN_CLIPS} clips and {MIN_CONTRIBUTORS} contributors."
        )
    sentences[0] += f" {where}." if where else "."
    if sizes := [
        f"{size:,} {label}"
        for label, scope in matching.items()
        if (size := scope.get("contributors_for_pass"))
    ]:
        sentences.append(
            f"Contributors needed to pass an equally good model: about {', '.join(sizes)}."
        )
    if missing_count := results["models"][name]["missing_clips"]:
        sentences.append(f"It cannot pass with {format_count(missing_count, 'clip')} missing.")
    return " ".join(sentences)


def describe_untested_areas(candidate: dict[str, Any]) -> str:
    areas = [name for name, area in candidate["areas"].items() if "difference" not in area]
    if not areas or "difference" not in candidate["overall"]:
        return ""
    if len(areas) == len(candidate["areas"]):
        return f"No area was tested: each has fewer than {MIN_AREA_CONTRIBUTORS} contributors."
    return f"Not tested, with fewer than {MIN_AREA_CONTRIBUTORS} contributors: {', '.join(areas)}."


def format_gate_summary(results: dict[str, Any]) -> str:
    return " ".join(describe_verdict(results, name) for name in results["gate"]["models"])


def format_gate_markdown(results: dict[str, Any]) -> str:
    """Format the regression gate's `results` as Markdown for a pull request."""
    gate, dataset = results["gate"], results["dataset"]
    clips = format_count(dataset["sets"]["clean"]["all"]["clips"], "clean clip")
    source = f"{dataset['name']} {dataset['version']}".strip()
    blocks = [
        f"## {HEADINGS[gate['verdict']]}",
        escape_markdown(f"Scored on {format_split(dataset['split'])} of {source}: {clips}."),
    ]
    for name, candidate in gate["models"].items():
        blocks.append(f"**{escape_markdown(describe_verdict(results, name))}**")
        if rows := [format_scope_row(*scope) for scope in list_scopes(candidate)]:
            escaped_rows = [[escape_markdown(label), *cells] for label, *cells in rows]
            lines = [" | ".join(row) for row in (SCOPE_HEADER, *escaped_rows)]
            lines.insert(1, " | ".join(["---"] * 2 + ["--:"] * (len(SCOPE_HEADER) - 2)))
            blocks.append("\n".join(f"| {line} |" for line in lines))
        blocks.append(escape_markdown(describe_untested_areas(candidate)))
        for direction, words in candidate["words"].items():
            changes = ", ".join(
                f"{word['word']} ({word['errors'] - word['baseline_errors']:+})"
                for word in words[:_SUMMARY_WORD_COUNT]
            )
            blocks.append(changes and f"Words that got {direction}: {escape_markdown(changes)}.")
    blocks += map(escape_markdown, results["caveats"])
    return "\n\n".join(filter(None, blocks)) + "\n"
