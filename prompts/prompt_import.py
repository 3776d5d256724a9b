"""Prompt import from a list or table, with a plan that can be previewed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from django.db import transaction

from collector.errors import InputError
from collector.speech.decision.prompt_kinds import PromptKind, get_kind
from collector.speech.text.normalisation import normalise_text
from collector.tables.errors import Problem
from collector.tables.manifests import parse_tier
from collector.tables.reading import Row, Table, normalise_key, read_table
from prompts.images import find_image
from prompts.models import Campaign, Prompt, PromptImage, Tier

MAX_PROMPTS = 50_000  # in one file
MAX_LENGTH = 300  # characters: about what can be read in half a minute

_ALIASES = {
    "text": ("sentence", "sentences", "prompt", "prompts"),
    "tier": ("level", "prompt_level", "difficulty"),
    "image": ("picture",),
    "alt": ("alt_text", "image_alt"),
}
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|&#?\w+;|\*\*")


@dataclass(frozen=True)
class PromptRow:
    line: int
    spec: PromptKind
    tier: Tier
    image: PromptImage | None = None
    image_alt: str = ""

    @property
    def text(self) -> str:
        return self.spec.text

    def build_prompt(self) -> Prompt:
        return Prompt(
            tier=self.tier,
            text=self.text,
            kind=self.spec.name,
            pattern=self.spec.pattern,
            image=self.image,
            image_alt=self.image_alt,
        )

    @property
    def has_digits(self) -> bool:
        """Whether `text` contains digits, whose ambiguous pronunciation causes corrections."""
        return any(character.isdigit() for character in self.text)


@dataclass
class ImportPlan:
    new: list[PromptRow] = field(default_factory=list)
    duplicates: list[PromptRow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return f"{len(self.new)} added, {len(self.duplicates) + len(self.problems)} skipped"


def read_prompts(source: Path | bytes, *, name: str = "", encoding: str = "") -> Table:
    table = read_table(
        source,
        name=name,
        required=["text"],
        optional=["tier", "kind", "variants", "image", "alt"],
        aliases=_ALIASES,
        headerless=["text", "tier"],
        lenient=True,
        max_rows=MAX_PROMPTS,
        encoding=encoding,
    )
    if not table.rows and not table.problems:
        raise InputError(f"{table.name} has no prompts below its header.")
    return table


def plan_import(
    campaign: Campaign,
    table: Table,
    *,
    level: int | None = None,
    image_directory: Path | None = None,
) -> ImportPlan:
    """Classify the rows of `table` as new, duplicate or invalid. `level` is the default tier."""
    tiers = list(campaign.tiers.all())
    default = _find_tier(str(level), tiers) if level is not None else None
    default = default or (tiers[0] if len(tiers) == 1 else None)
    if default is None and table.rows and not any(row["tier"] for row in table):
        raise InputError(f"{table.name} gives no tiers. Add a column “tier”, or choose a tier.")

    existing_keys = _load_prompt_keys(campaign)
    language_code = campaign.speech_language.code
    plan = ImportPlan(problems=list(table.problems))
    for row in table:
        try:
            spec = _parse_spec(campaign, row)
            tier = _find_tier(row["tier"], tiers) if row["tier"] else default
            if tier is None:
                raise InputError("the tier is missing.")
            image = find_image(campaign, row["image"], image_directory) if row["image"] else None
        except InputError as error:
            plan.problems.append(Problem(row.line, error.detail))
            continue
        key = _get_key(spec.name, spec.text, language_code, image.sha256 if image else None)
        image_alt = (row["alt"][:MAX_LENGTH] or spec.text) if image else ""
        prompt_row = PromptRow(row.line, spec, tier, image, image_alt)
        (plan.duplicates if key in existing_keys else plan.new).append(prompt_row)
        existing_keys.add(key)
    plan.problems.sort()
    return plan


def import_prompts(
    campaign: Campaign,
    table: Table,
    *,
    level: int | None = None,
    image_directory: Path | None = None,
) -> ImportPlan:
    with transaction.atomic():
        Campaign.objects.select_for_update().get(pk=campaign.pk)  # serialises imports
        plan = plan_import(campaign, table, level=level, image_directory=image_directory)
        new = [line.build_prompt() for line in plan.new]
        Prompt.objects.bulk_create(new, batch_size=2000)
    return plan


def _parse_spec(campaign: Campaign, row: Row) -> PromptKind:
    text = validate_prompt_text(row["text"])
    spec = get_kind(row["kind"], campaign.default_kind).parse(text, row["variants"])
    if campaign.collects_stimuli and not spec.is_stimulus:
        raise InputError(f"a study's campaign has no prompts of the kind {spec.name}.")
    return spec


def _get_key(kind: str, text: str, language_code: str, image_sha256: str | None) -> str:
    """Return a prompt's deduplication key from `kind`, `image_sha256` and normalised `text`."""
    return f"{kind} {image_sha256} {normalise_text(text, language_code)}"


def validate_prompt_text(value: str) -> str:
    """Return `value` with its whitespace collapsed, or raise `InputError` if it is invalid."""
    text = " ".join(value.split())
    if not text:
        raise InputError("the text is missing.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"the text has {len(text):,} characters, and the limit is {MAX_LENGTH}.")
    if not any(character.isalpha() for character in text):
        raise InputError(f"“{text}” has no words.")
    if "\ufffd" in text:
        raise InputError(f"“{text}” contains U+FFFD. Save the original file again as UTF-8.")
    if markup := _MARKUP.search(text):
        raise InputError(f"“{text}” contains markup ({markup[0]}).")
    return text


def is_duplicate(prompt: Prompt, text: str) -> bool:
    """Return whether another prompt in the campaign of `prompt` normalises to `text`."""
    campaign = prompt.tier.campaign
    image_sha256 = prompt.image.sha256 if prompt.image else None
    key = _get_key(prompt.kind, text, campaign.speech_language.code, image_sha256)
    return key in _load_prompt_keys(campaign, exclude_id=prompt.pk)


def _load_prompt_keys(campaign: Campaign, *, exclude_id: int | None = None) -> set[str]:
    code = campaign.speech_language.code
    # Retired prompts count, or importing the same file again would bring them back.
    prompts = Prompt.objects.filter(tier__campaign=campaign)
    rows = prompts.values_list("pk", "kind", "text", "image__sha256")
    return {
        _get_key(kind, text, code, sha256) for pk, kind, text, sha256 in rows if pk != exclude_id
    }


def _find_tier(value: str, tiers: list[Tier]) -> Tier:
    for tier in tiers:
        if value == str(tier.level) or (
            not value.isdigit() and normalise_key(value) == normalise_key(tier.name)
        ):
            return tier
    try:
        level = parse_tier(value)
        return next(tier for tier in tiers if tier.level == level)
    except InputError, StopIteration:
        listed = ", ".join(f"{tier.level} ({tier.name})" for tier in tiers)
        raise InputError(f"there is no tier “{value[:40]}”. The campaign has {listed}.") from None
