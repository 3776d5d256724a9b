from django.conf import settings
from django.db import models


class Invitation(models.Model):
    """A single-use link that creates an account."""

    token_hash = models.CharField(max_length=64, unique=True)
    as_maintainer = models.BooleanField(default=False)
    label = models.CharField(max_length=100, blank=True)  # whom it was made for
    # Printed by `serve`, and invalid once a maintainer exists.
    is_first = models.BooleanField(default=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    expires_at = models.DateTimeField()
