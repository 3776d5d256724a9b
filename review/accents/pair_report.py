"""The CSV tables and the HTML report of `accent_metrics`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from collector.reports import document as page
from collector.reports.markup import Html, join_html, render_tag
from collector.speech.phonetics.vowels import Vowel, match_vowels
from collector.tables.writing import write_csv
from review.accents.clips import Reason
from review.accents.comparison import Comparison, Result
from review.accents.features import Extractor
from review.accents.listeners import Agreement
from review.accents.measures import Measure
from review.accents.plots import Point, VowelStatistics, render_vowel_chart, select_chart_words

Agreements = dict[Measure, Agreement | None]

MAX_CHARTED_SYSTEMS = 12
MAX_REASONS = 30


def write_tables(output_directory: Path, comparison: Comparison, agreements: Agreements) -> None:
    keys = [measure.key for measure in comparison.measures]
    write_csv(
        output_directory / "metrics.csv",
        ["reference", "candidate", "text", "system", "rank", *keys, "vowels", "reasons"],
        (_format_pair_row(result, comparison) for result in comparison.results),
    )
    write_csv(
        output_directory / "systems.csv",
        ["system", "rank", "measure", "pairs", "mean", "low", "high"],
        (
            [system, _format_number(comparison.ranks.get(system)), measure.key, mean.pairs]
            + [
                _format_number(n)
                for n in (mean.estimate.value, mean.estimate.low, mean.estimate.high)
            ]
            for system in comparison.systems
            for measure in comparison.measures
            if (mean := comparison.means[measure].get(system))
        ),
    )
    write_csv(
        output_directory / "rankings.csv",
        [
            "measure",
            "direction",
            "spearman",
            "n",
            "p",
            "follows_ranks",
            "xab_trials",
            "xab_agreement",
            "reason",
        ],
        (_format_measure_row(m, comparison, agreements.get(m)) for m in comparison.measures),
    )


def render_pair_report(
    comparison: Comparison, extractor: Extractor, agreements: Agreements, trial_summary: str
) -> Html:
    """Render the report. `trial_summary` states how many XAB trials matched a pair."""
    recordings = {side.path for side in comparison.features if side.path}
    return page.render_document(
        "Accent similarity",
        page.render_statistics(
            [
                ("Pairs", f"{len(comparison.results):,}"),
                ("Recordings", f"{len(recordings):,}"),
                ("Systems", len(comparison.systems)),
            ]
        ),
        [page.render_notice(note) for note in extractor.notes],
        _render_rankings(comparison) if comparison.ranks else None,
        _render_agreements(agreements, trial_summary) if agreements else None,
        _render_means(comparison),
        _render_vowels(comparison),
        _render_reasons(comparison),
        page.render_section(
            "Method",
            page.render_table(
                ["Step", "By"], extractor.methods.items(), caption="Models", text_columns=(0, 1)
            ),
            page.render_paragraph(
                "The formant and posteriorgram distances follow Zhong et al. (Interspeech 2025). "
                "They found that WER and predicted quality do not rank accent similarity."
            ),
        ),
        lead="How near each candidate recording is to its reference.",
    )


def _format_number(value: object) -> str | None:
    return f"{value:.6g}" if isinstance(value, float) else None


def _format_pair_row(result: Result, comparison: Comparison) -> list[object]:
    pair = result.pair
    return [
        *(pair.reference.file, pair.candidate.file, pair.reference.text, pair.system),
        _format_number(comparison.ranks.get(pair.system)),
        *(_format_number(result.values[measure]) for measure in comparison.measures),
        result.vowels or None,
        "; ".join(map(str, result.reasons)),
    ]


def _format_measure_row(
    measure: Measure, comparison: Comparison, agreement: Agreement | None
) -> list[object]:
    ranking = comparison.correlate_ranks(measure)
    listeners = (
        [agreement.trials, _format_number(agreement.with_majority.value)]
        if agreement
        else [None, None]
    )
    if isinstance(ranking, Reason):
        return [measure.key, measure.direction, None, None, None, None, *listeners, str(ranking)]
    correlation = [
        _format_number(ranking.rho),
        ranking.n,
        _format_number(ranking.p),
        "yes" if ranking.agrees else "no",
    ]
    return [measure.key, measure.direction, *correlation, *listeners, None]


def _render_rankings(comparison: Comparison) -> Html:
    def format_row(measure: Measure) -> list[object]:
        ranking = comparison.correlate_ranks(measure)
        if isinstance(ranking, Reason):
            return [measure.title, measure.direction, "–", "–", "–", ranking.detail.capitalize()]
        verdict = "Follows the ranks" if ranking.agrees else "Runs against the ranks"
        if ranking.p >= 0.05:
            verdict = f"{verdict}, not significantly" if ranking.rho else "Unrelated"
        p = "<0.0001" if ranking.p < 0.0001 else f"{ranking.p:.4f}"
        return [measure.title, measure.direction, f"{ranking.rho:+.4f}", ranking.n, p, verdict]

    return page.render_section(
        "Does each measure follow the ranks?",
        page.render_paragraph(
            "Rank 1 is the best, so a measure follows the ranks with a positive correlation when "
            "lower is better, and with a negative one when higher is better."
        ),
        page.render_table(
            ["Measure", "Direction", "Spearman", "n", "p", "Finding"],
            map(format_row, comparison.measures),
            caption="Correlation of the systems' means with their ranks; p is two-sided",
            text_columns=(0, 1, 5),
        ),
    )


def _render_agreements(agreements: Agreements, trial_summary: str) -> Html:
    return page.render_section(
        "Does each measure agree with listeners?",
        page.render_paragraph(
            f"{trial_summary} A trial counts for a measure when both it and the listeners' "
            "majority prefer one candidate. Chance is 50%."
        ),
        page.render_table(
            ["Measure", "Trials", "With the majority", "With single answers"],
            (
                [
                    measure.title,
                    agreement.trials,
                    page.render_estimate(agreement.with_majority, ".0%"),
                    f"{agreement.with_answers:.0%}",
                ]
                if agreement
                else [measure.title, 0, "–", "–"]
                for measure, agreement in agreements.items()
            ),
            caption="Agreement with the XAB study, with 95% intervals",
        ),
    )


def _render_means(comparison: Comparison) -> Html:
    sizes = Counter(result.pair.system for result in comparison.results)

    def render_cell(measure: Measure, system: str) -> Html:
        if not (mean := comparison.means[measure].get(system)):
            return join_html("–")
        partial = f"{mean.pairs} of {sizes[system]} pairs" if mean.pairs < sizes[system] else None
        return join_html(
            page.render_estimate(mean.estimate, measure.spec),
            render_tag("small", partial, class_="interval") if partial else None,
        )

    systems = comparison.systems
    return page.render_section(
        "Means by system",
        page.render_table(
            [
                "Measure",
                *(f"{_get_system_label(system)} ({sizes[system]:,})" for system in systems),
            ],
            (
                [
                    join_html(
                        measure.title, render_tag("small", measure.direction, class_="interval")
                    ),
                    *(render_cell(measure, system) for system in systems),
                ]
                for measure in comparison.measures
            ),
            caption="Means over the pairs, with 95% intervals that take them as independent",
        ),
    )


def _render_vowels(comparison: Comparison) -> Html | None:
    systems = comparison.systems[:MAX_CHARTED_SYSTEMS]
    sides = [
        (
            r.pair.system,
            comparison.features[r.pair.reference],
            comparison.features[r.pair.candidate],
        )
        for r in comparison.results
        if r.vowels and r.pair.system in systems
    ]
    if not sides:
        return None
    scaled = [side for side in sides if side[1].scale and side[2].scale]
    normalised = len(scaled) >= 0.8 * len(sides)
    formants: defaultdict[str, defaultdict[str, list[Sequence[float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    uses: defaultdict[str, list[Vowel]] = defaultdict(list)
    for system, reference, candidate in scaled if normalised else sides:
        assert isinstance(reference.vowels, list) and isinstance(candidate.vowels, list)
        for a, b in match_vowels(reference.vowels, candidate.vowels):
            uses[a.name].append(a)
            if normalised and reference.scale and candidate.scale:
                formants[system][a.name].append(
                    reference.scale.normalise_vowel(a) + candidate.scale.normalise_vowel(b)
                )
            else:
                formants[system][a.name].append((a.f1, a.f2, b.f1, b.f2))
    words = select_chart_words(
        VowelStatistics(
            name, vowels[0].label, len(vowels), sum(v.duration for v in vowels) / len(vowels)
        )
        for name, vowels in uses.items()
    )
    means = {
        system: {
            word: np.mean(formants[system][word], axis=0).tolist()
            for word in words
            if word in formants[system]
        }
        for system in systems
    }
    frame: list[Point] = [
        (m[index], m[index + 1])
        for each in means.values()
        for m in each.values()
        for index in (0, 2)
    ]
    figures = [
        page.render_figure(
            render_vowel_chart(
                {word: (m[2], m[3]) for word, m in each.items()},
                {word: (m[0], m[1]) for word, m in each.items()},
                names=("candidates", "references"),
                extent=frame,
                unit="normalised" if normalised else "Hz",
                title=f"Vowels of {_get_system_label(system)} against the references",
            ),
            render_tag("strong", _get_system_label(system)),
        )
        for system, each in means.items()
        if each
    ]
    is_truncated = len(comparison.systems) > len(systems)
    return page.render_section(
        "Vowels",
        page.render_paragraph(
            "One word for each vowel; a number tells which of a word's vowels it is. "
            "The shorter the lines, the nearer the accent.",
            f" The first {len(systems)} systems are drawn." if is_truncated else None,
        ),
        render_tag("div", figures, class_="gallery"),
    )


def _render_reasons(comparison: Comparison) -> Html | None:
    lines = defaultdict(list)
    affected: defaultdict[Reason, set[str]] = defaultdict(set)
    for result in comparison.results:
        for reason in result.reasons:
            lines[reason].append(result.pair.line)
            affected[reason] |= {m.group for m, value in result.values.items() if value == reason}
    if not lines:
        return None
    most_common = sorted(lines, key=lambda reason: -len(lines[reason]))[:MAX_REASONS]
    return page.render_section(
        "What could not be measured",
        page.render_table(
            ["Reason", "Detail", "Measures", "Pairs", "First line"],
            (
                [
                    render_tag("code", r.code),
                    r.detail,
                    ", ".join(sorted(affected[r])),
                    len(lines[r]),
                    lines[r][0],
                ]
                for r in most_common
            ),
            caption="The commonest reasons; metrics.csv has them all. No mean counts these as zero",
            text_columns=(0, 1, 2),
        ),
    )


def _get_system_label(system: str) -> str:
    return system or "Candidates"
