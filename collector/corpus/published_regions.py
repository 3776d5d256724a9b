"""Published regions: the only public label of a contributor's locality.

Public output reads `Contributor.published_region` and `locate_regions`, never a locality. Code
that publishes labels calls `assign_regions` first, so uploads and imports skip that computation.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields
from functools import cache
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, QuerySet
from more_itertools import chunked

from collector.corpus.models import Clip, Contributor, PublishedRegion
from collector.corpus.region_batches import Batch, plan_batches
from collector.corpus.region_hierarchy import RegionHierarchy, RegionLocation
from prompts.models import Campaign

PAGE_SIZE = 500

# A contributor's locality, and their current label or None.
type ContributorState = tuple[str, str | None]


def assign_regions(campaign: Campaign, hierarchy: RegionHierarchy) -> None:
    """Assign published regions to the complete batches of contributors in `campaign`.

    After a concurrent update, assignment is deferred to the next call.
    """
    states = _read_states(_get_eligible_contributors(campaign).order_by("created_at", "pk"))
    get_chain = cache(hierarchy.get_chain)
    batches = plan_batches(
        {
            # After the campaign's prefixes were shortened, a label can be finer than its locality.
            pk: [] if label and hierarchy.is_within(label, locality) else get_chain(locality)
            for pk, (locality, label) in states.items()
        },
        {pk: label or "" for pk, (_, label) in states.items()},
    )
    if batches:
        _apply_batches(campaign, hierarchy, batches, states)


def locate_regions(campaign: Campaign, hierarchy: RegionHierarchy) -> dict[str, RegionLocation]:
    """Map each published label of `campaign` to its location in `hierarchy`, or the stored one."""
    columns = [field.name for field in fields(RegionLocation)]
    return {
        label: hierarchy.locate_label(label) or RegionLocation(*stored)
        for label, *stored in campaign.published_regions.values_list("label", *columns)
    }


def _get_eligible_contributors(campaign: Campaign) -> QuerySet[Contributor]:
    """Return the contributors of `campaign` with a locality and a clip not rejected or unusable."""
    clips = Clip.objects.filter(contributor=OuterRef("pk")).exclude(
        state__in=[Clip.State.REJECTED, Clip.State.UNUSABLE]
    )
    return campaign.contributors.filter(Exists(clips)).exclude(prefix="")


def _read_states(contributors: QuerySet[Contributor]) -> dict[UUID, ContributorState]:
    rows = contributors.values_list("pk", "prefix", "published_region__label")
    return {pk: (locality, label) for pk, locality, label in rows}


@transaction.atomic
def _apply_batches(
    campaign: Campaign,
    hierarchy: RegionHierarchy,
    batches: Sequence[Batch[UUID]],
    states: dict[UUID, ContributorState],
) -> None:
    """Apply `batches` atomically, or none if the contributors no longer match `states`."""
    eligible = _get_eligible_contributors(campaign)
    # Contributors before the campaign, the order in which a withdrawal locks them.
    for page in chunked(sorted({pk for batch in batches for pk in batch.members}), PAGE_SIZE):
        members = Contributor.objects.filter(pk__in=page)
        list(members.select_for_update().order_by("pk").values_list("pk"))
        if _read_states(eligible.filter(pk__in=page)) != {pk: states[pk] for pk in page}:
            return
    Campaign.objects.select_for_update(no_key=True).filter(pk=campaign.pk).exists()
    previous_labels = {batch.previous_label for batch in batches} - {""}
    holders = eligible.filter(published_region__label__in=previous_labels)
    expected_counts = Counter(label for _, label in states.values() if label in previous_labels)
    if (
        dict(holders.values_list("published_region__label").annotate(Count("pk")))
        != expected_counts
    ):
        return
    for batch in batches:
        location = hierarchy.locate_label(batch.label)
        region, _ = PublishedRegion.objects.update_or_create(
            campaign=campaign, label=batch.label, defaults=asdict(location) if location else {}
        )
        for page in chunked(batch.members, PAGE_SIZE):
            Contributor.objects.filter(pk__in=page).update(published_region=region)
