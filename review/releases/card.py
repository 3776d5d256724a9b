"""The dataset card: Markdown with the YAML header that the Hub and `datasets` read."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

import yaml
from django.utils.text import slugify

from collector.corpus.anonymity import ANONYMITY_THRESHOLD
from collector.reports.markup import escape_markdown
from review.releases import card_text
from review.releases.card_text import About
from review.releases.formats.rows import SPLITS, Format, get_columns

SIZE_CATEGORIES = (
    (10**3, "n<1K"),
    (10**4, "1K<n<10K"),
    (10**5, "10K<n<100K"),
    (10**6, "100K<n<1M"),
)
# The Hub refuses a card whose licence is not on its list.
HUB_LICENCE_PATTERN = re.compile(r"cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|mit|apache-2\.0|odbl")
URL_SAFE = ":/?#&=%@+,;~"  # not parentheses, which would end a Markdown link


def render_card(about: About, dataset_format: Format, *, masters: bool) -> str:
    language, codec = about["language"], dataset_format.audio_codec
    audio = "the lossless masters, at each device's own rate" if masters else "16 kHz, 16 bits"
    default_configuration = min(about["configurations"])
    usage = dataset_format.usage.format(
        language=language, configuration=default_configuration, split="test"
    )
    warning = card_text.describe_incompleteness(about)
    licence = escape_markdown(about["licence"])
    blocks = [
        f"---\n{_render_header(about, dataset_format, masters=masters)}---",
        f"# {escape_markdown(about['name'])}",
        escape_markdown(card_text.format_summary(about)) + f" Released on {about['date']}.",
        warning and f"**{escape_markdown(warning)}**",
        "## Contents",
        f"`{language}-clean` has the clips whose references are sure; use it to compare models. "
        f"`{language}-raw` adds those with restarts or unclear words, where even a perfect "
        f"recogniser would not score 0%. Audio is mono {codec}, untrimmed: {audio}.",
        _render_table(
            ["Configuration", "Split", "Clips", "Speakers", "Hours"],
            card_text.build_size_rows(about),
        ),
        card_text.describe_overlap(about),
        _render_table(
            ["Tier", "Clips", "Of which clean", "Hours"], card_text.build_tier_rows(about)
        ),
        "## Use",
        f"```python\n{usage}\n```",
        _render_table(
            ["Column", "Meaning"],
            [[dataset_format.audio_column, "The recording"]]
            + [
                [dataset_format.get_column_name(name, about), meaning]
                for name, (_, meaning) in get_columns(about).items()
            ],
        ),
        "`sha256sum --check SHA256SUMS` checks the files. `croissant.json` describes them, and "
        "`release.json` has the figures on this card.",
        "## Where the voices are from",
        card_text.render_region_map(about)
        and f"![Speakers by region](map.svg)\n\n{card_text.MAP_CREDIT}",
        f"Regions: {len(about['regions']):,}. Speakers without one: {about['without_region']:,}."
        if about["regions"]
        else f"No region is published, since none is shared by {ANONYMITY_THRESHOLD} speakers.",
        "## How the references were verified",
        _render_list(card_text.describe_verification(about)),
        "## Changes",
        _render_list(card_text.describe_changes(about)),
        "`changes.json` lists these clips by id." if about["changes"] else "",
        "## Limits",
        _render_list(card_text.describe_limits(about)),
        "## Licence and consent",
        f"Licence: [{licence}]({quote(about['licence_url'], safe=URL_SAFE)})."
        if about["licence_url"]
        else f"Licence: {licence}.",
        *(
            f"Contributors agreed to this (version {consent['version']}):\n\n"
            + _render_quote(consent["text"])
            for consent in about["consent"]
        ),
        card_text.describe_imports(about),
        _describe_withdrawals(about),
        "## Citation",
        f"```bibtex\n{card_text.format_citation(about)}\n```",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _describe_withdrawals(about: About) -> str:
    action = "Check it" if about["address"] else "Ask the publisher for that list"
    return (
        "Contributors can withdraw at any time. The site that made this release lists the ids of "
        f"withdrawn clips at `{about['removal_list']}`. {action}, and delete those from your copy."
    )


def _render_header(about: About, dataset_format: Format, *, masters: bool) -> str:
    licence, language = about["licence"].lower(), about["language"]
    clip_count = about["configurations"]["raw"]["clips"]
    header = {
        "pretty_name": " ".join(about["name"].split()),
        "language": [re.split("[-_]", language)[0].lower()],
        "license": licence if HUB_LICENCE_PATTERN.fullmatch(licence) else "other",
        "task_categories": ["automatic-speech-recognition"],
        "size_categories": [
            next((name for limit, name in SIZE_CATEGORIES if clip_count < limit), "1M<n<10M")
        ],
        "tags": ["audio", "dialects"],
    }
    if header["license"] == "other" and about["licence_url"]:
        header |= {"license_name": slugify(licence).replace("_", "-") or "custom"}
        header |= {"license_link": about["licence_url"]}
    # `datasets` keys its cache by directory name and header, not by file contents. Without a
    # unique description it would return a version that was in this directory earlier.
    audio = "masters" if masters else "16 kHz"
    description = f"Version {about['version']}, {audio}, of clips recorded up to {about['cutoff']}"
    if dataset_format.data_files:
        header["configs"] = [
            {
                "config_name": f"{language}-{name}",
                "description": description,
                "default": name == min(about["configurations"]),
                "data_files": [
                    {
                        "split": split,
                        "path": f"{language}-{name}/{split}{dataset_format.data_files}",
                    }
                    for split in SPLITS
                    if split in configuration["splits"]
                ],
            }
            for name, configuration in sorted(about["configurations"].items())
        ]
    return yaml.safe_dump(header, sort_keys=False, allow_unicode=True, width=1000)


def _render_list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def _render_quote(text: str) -> str:
    return "\n>\n".join(f"> {escape_markdown(line)}" for line in text.splitlines() if line.strip())


def _render_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [
        header,
        ["---"] * len(header),
        *([escape_markdown(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
