from django.apps import AppConfig
from django.db.models.signals import post_migrate


class StudiesConfig(AppConfig):
    name = "collector.studies"
    label = "listening"  # the prefix of its tables, in databases and backups

    def ready(self) -> None:
        from collector.corpus.detail_changes import details_removed
        from collector.corpus.rejections import clip_rejected_as_sensitive
        from collector.studies import erasers, speaker_regions, upgrade

        clip_rejected_as_sensitive.connect(erasers.erase_rejected_clip)
        details_removed.connect(speaker_regions.clear_removed_details)
        post_migrate.connect(upgrade.finish_upgrade, sender=self)
