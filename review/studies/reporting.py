"""Report sections that DRT and XAB studies share."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import TYPE_CHECKING

from collector.reports.document import (
    render_document,
    render_figure,
    render_notice,
    render_paragraph,
    render_section,
    render_statistics,
    render_table,
)
from collector.reports.figures import render_chart
from collector.reports.markup import Html, join_html
from collector.stats.intervals import apply_holm_correction
from collector.stats.power import compute_sample_size
from collector.studies import screening
from collector.studies.models import Listener, Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MIN_RELIABLE_DEGREES_OF_FREEDOM = 10


def format_p_value(p: float | None) -> str:
    return "–" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def format_adjusted_p_values(p_values: Mapping[str, float | None]) -> dict[str, str]:
    """Apply Holm's correction to the `p_values` that are not None, and format each."""
    tested = {name: p for name, p in p_values.items() if p is not None}
    adjusted = dict(zip(tested, apply_holm_correction(list(tested.values())), strict=True))
    return {name: format_p_value(adjusted.get(name)) for name in p_values}


def render_study_report(study: Study, *body: object) -> Html:
    listeners = list(study.listeners.filter(preview=False).defer("consent_text"))
    included = [
        listener
        for listener in listeners
        if listener.stage == Listener.Stage.FINISHED and not listener.excluded
    ]
    minutes = [listener.minutes or 0 for listener in included]
    excluded_count = sum(listener.excluded for listener in listeners)
    return render_document(
        study.title,
        render_notice(
            "This is a demonstration with synthesised speech. It says nothing about real voices."
        )
        if study.synthetic
        else None,
        render_statistics(
            [
                ("Listeners included", len(included)),
                ("Excluded", excluded_count),
                ("Unfinished", len(listeners) - len(included) - excluded_count),
                ("Median time", f"{median(minutes):.1f} min" if minutes else "–"),
            ]
        ),
        render_notice(notice)
        if (notice := screening.describe_undecided_listeners(study))
        else None,
        None if included else render_notice("No included listener has finished yet."),
        *body,
        _render_exclusions(study, listeners, included) if listeners else None,
        lead=f"{study.get_kind_display()}. All intervals are 95%.",
    )


def _render_exclusions(study: Study, listeners: list[Listener], included: list[Listener]) -> Html:
    reasons = Counter(reason for listener in listeners for reason in listener.reasons)
    rules = [
        (label, "not applied" if rule in study.waived else reasons[rule])
        for rule, label in screening.get_rules(study).items()
    ]
    if unclear_count := reasons[screening.ORIGIN_UNCLEAR]:
        rules.append((screening.REASON_LABELS[screening.ORIGIN_UNCLEAR], unclear_count))
    return render_section(
        "Listeners",
        render_table(
            ["Reason", "Listeners"], rules, caption="Exclusions. One listener can have several."
        ),
        _render_completion(included) if included else None,
    )


def _render_completion(included: list[Listener]) -> Html:
    minutes = sorted(listener.minutes or 0 for listener in included)
    genders = Counter(listener.questionnaire["gender"] for listener in included)
    ages = [listener.questionnaire["age"] for listener in included]

    def draw_chart(axes: Axes) -> None:
        axes.ecdf(minutes)
        axes.set(xlabel="Minutes from consent to the last answer", ylabel="Share finished")
        axes.set_xlim(left=0)

    return join_html(
        render_paragraph(
            f"Included: {genders['female']} women, {genders['male']} men and "
            f"{len(included) - genders['female'] - genders['male']} others or unsaid, aged "
            f"{min(ages)} to {max(ages)} (median {median(ages):g})."
        ),
        render_figure(
            render_chart(draw_chart, title="Completion time", height=220),
            f"Completion time: {minutes[0]:.1f} to {minutes[-1]:.1f} minutes, "
            f"median {median(minutes):.1f}.",
        ),
    )


def _compute_pooled_deviation(groups: Iterable[Sequence[float]]) -> tuple[float, int]:
    """Return the pooled standard deviation of `groups`, and its degrees of freedom."""
    squares, degrees_of_freedom = 0.0, 0
    for values in filter(len, groups):
        mean = sum(values) / len(values)
        squares += sum((value - mean) ** 2 for value in values)
        degrees_of_freedom += len(values) - 1
    return (
        math.sqrt(squares / degrees_of_freedom) if degrees_of_freedom else 0.0
    ), degrees_of_freedom


def render_sample_sizes(
    groups: Iterable[Sequence[float]],
    differences: Sequence[float],
    *,
    group_count: int,
    header: Sequence[str],
) -> Html:
    """Render the sample size for each of `differences`, from the variance in `groups`."""
    deviation, degrees_of_freedom = _compute_pooled_deviation(groups)
    if degrees_of_freedom < 2 or deviation < 1e-9:
        return render_section(
            "How many listeners you need",
            render_paragraph(
                "This needs a pilot of at least three listeners whose results differ."
            ),
        )
    rows = [
        (f"{difference:g}", compute_sample_size(difference, deviation, group_count) or "too many")
        for difference in sorted(set(differences))
    ]
    return render_section(
        "How many listeners you need",
        render_paragraph(
            f"These listeners’ own results have a standard deviation of {deviation:.1f} points. "
            "The counts are of included listeners, so recruit more to allow for exclusions."
        ),
        render_notice("With so few listeners this is a rough guide.")
        if degrees_of_freedom < MIN_RELIABLE_DEGREES_OF_FREEDOM
        else None,
        render_table(header, rows, caption="For 80% power in a two-sided t-test at the 5% level"),
    )
