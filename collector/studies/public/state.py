"""The session state sent to the browser. Checks are indistinguishable from test trials."""

from typing import Any
from urllib.parse import urlencode

from django.db.models import Count
from django.urls import reverse

from collector.studies import sessions
from collector.studies.models import Listener, Study, Trial

PRELOAD_COUNT = 4
PROLIFIC_RETURN_URL = "https://app.prolific.com/submissions/complete"
SECTIONS: dict[str, str] = {
    Trial.Role.VOLUME: "volume",
    Trial.Role.HEARING: "digits",
    Trial.Role.PRACTICE: "practice",
    Trial.Role.VALIDATION: "test",
    Trial.Role.ATTENTION: "test",
    Trial.Role.TEST: "test",
    Trial.Role.ORIGIN: "origin",
}


def serialise_session(listener: Listener, link: str) -> dict[str, Any]:
    is_active = listener.stage == Listener.Stage.TRIALS
    trials = list(sessions.get_pending_trials(listener)[:PRELOAD_COUNT]) if is_active else []
    if is_active and not trials:
        listener = sessions.finish_if_complete(listener)
    has_return_url = listener.code and listener.platform == Listener.Platform.PROLIFIC
    return {
        "stage": listener.stage,
        **listener.trials.aggregate(done=Count("answered"), total=Count("id")),
        "trials": [_serialise_trial(listener.study, trial, link) for trial in trials],
        "code": listener.code,
        "return_url": f"{PROLIFIC_RETURN_URL}?{urlencode({'cc': listener.code})}"
        if has_return_url
        else "",
    }


def _serialise_trial(study: Study, trial: Trial, link: str) -> dict[str, Any]:
    choices = []
    if item := trial.item:
        choices = [
            {"word": item.target, "latin": item.latin_target},
            {"word": item.alternative, "latin": item.latin_alternative},
        ]
    replay = study.replay if item else trial.role != Trial.Role.HEARING
    return {
        "position": trial.position,
        "section": SECTIONS[trial.role],
        "sounds": [
            reverse("listening:sound", args=[link, trial.position, number])
            for number in range(len(trial.sounds))
        ],
        "replay": replay,
        "played": not replay and trial.plays > 0,
        "choices": choices[::-1] if trial.flipped else choices,
        "text": trial.comparison.text if trial.comparison and study.show_text else "",
        "highlight": sessions.requires_highlights(study, trial),
    }
