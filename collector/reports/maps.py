"""Country maps with point markers, as small SVG without tiles or scripts."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from collector.reports.markup import Html, join_html, render_tag
from collector.reports.outlines import Territory, get_territories
from collector.reports.svg import BLUE, GREY, ORANGE, render_svg
from collector.stats.intervals import Floats

WIDTH = 400
_MAX_HEIGHT = 620
_MARGIN = 20
_INSET_SIZE = 100
_MAX_RADIUS = 16
_MAX_OFFSHORE_DEGREES = 1.5
_BORDER_STYLE = {"fill": "none", "stroke": "currentColor", "stroke_opacity": 0.25}
_MARKER_STYLE = {
    "fill": BLUE,
    "fill_opacity": 0.72,
    "stroke": "currentColor",
    "stroke_opacity": 0.5,
    "stroke_width": 0.6,
}


@dataclass(frozen=True)
class Point:
    """A map marker. `weight` sets its area, `label` its tooltip; `hollow` omits the fill."""

    latitude: float
    longitude: float
    weight: float = 1
    label: str = ""
    colour: str = BLUE
    hollow: bool = False


@dataclass(frozen=True)
class LegendEntry:
    label: str
    colour: str = BLUE
    hollow: bool = False


def render_country_map(
    country: str,
    points: Iterable[Point] = (),
    *,
    title: str,
    size_legend: str = "",
    colour_legend: str = "",
    keys: Sequence[LegendEntry] = (),
) -> Html:
    """Render `points` on the map of `country`, an ISO 3166 code.

    An overseas territory gets an inset if it contains a point. `size_legend` is the heading of the
    weight scale, and `colour_legend` that of `keys`. An unknown code renders the points without an
    outline.
    """
    # Large markers are drawn first, so that they do not cover small ones.
    ordered = sorted(points, key=lambda point: (not point.hollow, -point.weight))
    max_weight = max((point.weight for point in ordered), default=1)
    # The radius decreases with the number of points, to limit overlap.
    max_radius = _MAX_RADIUS * min(1.0, max(0.5, math.sqrt(300 / max(1, len(ordered)))))
    unit_radius = min(4.5, max_radius / math.sqrt(max(max_weight, 1)))

    (mainland, mainland_points), *overseas = _group_by_territory(get_territories(country), ordered)
    viewport = _Viewport(mainland, mainland_points, WIDTH, _MAX_HEIGHT, _MARGIN)
    parts, bottom = [viewport.render_layers(unit_radius)], viewport.height
    per_row = WIDTH // _INSET_SIZE
    for index, (territory, members) in enumerate(overseas):
        inset = _Viewport(territory, members, _INSET_SIZE, _INSET_SIZE, 14)
        left, top = index % per_row * _INSET_SIZE, viewport.height + index // per_row * _INSET_SIZE
        border = render_tag(
            "rect", x=3, y=3, width=_INSET_SIZE - 6, height=_INSET_SIZE - 6, rx=4, **_BORDER_STYLE
        )
        layers = render_tag(
            "g",
            inset.render_layers(unit_radius),
            transform=f"translate(0 {(_INSET_SIZE - inset.height) // 2})",
        )
        parts.append(render_tag("g", border, layers, transform=f"translate({left} {top})"))
        bottom = top + _INSET_SIZE

    legends = []
    if size_legend and ordered:
        colour = GREY if keys else ordered[0].colour
        sizes = [
            (LegendEntry(f"{weight:g}", colour), _compute_radius(weight, unit_radius))
            for weight in _select_legend_weights(max_weight)
        ]
        legends.append((size_legend, sizes))
    if keys:
        legends.append((colour_legend, [(key, 6.0) for key in keys]))
    for heading, entries in legends:
        legend, bottom = _render_legend(heading, entries, bottom)
        parts.append(legend)
    return render_svg(parts, title=title, width=WIDTH, height=bottom, font_size=13, class_="map")


def get_diverging_colour(value: float) -> str:
    """Interpolate from blue (`value` <= -1) through grey (0) to orange (`value` >= 1)."""
    end, share = ORANGE if value > 0 else BLUE, min(1.0, abs(value))
    mixed = zip(bytes.fromhex("b4b4b4"), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(start + (stop - start) * share) for start, stop in mixed).hex()


def _group_by_territory(
    territories: Sequence[Territory], points: Sequence[Point]
) -> list[tuple[Territory | None, list[Point]]]:
    """Group `points`: mainland first, then non-empty territories, then None for unmatched."""
    if not territories:
        return [(None, list(points))]
    groups: dict[Territory | None, list[Point]] = {
        territory: [] for territory in (*territories, None)
    }
    distances = np.array(
        [_compute_degrees_outside(territory, _get_positions(points)) for territory in territories]
    )
    for point, row in zip(points, distances.T, strict=True):
        groups[territories[row.argmin()] if row.min() <= _MAX_OFFSHORE_DEGREES else None].append(
            point
        )
    return [
        (territory, members)
        for territory, members in groups.items()
        if members or territory is territories[0]
    ]


def _get_positions(points: Sequence[Point]) -> Floats:
    return np.array([(point.longitude, point.latitude) for point in points], float).reshape(-1, 2)


def _compute_degrees_outside(territory: Territory, positions: Floats) -> Floats:
    outline = np.concatenate(territory.rings)
    low, high = outline.min(0), outline.max(0)
    offsets = (positions - (low + high) / 2 + 180) % 360 - 180
    outside: Floats = np.maximum(0, np.abs(offsets) - (high - low) / 2).max(axis=1)
    return outside


class _Viewport:
    """A territory and its points, projected and scaled to fit a bounding box."""

    def __init__(
        self,
        territory: Territory | None,
        points: list[Point],
        width: int,
        max_height: int,
        margin: int,
    ) -> None:
        self.territory, self.points = territory, points
        outline = np.concatenate(territory.rings) if territory else _get_positions(points)
        if not len(outline):
            outline = np.zeros((1, 2))
        self.centre = tuple((outline.min(0) + outline.max(0)) / 2)
        projected = _project_positions(
            np.concatenate([outline, _get_positions(points)]), self.centre
        )
        extent = np.maximum(np.ptp(projected, axis=0), 1e-5)
        self.scale = float(min((np.array([width, max_height]) - 2 * margin) / extent))
        self.height = round(np.ptp(projected[:, 1]) * self.scale) + 2 * margin
        middle = (projected.min(0) + projected.max(0)) / 2
        self.offset = tuple(np.array([width, self.height]) / 2 - middle * self.scale)

    def render_layers(self, unit_radius: float) -> Html:
        pixels = (
            _project_positions(_get_positions(self.points), self.centre) * self.scale + self.offset
        )
        markers = (
            _render_marker(x, y, _compute_radius(point.weight, unit_radius), point, point.label)
            for point, (x, y) in zip(self.points, pixels.tolist(), strict=True)
        )
        outline = (
            _render_outline(self.territory, self.centre, self.scale, self.offset)
            if self.territory
            else None
        )
        return join_html(outline, render_tag("g", markers, **_MARKER_STYLE))


def _project_positions(positions: Floats, centre: tuple[float, ...]) -> Floats:
    """Apply Lambert's azimuthal equal-area projection about `centre`; y increases southwards."""
    east, north = np.radians(positions[:, 0] - centre[0]), np.radians(positions[:, 1])
    sine, cosine = math.sin(math.radians(centre[1])), math.cos(math.radians(centre[1]))
    along = np.cos(north) * np.cos(east)
    stretch = np.sqrt(2 / np.maximum(1e-3, 1 + sine * np.sin(north) + cosine * along))
    x, y = np.cos(north) * np.sin(east), sine * along - cosine * np.sin(north)
    return np.column_stack([x * stretch, y * stretch])


