from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0003_share_links_and_exports"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="answers",
            field=models.TextField(blank=True, db_default=""),
        ),
    ]
