"""Aggregate vowels by dialect area. Each speaker has equal weight."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from collector.reports.markup import Html
from review.accents.plots import MAX_WORDS, Point, render_vowel_chart

NO_AREA = "No area given"
UNPUBLISHED_AREA = "Area not published"
UNPUBLISHED_AREA_NOTE = (
    "A release gives no area for speakers who named no place, or whose area had fewer than five "
    "speakers. They are pooled here."
)
MAX_AREAS = 24
COLUMNS = ("area", "word", "speakers", "f1", "f2", "f1_z", "f2_z")


class SpeakerVowel(NamedTuple):
    """One speaker's mean formants for one vowel of one word, in Hz and normalised."""

    area: str
    name: str
    f1: float
    f2: float
    f1_z: float
    f2_z: float


@dataclass(frozen=True)
class AreaVowel:
    area: str
    name: str
    speakers: int
    hertz: Point
    normalised: Point

    def format_row(self) -> list[object]:
        hertz, normalised = (f"{f:.0f}" for f in self.hertz), (f"{z:.3f}" for z in self.normalised)
        return [self.area, self.name, self.speakers, *hertz, *normalised]


@dataclass(frozen=True)
class AreaChart:
    """One area's chart. `speakers` counts those in any point; `vowels` has per-point counts."""

    area: str
    speakers: int
    vowels: list[AreaVowel]
    svg: Html

    @property
    def note(self) -> str:
        return UNPUBLISHED_AREA_NOTE if self.area == UNPUBLISHED_AREA else ""


def get_area(region: str, about: Mapping[str, Any]) -> str:
    """Return the dialect area of `region` from a release's metadata, or else `region` itself."""
    if "regions" in about:
        return about["regions"].get(region, {}).get("area") or (
            NO_AREA if region else UNPUBLISHED_AREA
        )
    return region or NO_AREA


def group_by_area(vowels: Iterable[SpeakerVowel]) -> list[AreaVowel]:
    groups = defaultdict(list)
    for vowel in vowels:
        groups[vowel.area, vowel.name].append(vowel[2:])
    summary = []
    for (area, name), values in sorted(groups.items()):
        f1, f2, f1_z, f2_z = np.mean(values, axis=0).tolist()
        summary.append(AreaVowel(area, name, len(values), (f1, f2), (f1_z, f2_z)))
    return summary


def parse_word_list(text: str) -> list[str]:
    """Parse comma-separated vowel names, such as "bath, rainbow 2"."""
    names = (" ".join(name.lower().replace("’", "'").split()) for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))[:MAX_WORDS]


def expand_words(words: Iterable[str], names: Iterable[str]) -> list[str]:
    """Expand each multi-vowel word in `words` to its vowel `names`, such as "rainbow 1"."""
    names_by_word = defaultdict(list)
    for name in sorted(names, key=lambda name: (len(name), name)):
        names_by_word[name.partition(" ")[0]].append(name)
    expanded = (name for word in words for name in names_by_word.get(word, [word]))
    return list(dict.fromkeys(expanded))[:MAX_WORDS]


def build_area_charts(
    vowels: Sequence[AreaVowel], words: Sequence[str], speakers: Mapping[str, int]
) -> list[AreaChart]:
    """Chart `words` for each area, largest first, with shared axes and the overall mean."""
    vowels = [vowel for vowel in vowels if vowel.name in words]
    overall: dict[str, Point] = {}
    for word in words:
        if word_vowels := [vowel for vowel in vowels if vowel.name == word]:
            weights = [vowel.speakers for vowel in word_vowels]
            f1, f2 = np.average([vowel.normalised for vowel in word_vowels], 0, weights).tolist()
            overall[word] = f1, f2
    areas = sorted(
        {v.area for v in vowels},
        key=lambda a: (a in (NO_AREA, UNPUBLISHED_AREA), -speakers.get(a, 0), a),
    )

    def build_chart(area: str) -> AreaChart:
        area_vowels = [vowel for vowel in vowels if vowel.area == area]
        svg = render_vowel_chart(
            {vowel.name: vowel.normalised for vowel in area_vowels},
            overall if len(areas) > 1 else {},
            names=(area, "all speakers"),
            extent=[vowel.normalised for vowel in vowels],
            unit="normalised",
            title=f"Vowels of {area}",
        )
        return AreaChart(area, speakers.get(area, 0), area_vowels, svg)

    return [build_chart(area) for area in areas[:MAX_AREAS]]