@lru_cache(maxsize=32)
def _render_outline(
    territory: Territory, centre: tuple[float, ...], scale: float, offset: tuple[float, ...]
) -> Html:
    path = []
    for ring in territory.rings:
        # Whole half-pixels and relative steps keep the path short.
        corners = np.round((_project_positions(ring, centre) * scale + offset) * 2).astype(int)
        first, *steps = (f"{x} {y}" for x, y in np.diff(corners, axis=0, prepend=0).tolist())
        path.append(f"M{first}l{' '.join(steps)}z")
    return render_tag(
        "path",
        d="".join(path).replace(" -", "-"),
        transform="scale(.5)",
        fill_opacity=0.08,
        stroke="currentColor",
        stroke_opacity=0.45,
        stroke_width=1.4,
        stroke_linejoin="round",
        class_="land",
    )


def _compute_radius(weight: float, unit_radius: float) -> float:
    return max(1.5, unit_radius * math.sqrt(max(weight, 0)))


def _render_marker(
    x: float, y: float, radius: float, style: Point | LegendEntry, label: str = ""
) -> Html:
    return render_tag(
        "circle",
        render_tag("title", label) if label else None,
        cx=f"{x:.1f}",
        cy=f"{y:.1f}",
        r=f"{radius:.1f}",
        fill=None if style.colour == BLUE else style.colour,
        fill_opacity=0 if style.hollow else None,
    )


def _select_legend_weights(max_weight: float) -> list[int]:
    """Return up to three round weights between 1 and `max_weight`."""
    steps = [s * 10**power for power in range(6) for s in (1, 2, 5) if s * 10**power <= max_weight]
    return sorted({steps[0], steps[len(steps) // 2], steps[-1]}) if steps else [1]


def _render_legend(
    heading: str, entries: list[tuple[LegendEntry, float]], top: int
) -> tuple[Html, int]:
    """Render `entries` at y=`top`, wrapped by estimated width; return the SVG and its bottom y."""
    line_height = round(2 * max(radius for _, radius in entries)) + 10
    parts = [render_tag("text", heading, x=_MARGIN, y=top + 16, font_weight=600)]
    x, y = float(_MARGIN), top + 24 + line_height // 2
    for key, radius in entries:
        width = 2 * radius + 20 + 7.4 * len(key.label)
        if x > _MARGIN and x + width > WIDTH:
            x, y = _MARGIN, y + line_height
        parts.append(render_tag("g", _render_marker(x + radius, y, radius, key), **_MARKER_STYLE))
        parts.append(render_tag("text", key.label, x=round(x + 2 * radius + 5), y=y + 4))
        x += width
    return join_html(parts), y + line_height // 2 + 6
