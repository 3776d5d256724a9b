"""Plain text generated from `Release.about`, shared by the card and the pages."""

import re
from collections.abc import Mapping
from typing import Any

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.reports.maps import Point, render_country_map
from collector.reports.quantities import format_count, format_duration
from collector.stats.intervals import compute_wilson_interval
from review.releases.formats.rows import SPLITS

About = Mapping[str, Any]

MAP_CREDIT = "Outline: Natural Earth. Positions: GeoNames, CC BY 4.0."
CHANGE_LABELS = {
    "added": "added",
    "removed": "removed",
    "corrected": "with a new reference",
    "moved": "moved between clean and raw",
    "withdrawn": "withdrawn by their contributors",
    "rejected": "taken out by the staff",
}


def format_summary(about: About) -> str:
    size = about["configurations"]["raw"]
    return (
        f"{format_count(size['clips'], 'recording')} "
        f"({format_duration(size['hours'])}) of "
        f"{format_count(size['speakers'], 'speaker')} reading "
        f"{format_count(about['prompts'], 'prompt')} aloud, with references for what was really "
        "said."
    )


def format_citation(about: About) -> str:
    fields = {
        "title": "{" + _escape_latex(about["name"]) + "}",
        "author": "{" + _escape_latex(about["publisher"]) + "}",
        "year": about["date"][:4],
        "note": _escape_latex(f"Version {about['version']}"),
        "url": about["address"],
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{about['campaign']}-{about['version']},\n{lines}}}"


def _escape_latex(text: str) -> str:
    return re.sub(r"([&%$#_])", r"\\\1", " ".join(re.sub(r"[\\{}~^`]", " ", text).split()))


def render_region_map(about: About) -> str:
    """Return the published regions as inline SVG, or "" if none has a position."""
    points = [
        Point(region["lat"], region["lon"], region["speakers"], f"{name}: {region['speakers']}")
        for name, region in sorted(about["regions"].items())
        if "lat" in region
    ]
    if not points:
        return ""
    return render_country_map(
        about["country"], points, title="Speakers by region", size_legend="Speakers"
    )


def describe_verification(about: About) -> list[str]:
    """Return sentences that summarise the reference verification counts in `about`."""
    source_counts, checks = about["verified_by"], about["spot_checks"]
    total = about["configurations"]["raw"]["clips"]
    sentences = []
    if about["panel"]:
        sentences.append(
            "A panel of recognisers transcribed the clips without being told the prompt: "
            f"{', '.join(about['panel'])}."
        )
    if count := source_counts.get("panel"):
        rules = " and ".join(sorted(filter(None, about["rules"])))
        sentences.append(
            f"{format_count(count, 'clip')} took the prompt as reference on the panel's "
            "word alone" + (f" (rule: {rules})." if rules else ".")
        )
        sentences.append(_describe_spot_checks(checks["wrong"], checks["checked"]))
    if count := source_counts.get("reviewer"):
        sentences.append(f"A reviewer listened to and decided {format_count(count, 'clip')}.")
    if count := source_counts.get("import"):
        sentences.append(
            f"{format_count(count, 'clip')} came from another dataset, with references "
            "that were taken on trust."
        )
    sentences.append(
        f"References that differ from their prompt, beyond case and punctuation: "
        f"{about['corrected']:,} of {total:,} ({about['corrected'] / total:.1%})."
    )
    return sentences


def _describe_spot_checks(wrong: int, checked: int) -> str:
    if not checked:
        return "The error of automatic acceptance is not measured: no spot check had been done."
    share = compute_wilson_interval(wrong, checked)
    return (
        f"Reviewers heard a blind random sample of {format_count(checked, 'accepted clip')} and "
        f"found {wrong:,} wrong: {share.value:.1%} (95% interval {share.low:.1%} to "
        f"{share.high:.1%})."
    )


def describe_incompleteness(about: About) -> str:
    undecided = about["left_out"]["undecided"]
    if not undecided:
        return ""
    return (
        "This version is incomplete: a maintainer released it with "
        f"{format_count(undecided, 'clip')} still undecided. Those are left out, and they tend to "
        "be the hard ones, so error rates on this version are likely to be too low."
    )


