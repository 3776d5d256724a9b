"""Request and response serializers of the contributor API."""

from collections.abc import Mapping
from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from collector.corpus.decisions import MAX_REFERENCE_LENGTH
from collector.corpus.models import Contributor
from collector.game.absolute_urls import build_absolute_url
from collector.game.details import AGE_BANDS, GENDERS, MAX_DIALECT_LENGTH
from collector.game.models import Nickname, Turn
from collector.game.results import Result, is_scored
from collector.game.rounds import REPORT_REASONS
from collector.speech.decision.retakes import RETAKE_CODES
from prompts.models import MAX_LOCALITY_LENGTH, Question
from prompts.regions import RegionIndex


@extend_schema_field({"type": "boolean", "enum": [True]})
class ConsentField(s.BooleanField):
    """A boolean that accepts false, so that the view can return `consent_required`."""


class StrictSerializer(s.Serializer[Any]):
    """A serializer without type coercion: DRF would accept "yes" or 1 as a boolean."""

    def to_internal_value(self, data: Any) -> Any:
        types = {s.BooleanField: bool, ConsentField: bool, s.IntegerField: int, s.DictField: dict}
        for name, field in self.fields.items() if isinstance(data, Mapping) else ():
            expected = types.get(type(field), str)
            if name in data and type(data[name]) is not expected:
                raise s.ValidationError({name: [f"`{name}` must be a {expected.__name__}."]})
        return super().to_internal_value(data)


class NewRoundSerializer(StrictSerializer):
    campaign = s.SlugField(max_length=50, trim_whitespace=False)
    consent = ConsentField(help_text="An adult agrees to the consent text.")
    consent_version = s.IntegerField(required=False, help_text="The version that was displayed.")
    gender = s.ChoiceField(list(GENDERS), required=False, help_text="Balances a study's draw.")


class PromptSerializer(s.Serializer[Turn]):
    id = s.IntegerField(help_text="The turn's id, which changes when the prompt is swapped.")
    position = s.IntegerField()
    tier = s.IntegerField()
    tier_name = s.CharField(allow_blank=True)
    text = s.CharField()
    kind = s.CharField(help_text="read, own_words, name, answer or word.")
    image = s.SerializerMethodField(help_text="The path of a picture to show.")
    image_alt = s.CharField(source="prompt.image_alt", default="", allow_blank=True)
    sent = s.SerializerMethodField()

    def get_image(self, turn: Turn) -> str | None:
        if turn.prompt and turn.prompt.image_id:
            return reverse("game:image", args=[turn.round.campaign.slug, turn.prompt.image_id])
        return None

    def get_sent(self, turn: Turn) -> bool:
        return turn.clip_id is not None


class StartedRoundSerializer(s.Serializer[Any]):
    id = s.UUIDField()
    token = s.CharField()
    device_key = s.CharField(required=False, help_text="Only for the site's own pages.")
    prompts = PromptSerializer(many=True)


class WordSerializer(s.Serializer[Any]):
    said = s.CharField(allow_blank=True)
    heard = s.CharField(allow_blank=True)
    misheard = s.BooleanField()


class VariantSerializer(s.Serializer[Any]):
    variant = s.CharField()
    regions = s.ListField(child=s.CharField(), help_text="Where it is most frequent.")
    map_url = s.CharField()


class CorrectionSerializer(StrictSerializer):
    text = s.CharField(allow_blank=True, max_length=MAX_REFERENCE_LENGTH)


class ScoreSerializer(s.Serializer[Any]):
    position = s.IntegerField()
    text = s.CharField()
    heard = s.CharField(allow_null=True, allow_blank=True)
    points = s.IntegerField(allow_null=True)
    failed = s.BooleanField(help_text="The clip is stored, but could not be scored.")
    words = WordSerializer(many=True)
    kind = s.CharField()
    scripted = s.BooleanField(help_text="`text` is what the player was to say.")
    pending = s.BooleanField(help_text="Free speech: 0 points until a reviewer confirms its text.")
    correction = s.CharField(allow_blank=True)
    variants = VariantSerializer(many=True, help_text="Empty until they are known.")
    retake = s.ChoiceField(RETAKE_CODES, allow_null=True, help_text="Why a retake is offered.")


