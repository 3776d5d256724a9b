"""Take over the corpus app's table of throttle counters."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("corpus", "0006_move_usage")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Usage",
                    fields=[
                        ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                        ("used", models.BigIntegerField(default=0)),
                        ("expires_at", models.DateTimeField(db_index=True)),
                    ],
                    options={"db_table": "corpus_usage"},
                )
            ]
        )
    ]
