from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0008_named_places"),
    ]

    operations = [
        migrations.AddField(
            model_name="contributor",
            name="answers",
            field=models.JSONField(default=dict),
        ),
    ]
