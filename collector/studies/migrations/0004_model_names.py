"""Rename a model and three fields. Tables and columns keep their names, so no SQL runs."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("listening", "0003_existing_studies")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Parcel", "UploadBundle"),
                migrations.AlterModelTable("UploadBundle", "listening_parcel"),
                migrations.AlterField(
                    "UploadBundle",
                    "study",
                    models.ForeignKey("listening.Study", models.CASCADE, related_name="bundles"),
                ),
                migrations.RenameField("Stimulus", "parcel", "bundle"),
                migrations.AlterField(
                    "Stimulus",
                    "bundle",
                    models.ForeignKey(
                        "listening.UploadBundle",
                        models.SET_NULL,
                        null=True,
                        related_name="stimuli",
                        db_column="parcel_id",
                    ),
                ),
                migrations.RenameField("Listener", "turn_began", "trial_started"),
                migrations.AlterField(
                    "Listener", "trial_started", models.DateTimeField(db_column="turn_began")
                ),
                migrations.RenameField("Study", "seats", "capacity"),
                migrations.AlterField(
                    "Study",
                    "capacity",
                    models.PositiveSmallIntegerField(
                        default=20,
                        validators=[MinValueValidator(1), MaxValueValidator(5000)],
                        db_column="seats",
                    ),
                ),
            ]
        )
    ]
