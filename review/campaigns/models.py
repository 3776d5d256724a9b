from django.db import models
from django.utils import timezone

from prompts.models import Campaign


class PendingImport(models.Model):
    """An uploaded prompt table, stored until its preview is confirmed or cancelled."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    content = models.BinaryField()
    level = models.PositiveSmallIntegerField(null=True)  # for rows that give no tier
    created_at = models.DateTimeField(default=timezone.now)
