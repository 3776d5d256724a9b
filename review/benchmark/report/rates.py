"""Report sections on error rates."""

from itertools import pairwise
from typing import Any

from collector.reports.document import (
    render_details,
    render_estimate,
    render_paragraph,
    render_section,
    render_table,
)
from collector.reports.markup import Html, join_html, render_tag
from collector.reports.quantities import format_count
from collector.stats.intervals import Estimate
from review.benchmark.analysis.inputs import FORM_SUFFIXES
from review.benchmark.analysis.translation import TRANSLATION_METRICS
from review.benchmark.report.context import ReportContext
from review.benchmark.report.formatting import (
    PANEL_MARK,
    format_model_label,
    format_p_value,
    get_headline_rates,
    get_tiers,
    parse_estimate,
)

_OTHER_COLUMNS = {"Exact match": "exact_match", "Speed": "speed"}
_BY_FORM = {
    f"{rate.upper()}, {form.lower()}": rate + suffix
    for rate in ("wer", "cer")
    for form, suffix in FORM_SUFFIXES.items()
}
_ALL_COLUMNS = _BY_FORM | _OTHER_COLUMNS


def render_leaderboard(context: ReportContext) -> Html:
    results = context.results
    rate_columns = {rate: rate.lower() for rate in get_headline_rates(results)}
    on_panel = any(model["on_panel"] for model in results["models"].values())
    return render_section(
        "Leaderboard",
        render_paragraph(
            "Word and character error rates (WER, CER) with case and punctuation normalised, and "
            "the share of clips with no error. Small figures are 95% intervals. Speed is seconds "
            "of audio per second of work."
        ),
        _render_score_table(results, "clean", "all", rate_columns | _OTHER_COLUMNS),
        render_paragraph(
            f"{PANEL_MARK} On the panel that helped choose the references, which may favour it."
        )
        if on_panel
        else None,
        _render_translation_scores(results),
        _render_raw_scores(results),
        _render_comparisons(results),
        id="leaderboard",
    )


def _render_translation_scores(results: dict[str, Any]) -> Html | None:
    if "translation" not in results:
        return None
    scores = results["translation"]["models"]
    rows = (
        [
            format_model_label(name, model),
            _render_score(model["sets"]["clean"]["all"], "wer"),
            *(render_estimate(Estimate(**scores[name][key]), ".1f") for key in TRANSLATION_METRICS),
        ]
        for name, model in results["models"].items()
    )
    return join_html(
        render_tag("h3", "Against standard text"),
        render_paragraph(
            "Transcripts are compared with what was said, written in the standard language. WER "
            "counts another valid word order or inflection as errors, while BLEU and chrF give it "
            "partial credit. They run from 0 to 100, and higher is better."
        ),
        render_table(
            ["Model", "WER", *TRANSLATION_METRICS.values()],
            rows,
            caption="Translation scores on the clean set, normalised and as written",
        ),
    )


def render_text_forms(context: ReportContext) -> Html:
    return render_section(
        "How much is spelling?",
        render_paragraph(
            "The same transcripts, scored three ways: exactly as written; normalised, without "
            "case and punctuation; and forgiving, where accepted spellings and numbers written "
            "as digits are no errors either."
        ),
        context.render_figure("wer", "Word error rate on the clean set, with 95% intervals."),
        _render_score_table(context.results, "clean", "all", _BY_FORM),
        id="spelling",
    )


def render_tiers(context: ReportContext) -> Html | None:
    results = context.results
    levels = get_tiers(results, "clean")
    if not levels:
        return None
    rows = (
        [
            format_model_label(name, model),
            *(_render_score(model["sets"]["clean"][tier], "wer") for tier in levels),
        ]
        for name, model in results["models"].items()
    )
    return render_section(
        "By difficulty",
        render_paragraph("Prompts come in tiers, from the easiest (tier 1) to the hardest."),
        context.render_figure(
            "tiers", "Normalised word error rate on the clean set, with 95% intervals."
        ),
        render_table(["Model", *(f"Tier {tier}" for tier in levels)], rows, caption="WER by tier"),
        render_details(
            "Every measure, by tier",
            (
                _render_score_table(results, configuration, tier, _ALL_COLUMNS)
                for configuration in results["dataset"]["sets"]
                for tier in get_tiers(results, configuration)
            ),
        ),
        id="tiers",
    )


def _render_raw_scores(results: dict[str, Any]) -> Html | None:
    sets = results["dataset"]["sets"]
    if "raw" not in sets:
        return None
    unclear = sets["raw"]["all"]["clips"] - sets["clean"]["all"]["clips"]
    return render_details(
        f"The raw set, with {format_count(unclear, 'unclear clip')} added",
        render_paragraph(
            "Their references are unsure, so even a perfect model would make errors here."
        ),
        _render_score_table(results, "raw", "all", _ALL_COLUMNS),
    )


def _render_score_table(
    results: dict[str, Any], configuration: str, subset: str, columns: dict[str, str]
) -> Html:
    size = results["dataset"]["sets"][configuration][subset]
    rows = (
        [
            format_model_label(name, model),
            *(_render_score(model["sets"][configuration][subset], key) for key in columns.values()),
        ]
        for name, model in results["models"].items()
    )
    caption = (
        f"{configuration.capitalize()} set{'' if subset == 'all' else f', tier {subset}'}: "
        f"{format_count(size['clips'], 'clip')}, {format_count(size['words'], 'word')}, "
        f"{format_count(size['contributors'], 'contributor')}"
    )
    return render_table(["Model", *columns], rows, caption=caption)


def _render_score(scores: dict[str, Any] | None, key: str) -> Html:
    if key == "speed" and scores and scores[key]:
        return join_html(f"{scores[key]:,.1f}×")
    return render_estimate(parse_estimate(scores and scores[key]), ".1%")


def _render_comparisons(results: dict[str, Any]) -> Html | None:
    pairs = results["comparisons"]["clean"]
    if not pairs:
        return None
    neighbours = set(pairwise(results["models"]))
    adjacent_pairs = [pair for pair in pairs if (pair["better"], pair["worse"]) in neighbours]
    all_pairs = render_details(
        f"All {len(pairs)} pairs",
        _render_pair_table(pairs, "Every pair of models, on the clean set"),
    )
    return join_html(
        render_tag("h3", "Are the gaps real?"),
        render_paragraph(
            "Models get the same clips, so a paired test can tell two apart even where their "
            "intervals overlap. P-values are adjusted for the number of pairs."
        ),
        _render_pair_table(adjacent_pairs, "Each model against the next, on the clean set"),
        all_pairs if len(pairs) > len(adjacent_pairs) else None,
    )


def _render_pair_table(pairs: list[dict[str, Any]], caption: str) -> Html:
    def format_row(pair: dict[str, Any]) -> list[object]:
        points = {key: value and value * 100 for key, value in pair["difference"].items()}
        return [
            pair["better"],
            pair["worse"],
            render_estimate(Estimate(**points), ".1f"),
            format_p_value(pair["p_adjusted"]),
            "Ahead" if pair["significant"] else "Too close to call",
        ]

    header = ["Model", "Against", "Lead in WER points", "p", "Finding"]
    return render_table(header, map(format_row, pairs), caption=caption, text_columns=(0, 1, 4))
