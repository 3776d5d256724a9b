"""API views for a contributor's own details and clips."""

from uuid import UUID

from django.http import FileResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from collector.corpus.playback import serve_stored_file
from collector.corpus.withdrawal import withdraw_clips, withdraw_contributor
from collector.game import details, identity
from collector.game.api import serializers
from collector.game.api.access import ContributorView, add_errors, parse_input
from collector.game.archive import build_archive
from collector.web.throttles import consume_quota
from prompts.models import Campaign


class ContributorDetailView(ContributorView):
    @extend_schema(
        operation_id="get_details", responses=add_errors({200: serializers.ContributorSerializer})
    )
    def get(self, request: Request, slug: str) -> Response:
        """Return the contributor's details."""
        return Response(serializers.ContributorSerializer(self.get_contributor(slug)).data)

    @extend_schema(
        operation_id="change_details",
        request=serializers.DetailsSerializer,
        responses=add_errors({200: serializers.ContributorSerializer}, 400, 410, 413, 415),
    )
    def patch(self, request: Request, slug: str) -> Response:
        """Update the given details. An empty string clears one; `postcode` is cut to its prefix."""
        contributor = self.get_contributor(slug)
        details.update_details(
            contributor, parse_input(serializers.DetailsSerializer, request.data)
        )
        return Response(serializers.ContributorSerializer(contributor).data)

    @extend_schema(operation_id="withdraw", responses=add_errors({204: None}))
    def delete(self, request: Request, slug: str) -> Response:
        """Delete the contributor with their clips, details and all derived data."""
        withdraw_contributor(self.get_contributor(slug))
        return Response(status=204)


class ClearCookieView(ContributorView):
    @extend_schema(exclude=True)
    def post(self, request: Request, slug: str) -> Response:
        """Clear the HttpOnly token cookie, so that the next round creates a contributor."""
        self.enforce_csrf_token()
        campaign = get_object_or_404(Campaign, slug=slug)
        self.check_device_key(campaign)
        response = Response(status=204)
        identity.clear_token_cookie(response, campaign)
        return response


class OwnClipsView(ContributorView):
    @extend_schema(
        operation_id="list_own_clips",
        responses=add_errors({200: serializers.OwnClipSerializer(many=True)}),
    )
    def get(self, request: Request, slug: str) -> Response:
        """List the contributor's clips, newest first."""
        clips = self.get_contributor(slug).clips.order_by("-recorded_at")
        return Response(serializers.OwnClipSerializer(clips, many=True).data)


class OwnClipView(ContributorView):
    @extend_schema(operation_id="withdraw_clip", responses=add_errors({204: None}))
    def delete(self, request: Request, slug: str, id: UUID) -> Response:
        """Delete clip `id` and all data derived from it."""
        if not withdraw_clips(self.get_contributor(slug).clips.filter(pk=id)):
            raise NotFound
        return Response(status=204)


class OwnAudioView(ContributorView):
    @extend_schema(
        operation_id="get_own_audio",
        responses=add_errors(
            {
                (200, "audio/flac"): OpenApiTypes.BINARY,
                (206, "audio/flac"): OpenApiTypes.BINARY,
                416: None,
            }
        ),
    )
    def get(self, request: Request, slug: str, id: UUID) -> HttpResponseBase:
        """Return the FLAC master of clip `id`. Supports the `Range` header."""
        clip = get_object_or_404(self.get_contributor(slug).clips, pk=id)
        return serve_stored_file(request, str(clip.audio))


class ArchiveView(ContributorView):
    @extend_schema(
        operation_id="get_own_archive",
        responses=add_errors({(200, "application/zip"): OpenApiTypes.BINARY}, 429),
    )
    def get(self, request: Request, slug: str) -> HttpResponseBase:
        """Return a zip archive of all data stored about the contributor."""
        contributor = self.get_contributor(slug)
        consume_quota(self.client_ip, contributor, archives=1)
        return FileResponse(build_archive(contributor), as_attachment=True, filename=f"{slug}.zip")
