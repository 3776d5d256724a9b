"""English formatting of results and findings."""

from typing import Any

from babel.lists import format_list

from collector.reports.quantities import format_count
from collector.speech.text.normalisation import Language
from collector.stats.intervals import Estimate
from collector.tables.datasets.splits import ALL_SPLITS

PANEL_MARK = "†"


def parse_estimate(stored: dict[str, Any] | None) -> Estimate | None:
    return Estimate(stored["value"], stored["low"], stored["high"]) if stored else None


def format_model_label(name: str, model: dict[str, Any]) -> str:
    return f"{name}\u00a0{PANEL_MARK}" if model["on_panel"] else name


def format_split(split: str) -> str:
    return "the whole dataset" if split == ALL_SPLITS else f"the {split} split"


def get_tiers(results: dict[str, Any], configuration: str) -> list[str]:
    return [subset for subset in results["dataset"]["sets"][configuration] if subset != "all"]


def format_p_value(p: float) -> str:
    return "<\u00a00.001" if p < 0.001 else f"{p:.3f}"


def list_findings(results: dict[str, Any]) -> list[str]:
    """Summarise `results` as sentences, reporting only statistically significant differences."""
    return [_describe_best_model(results), *_describe_regions(results["regions"])]


def get_headline_rates(results: dict[str, Any]) -> list[str]:
    """Return WER and CER, with CER first if the language's script has no spaces."""
    is_unspaced = Language(results["dataset"]["language"]).is_unspaced
    return ["CER", "WER"] if is_unspaced else ["WER", "CER"]


def format_summary(results: dict[str, Any]) -> str:
    """Format the leaderboard, findings and caveats of `results` as plain text."""
    dataset = results["dataset"]
    is_standard = "translation" in results
    columns = dict.fromkeys(get_headline_rates(results), ".1%")
    columns |= {"BLEU": ".1f", "chrF": ".1f"} if is_standard else {}
    lines = [
        f"Scored {format_split(dataset['split'])}{' against standard text' * is_standard}: "
        + format_count(dataset["sets"]["clean"]["all"]["clips"], "clean clip"),
        "  ".join([*(f"{heading:>6}" for heading in columns), "Model"]),
    ]
    for name, model in results["models"].items():
        cells = [f"{model[heading.lower()]:6{spec}}" for heading, spec in columns.items()]
        column = model["settings"].get("column")
        lines.append("  ".join([*cells, f"{name} (column “{column}”)" if column else name]))
    return "\n".join([*lines, "", *list_findings(results), *results["caveats"]])


def _describe_best_model(results: dict[str, Any]) -> str:
    name, model = next(iter(results["models"].items()))
    rate = get_headline_rates(results)[0].lower()
    value = Estimate(**model["sets"]["clean"]["all"][rate]).format(".1%")
    if len(results["models"]) == 1:
        return f"{name} has a {'word' if rate == 'wer' else 'character'} error rate of {value}."
    tied = [
        pair["worse"]
        for pair in results["comparisons"]["clean"]
        if pair["better"] == name and not pair["significant"]
    ]
    verdict = (
        f"These clips cannot tell it apart from {format_list(tied, 'or', locale='en_GB')}."
        if tied
        else "Paired tests put it ahead of every other model."
    )
    if rate == "cer":
        return f"{name} ranks first, with a character error rate of {value}. {verdict}"
    return f"{name} has the lowest word error rate, {value}. {verdict}"


def _describe_regions(regions: dict[str, Any] | None) -> list[str]:
    tested = [area for area in regions["areas"] if area["relative_error"]] if regions else []
    if not regions or not tested:
        return []
    found = [area for area in tested if area["relative_error"]["differs"]]
    if not found:
        return [
            "No dialect area differs from the national level by more than chance would explain. "
            f"Finding a 20% gap takes about {regions['contributors_for_gap']:,} contributors in "
            f"an area; the largest has {max(area['contributors'] for area in tested):,}."
        ]
    return [_describe_area(area) for area in found]


def _describe_area(area: dict[str, Any]) -> str:
    level = area["relative_error"]["value"]
    adjusted = area["adjusted"]
    is_robust = adjusted["differs"] and (adjusted["value"] > 1) == (level > 1)
    return (
        f"In {area['name']}, errors are {abs(level - 1):.0%} {'above' if level > 1 else 'below'} "
        "the national level"
        + (
            f" ({abs(adjusted['value'] - 1):.0%} after adjusting for the prompts read there)."
            if is_robust
            else ", but the prompts read there may explain it."
        )
    )
