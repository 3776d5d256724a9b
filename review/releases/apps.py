from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ReleasesConfig(AppConfig):
    name = "review.releases"

    def ready(self) -> None:
        from collector.corpus.detail_changes import details_removed
        from collector.corpus.rejections import clip_rejected_as_sensitive

        clip_rejected_as_sensitive.connect(_retract_clip)
        details_removed.connect(_retract_details)
        post_migrate.connect(_correct_after_upgrade, sender=self)


# The receivers import on first use, so that starting a command does not load the release formats.
def _retract_clip(**arguments: Any) -> None:
    from review.releases import retraction

    retraction.retract_rejected_clip(arguments["clip"])


def _retract_details(**arguments: Any) -> None:
    from review.releases import retraction

    retraction.retract_details(arguments["contributor"], arguments["fields"])


def _correct_after_upgrade(plan: Any = (), **arguments: Any) -> None:
    """Apply the data corrections for the migrations in `plan`.

    This runs after migration, because enqueuing jobs and erasing files need current models.
    """
    applied = {str(migration) for migration, is_backwards in plan if not is_backwards}
    if "releases.0002_published_regions" in applied:
        from review.releases import retraction, upgrade

        retraction.retract_earlier_removals()
        upgrade.replace_mean_positions()
