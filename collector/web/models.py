from django.db import models


class Usage(models.Model):
    """A rate-limit counter. `key` is a keyed hash of the client, quota and period."""

    key = models.CharField(max_length=64, primary_key=True)
    used = models.BigIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "corpus_usage"
