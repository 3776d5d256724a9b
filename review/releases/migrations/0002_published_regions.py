from typing import Any

from django.db import migrations, models


def keep_released_labels(apps: Any, schema_editor: Any) -> None:
    """Give each contributor the region that the latest release to name one gave them."""
    Entry = apps.get_model("releases", "Entry")
    Contributor = apps.get_model("corpus", "Contributor")
    PublishedRegion = apps.get_model("corpus", "PublishedRegion")
    rows = (
        Entry.objects.exclude(region="")
        .exclude(release__state="freezing")
        .values_list("release__frozen_at", "release", "clip__contributor", "region")
        .distinct()
    )
    labels = {contributor_id: label for _, _, contributor_id, label in sorted(rows)}
    # Every released label gets a row, since reissues and benchmarks look its position up.
    released = Entry.objects.exclude(region="").values_list("release__campaign", "region")
    groups: dict[tuple[int, str], list[Any]] = {key: [] for key in released.distinct()}
    for pk, campaign_id, prefix in Contributor.objects.values_list("pk", "campaign", "prefix"):
        if pk in labels and prefix and not is_other_prefix(labels[pk], prefix):
            groups[campaign_id, labels[pk]].append(pk)
    for (campaign_id, label), ids in groups.items():
        region = PublishedRegion.objects.create(campaign_id=campaign_id, label=label)
        for start in range(0, len(ids), 500):
            page = Contributor.objects.filter(pk__in=ids[start : start + 500])
            page.update(published_region=region)


def is_other_prefix(label: str, prefix: str) -> bool:
    """Return whether the contributor has since replaced the prefix that `label` stood for."""
    is_code = label.isascii() and label.isalnum() and label == label.upper()
    return is_code and not prefix.startswith(label) and not label.startswith(prefix)


class Migration(migrations.Migration):
    dependencies = [("corpus", "0004_published_regions"), ("releases", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="release",
            name="retraction_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RunPython(keep_released_labels, migrations.RunPython.noop),
    ]
