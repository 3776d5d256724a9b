"""The rhyme test's report."""

from collections.abc import Callable, Mapping
from itertools import combinations

from collector.reports.document import (
    render_estimate,
    render_figure,
    render_paragraph,
    render_section,
    render_table,
)
from collector.reports.figures import render_interval_chart
from collector.reports.markup import Html, join_html, render_tag
from collector.studies.models import Item, Study
from review.studies.drt import results
from review.studies.drt.results import Answers, Contrast
from review.studies.reporting import (
    format_adjusted_p_values,
    format_p_value,
    render_sample_sizes,
    render_study_report,
)

DIFFERENCES = (1, 2, 3, 5, 10)
AXIS_LABEL = "Score (0 is chance)"
MAX_CHART_ROWS = 20


def _format_word(item: Item) -> str:
    return f"{item.target} ({item.latin_target})" if item.latin_target else item.target


def _get_region(item: Item) -> str:
    return item.recording.region


GROUPINGS: dict[str, Callable[[Item], str]] = {
    "Feature": lambda item: item.feature,
    "Speaker’s region": _get_region,
    "Phoneme": lambda item: item.phoneme,
    "Word": _format_word,
}


def render_report(study: Study, difference: float | None = None) -> Html:
    items = list(study.items.select_related("recording"))
    names = dict(study.conditions.values_list("id", "name"))
    answers = results.load_human_answers(study)
    human = {name: answers[pk] for pk, name in names.items() if answers[pk]}
    listeners = results.compute_listener_scores(study)
    human_sections = [
        _render_conditions(human, {name: listeners[pk] for pk, name in names.items()}),
        _render_runs(study),
        *(
            render_section(f"By {label.lower()}", _render_breakdown(label, group, items, human))
            for label, group in GROUPINGS.items()
            if any(map(group, items))
        ),
        render_sample_sizes(
            listeners.values(),
            [*DIFFERENCES, *([difference] if difference else [])],
            group_count=2,
            header=["Difference between two conditions, in points", "Listeners per condition"],
        ),
    ]
    machine_sections = [
        _render_machine_listener(
            recogniser,
            items,
            human,
            {name: by_condition[pk] for pk, name in names.items() if by_condition[pk]},
        )
        for recogniser, by_condition in results.load_machine_answers(study).items()
    ]
    return render_study_report(study, human_sections if human else None, machine_sections)


def _render_conditions(human: Mapping[str, Answers], listeners: Mapping[str, list[float]]) -> Html:
    scores = {name: results.compute_mean_score(answers.values()) for name, answers in human.items()}
    return render_section(
        "Intelligibility",
        render_paragraph(
            "An item is a recording with its alternative word. Its score is (right − wrong) / "
            "(right + wrong) × 100, and every other score is a mean over items."
        ),
        render_figure(
            render_interval_chart(
                list(scores),
                {"Listeners": list(scores.values())},
                title="Score by condition",
                axis_label=AXIS_LABEL,
            ),
            "Score by condition, with its interval over items.",
        )
        if scores
        else None,
        render_table(
            ["Condition", "Score", "Items", "Listeners"],
            [
                (name, render_estimate(score, ".1f"), len(human[name]), len(listeners[name]))
                for name, score in scores.items()
            ],
            caption="Conditions",
        ),
        _render_contrasts(
            {
                f"{first} − {second}": contrast
                for first, second in combinations(human, 2)
                if (
                    contrast := results.compare_listener_groups(
                        human[first], human[second], listeners[first], listeners[second]
                    )
                )
            },
            "Conditions",
            "Differences between conditions: the weaker of two t-tests, over items and listeners",
        ),
    )


def _render_contrasts(contrasts: Mapping[str, Contrast], heading: str, caption: str) -> Html | None:
    if not contrasts:
        return None
    adjusted = format_adjusted_p_values({name: contrast.p for name, contrast in contrasts.items()})
    return render_table(
        [heading, "Difference", "Items", "p", "p (Holm)", "Correlation"],
        [
            (
                name,
                render_estimate(contrast.difference, "+.1f"),
                contrast.items,
                format_p_value(contrast.p),
                adjusted[name],
                "–" if contrast.r is None else f"{contrast.r:.2f}",
            )
            for name, contrast in contrasts.items()
        ],
        caption=caption,
    )


def _render_runs(study: Study) -> Html | None:
    contrasts = {
        f"{condition.name}: run {first} − run {second}": contrast
        for condition, first, second, contrast in results.compare_all_runs(study)
    }
    table = _render_contrasts(contrasts, "Runs", "Scores compared between runs")
    return table and render_section("Between runs", table)


def _render_breakdown(
    label: str, group: Callable[[Item], str], items: list[Item], series: Mapping[str, Answers]
) -> Html | None:
    scores = {
        name: results.compute_group_scores(answers, items, group)
        for name, answers in series.items()
    }
    groups = sorted({name for each in scores.values() for name in each}, key=str.casefold)
    if not groups:
        return None
    labels = [name or "Not given" for name in groups]
    columns = {name: [each.get(key) for key in groups] for name, each in scores.items()}
    title = f"Score by {label.lower()}"
    table = render_table(
        [label, *columns],
        [
            (name, *(render_estimate(column[row], ".1f") for column in columns.values()))
            for row, name in enumerate(labels)
        ],
        caption=title,
    )
    details = render_tag(
        "details", render_tag("summary", f"Show the table ({len(groups)} rows)"), table
    )
    if len(groups) > MAX_CHART_ROWS:
        worst = sorted(
            range(len(groups)),
            key=lambda row: min(each.value for column in columns.values() if (each := column[row])),
        )[: MAX_CHART_ROWS // 2]
        labels = [labels[row] for row in worst]
        columns = {name: [column[row] for row in worst] for name, column in columns.items()}
        title = f"The {len(worst)} lowest scores by {label.lower()}"
    chart = render_interval_chart(labels, columns, title=title, axis_label=AXIS_LABEL)
    return join_html(render_figure(chart, f"{title}."), details)


def _render_machine_listener(
    recogniser: str,
    items: list[Item],
    human: Mapping[str, Answers],
    machine: Mapping[str, Answers],
) -> Html:
    series: dict[str, Answers] = {}
    for name, answers in machine.items():
        if name in human:
            series[f"People, {name}"] = human[name]
        series[f"Machine, {name}"] = answers
    return render_section(
        f"Machine listener: {recogniser}",
        render_paragraph(
            "The recogniser chose between the same two words for each item. It is a pilot, and "
            "no stand-in for people: none of its answers enter their scores."
        ),
        render_table(
            ["Condition", "Machine’s score", "Items"],
            [
                (
                    name,
                    render_estimate(results.compute_mean_score(answers.values()), ".1f"),
                    len(answers),
                )
                for name, answers in machine.items()
            ],
            caption="The machine by condition",
        ),
        _render_contrasts(
            {
                name: contrast
                for name, answers in machine.items()
                if (contrast := results.compare_items(human.get(name, {}), answers))
            },
            "Condition",
            "People − machine, paired over items",
        ),
        _render_breakdown("Speaker’s region", _get_region, items, series)
        if any(map(_get_region, items))
        else None,
    )
