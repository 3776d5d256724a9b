"""Corrections to the releases that 0.1.0 froze. They run once, after the migrations."""

from django.db import transaction

from collector.corpus.region_hierarchy import RegionHierarchy
from collector.corpus.withdrawal import erase_files
from collector.jobs.queue import enqueue
from review.releases.models import Build, Progress, Release
from review.releases.speaker_metadata import get_positions


@transaction.atomic
def replace_mean_positions() -> None:
    """Replace each region's mean speaker position, which discloses localities, with the table's."""
    releases = Release.objects.filter(about__has_key="regions").defer("changes")
    for release in releases.exclude(about__has_key="region_batch_size").select_related("campaign"):
        positions = get_positions(release.campaign, RegionHierarchy(release.campaign))
        regions = {
            label: {"speakers": region["speakers"], **positions.get(label, {})}
            for label, region in release.about["regions"].items()
            if "lat" in region
        }
        if any(region != release.about["regions"][label] for label, region in regions.items()):
            release.about["regions"] |= regions
            release.save(update_fields=["about"])
            for build in release.builds.filter(state=Progress.DONE):
                _rewrite_documents(build)


def _rewrite_documents(build: Build) -> None:
    """Erase the last part, which has the documents but no audio, and resume `build` from there."""
    part = build.parts.latest("pk")
    erase_files([part.name])
    part.delete()
    build.state, build.size = Progress.RUNNING, build.size - part.size
    build.save(update_fields=["state", "size"])
    build.copies.exclude(state=Progress.DONE).update(files_done=0)
    enqueue("release_build", build.pk)
