"""Clip search by text, state, tier, region, contributor and reviewer."""

import re
import unicodedata
from typing import Any
from uuid import UUID

import regex
from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet
from django.db.models.lookups import Regex

from collector.corpus.models import Clip, Contributor, Decision
from prompts.models import Campaign
from prompts.postcodes import get_enclosing_prefixes
from prompts.regions import RegionIndex
from review.desk.models import SecondOpinion

ACCEPTED = "accepted"  # clean, decided by the panel
WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


class CaselessContains(Regex):
    """A substring condition on `field` that ignores case and punctuation."""

    def __init__(self, field: F, text: str) -> None:
        # SQLite evaluates REGEXP in Python, so LIKE on the ASCII letters filters rows first.
        self.like_pattern = "%".join(["", *re.findall("[a-zA-Z0-9]", text), ""])
        super().__init__(field, _build_search_pattern(text))

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, column_params = self.process_lhs(compiler, connection)
        sql, params = self.as_sql(compiler, connection)
        return f"({column} LIKE %s AND {sql})", [*column_params, self.like_pattern, *params]


def _build_search_pattern(text: str) -> str:
    """Build a regular expression for `text` that is portable between Python and PostgreSQL."""
    words = WORD.findall(text)
    if not words:
        return re.escape(text)
    # Punctuation may stand inside a word, so that "dont" finds "don't".
    return r"\W*".join(r"[^\w\s]*".join(map(_build_case_class, word)) for word in words)


def _build_case_class(letter: str) -> str:
    forms = {form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1}
    return f"[{''.join(sorted(forms))}]"


def search_clips(
    campaign: Campaign,
    *,
    text: str = "",
    state: str = "",
    tier: int | None = None,
    region: str = "",
    contributor: str = "",
    reviewer: User | None = None,
) -> QuerySet[Clip]:
    """Return the clips of `campaign` that match every given filter, newest first."""
    # A contributor implies the campaign, and naming both would have SQLite take the slower index.
    clips = Clip.objects.all() if region or contributor else Clip.objects.filter(campaign=campaign)
    if text:
        text = unicodedata.normalize("NFC", " ".join(text.split()))
        fields = ("prompt_text", "reference")
        clips = clips.filter(Q(*(CaselessContains(F(f), text) for f in fields), _connector=Q.OR))
    if state == ACCEPTED:
        clips = clips.filter(state=Clip.State.CLEAN, decided_by=Decision.Source.PANEL)
    elif state:
        clips = clips.filter(state=state)
    if tier is not None:
        clips = clips.filter(tier=tier)
    if region:
        contributors = campaign.contributors.filter(
            Q(prefix__in=_find_prefixes(campaign, region))
            | Q(dialect__in=_find_dialect_names(campaign, region))
        )
        clips = clips.filter(contributor__in=contributors)
    if contributor:
        clips = clips.filter(contributor__in=find_contributors(campaign, contributor))
    if reviewer:
        decided = Decision.objects.filter(reviewer=reviewer, undoes=None, undone_by=None)
        opinions = SecondOpinion.objects.filter(reviewer=reviewer)
        clip_ids = decided.order_by().values("clip").union(opinions.values("clip"))
        clips = clips.filter(pk__in=clip_ids)
    return clips.order_by("-recorded_at")


def find_contributors(campaign: Campaign, name: str) -> QuerySet[Contributor]:
    """Return the contributors whose imported name equals `name`, or whose id starts with it."""
    # Repeating the condition of the names' index lets SQLite use it.
    imported = campaign.contributors.exclude(imported_as="").filter(imported_as=name)
    digits = name.replace("-", "")
    if not re.fullmatch("[0-9a-fA-F]{1,32}", digits) or imported.exists():
        return imported
    first, last = (UUID(digits.ljust(32, filler)) for filler in "0f")
    return campaign.contributors.filter(id__range=(first, last))


def _find_prefixes(campaign: Campaign, region: str) -> list[str]:
    """Return the contributors' prefixes within `region`: a prefix, town, county or dialect area."""
    region_index, query = RegionIndex(campaign), _normalise_name(region)

    def list_names(prefix: str) -> list[str]:
        locality = region_index.get_locality(prefix)
        enclosing = [locality.town, locality.county, locality.dialect_area] if locality else []
        return [
            prefix,
            *get_enclosing_prefixes(campaign.country, prefix),
            *enclosing,
            region_index.get_dialect_area(prefix),
        ]

    used = campaign.contributors.exclude(prefix="").values_list("prefix", flat=True).distinct()
    return [prefix for prefix in used if query in map(_normalise_name, list_names(prefix))]


def _find_dialect_names(campaign: Campaign, region: str) -> list[str]:
    """Return the stored `dialect` values equal to `region`. Imports store region names there."""
    list_names = (
        campaign.contributors.exclude(dialect="").values_list("dialect", flat=True).distinct()
    )
    return [name for name in list_names if _normalise_name(name) == _normalise_name(region)]


def _normalise_name(name: str) -> str:
    return "".join(WORD.findall(unicodedata.normalize("NFKC", name).casefold())) or name
