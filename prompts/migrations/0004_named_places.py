from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("prompts", "0003_consent_licence_url"),
    ]

    operations = [
        migrations.AddField(
            model_name="campaign",
            name="uses_places",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="region",
            name="prefix",
            field=models.CharField(max_length=200),
        ),
    ]
