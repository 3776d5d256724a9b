from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("benchmark", "0004_recompute_regional_results")]

    operations = [migrations.AddField("run", "is_remote", models.BooleanField(default=False))]
