from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("corpus", "0005_restore_hold")]
    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Usage")])
    ]
