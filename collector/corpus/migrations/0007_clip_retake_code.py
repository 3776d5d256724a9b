from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0006_move_usage"),
    ]

    operations = [
        migrations.AddField(
            model_name="clip",
            name="retake_code",
            field=models.CharField(blank=True, db_default="", default="", max_length=20),
        ),
    ]
