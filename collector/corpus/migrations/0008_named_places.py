from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0007_clip_retake_code"),
    ]

    operations = [
        migrations.AlterField(
            model_name="contributor",
            name="prefix",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