class RoundSerializer(s.Serializer[Result]):
    id = s.UUIDField(source="round.pk")
    finished = s.BooleanField(help_text="Every prompt has a clip, and every clip its points.")
    verifying = s.BooleanField(help_text="A clip awaits the panel, which may offer a retake.")
    points = s.IntegerField()
    prompts = PromptSerializer(many=True)
    clips = ScoreSerializer(many=True, help_text="The uploaded clips.")
    rank = s.IntegerField(allow_null=True)
    rounds = s.IntegerField(allow_null=True, help_text="The number of ranked rounds.")
    queue_place = s.IntegerField(allow_null=True)
    models_ready = s.BooleanField()
    share_url = s.SerializerMethodField()
    share_unverified = s.BooleanField(source="round.share_unverified")

    def get_share_url(self, result: Result) -> str | None:
        campaign = result.round.campaign
        if not is_scored(campaign):
            return None
        return build_absolute_url(
            self.context["request"], "share", campaign.slug, result.round.share_id
        )


class SharingSerializer(StrictSerializer):
    share_unverified = s.BooleanField(help_text="Quote the best clip before it is verified.")


class ShownPromptSerializer(s.Serializer[Any]):
    prompt = s.IntegerField(required=False, help_text="The `id` of the prompt that was shown.")


class UploadOptionsSerializer(s.Serializer[Any]):
    prompt = s.IntegerField(required=False, help_text="The `id` of the prompt that was read.")
    retake = s.BooleanField(default=False, help_text="Replace a clip that has a `retake` offer.")
    # The names match `MediaTrackSettings`.
    echoCancellation = s.BooleanField(required=False)
    noiseSuppression = s.BooleanField(required=False)
    autoGainControl = s.BooleanField(required=False)


class UploadResponseSerializer(s.Serializer[Any]):
    position = s.IntegerField()


class PromptReportSerializer(StrictSerializer):
    reason = s.ChoiceField(REPORT_REASONS)


class DetailsSerializer(StrictSerializer):
    postcode = s.CharField(required=False, allow_blank=True, max_length=20, trim_whitespace=False)
    place = s.CharField(required=False, allow_blank=True, max_length=MAX_LOCALITY_LENGTH)
    dialect = s.CharField(
        required=False, allow_blank=True, max_length=MAX_DIALECT_LENGTH, trim_whitespace=False
    )
    age_band = s.ChoiceField(list(AGE_BANDS), required=False, allow_blank=True)
    gender = s.ChoiceField(list(GENDERS), required=False, allow_blank=True)
    answers = s.DictField(child=s.CharField(allow_blank=True, max_length=1000), required=False)
    leaderboard = s.BooleanField(required=False)


class ContributorSerializer(s.Serializer[Contributor]):
    region = s.CharField(
        source="prefix", allow_blank=True, help_text="A postcode prefix or a place."
    )
    place = s.SerializerMethodField()
    dialect = s.CharField(allow_blank=True)
    age_band = s.CharField(allow_blank=True)
    gender = s.CharField(allow_blank=True)
    answers = s.DictField(child=s.CharField())
    nickname = s.SerializerMethodField()

    def get_place(self, contributor: Contributor) -> str:
        if not contributor.prefix or contributor.campaign.uses_places:
            return contributor.prefix
        locality = RegionIndex(contributor.campaign).get_locality(contributor.prefix)
        return locality.town if locality else ""

    def get_nickname(self, contributor: Contributor) -> str | None:
        return Nickname.objects.filter(pk=contributor.pk).values_list("name", flat=True).first()


class OwnClipSerializer(s.Serializer[Any]):
    id = s.UUIDField()
    text = s.CharField(source="prompt_text")
    recorded_at = s.DateTimeField()
    duration = s.FloatField()
    points = s.IntegerField(allow_null=True)


class QuestionSerializer(s.Serializer[Question]):
    key = s.CharField()
    text = s.CharField()
    kind = s.ChoiceField(Question.Kind.values)
    choices = s.ListField(child=s.CharField())
    is_public = s.BooleanField()


class CampaignSerializer(s.Serializer[Any]):
    slug = s.CharField()
    name = s.CharField()
    language = s.CharField()
    is_open = s.BooleanField()
    uses_places = s.BooleanField(help_text="A locality is a `place`, not a `postcode`.")
    questions = QuestionSerializer(many=True)
    licence = s.CharField(source="consent_text.licence")
    consent_version = s.IntegerField(source="consent_text.version")
    consent_text = s.CharField(source="consent_text.text")
