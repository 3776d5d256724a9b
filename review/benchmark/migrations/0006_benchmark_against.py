from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("benchmark", "0005_remote_runs")]

    operations = [
        migrations.AddField(
            "benchmark", "against", models.CharField(default="reference", max_length=10)
        )
    ]
