from typing import Any

from rest_framework import serializers

from collector.studies.models import Listener

PLATFORM_ID = r"^[A-Za-z0-9_-]{1,64}\Z"
GENDERS = ("female", "male", "other", "unsaid")


class ListenerEntrySerializer(serializers.Serializer[Any]):
    consent = serializers.BooleanField()
    consent_version = serializers.CharField(
        required=False, max_length=12, help_text="Of the text that was shown; a stale one gets 409."
    )
    platform = serializers.ChoiceField(Listener.Platform.choices, required=False)
    participant = serializers.RegexField(PLATFORM_ID, required=False)
    submission = serializers.RegexField(PLATFORM_ID, required=False)
    condition = serializers.IntegerField(
        required=False, min_value=1, max_value=2**31, help_text="Only a preview can choose."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs["consent"]:
            raise serializers.ValidationError({"consent": "Taking part needs consent."})
        if ("platform" in attrs) != ("participant" in attrs):
            raise serializers.ValidationError(
                {"participant": "participant and platform must be given together."}
            )
        return attrs


class QuestionnaireSerializer(serializers.Serializer[Any]):
    first_language = serializers.RegexField(r"^[a-z]{2,5}\Z")
    residence = serializers.RegexField(r"^[A-Z]{2}\Z")
    hearing_loss = serializers.BooleanField()
    dyslexia = serializers.BooleanField()
    headphones = serializers.BooleanField()
    quiet = serializers.BooleanField()
    age = serializers.IntegerField(min_value=1, max_value=120)
    gender = serializers.RegexField(rf"^({'|'.join(GENDERS)})\Z")


class TrialAnswerSerializer(serializers.Serializer[Any]):
    response = serializers.CharField(
        max_length=200, allow_blank=True, help_text='A side, "0" or "1"; or what was typed.'
    )
    plays = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=1000),
        max_length=3,
        help_text="How often each sound was played to its end.",
    )
    highlights = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField(), min_length=2, max_length=2),
        max_length=1000,
        default=list,
        help_text="Spans of the text, in code points, end exclusive.",
    )


class WordChoiceSerializer(serializers.Serializer[Any]):
    word = serializers.CharField()
    latin = serializers.CharField(allow_blank=True)


class TrialSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    section = serializers.ChoiceField(["volume", "digits", "practice", "test", "origin"])
    sounds = serializers.ListField(child=serializers.CharField())
    replay = serializers.BooleanField()
    played = serializers.BooleanField(help_text="Its play-once sound has been played already.")
    choices = WordChoiceSerializer(many=True)
    text = serializers.CharField(allow_blank=True)
    highlight = serializers.BooleanField()


class ListenerSessionSerializer(serializers.Serializer[Any]):
    stage = serializers.ChoiceField(Listener.Stage.choices)
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    trials = TrialSerializer(many=True, help_text="The current trial, then those to preload.")
    code = serializers.CharField(allow_blank=True)
    return_url = serializers.CharField(allow_blank=True)
    token = serializers.CharField(required=False, help_text="Given once, at the start.")
