"""Staff-only maps of a prompt's variant counts by locality."""

from collections import Counter, defaultdict
from typing import Any

from collector.corpus.region_hierarchy import RegionHierarchy
from collector.corpus.variants import count_by_locality, render_variant_map
from prompts.models import Prompt


def build_variant_maps(prompt: Prompt) -> list[dict[str, Any]]:
    """Return each variable of `prompt` with its SVG map and contributor counts by area."""
    campaign = prompt.tier.campaign
    maps = []
    for variable in count_by_locality(prompt, RegionHierarchy(campaign)) if prompt.pattern else ():
        by_area: dict[str, Counter[str]] = defaultdict(Counter)
        for region in variable.regions:
            area = region.location.dialect_area or region.location.county or region.label
            by_area[area or "No locality"] += region.counts
        rows = [(area, [by_area[area][v] for v in variable.variants]) for area in sorted(by_area)]
        svg = render_variant_map(campaign.country, variable, f"Map of {variable.title}")
        maps.append({"variable": variable, "svg": svg, "rows": rows})
    return maps
