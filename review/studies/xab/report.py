"""The XAB study's report."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from collector.reports.document import (
    render_estimate,
    render_figure,
    render_paragraph,
    render_section,
    render_table,
)
from collector.reports.figures import (
    FOREGROUND,
    MARKERS,
    render_chart,
    render_interval_chart,
    truncate_label,
)
from collector.reports.markup import Html, render_tag
from collector.studies.models import Study
from review.studies.reporting import (
    format_adjusted_p_values,
    format_p_value,
    render_sample_sizes,
    render_study_report,
)
from review.studies.xab import results
from review.studies.xab.heatmap import (
    compute_highlight_shares,
    find_most_marked_words,
    render_heat_map,
)
from review.studies.xab.results import Choice, Shares

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIFFERENCES = (2.5, 5, 10, 15, 20)
MIN_PLOTTED_P = 1e-6


def render_report(study: Study, difference: float | None = None) -> Html:
    choices = results.load_choices(study)
    if not choices:
        return render_study_report(study)
    pairs = {
        f"{one} against {other}": result
        for (one, other), result in results.compute_pair_shares(choices).items()
    }
    return render_study_report(
        study,
        _render_preference(results.compute_system_shares(choices), pairs),
        _render_significance(pairs),
        render_sample_sizes(
            [list(100 * shares.values) for shares in pairs.values()],
            [*DIFFERENCES, *([difference] if difference else [])],
            group_count=1,
            header=["Preference beyond 50%, in points", "Listeners"],
        ),
        _render_highlights(choices),
        _render_trials(study, choices),
    )


def _render_preference(systems: dict[str, Shares], pairs: dict[str, Shares]) -> Html:
    return render_section(
        "Whose accent is more like the reference’s",
        render_paragraph(
            "A system’s preference is the share of its trials in which it was chosen. It is worked "
            "out for each listener, and the listeners are tested against 50%."
        ),
        render_figure(
            render_interval_chart(
                list(systems),
                {"Preference": [shares.estimate for shares in systems.values()]},
                title="Preference by system",
                axis_label="Preference",
                reference=0.5,
                percent=True,
            ),
            "Each system’s preference, with its interval over listeners.",
        ),
        render_table(
            ["System", "Preference", "Listeners", "p"],
            [
                (
                    name,
                    render_estimate(result.estimate, ".1%"),
                    len(result.values),
                    format_p_value(result.p),
                )
                for name, result in systems.items()
            ],
            caption="Systems",
        ),
        _render_pairwise_table(pairs) if len(pairs) > 1 else None,
    )


def _render_pairwise_table(pairs: dict[str, Shares]) -> Html:
    adjusted = format_adjusted_p_values({name: shares.p for name, shares in pairs.items()})
    return render_table(
        ["Systems", "Preference for the first", "p", "p (Holm)"],
        [
            (
                name,
                render_estimate(result.estimate, ".1%"),
                format_p_value(result.p),
                adjusted[name],
            )
            for name, result in pairs.items()
        ],
        caption="Head to head",
    )


def _render_significance(pairs: dict[str, Shares]) -> Html | None:
    curves = {name: results.compute_significance_curve(shares) for name, shares in pairs.items()}
    if not any(curves.values()):
        return None

    def draw_chart(axes: Axes) -> None:
        from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

        for number, (name, curve) in enumerate(curves.items()):
            middle, low, high = (
                [max(getattr(point, part), MIN_PLOTTED_P) for point in curve.values()]
                for part in ("value", "low", "high")
            )
            marker = MARKERS[number % len(MARKERS)]
            label = " against ".join(map(truncate_label, name.split(" against ", 1)))
            (line,) = axes.plot(list(curve), middle, marker=marker, label=f" {label}")
            axes.fill_between(list(curve), low, high, color=line.get_color(), alpha=0.15, lw=0)
        axes.axhline(0.05, color=FOREGROUND, linewidth=0.8, linestyle=(0, (4, 3)))
        axes.set(xlabel="Listeners", ylabel="p", yscale="log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.legend()

    return render_section(
        "Significance against the number of listeners",
        render_figure(
            render_chart(draw_chart, title="p against the number of listeners"),
            f"The median p of {results.SUBSET_COUNT} random subsets of the listeners, with the "
            "middle 80% shaded. The dashed line is 0.05.",
        ),
    )


def _render_highlights(choices: list[Choice]) -> Html | None:
    by_text = defaultdict(list)
    for choice in choices:
        if choice.highlights:
            by_text[choice.comparison.text].append(choice.highlights)
    figures = []
    for text, answers in sorted(by_text.items()):
        shares = compute_highlight_shares(text, answers)
        top = ", ".join(
            f"“{word}” ({share:.0%})" for word, share in find_most_marked_words(text, shares)
        )
        figures.append(
            render_figure(render_heat_map(text, shares), f"Most marked, of {len(answers)}: {top}.")
        )
    return render_section("What decided it", figures) if figures else None


def _render_trials(study: Study, choices: list[Choice]) -> Html:
    votes = Counter((choice.comparison.pk, choice.chose_a) for choice in choices)
    rows = [
        (
            row.x.name,
            f"{row.a.name} ({row.system_a})",
            votes[row.pk, True],
            f"{row.b.name} ({row.system_b})",
            votes[row.pk, False],
        )
        for row in study.comparisons.select_related("x", "a", "b")
    ]
    table = render_table(
        ["x", "a", "Chose a", "b", "Chose b"], rows, caption="Trials", text_columns=(0, 1, 3)
    )
    return render_section(
        "Trial by trial", render_tag("details", render_tag("summary", "Show the table"), table)
    )
