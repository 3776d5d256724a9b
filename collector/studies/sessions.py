"""A listener's session: consent, questionnaire, trials and completion."""

import random
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from collector.corpus import storage
from collector.errors import InputError
from collector.studies import screening
from collector.studies.drt_trials import build_drt_trials
from collector.studies.flac_padding import compute_uncompressed_size, pad_flac
from collector.studies.highlights import normalise_spans
from collector.studies.models import Listener, Study, Trial
from collector.studies.models.study import new_code
from collector.studies.readiness import find_blockers
from collector.studies.slots import Slot, load_slots, select_least_occupied
from collector.studies.texts import compute_consent_version, get_consent_text, get_study_texts
from collector.studies.xab_trials import build_xab_trials
from collector.web.tokens import generate_token, hash_token

# Allows for drift between the client's audio clock and the server's clock.
CLOCK_TOLERANCE = 0.95
RNG: random.Random = random.SystemRandom()


@dataclass(frozen=True)
class Referral:
    """A listener's recruiting platform and ids. `submission` is secret, `participant` is not."""

    platform: str = ""
    participant: str = ""
    submission: str = ""
    consent_version: str = ""


def _build_error(study: Study, code: str, status: int = 409) -> InputError:
    return InputError(get_study_texts(study)[code], code=code, status=status)


def _lock_study(study: Study) -> Study:
    return Study.objects.select_for_update(no_key=True).get(pk=study.pk)


def _lock_listener(listener: Listener) -> Listener:
    return Listener.objects.select_for_update().get(pk=listener.pk)


def get_refusal_code(study: Study, *, preview: bool) -> str | None:
    """Return the text key "closed" or "full" if `study` admits no new listener, otherwise None."""
    # Withdrawals can empty a study that was ready when it opened.
    if find_blockers(study) or not (preview or study.state == Study.State.OPEN):
        return "closed"
    if preview:
        return None
    return (
        None if any(s.occupancy < s.capacity for s in load_slots(study, timezone.now())) else "full"
    )


@transaction.atomic
def start_session(
    study: Study, referral: Referral, *, preview: bool = False, condition_id: int | None = None
) -> tuple[Listener, str]:
    """Record consent to `study` for `referral`, and return the listener and their token."""
    study = _lock_study(study)
    if referral.consent_version not in ("", compute_consent_version(study)):
        raise InputError("The consent text has changed. Read it again.", "stale_consent", 409)
    token = generate_token()
    if referral.participant and not preview:
        existing = study.listeners.filter(
            preview=False, platform=referral.platform, participant=referral.participant
        ).first()
        if existing:
            # A participant id is not secret, so only the same submission id may resume.
            if not referral.submission or referral.submission != existing.submission:
                raise _build_error(study, "already_taken")
            existing.replaced_token_hashes += f"{existing.token_hash} "
            existing.token_hash = hash_token(token)
            existing.save(update_fields=["token_hash", "replaced_token_hashes"])
            return existing, token
    if reason := get_refusal_code(study, preview=preview):
        raise _build_error(study, reason)
    if study.needs_participant_id and not referral.participant and not preview:
        raise _build_error(study, "needs_id", 400)
    now = timezone.now()
    listener = study.listeners.create(
        token_hash=hash_token(token),
        preview=preview,
        run=study.run,
        consent_text=get_consent_text(study),
        platform=referral.platform,
        participant=referral.participant,
        submission=referral.submission,
        condition=study.conditions.filter(pk=condition_id or 0).first() if preview else None,
        started=now,
        last_seen=now,
        trial_started=now,
    )
    return listener, token


@transaction.atomic
def answer_questionnaire(listener: Listener, answers: dict[str, Any]) -> Listener:
    """Screen `listener` on `answers`, and assign a slot on a pass. A repeated call is a no-op."""
    study = _lock_study(listener.study)
    listener = _lock_listener(listener)
    if listener.stage != Listener.Stage.QUESTIONNAIRE:
        return listener
    listener.questionnaire = answers
    listener.last_seen = listener.trial_started = timezone.now()
    screening.screen_listener(listener)
    if listener.excluded:
        _end_session(listener, Listener.Stage.STOPPED)
    else:
        _assign_slot(study, listener)
    listener.save()
    return listener


def _assign_slot(study: Study, listener: Listener) -> None:
    is_admitting = not get_refusal_code(study, preview=listener.preview)
    slot = _select_slot(listener, load_slots(study, listener.last_seen)) if is_admitting else None
    if slot is None:
        # The study closed or filled after consent. A paid listener needs a code to return.
        _end_session(listener, Listener.Stage.STOPPED)
        return
    listener.condition_id, listener.block, listener.run = slot.condition_id, slot.block, study.run
    listener.stage = Listener.Stage.TRIALS
    trials = (build_drt_trials if study.is_drt else build_xab_trials)(listener, RNG)
    for position, trial in enumerate(trials, start=1):
        trial.listener, trial.position = listener, position
    Trial.objects.bulk_create(trials)


def _select_slot(listener: Listener, slots: list[Slot]) -> Slot | None:
    if not listener.preview:
        return select_least_occupied(slots, RNG)
    return RNG.choice([s for s in slots if listener.condition_id in (None, s.condition_id)])


