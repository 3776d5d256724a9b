from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("game", "0002_round_share_unverified"),
    ]

    operations = [
        migrations.AddField(
            model_name="turn",
            name="replaced_sha256",
            field=models.CharField(blank=True, db_default="", default="", max_length=64),
        ),
    ]
