"""The region label that a study stores for a contributor, and publishes in its exports."""

from collections.abc import Collection
from functools import cached_property

from django.db.models import F, Q, QuerySet

from collector.corpus.models import Clip, Contributor
from collector.corpus.published_regions import locate_regions
from collector.corpus.region_hierarchy import RegionHierarchy
from collector.studies.erasers import erase_recordings
from collector.studies.models import Comparison, Recording
from prompts.models import Campaign


class SpeakerRegions:
    """A resolver from contributors to their dialect area, county or self-declared dialect."""

    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._hierarchy = RegionHierarchy(campaign)

    def get_clip_region(self, clip: Clip) -> str:
        get_region = self.get_released_region if clip.released else self.get_unreleased_region
        return get_region(clip.contributor)

    def get_released_region(self, contributor: Contributor) -> str:
        """Return the published region of `contributor`, or else their declared dialect.

        The locality is not used, because the study links the label to a public clip.
        """
        return self._published_names.get(contributor.published_region_id) or contributor.dialect

    def get_unreleased_region(self, contributor: Contributor) -> str:
        """Return the region of `contributor` from their locality, as study consent permits."""
        region_index = self._hierarchy.region_index
        place = region_index.get_locality(contributor.prefix) if contributor.prefix else None
        county = place.county if place else ""
        return region_index.get_dialect_area(contributor.prefix) or county or contributor.dialect

    @cached_property
    def _published_names(self) -> dict[int | None, str]:
        locations = locate_regions(self._campaign, self._hierarchy)
        return {
            pk: location.dialect_area or location.county or label
            for pk, label in self._campaign.published_regions.values_list("pk", "label")
            if (location := locations.get(label))
        }


def filter_labelled_candidates(recordings: QuerySet[Recording]) -> QuerySet[Recording]:
    """Return the `recordings` that are XAB candidates with their region as the system name."""
    as_a = Comparison.objects.filter(system_a=F("a__region")).values("a")
    as_b = Comparison.objects.filter(system_b=F("b__region")).values("b")
    return recordings.filter(Q(pk__in=as_a) | Q(pk__in=as_b))


def clear_removed_details(
    *, contributor: Contributor, fields: Collection[str], **kwargs: object
) -> None:
    """Clear the studies' copies of `fields` of `contributor`, on the `details_removed` signal."""
    recordings = Recording.objects.filter(clip__contributor=contributor)
    if "region" in fields or ("dialect" in fields and not contributor.prefix):
        _clear_regions(recordings)
    elif "dialect" in fields:
        # With a locality, the stored region is the dialect only if the locality gave none.
        regions = SpeakerRegions(contributor.campaign)
        current = regions.get_released_region, regions.get_unreleased_region
        _clear_regions(recordings.exclude(region__in=[get(contributor) for get in current]))
    if "gender" in fields:
        recordings.update(gender="")


def _clear_regions(recordings: QuerySet[Recording]) -> None:
    # Clearing one trial's system name would not hide it: the study's other trials repeat it.
    erase_recordings(filter_labelled_candidates(recordings))
    recordings.update(region="")
