"""Per-region counts of the variants that contributors produce."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db import transaction

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.corpus.decisions import USABLE_STATES, match_variants
from collector.corpus.models import Clip
from collector.corpus.published_regions import locate_regions
from collector.corpus.region_hierarchy import RegionHierarchy, RegionLocation
from collector.errors import InputError
from collector.reports.maps import LegendEntry, Point, render_country_map
from collector.reports.svg import COLOURS
from collector.speech.text.normalisation import normalise_text
from collector.speech.text.patterns import Pattern, split_choices
from prompts.models import Prompt


@dataclass(frozen=True)
class RegionVariants:
    label: str
    location: RegionLocation
    counts: Counter[str]  # contributors by variant

    @property
    def name(self) -> str:
        return self.location.town or self.label

    @property
    def ranked_counts(self) -> list[tuple[str, int]]:
        return self.counts.most_common()


@dataclass(frozen=True)
class VariableCounts:
    variants: tuple[str, ...]
    regions: list[RegionVariants]

    @property
    def title(self) -> str:
        return " / ".join(self.variants)


def count_by_locality(prompt: Prompt, hierarchy: RegionHierarchy) -> list[VariableCounts]:
    """Count the variants of `prompt` by variable and locality ("" for none). Staff only."""
    return [
        VariableCounts(variants, _build_regions(cells, hierarchy, {}))
        for variants, cells in _count_cells(prompt, "contributor__prefix")
    ]


def count_by_published_region(prompt: Prompt, hierarchy: RegionHierarchy) -> list[VariableCounts]:
    """Count the variants of `prompt` by variable and published region, for public output.

    A count below ANONYMITY_THRESHOLD is pooled by county, then by dialect area, then dropped.
    """
    locations = locate_regions(prompt.tier.campaign, hierarchy)
    variables = []
    for variants, cells in _count_cells(prompt, "contributor__published_region__label"):
        for level in ("county", "dialect_area"):
            for (label, variant), count in list(cells.items()):
                location = locations.get(label) or hierarchy.locate_label(label)
                parent = getattr(location, level, "")
                if count < ANONYMITY_THRESHOLD and parent and parent != label:
                    cells[label, variant] -= count
                    cells[parent, variant] += count
        public = Counter({c: n for c, n in cells.items() if c[0] and n >= ANONYMITY_THRESHOLD})
        variables.append(VariableCounts(variants, _build_regions(public, hierarchy, locations)))
    return variables


def render_variant_map(country: str, variable: VariableCounts, title: str) -> str:
    """Return an SVG map of the modal variant of `variable` per position, or "" if there is none."""
    by_position: dict[tuple[float, float], Counter[str]] = defaultdict(Counter)
    names = {}
    for region in variable.regions:
        if position := region.location.position:
            by_position[position] += region.counts
            names[position] = region.name
    leaders = {position: counts.most_common(1)[0][0] for position, counts in by_position.items()}
    ranked = [variant for variant, _ in Counter(leaders.values()).most_common()]
    # Variants beyond the palette share its last colour, which is grey.
    colours = {v: COLOURS[min(index, len(COLOURS) - 1)] for index, v in enumerate(ranked)}
    points = [
        Point(
            *position,
            counts.total(),
            f"{names[position]}: " + ", ".join(f"{v} {n}" for v, n in counts.most_common()),
            colours[leaders[position]],
        )
        for position, counts in by_position.items()
    ]
    keys = [LegendEntry(variant, colour) for variant, colour in colours.items()]
    return render_country_map(country, points, title=title, keys=keys) if points else ""


@transaction.atomic
def add_variant(prompt_id: int | None, variant: str) -> None:
    """Add `variant` to the open-variant prompt `prompt_id`, and rematch its clips. Idempotent."""
    prompt = Prompt.objects.select_for_update(no_key=True).filter(pk=prompt_id or 0).first()
    if prompt is None or not prompt.spec.has_open_variants:
        raise InputError("Only a campaign's name prompt accepts new variants.", "fixed_variants")
    (variants,) = Pattern.parse(prompt.pattern).variables
    if normalise_text(variant) not in map(normalise_text, variants):
        pattern = Pattern.from_variants([*variants, " ".join(variant.split())])
        pattern.validate()
        prompt.pattern = str(pattern)
        prompt.save(update_fields=["pattern"])
    update_clip_patterns(prompt)


@transaction.atomic
def update_clip_patterns(prompt: Prompt) -> None:
    """Copy the pattern of `prompt` to its clips of the same text, and match their references."""
    outdated = prompt.clips.filter(prompt_text=prompt.text).exclude(pattern=prompt.pattern)
    clips = list(outdated.select_for_update(of=["self"]).select_related("campaign").order_by("pk"))
    for clip in clips:
        clip.pattern = prompt.pattern
        clip.variants = match_variants(clip)
    Clip.objects.bulk_update(clips, ["pattern", "variants"], batch_size=500)


def _count_cells(
    prompt: Prompt, label_field: str
) -> list[tuple[tuple[str, ...], Counter[tuple[str, str]]]]:
    """Count contributors by (`label_field`, variant) per variable, from their latest clips."""
    clips = prompt.clips.filter(state__in=USABLE_STATES, prompt_text=prompt.text)
    rows = clips.order_by("recorded_at").values_list("contributor", label_field, "variants")
    parsed = [(pk, label or "", split_choices(source)) for pk, label, source in rows]
    variables = []
    for index, variants in enumerate(Pattern.parse(prompt.pattern).variables):
        latest = {
            contributor_id: (label, variant)
            for contributor_id, label, choices in parsed
            for variant in choices[index : index + 1]
            if variant and variant in variants
        }
        variables.append((variants, Counter(latest.values())))
    return variables


def _build_regions(
    cells: Counter[tuple[str, str]],
    hierarchy: RegionHierarchy,
    locations: dict[str, RegionLocation],
) -> list[RegionVariants]:
    by_label: dict[str, Counter[str]] = defaultdict(Counter)
    for (label, variant), count in sorted(cells.items()):
        by_label[label][variant] = count
    return [
        RegionVariants(
            label, locations.get(label) or hierarchy.locate_label(label) or RegionLocation(), counts
        )
        for label, counts in by_label.items()
    ]
