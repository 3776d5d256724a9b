"""Matplotlib charts in a shared style, rendered as inline SVG."""

import hashlib
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from io import StringIO
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from collector.reports.markup import Html, render_tag, replace_invalid_characters
from collector.reports.svg import COLOURS, render_svg
from collector.stats.intervals import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A placeholder that is replaced with `currentColor` in the SVG.
FOREGROUND = "#010203"
# One for each of COLOURS, so that colour never carries meaning alone.
MARKERS = ("o", "s", "D", "^", "v", "P", "X")

_PIXELS_PER_INCH = 96
_MAX_LABEL_LENGTH = 36
_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": FOREGROUND,
    "axes.facecolor": "none",
    "axes.grid": True,
    "axes.labelcolor": FOREGROUND,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "figure.facecolor": "none",
    "font.size": 9.5,
    "grid.alpha": 0.14,
    "grid.color": FOREGROUND,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 5,
    "svg.fonttype": "none",
    "text.color": FOREGROUND,
    # A "$" in a user's label must not start mathtext.
    "text.parse_math": False,
    "xtick.color": FOREGROUND,
    "ytick.color": FOREGROUND,
}
# matplotlib's settings are global, and reports are built in threads.
_LOCK = threading.Lock()


def _render_svg_figure(
    draw_figure: Callable[[Figure], object], *, title: str, width: int = 680, height: int = 340
) -> Html:
    """Call `draw_figure` on an empty figure, sized in pixels, and return deterministic SVG."""
    import matplotlib
    from matplotlib.figure import Figure

    buffer = StringIO()
    with _LOCK, matplotlib.rc_context(_STYLE | {"svg.hashsalt": title}), warnings.catch_warnings():
        # Text is not converted to paths, so the browser's fonts supply the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        size = (width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH)
        figure = Figure(figsize=size, layout="constrained")
        draw_figure(figure)
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    source = replace_invalid_characters(buffer.getvalue())
    root = ElementTree.fromstring(source)
    prefix = "f" + hashlib.sha256((title + source).encode()).hexdigest()[:6]
    return render_svg(
        (_convert_element(child, prefix) for child in root),
        title=title,
        width=width,
        height=height,
        viewBox=root.get("viewBox"),
        stroke_linejoin="round",
    )


def render_chart(
    draw_axes: Callable[[Axes], object], *, title: str, width: int = 680, height: int = 340
) -> Html:
    """Call `draw_axes` on the single axes of a new figure, and return its SVG."""
    return _render_svg_figure(
        lambda figure: draw_axes(figure.subplots()), title=title, width=width, height=height
    )


def render_interval_chart(
    labels: Sequence[str],
    series: Mapping[str, Sequence[Estimate | None]],
    *,
    title: str,
    axis_label: str,
    reference: float | None = None,
    percent: bool = False,
    from_zero: bool = False,
) -> Html:
    """Render one row per label, with a marker and an error bar for each of `series`."""

    def draw_intervals(figure: Figure) -> None:
        axes = figure.subplots()
        for index, (name, estimates) in enumerate(series.items()):
            offset = (index - (len(series) - 1) / 2) * 0.7 / len(series)
            rows = {row + offset: estimate for row, estimate in enumerate(estimates) if estimate}
            colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
            for row, estimate in rows.items():
                if estimate.low is not None and estimate.high is not None:
                    axes.plot([estimate.low, estimate.high], [row, row], color=colour)
            values = [estimate.value for estimate in rows.values()]
            axes.plot(values, list(rows), marker, color=colour, label=f" {truncate_label(name)}")
        if reference is not None:
            axes.axvline(reference, color=FOREGROUND, linewidth=0.8, linestyle=(0, (4, 3)))
        if percent:
            axes.xaxis.set_major_formatter(lambda value, _: f"{round(value * 100, 6) + 0:g}%")
        if from_zero:
            axes.set_xlim(left=0)
        axes.set_yticks(range(len(labels)), [truncate_label(label) for label in labels])
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.set_xlabel(axis_label)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", visible=False)
        axes.spines["left"].set_visible(False)
        if len(series) > 1:
            for row in range(1, len(labels), 2):
                axes.axhspan(row - 0.5, row + 0.5, color=FOREGROUND, alpha=0.045, linewidth=0)
            figure.legend(loc="outside upper right", ncols=min(len(series), 3), handletextpad=0)

    legend_height = 0 if len(series) == 1 else 12 + 20 * -(-len(series) // 3)
    return _render_svg_figure(
        draw_intervals,
        title=title,
        height=64 + legend_height + len(labels) * (16 + 10 * len(series)),
    )


def truncate_label(label: str) -> str:
    """Elide the middle of a long `label`: model names often differ only in their suffix."""
    if len(label) <= _MAX_LABEL_LENGTH:
        return label
    half = _MAX_LABEL_LENGTH // 2
    return f"{label[: half - 1]}…{label[-half:]}"


def _convert_element(element: ElementTree.Element, prefix: str) -> Html | None:
    """Convert inline styles to attributes, and make ids unique in a page with `prefix`."""
    name = element.tag.rpartition("}")[2]
    if name in {"metadata", "style"}:
        return None
    attributes = {key.rpartition("}")[2]: value for key, value in element.items()}
    for declaration in filter(str.strip, attributes.pop("style", "").split(";")):
        key, _, value = declaration.partition(":")
        attributes[key.strip()] = value.strip().replace(FOREGROUND, "currentColor")
    attributes.pop("font-family", None)
    if name == "g":
        attributes.pop("id", None)
    if "id" in attributes:
        attributes["id"] = prefix + attributes["id"]
    if attributes.get("href", "").startswith("#"):
        attributes["href"] = f"#{prefix}{attributes['href'][1:]}"
    if "d" in attributes:
        attributes["d"] = " ".join(attributes["d"].split())
    attributes = {
        key: value.replace("url(#", f"url(#{prefix}") for key, value in attributes.items()
    }
    children = (_convert_element(child, prefix) for child in element)
    return render_tag(
        name, element.text if name in {"text", "tspan"} else None, children, **attributes
    )
