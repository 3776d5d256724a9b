"""API views for starting a round, uploading its clips and reading its result."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from collector.errors import InputError
from collector.game import identity, rounds, uploads
from collector.game.api import serializers
from collector.game.api.access import ContributorView, add_errors, parse_input
from collector.game.models import Round
from collector.game.results import get_result
from collector.speech.audio.decoding import MAX_BYTES
from collector.web.throttles import consume_quota
from prompts.models import Campaign
from prompts.places import list_place_labels


class CampaignView(ContributorView):
    authentication_classes = []

    @extend_schema(
        operation_id="get_campaign", responses=add_errors({200: serializers.CampaignSerializer})
    )
    def get(self, request: Request, slug: str) -> Response:
        """Return the campaign with its current consent text."""
        return Response(serializers.CampaignSerializer(get_object_or_404(Campaign, slug=slug)).data)


class PlacesView(ContributorView):
    authentication_classes = []

    @extend_schema(
        operation_id="list_places",
        responses=add_errors({200: {"type": "array", "items": {"type": "string"}}}),
    )
    def get(self, request: Request, slug: str) -> Response:
        """List the campaign's places, most populous first. Empty unless it has `uses_places`."""
        return Response(list_place_labels(get_object_or_404(Campaign, slug=slug)))


class RoundsView(ContributorView):
    @extend_schema(
        operation_id="start_round",
        auth=[{"contributorToken": []}, {}],  # type: ignore[list-item]
        request=serializers.NewRoundSerializer,
        responses=add_errors(
            {201: serializers.StartedRoundSerializer}, 400, 409, 410, 413, 415, 429
        ),
    )
    def post(self, request: Request) -> Response:
        """Start a round. A token of the same campaign selects an existing contributor."""
        options = parse_input(serializers.NewRoundSerializer, request.data)
        campaign = get_object_or_404(Campaign, slug=options.pop("campaign"))
        if not options.pop("consent"):
            raise InputError("`consent` must be true to start a round.", "consent_required")
        # Only the site's own pages get a cookie. Another site could otherwise replace a visitor's
        # identity, and a script that keeps cookies would be asked for a CSRF token.
        is_browser_request = "X-CSRFToken" in request.headers and not request.auth
        if is_browser_request:
            self.enforce_csrf_token()
        credentials = self.get_credentials(campaign)
        contributor = credentials.contributor if credentials else None
        consume_quota(self.client_ip, contributor, draws=1, contributors=int(credentials is None))
        round_, new_token = rounds.start_round(campaign, contributor, **options)
        token = credentials.token if credentials else str(new_token)
        payload = {"id": round_.pk, "token": token, "prompts": rounds.get_turns(round_)}
        if is_browser_request:
            payload["device_key"] = identity.derive_device_key(token)
        response = Response(serializers.StartedRoundSerializer(payload).data, 201)
        if is_browser_request:
            identity.set_token_cookie(response, campaign, token)
        return response


class RoundView(ContributorView):
    @extend_schema(
        operation_id="get_round", responses=add_errors({200: serializers.RoundSerializer})
    )
    def get(self, request: Request, id: UUID) -> Response:
        """Return the round's prompts and the scores computed so far."""
        result = get_result(self.get_own_round(id))
        return Response(serializers.RoundSerializer(result, context={"request": request}).data)

    @extend_schema(
        operation_id="change_round",
        request=serializers.SharingSerializer,
        responses=add_errors({200: serializers.RoundSerializer}, 400, 413, 415),
    )
    def patch(self, request: Request, id: UUID) -> Response:
        """Set whether the share page may quote an unverified clip."""
        round_ = self.get_own_round(id)
        values = parse_input(serializers.SharingSerializer, request.data)
        Round.objects.filter(pk=round_.pk).update(**values)
        return self.get(request, id)


class ClipView(ContributorView):
    @extend_schema(
        operation_id="upload_clip",
        parameters=[serializers.UploadOptionsSerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=add_errors({202: serializers.UploadResponseSerializer}, 400, 409, 410, 413, 429),
    )
    def put(self, request: Request, id: UUID, position: int) -> Response:
        """Store the audio for the prompt at `position`. The format is detected from the content.

        202 means that the clip is durable. Repeating the upload is idempotent.
        """
        round_ = self.get_own_round(id)
        query = parse_input(serializers.UploadOptionsSerializer, request.query_params.dict())
        options = uploads.UploadOptions(query.pop("prompt", None), query.pop("retake"), query)
        # One byte past the limit is enough for the decoder to reject it.
        data = request.stream.read(MAX_BYTES + 1) if request.stream else b""
        uploads.store_upload(round_, position, data, self.client_ip, options)
        return Response({"position": position}, 202)


class CorrectionView(ContributorView):
    @extend_schema(
        operation_id="correct_transcript",
        request=serializers.CorrectionSerializer,
        responses=add_errors({204: None}, 400, 409, 413, 415),
    )
    def put(self, request: Request, id: UUID, position: int) -> Response:
        """Suggest the text of the free speech at `position` to its reviewer."""
        round_ = self.get_own_round(id)
        values = parse_input(serializers.CorrectionSerializer, request.data)
        rounds.correct_transcript(round_, position, values["text"])
        return Response(status=204)


class SwapView(ContributorView):
    @extend_schema(
        operation_id="swap_prompt",
        parameters=[serializers.ShownPromptSerializer],
        request=None,
        responses=add_errors({200: serializers.PromptSerializer}, 400, 409, 410, 429),
    )
    def post(self, request: Request, id: UUID, position: int) -> Response:
        """Replace the prompt at `position` with another of the same tier."""
        round_ = self.get_own_round(id)
        shown_turn_id = _parse_shown_turn_id(request)
        # A retry draws nothing, and throttling it would hide the new prompt from the client.
        if shown_turn_id is None or shown_turn_id == rounds.get_turn(round_, position).pk:
            consume_quota(self.client_ip, round_.contributor, draws=1)
        turn = rounds.swap_prompt(round_, position, shown_turn_id=shown_turn_id)
        return Response(serializers.PromptSerializer(turn).data)


class ReportView(ContributorView):
    @extend_schema(
        operation_id="report_prompt",
        parameters=[serializers.ShownPromptSerializer],
        request=serializers.PromptReportSerializer,
        responses=add_errors({204: None}, 400, 410, 413, 415),
    )
    def post(self, request: Request, id: UUID, position: int) -> Response:
        """Report the prompt at `position` to the maintainers."""
        round_ = self.get_own_round(id)
        reason = parse_input(serializers.PromptReportSerializer, request.data)["reason"]
        rounds.report_prompt(round_, position, reason, shown_turn_id=_parse_shown_turn_id(request))
        return Response(status=204)


def _parse_shown_turn_id(request: Request) -> int | None:
    return parse_input(serializers.ShownPromptSerializer, request.query_params.dict()).get("prompt")
