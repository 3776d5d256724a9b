"""The listener's page. Its script renders each stage of the session."""

import re

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from collector.studies import locales, sessions
from collector.studies.models import Listener
from collector.studies.public.access import StudyAccess, resolve_access
from collector.studies.public.serializers import PLATFORM_ID
from collector.studies.public.state import serialise_session
from collector.studies.texts import compute_consent_version, get_study_texts
from collector.web.text_direction import get_text_direction

# The names under which each platform passes the participant's and the submission's id.
PARAMETERS = {
    Listener.Platform.PROLIFIC: ("PROLIFIC_PID", "SESSION_ID"),
    Listener.Platform.MTURK: ("workerId", "assignmentId"),
}
MTURK_NOT_ACCEPTED = "ASSIGNMENT_ID_NOT_AVAILABLE"


def _parse_referral(query: QueryDict) -> dict[str, str]:
    # A placeholder that the platform did not fill in would make everyone the same participant.
    ids = {name.lower(): str(query[name]) for name in query}
    ids = {name: value for name, value in ids.items() if re.match(PLATFORM_ID, value)}
    for platform, (participant, submission) in PARAMETERS.items():
        if participant.lower() in ids:
            referral = {"platform": platform.value, "participant": ids[participant.lower()]}
            if submission.lower() in ids:
                referral["submission"] = ids[submission.lower()]
            return referral
    return {}


def _get_refusal_code(
    access: StudyAccess, referral: dict[str, str], query: QueryDict
) -> str | None:
    """Return the text key of the reason to deny `access` with `referral`, or None."""
    study, participant = access.study, referral.get("participant")
    if access.listener:
        return None if participant in (None, access.listener.participant) else "already_taken"
    if access.has_moved and not participant:
        return "moved"
    if query.get("assignmentId") == MTURK_NOT_ACCEPTED:
        return "needs_id"
    if participant and study.listeners.filter(participant=participant).exists():
        return None  # The start request decides whether this resumes a session.
    if study.needs_participant_id and not participant and not access.preview:
        return "needs_id"
    return sessions.get_refusal_code(study, preview=access.preview)


@require_safe
@never_cache
@ensure_csrf_cookie
def show_listener_page(request: HttpRequest, link: str) -> HttpResponse:
    access = resolve_access(request, link)
    study, texts, referral = (
        access.study,
        get_study_texts(access.study),
        _parse_referral(request.GET),
    )
    refusal = _get_refusal_code(access, referral, request.GET)
    referral["consent_version"] = compute_consent_version(study)
    if access.preview and (condition := request.GET.get("condition")):
        referral["condition"] = condition
    setup = {
        "start": reverse("listening:start", args=[link]),
        "session": reverse("listening:session", args=[link]),
        "entry": referral,
        "state": serialise_session(access.listener, link) if access.listener else None,
        "language": study.language,
        "texts": texts,
    }
    context = {
        "study": study,
        "preview": access.preview,
        "texts": texts,
        "refusal": refusal and texts[refusal],
        "has_moved": access.has_moved,
        "setup": setup,
        "direction": get_text_direction(study.page_language),
        "languages": locales.get_language_choices(study.page_language, study.language),
        "countries": locales.get_country_choices(study.page_language),
        "questions": [
            (name, texts[name]) for name in ("hearing_loss", "dyslexia", "headphones", "quiet")
        ],
    }
    return render(request, "studies/listen.html", context)
