"""The desk's JSON API."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view, permission_classes
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from collector.corpus import variants
from collector.corpus.models import Clip
from collector.errors import InputError
from collector.web.api import ErrorSerializer
from collector.web.roles import IsReviewer, get_staff_user, is_maintainer
from review.desk import (
    columns,
    presentation,
    proofreading,
    queues,
    reviewing,
    serializers,
    suggestions,
)
from review.desk.authority import get_restriction

SerializerClass = type[Serializer[Any]]


def define_endpoint(
    request_serializer: SerializerClass, response_serializer: SerializerClass | None = None
) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that makes a view a POST endpoint for reviewers, with its schema."""
    responses = {200 if response_serializer else 204: response_serializer, "4XX": ErrorSerializer}

    def decorate(view: Callable[..., Any]) -> Any:
        guarded = api_view(["POST"])(permission_classes([IsReviewer])(view))
        return extend_schema(request=request_serializer, responses=responses, tags=["desk"])(
            guarded
        )

    return decorate


def _validate_body(request: Request, serializer_class: SerializerClass) -> dict[str, Any]:
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def _parse_request(
    request: Request, serializer_class: SerializerClass = serializers.DeskRequest
) -> tuple[reviewing.Caller, dict[str, Any]]:
    """Return the caller and the other fields. Raise InputError if `reviewer` is another user."""
    fields, reviewer = _validate_body(request, serializer_class), get_staff_user(request)
    if fields.pop("reviewer", reviewer.pk) != reviewer.pk:
        raise InputError("This page was opened by another reviewer.", "other_reviewer", 403)
    return reviewing.Caller(reviewer, fields.pop("session"), fields.pop("request_id")), fields


def _load_clip(clip_id: UUID) -> Clip:
    for clip in presentation.load_clips([clip_id]):
        return clip
    raise reviewing.build_withdrawn_error()


def _build_clip_response(
    clip_id: UUID, *, overruling: bool, remarks: Sequence[str] = ()
) -> Response:
    payload = presentation.build_payload(
        _load_clip(clip_id), overruling=overruling, remarks=remarks
    )
    return Response(serializers.DeskClip(payload).data)


@define_endpoint(serializers.ClaimClips, serializers.ClaimedClips)
def claim_clips(request: Request) -> Response:
    """Renew the claims on the clips in `holding`, and claim up to `count` more."""
    caller, fields = _parse_request(request, serializers.ClaimClips)
    reviewer = caller.reviewer
    is_settling = fields["queue"] == queues.QueueKind.DISAGREEMENTS
    if is_settling and not is_maintainer(reviewer):
        raise PermissionDenied("Only a maintainer can resolve disagreements.")
    queue = queues.Queue(
        reviewer,
        fields["campaign"],
        fields["queue"],
        fields["grouped"],
        fields["since"],
        caller.session,
    )
    lost = queues.renew_claims(reviewer, fields["holding"], caller.session)
    clips = presentation.load_clips(queue.claim_clips(fields["count"], fields["holding"]))
    payload = [presentation.build_payload(clip, overruling=is_settling) for clip in clips]
    body = {"clips": payload, "lost": lost, "waiting": queue.count_waiting()}
    return Response(serializers.ClaimedClips(body).data)


@define_endpoint(serializers.ReleaseClaims)
def release_claims(request: Request) -> Response:
    """Release the claims on the clips in `holding`."""
    caller, fields = _parse_request(request, serializers.ReleaseClaims)
    queues.release_claims(caller.reviewer, fields["holding"], caller.session)
    return Response(status=204)


@define_endpoint(serializers.DeskRequest, serializers.DeskClip)
def open_clip(request: Request, clip_id: UUID) -> Response:
    """Claim a clip by id, and return it with its current decision."""
    caller, _ = _parse_request(request)
    other = reviewing.open_clip(caller, clip_id)
    remarks = []
    if other == caller.reviewer:
        remarks.append("You also have this clip open in another tab.")
    elif other:
        remarks.append(f"{other.username} also has this clip at the desk.")
    if not is_maintainer(caller.reviewer) and (restriction := get_restriction(_load_clip(clip_id))):
        remarks.append(restriction)
    return _build_clip_response(clip_id, overruling=True, remarks=remarks)


@define_endpoint(serializers.Draft, serializers.CheckedDraft)
def check_draft(request: Request, clip_id: UUID) -> Response:
    """Return warnings for `reference`, after inserting `word` at `column`. Saves nothing."""
    draft, clip = _validate_body(request, serializers.Draft), _load_clip(clip_id)
    reference = draft["reference"]
    if "column" in draft:
        language = clip.campaign.speech_language
        reference = columns.replace_word(
            suggestions.get_base_text(clip), reference, draft["column"], draft["word"], language
        )
    rows = presentation.align_rows(clip, presentation.build_rows(clip))
    warnings = proofreading.find_warnings(reference, [row.text for row in rows])
    body = {"reference": reference, "warnings": warnings, "rows": rows}
    return Response(serializers.CheckedDraft(body).data)


@define_endpoint(serializers.DeskAnswer)
def submit_decision(request: Request, clip_id: UUID) -> Response:
    """Store a decision. Return 409 if the clip has been decided since `version`."""
    caller, fields = _parse_request(request, serializers.DeskAnswer)
    reviewing.submit_answer(caller, clip_id, reviewing.Answer(**fields))
    return Response(status=204)


@define_endpoint(serializers.VersionedRequest, serializers.DeskClip)
def undo_decision(request: Request, clip_id: UUID) -> Response:
    """Revert the caller's decision on `version` of the clip."""
    caller, fields = _parse_request(request, serializers.VersionedRequest)
    reviewing.undo_answer(caller, clip_id, fields["version"])
    return _build_clip_response(clip_id, overruling=fields["overruling"])


@define_endpoint(serializers.DeskRequest)
def skip_clip(request: Request, clip_id: UUID) -> Response:
    """Remove the clip from the caller's queue."""
    caller, _ = _parse_request(request)
    reviewing.skip_clip(caller, clip_id)
    return Response(status=204)


@define_endpoint(serializers.DeskRequest)
def unskip_clip(request: Request, clip_id: UUID) -> Response:
    """Revert a skip, and claim the clip again."""
    caller, _ = _parse_request(request)
    reviewing.unskip_clip(caller, clip_id)
    return Response(status=204)


@define_endpoint(serializers.Remark)
def add_note(request: Request, clip_id: UUID) -> Response:
    """Add a note to the clip's history."""
    caller, fields = _parse_request(request, serializers.Remark)
    reviewing.add_note(caller, clip_id, fields["text"])
    return Response(status=204)


@define_endpoint(serializers.Remark)
def flag_prompt(request: Request, clip_id: UUID) -> Response:
    """Report the clip's prompt to the maintainers."""
    caller, fields = _parse_request(request, serializers.Remark)
    reviewing.flag_prompt(caller, clip_id, fields["text"])
    return Response(status=204)


@define_endpoint(serializers.Remark)
def add_variant(request: Request, clip_id: UUID) -> Response:
    """Add `text` to the variants of the clip's prompt."""
    _, fields = _parse_request(request, serializers.Remark)
    variants.add_variant(_load_clip(clip_id).prompt_id, fields["text"])
    return Response(status=204)