def describe_changes(about: About) -> list[str]:
    lines = []
    for step in about["changes"]:
        counts = [
            f"{format_count(step[key], 'clip')} {CHANGE_LABELS[key]}"
            for key in CHANGE_LABELS
            if step.get(key)
        ]
        # A reissue that lost no clip can only have lost a detail.
        fallback = (
            "a speaker's details were removed" if "withdrawn" in step else "no clip has changed"
        )
        lines.append(f"Since {step['since']}: {', '.join(counts) or fallback}.")
    return lines or ["This is the first version."]


def describe_limits(about: About) -> list[str]:
    left_out = about["left_out"]
    lines = [
        "This is read speech from people who chose to take part. It is no sample of the "
        "population, and says little about conversation.",
        "Region, age band, gender and dialect are self-declared and unchecked.",
        f"An age band, gender or dialect that fewer than {ANONYMITY_THRESHOLD} speakers share is "
        f"left empty. {_describe_region_rule(about)}",
        "Speaker ids are random, but a voice can be recognised. Do not try to identify anybody.",
        f"Of the clips recorded up to {about['cutoff'][:10]}, reviewers rejected "
        f"{left_out['rejected']:,} and the panel found no reading in {left_out['unusable']:,}. "
        "Those are left out.",
    ]
    if about["panel"]:
        lines.append("The panel's models helped choose the references, which may favour them.")
    if left_out["other_licence"]:
        lines.append(
            f"Also left out: {format_count(left_out['other_licence'], 'clip')} from contributors "
            "who agreed to another licence."
        )
    return lines


def _describe_region_rule(about: About) -> str:
    """Describe the region rule frozen in `about`. Releases from 0.1.0 lack `region_batch_size`."""
    if batch_size := about.get("region_batch_size"):
        return (
            "A region is a postcode prefix, county or dialect area, given to at least "
            f"{batch_size} contributors at once, or else empty. A later version may refine it."
        )
    return (
        f"A postcode prefix with fewer than {ANONYMITY_THRESHOLD} is replaced by the next larger "
        "area that has as many, or left empty."
    )


def describe_imports(about: About) -> str:
    if not about["imported"]:
        return ""
    return (
        f"{format_count(about['imported'], 'clip')} came from elsewhere. "
        "No consent was taken here from their speakers."
    )


def build_tier_rows(about: About) -> list[list[str]]:
    return [
        [
            f"{tier['level']} {about['tier_names'].get(str(tier['level']), '')}".strip()
            if tier["level"]
            else "No tier",
            f"{tier['clips']:,}",
            f"{tier['clean']:,}",
            f"{tier['hours']:.2f}",
        ]
        for tier in about["tiers"]
    ]


def build_size_rows(about: About) -> list[list[str]]:
    return [
        [
            f"{about['language']}-{name}",
            split,
            f"{size['clips']:,}",
            f"{size['speakers']:,}",
            f"{size['hours']:.2f}",
        ]
        for name, configuration in sorted(about["configurations"].items())
        for split in SPLITS
        if (size := configuration["splits"].get(split))
    ]


def describe_overlap(about: About) -> str:
    splits = about["configurations"]["raw"]["splits"]
    if cost := about.get("prompt_hold_out"):
        return (
            "No speaker is in two splits, and train shares no prompt with validation or test. "
            f"That cost {cost['dropped_clips']:,} of {format_count(cost['usable_clips'], 'clip')} "
            f"({cost['dropped_clips'] / cost['usable_clips']:.0%}, "
            f"{format_duration(cost['dropped_hours'])}), whose speaker and prompt were on "
            "different sides."
        )
    if list(splits) == ["test"]:
        return (
            "There is only a test split: many speakers read the same prompts, so a model trained "
            "on some of them would know the text of the rest."
        )
    shares = [
        f"{size['prompt_in_train'] / size['clips']:.0%} of {split} clips"
        for split in SPLITS[1:]
        if (size := splits.get(split))
    ]
    return (
        "No speaker is in two splits, but prompts overlap: "
        f"{' and '.join(shares) or 'no other clips'} read a prompt that is also in train."
    )


def build_card_context(about: About) -> dict[str, Any]:
    """Return the template context of `releases/card.html`."""
    return {
        **about,
        "summary": format_summary(about),
        "incompleteness": describe_incompleteness(about),
        "sizes": build_size_rows(about),
        "tiers": build_tier_rows(about),
        "overlap": describe_overlap(about),
        "map": render_region_map(about),
        "map_credit": MAP_CREDIT,
        "verification": describe_verification(about),
        "changes": describe_changes(about),
        "limits": describe_limits(about),
        "imports": describe_imports(about),
        "citation": format_citation(about),
    }
