"""Rename a field. Its column and constraint stay as they are."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("corpus", "0011_backfill_kinds")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveConstraint("transcript", "one_per_seat"),
                migrations.RenameField("transcript", "seat", "panel_index"),
                migrations.AlterField(
                    "transcript", "panel_index", models.PositiveSmallIntegerField(db_column="seat")
                ),
                migrations.AlterModelOptions("transcript", {"ordering": ["panel_index"]}),
                migrations.AddConstraint(
                    "transcript",
                    models.UniqueConstraint(fields=["clip", "panel_index"], name="one_per_seat"),
                ),
            ]
        )
    ]