def _end_session(listener: Listener, stage: Listener.Stage) -> None:
    listener.stage, listener.finished, listener.code = stage, timezone.now(), new_code()
    # Prolific knows one code for each outcome; MTurk requesters check each worker's own.
    if listener.platform == Listener.Platform.PROLIFIC:
        study = listener.study
        finished = stage == Listener.Stage.FINISHED
        listener.code = study.completion_code if finished else study.screened_code


def get_pending_trials(listener: Listener) -> QuerySet[Trial]:
    """Return the unanswered trials of `listener`, in order."""
    return listener.trials.filter(answered=None).select_related(
        "stimulus", "left", "right", "item", "comparison"
    )


@transaction.atomic
def finish_if_complete(listener: Listener) -> Listener:
    """Finish the session of `listener` if no trial is pending, as can follow a withdrawal."""
    listener = _lock_listener(listener)
    if listener.stage == Listener.Stage.TRIALS and not get_pending_trials(listener).exists():
        screening.screen_listener(listener)
        _end_session(listener, Listener.Stage.FINISHED)
        listener.save()
    return listener


def fetch_sound(listener: Listener, position: int, index: int) -> bytes | None:
    """Return sound `index` of the trial at `position` as FLAC, and mark it as fetched."""
    if listener.stage != Listener.Stage.TRIALS:
        return None
    trial = get_pending_trials(listener).filter(position=position).first()
    if trial is None or index >= len(trial.sounds):
        return None
    try:
        flac = pad_flac(storage.read_file(trial.sounds[index].key), _compute_padded_size(trial))
    except FileNotFoundError:  # withdrawn concurrently
        return None
    Trial.objects.filter(pk=trial.pk).update(fetched=F("fetched").bitor(1 << index))
    return flac


def record_playback(listener: Listener, position: int) -> None:
    """Mark the unanswered trial at `position` as played, so a page reload cannot replay it."""
    listener.trials.filter(position=position, answered=None).update(plays=1)


def _compute_padded_size(trial: Trial) -> int:
    """Return the size to which each sound of `trial` is padded.

    Unpadded sizes would identify an attention check's answer (the candidate as large as X), and a
    validation item (which compresses better than noisy ones).
    """
    sizes = [storage.store.size(sound.key) for sound in trial.sounds]
    if trial.item:
        sizes.append(compute_uncompressed_size(trial.sounds[0].duration))
    return max(sizes)


@transaction.atomic
def submit_answer(
    listener: Listener,
    position: int,
    response: str,
    *,
    plays: Sequence[int],
    highlights: Sequence[Sequence[int]] = (),
) -> Listener:
    """Save `response` to the trial at `position`. `plays` counts complete playbacks per sound."""
    listener = _lock_listener(listener)
    if listener.trials.filter(position=position, answered__isnull=False).exists():
        # Idempotent, for a retry after a lost response and for a second tab.
        return listener
    trial = (
        get_pending_trials(listener).first() if listener.stage == Listener.Stage.TRIALS else None
    )
    if trial is None or trial.position != position:
        raise InputError(
            f"Trial {position} is not the current trial.", code="out_of_turn", status=409
        )
    now = timezone.now()
    trial.seconds = (now - listener.trial_started).total_seconds()
    if trial.role != Trial.Role.ORIGIN and not _is_playback_complete(trial, plays, trial.seconds):
        raise _build_error(listener.study, "not_heard")
    trial.response = _validate_response(trial, response)
    trial.correct = trial.response == trial.expected if trial.expected else None
    if trial.comparison and requires_highlights(listener.study, trial):
        trial.highlights = normalise_spans(highlights, trial.comparison.text)
    trial.plays, trial.answered = sum(plays), now
    trial.save(update_fields=["response", "correct", "highlights", "plays", "seconds", "answered"])

    listener.last_seen = listener.trial_started = now
    if trial.role == Trial.Role.HEARING:
        screening.screen_listener(listener)
        if "hearing" in listener.reasons:
            _end_session(listener, Listener.Stage.STOPPED)
    listener.save()
    return finish_if_complete(listener)


def requires_highlights(study: Study, trial: Trial) -> bool:
    return bool(study.show_text and study.highlight and trial.comparison and trial.comparison.text)


def _is_playback_complete(trial: Trial, plays: Sequence[int], seconds: float) -> bool:
    """Return whether all sounds of `trial` were fetched and played, and fit within `seconds`."""
    sounds = trial.sounds
    return (
        len(plays) == len(sounds)
        and all(plays)
        and trial.fetched == (1 << len(sounds)) - 1
        and seconds >= CLOCK_TOLERANCE * sum(sound.duration for sound in sounds)
    )


def _validate_response(trial: Trial, response: str) -> str:
    if trial.role == Trial.Role.VOLUME:
        return ""
    if trial.role == Trial.Role.ORIGIN:
        if not response.strip():
            raise InputError("Type an answer.", code="bad_response")
        return response.strip()
    if trial.role == Trial.Role.HEARING:
        digits = "".join(str(unicodedata.decimal(digit)) for digit in re.findall(r"\d", response))
        if len(digits) != 3:
            raise InputError("Type three digits.", code="bad_response")
        return digits
    if response not in ("0", "1"):
        raise InputError(f'response must be "0" or "1", not {response!r}.', code="bad_response")
    return response
