"""Request and response serializers of the desk's API."""

import math
from typing import Any

from django.utils import timezone
from rest_framework import serializers as s

from collector.corpus.decisions import MAX_REFERENCE_LENGTH
from prompts.models import Campaign
from review.desk import queues, reasons
from review.desk.reviewing import MAX_REMARK_LENGTH

MAX_HELD_CLIPS, MAX_CLAIM_COUNT = 200, 5


class DeskRequest(s.Serializer[Any]):
    reviewer = s.IntegerField(
        required=False, help_text="The user id that the page was rendered for. 403 for another."
    )
    session = s.CharField(
        max_length=64, allow_blank=True, default="", help_text="The tab that claims belong to."
    )
    request_id = s.CharField(
        max_length=64, allow_blank=True, default="", help_text="A repeated id is applied once."
    )


class ReleaseClaims(DeskRequest):
    holding = s.ListField(child=s.UUIDField(), max_length=MAX_HELD_CLIPS, default=list)


class ClaimClips(ReleaseClaims):
    campaign = s.SlugRelatedField(slug_field="slug", queryset=Campaign.objects.all())
    queue = s.ChoiceField(queues.QueueKind.choices, default=queues.QueueKind.REVIEW)
    grouped = s.BooleanField(default=False)
    since = s.DateTimeField(default=timezone.now, help_text="The session's start time.")
    count = s.IntegerField(min_value=0, max_value=MAX_CLAIM_COUNT, default=1)


class VersionedRequest(DeskRequest):
    version = s.IntegerField(min_value=0, max_value=10**9)
    overruling = s.BooleanField(default=False)


class DeskAnswer(VersionedRequest):
    outcome = s.ChoiceField([str(outcome) for outcome in reasons.ALLOWED])
    reason = s.CharField(allow_blank=True, default="")
    reference = s.CharField(allow_blank=True, max_length=MAX_REFERENCE_LENGTH, default="")
    standard_text = s.CharField(allow_blank=True, max_length=MAX_REFERENCE_LENGTH, default="")
    no_personal_information = s.BooleanField(default=False)
    heard = s.BooleanField(default=False)
    seconds = s.FloatField(min_value=0, default=None, allow_null=True)

    def validate_seconds(self, seconds: float | None) -> float | None:
        return seconds if seconds is not None and math.isfinite(seconds) else None


class Remark(DeskRequest):
    text = s.CharField(max_length=MAX_REMARK_LENGTH)


class Draft(s.Serializer[Any]):
    reference = s.CharField(allow_blank=True, max_length=MAX_REFERENCE_LENGTH)
    column = s.IntegerField(min_value=0, required=False, help_text="Where `word` goes, if given.")
    word = s.CharField(allow_blank=True, max_length=MAX_REFERENCE_LENGTH, default="")


class TimeSpan(s.Serializer[Any]):
    start = s.FloatField()
    end = s.FloatField()


class TimedWord(TimeSpan):
    text = s.CharField()
    doubtful = s.BooleanField()


class Cell(s.Serializer[Any]):
    text = s.CharField()
    differs = s.BooleanField()


class AlignedText(s.Serializer[Any]):
    kind = s.CharField()
    title = s.CharField()
    text = s.CharField()
    cells = Cell(many=True)


class CheckedDraft(s.Serializer[Any]):
    reference = s.CharField()
    warnings = s.ListField(child=s.CharField())
    rows = AlignedText(many=True)


class DeskImage(s.Serializer[Any]):
    url = s.CharField()
    alt = s.CharField()


class ListedVariant(s.Serializer[Any]):
    name = s.CharField()
    reference = s.CharField()


class DeskClip(s.Serializer[Any]):
    id = s.UUIDField()
    version = s.IntegerField()
    overruling = s.BooleanField()
    language = s.CharField()
    about = s.CharField()
    audio = s.CharField()
    page = s.CharField()
    can_flag = s.BooleanField()
    duration = s.FloatField()
    speech = TimeSpan()
    words = TimedWord(many=True)
    doubts = TimeSpan(many=True)
    rows = AlignedText(many=True)
    suggestion = s.CharField()
    warnings = s.ListField(child=s.CharField())
    remarks = s.ListField(child=s.CharField())
    kind = s.CharField()
    question = s.CharField()
    image = DeskImage(allow_null=True)
    reference_label = s.CharField()
    standard_text = s.CharField(allow_null=True, help_text="Null unless it has its own field.")
    variants = ListedVariant(many=True)
    can_add_variant = s.BooleanField()
    needs_privacy_check = s.BooleanField()


class ClaimedClips(s.Serializer[Any]):
    clips = DeskClip(many=True)
    lost = s.ListField(child=s.UUIDField())
    waiting = s.IntegerField()
