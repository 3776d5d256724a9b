"""An SVG heat map of listeners' highlight frequency per character."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex

from collector.reports.markup import Html, render_tag
from collector.reports.svg import ORANGE, render_svg

CELL, LINE, COLUMNS, FONT_SIZE = 11, 38, 62, 18


def _get_cell_width(letter: str) -> int:
    return 2 if unicodedata.east_asian_width(letter[0]) in "WF" else 1


def render_heat_map(text: str, shares: Sequence[float]) -> Html:
    """Render `text` as SVG, with a shade and a bar for each code point's value in `shares`."""
    max_share = max(shares, default=0) or 1
    directions = (unicodedata.bidirectional(character) for character in text)
    is_rtl = next((each for each in directions if each in ("L", "R", "AL")), "L") != "L"

    def get_left_edge(column: int, width: int) -> int:
        return CELL * (COLUMNS - column - width if is_rtl else column)

    shapes, column, top = [], 0, 0
    for word in regex.finditer(r"(?:(?=\S)\X){1,30}", text):
        letters = list(regex.finditer(r"\X", word.group()))
        width = sum(_get_cell_width(letter.group()) for letter in letters)
        if column + width > COLUMNS:
            column, top = 0, top + LINE
        label = render_tag(
            "text",
            word.group(),
            x=get_left_edge(column, width),
            y=top + 20,
            textLength=CELL * width,
            lengthAdjust="spacingAndGlyphs",
        )
        for letter in letters:
            share, cells = shares[word.start() + letter.start()], _get_cell_width(letter.group())
            if share:
                box = {"x": get_left_edge(column, cells), "width": CELL * cells, "fill": ORANGE}
                opacity = f"{0.6 * share / max_share:.2f}"
                tooltip = render_tag("title", f"{letter.group()}: {share:.0%}")
                shapes.append(
                    render_tag("rect", tooltip, y=top + 2, height=24, fill_opacity=opacity, **box)
                )
                shapes.append(
                    render_tag("rect", y=top + 27, height=f"{8 * share / max_share:.1f}", **box)
                )
            column += cells
        shapes.append(label)
        column += 1
    return render_svg(
        render_tag("g", shapes, font_family="ui-monospace, monospace", font_size=FONT_SIZE),
        title=f"Highlights on “{text}”",
        width=CELL * COLUMNS,
        height=top + LINE,
    )


def find_most_marked_words(
    text: str, shares: Sequence[float], count: int = 3
) -> list[tuple[str, float]]:
    words = [
        (word.group(), max(shares[word.start() : word.end()]))
        for word in regex.finditer(r"[\w'’]+", text)
    ]
    return sorted((word for word in words if word[1]), key=lambda word: -word[1])[:count]


def compute_highlight_shares(text: str, answers: Sequence[Iterable[Sequence[int]]]) -> list[float]:
    """Return, for each code point of `text`, the fraction of `answers` that marked it."""
    counts = [0] * len(text)
    for spans in answers:
        for start, end in spans:
            for index in range(start, end):
                counts[index] += 1
    return [count / max(len(answers), 1) for count in counts]
