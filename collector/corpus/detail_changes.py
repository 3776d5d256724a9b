"""Changing a contributor's details, which removes the previous values from public output."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from django.db import transaction
from django.dispatch import Signal

from collector.corpus.models import Contributor
from collector.corpus.region_hierarchy import RegionHierarchy

DECLARED_FIELDS = ("age_band", "gender", "dialect")

# Sent with `contributor` and `fields` ("region", "answers" or DECLARED_FIELDS) in the transaction
# that removes or replaces those values, after the contributor's row is locked and saved.
details_removed = Signal()


@transaction.atomic
def save_details(contributor: Contributor, values: Mapping[str, Any]) -> None:
    """Save `values` on `contributor`; clear a published region that excludes the new locality."""
    row = Contributor.objects.filter(pk=contributor.pk)
    stored = row.select_for_update().get()
    removed_fields = [
        name
        for name in DECLARED_FIELDS
        if (previous := get_comparison_key(getattr(stored, name)))
        and previous != get_comparison_key(values.get(name, previous))
    ]
    if _has_removed_public_answer(stored, values.get("answers", stored.answers)):
        removed_fields.append("answers")
    locality, region = values.get("prefix", stored.prefix), stored.published_region
    if stored.prefix not in ("", locality) and not (
        region and region.label in RegionHierarchy(stored.campaign).get_chain(locality)
    ):
        removed_fields.append("region")
        row.update(published_region=None)
    row.update(**values)
    contributor.refresh_from_db(fields=[*values, "published_region"])
    if removed_fields:
        details_removed.send(Contributor, contributor=contributor, fields=removed_fields)


def _has_removed_public_answer(stored: Contributor, answers: Mapping[str, str]) -> bool:
    changed_keys = [
        key
        for key, previous in stored.answers.items()
        if get_comparison_key(previous) != get_comparison_key(answers.get(key, ""))
    ]
    return stored.campaign.questions.filter(key__in=changed_keys, is_public=True).exists()


def get_comparison_key(value: str) -> str:
    """Return `value` case-folded, NFC-normalised and with whitespace collapsed."""
    return normalize("NFC", " ".join(value.split())).casefold()
