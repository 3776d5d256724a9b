"""Upgrade steps for data from 0.1.0 that need the current models, unlike a data migration."""

from collections import defaultdict
from functools import cache
from typing import cast

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from collector.corpus.models import Clip
from collector.corpus.published_regions import assign_regions
from collector.corpus.region_hierarchy import RegionHierarchy
from collector.corpus.rejections import filter_sensitive_rejections
from collector.studies.erasers import erase_recordings
from collector.studies.models import Comparison, Recording
from collector.studies.speaker_regions import SpeakerRegions, filter_labelled_candidates
from prompts.models import Campaign


def finish_upgrade(**kwargs: object) -> None:
    """Run the data upgrade steps on `post_migrate`, if no migration is pending."""
    if "plan" not in kwargs:  # sent by `flush`
        return
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        rejected_clips = filter_sensitive_rejections(Clip.objects.all())
        erase_recordings(Recording.objects.filter(clip__in=rejected_clips))
        _replace_legacy_regions()


@transaction.atomic
def _replace_legacy_regions() -> None:
    """Replace the regions that 0.1.0 derived from localities, which exports and reports show."""
    recordings = Recording.objects.filter(has_legacy_region=True)
    candidate_ids = set(filter_labelled_candidates(recordings).values_list("pk", flat=True))
    unpublished_labels: dict[int, set[str]] = defaultdict(set)
    for campaign in Campaign.objects.filter(pk__in=recordings.values("clip__campaign")):
        hierarchy = RegionHierarchy(campaign)
        assign_regions(campaign, hierarchy)
        regions, locate_label = SpeakerRegions(campaign), cache(hierarchy.locate_label)
        rows = recordings.filter(clip__campaign=campaign).select_related("clip__contributor")
        for recording in rows:
            clip, stored = cast(Clip, recording.clip), recording.region
            current = regions.get_clip_region(clip)
            if recording.use == Recording.Use.SENTENCE:
                # Only staff see an XAB recording's region, unless it is also a system's name.
                if recording.pk in candidate_ids and stored != current:
                    unpublished_labels[recording.study_id].add(stored)
            elif stored == clip.contributor.prefix or locate_label(stored):
                # Any other value is a self-declared dialect, or came from the imported table.
                Recording.objects.filter(pk=recording.pk).update(region=current)
    for study_id, labels in unpublished_labels.items():
        comparisons = Comparison.objects.filter(study=study_id)
        for number, label in enumerate(sorted(labels), start=1):
            comparisons.filter(system_a=label).update(system_a=f"Region {number}")
            comparisons.filter(system_b=label).update(system_b=f"Region {number}")
    recordings.update(has_legacy_region=False)
