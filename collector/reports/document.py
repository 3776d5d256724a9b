"""Components of a self-contained HTML report. Every argument is escaped unless it is `Html`."""

import base64
import hashlib
from collections.abc import Collection, Iterable, Sequence
from importlib.resources import files

from collector.reports.markup import Html, join_html, render_tag
from collector.stats.intervals import Estimate

_STYLE = Html(files(__package__).joinpath("document.css").read_text(encoding="utf-8"))
_STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

# Send this as the Content-Security-Policy header when serving a report: the site's own policy
# would block the stylesheet that the file carries.
CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; img-src data:; media-src 'self' data:; "
    "base-uri 'none'; form-action 'none'"
)


def render_document(title: str, *body: object, lead: object = None, language: str = "en") -> Html:
    """Render a complete HTML document, with `lead` as a paragraph under `title`."""
    head = render_tag(
        "head",
        render_tag("meta", charset="utf-8"),
        render_tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        render_tag("meta", http_equiv="Content-Security-Policy", content=CONTENT_SECURITY_POLICY),
        render_tag("title", title),
        render_tag("style", _STYLE),
    )
    header = render_tag(
        "header", render_tag("h1", title), render_tag("p", lead, class_="lead") if lead else None
    )
    page = render_tag(
        "html", head, render_tag("body", render_tag("main", header, *body)), lang=language
    )
    return join_html(Html("<!doctype html>\n"), page, "\n")


def render_section(heading: str, *body: object, id: str | None = None) -> Html:
    return render_tag("section", render_tag("h2", heading), *body, id=id)


def render_paragraph(*text: object) -> Html:
    return render_tag("p", *text)


def render_notice(*text: object) -> Html:
    """Render `text` as a highlighted warning."""
    return render_tag("p", *text, class_="notice warn")


def render_details(summary: str, *body: object, is_open: bool = False) -> Html:
    return render_tag("details", render_tag("summary", summary), *body, open=is_open)


def render_figure(svg: Html, caption: object) -> Html:
    return render_tag("figure", svg, render_tag("figcaption", caption))


def render_statistics(pairs: Iterable[tuple[object, object]]) -> Html:
    """Render (label, value) `pairs` as a row of summary statistics."""
    items = (
        render_tag("div", render_tag("dt", label), render_tag("dd", value), class_="stat")
        for label, value in pairs
    )
    return render_tag("dl", items, class_="stats")


def render_estimate(value: Estimate | None, spec: str = ".2f") -> Html:
    """Render `value` and its interval for a table cell, formatted with `spec`."""
    if value is None:
        return join_html("–")
    if value.low is None or value.high is None:
        return join_html(f"{value.value:{spec}}")
    bounds = f"{value.low:{spec}} to {value.high:{spec}}"
    return join_html(f"{value.value:{spec}} ", render_tag("small", bounds, class_="interval"))


def render_table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    *,
    caption: str,
    text_columns: Collection[int] = (0,),
) -> Html:
    """Render a table whose first column holds row headers.

    Columns whose index is not in `text_columns` are aligned as numbers.
    """

    def render_cell(name: str, column: int, content: object, scope: str | None = None) -> Html:
        return render_tag(
            name, content, scope=scope, class_=None if column in text_columns else "number"
        )

    head = render_tag(
        "tr", (render_cell("th", column, text, "col") for column, text in enumerate(header))
    )
    body = (
        render_tag(
            "tr",
            render_cell("th", 0, row[0], "row"),
            (render_cell("td", column, content) for column, content in enumerate(row[1:], 1)),
        )
        for row in rows
    )
    table = render_tag(
        "table",
        render_tag("caption", caption),
        render_tag("thead", head),
        render_tag("tbody", body),
    )
    # Focusable, so that a keyboard can scroll a table that is wider than the screen.
    return render_tag(
        "div", table, class_="table-wrap", tabindex=0, role="group", aria_label=caption
    )
