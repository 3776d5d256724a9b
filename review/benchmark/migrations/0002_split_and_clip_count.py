from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("benchmark", "0001_initial")]

    operations = [
        migrations.AddField("benchmark", "split", models.CharField(default="test", max_length=10)),
        migrations.AddField("report", "clip_count", models.PositiveIntegerField(default=0)),
    ]
