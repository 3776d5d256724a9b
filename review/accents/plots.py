"""F1/F2 vowel charts: front vowels at the left, close vowels at the top.

The SVG is built without matplotlib, for speed: a page has one chart per dialect area.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from collector.reports.figures import truncate_label
from collector.reports.markup import Html, render_tag
from collector.reports.svg import BLUE, GREY, render_svg

Point = tuple[float, float]  # F1 and F2, or x and y

MAX_WORDS = 14
# F1 and F2, by unit: about half of a vowel space, so that an inaudible difference looks small.
MIN_AXIS_RANGES = {"normalised": (2, 2), "Hz": (300, 800)}
WIDTH, HEIGHT = 480, 400
LEFT, RIGHT, TOP, BOTTOM = 54, 472, 30, 356
# In pixels.
CHARACTER_WIDTH, LINE_HEIGHT, LABEL_GAP = 7, 13, 8


@dataclass(frozen=True)
class VowelStatistics:
    """The speaker count and mean duration of one vowel of one word."""

    name: str
    label: str
    speakers: int
    duration: float


def select_chart_words(uses: Iterable[VowelStatistics]) -> list[str]:
    """Select one word per vowel phoneme, preferring many speakers and long duration."""
    best: dict[str, str] = {}
    for use in sorted(
        uses, key=lambda use: (-(use.speakers**0.25) * min(use.duration, 0.2) ** 2, use.name)
    ):
        best.setdefault(use.label.rstrip("012"), use.name)
    return list(dict.fromkeys(best.values()))[:MAX_WORDS]


@dataclass(frozen=True)
class _Axis:
    """A linear scale that maps `low` to pixel `first` and `high` to pixel `last`."""

    low: float
    high: float
    first: float
    last: float

    @classmethod
    def from_values(
        cls, values: Sequence[float], first: float, last: float, min_range: float
    ) -> _Axis:
        spread = max(values) - min(values)
        margin = max(0.1 * spread, (min_range - spread) / 2)
        return cls(min(values) - margin, max(values) + margin, first, last)

    def to_pixel(self, value: float) -> float:
        fraction = (value - self.low) / (self.high - self.low)
        return round(self.first + fraction * (self.last - self.first), 1)

    def get_ticks(self) -> list[tuple[float, str]]:
        min_step = (self.high - self.low) / 7
        power = 10 ** math.floor(math.log10(min_step))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.to_pixel(n * step), f"{n * step:g}".replace("-", "−")) for n in counts]


def render_vowel_chart(
    points: Mapping[str, Point],
    baseline: Mapping[str, Point],
    *,
    names: tuple[str, str],
    extent: Iterable[Point],
    unit: str,
    title: str,
) -> Html:
    """Plot `points`, each with a line to its `baseline` point, on axes that span `extent`."""
    f1s, f2s = zip(*extent, strict=True)
    min_f1_range, min_f2_range = MIN_AXIS_RANGES[unit]
    y_axis = _Axis.from_values(f1s, TOP, BOTTOM, min_f1_range)
    x_axis = _Axis.from_values(f2s, RIGHT, LEFT, min_f2_range)
    dots, squares = (
        {
            name: (x_axis.to_pixel(f2), y_axis.to_pixel(f1))
            for name, (f1, f2) in each.items()
            if name in points
        }
        for each in (points, baseline)
    )
    return render_svg(
        _render_grid(x_axis, y_axis, unit),
        (_render_line(dots[name], square, stroke=GREY) for name, square in squares.items()),
        map(_render_square, squares.values()),
        map(_render_dot, dots.values()),
        _render_labels(dots, squares.values()),
        _render_dot((LEFT + 5, 12)),
        render_tag("text", truncate_label(names[0]), x=LEFT + 15, y=16),
        [
            _render_square((RIGHT - 5, 12)),
            render_tag("text", names[1], x=RIGHT - 15, y=16, text_anchor="end"),
        ]
        if squares
        else None,
        title=title,
        width=WIDTH,
        height=HEIGHT,
        font_size=12.5,
    )


def _render_grid(x_axis: _Axis, y_axis: _Axis, unit: str) -> Html:
    grid_style = {"stroke": "currentColor", "stroke_opacity": 0.14}
    box = {"x": LEFT, "y": TOP, "width": RIGHT - LEFT, "height": BOTTOM - TOP}
    return render_tag(
        "g",
        render_tag("rect", fill="none", stroke="currentColor", stroke_opacity=0.4, **box),
        (
            [
                _render_line((x, TOP), (x, BOTTOM), **grid_style),
                render_tag("text", text, x=x, y=BOTTOM + 17),
            ]
            for x, text in x_axis.get_ticks()
        ),
        (
            [
                _render_line((LEFT, y), (RIGHT, y), **grid_style),
                render_tag("text", text, x=LEFT - 6, y=round(y + 4), text_anchor="end"),
            ]
            for y, text in y_axis.get_ticks()
        ),
        render_tag("text", f"F2 ({unit})", x=(LEFT + RIGHT) / 2, y=HEIGHT - 6),
        render_tag(
            "text", f"F1 ({unit})", transform=f"translate(12 {(TOP + BOTTOM) / 2}) rotate(-90)"
        ),
        text_anchor="middle",
        font_size=11.5,
        fill_opacity=0.75,
    )


def _render_labels(dots: Mapping[str, Point], squares: Iterable[Point]) -> Iterator[Html]:
    """Position each label at the candidate offset with the fewest overlaps."""
    occupied = [(x, y, LABEL_GAP / 2) for x, y in (*dots.values(), *squares)]

    def count_overlaps(x: float, y: float, half_width: float) -> int:
        covered = sum(
            abs(x - a) < half_width + reach and abs(y - b) < LINE_HEIGHT for a, b, reach in occupied
        )
        return covered + 9 * (not LEFT + half_width <= x <= WIDTH - half_width)

    for name, (x, y) in dots.items():
        text = truncate_label(name)
        half_width = CHARACTER_WIDTH * len(text) / 2
        candidates = [(side, y + rise) for rise in (0, -9, 9, -14, 14) for side in (1, -1)]
        costs = [
            count_overlaps(x + side * (LABEL_GAP + half_width), level, half_width)
            for side, level in candidates
        ]
        side, level = candidates[costs.index(min(costs))]
        occupied.append((x + side * (LABEL_GAP + half_width), level, half_width))
        anchor = "start" if side > 0 else "end"
        yield render_tag(
            "text", text, x=round(x + side * LABEL_GAP), y=round(level + 4), text_anchor=anchor
        )


def _render_line(start: Point, end: Point, **style: object) -> Html:
    return render_tag("line", x1=start[0], y1=start[1], x2=end[0], y2=end[1], **style)


def _render_dot(centre: Point) -> Html:
    return render_tag("circle", cx=centre[0], cy=centre[1], r=4.5, fill=BLUE)


def _render_square(centre: Point) -> Html:
    x, y = (round(value - 3, 1) for value in centre)
    return render_tag(
        "rect", x=x, y=y, width=6, height=6, fill="none", stroke=GREY, stroke_width=1.3
    )
