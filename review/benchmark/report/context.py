"""The rendering context of a report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from collector.reports import document
from collector.reports.markup import Html, join_html, render_tag


@dataclass
class ReportContext:
    """Results, SVG figures by name, and audio URLs by clip id."""

    results: dict[str, Any]
    figures: Mapping[str, str]
    audio_urls: Mapping[str, str] = field(default_factory=dict)
    get_figure_url: Callable[[str], str] | None = None
    clip_numbers: count[int] = field(default_factory=lambda: count(1), init=False)
    _figure_numbers: count[int] = field(default_factory=lambda: count(1), init=False)

    def render_figure(self, name: str, caption: str) -> Html | None:
        if name not in self.figures:
            return None
        title = f"Figure {next(self._figure_numbers)}"
        link = self.get_figure_url and render_tag(
            "a", "SVG", href=self.get_figure_url(name), download=True, aria_label=f"{title} as SVG"
        )
        return document.render_figure(
            Html(self.figures[name]),
            join_html(render_tag("strong", f"{title}."), f" {caption} ", link),
        )
