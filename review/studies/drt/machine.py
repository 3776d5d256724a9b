"""Machine listeners: a recogniser selects the likelier of an item's two words."""

import hashlib

from django.db import transaction
from django.db.models import QuerySet

from collector.errors import InputError, Outage
from collector.jobs.claims import Claim
from collector.jobs.queue import enqueue
from collector.speech import recognisers
from collector.speech.audio.decoding import Audio
from collector.speech.text.normalisation import Language
from collector.studies.models import Condition, Item, MachineAnswer, Stimulus, Study
from review.studies.stimuli import get_stimuli, get_stimulus_keys, load_audio


@transaction.atomic
def enqueue_machine_listener(study: Study, recogniser: str) -> None:
    """Enqueue a job in which `recogniser` answers its unanswered items in every condition."""
    if not study.items.exists() or get_stimuli(study).exclude(state=Stimulus.State.READY).exists():
        raise InputError(
            "Add the words, and wait until the stimuli are prepared.", "not_ready", 409
        )
    digest = hashlib.sha256(recogniser.encode()).hexdigest()[:16]
    enqueue("machine_listener", f"{study.pk} {digest}", {"study": study.pk, "name": recogniser})


def is_target_likelier(
    recogniser: recognisers.Recogniser, audio: Audio, item: Item, language: Language
) -> bool | None:
    target, alternative = recogniser.compute_likelihoods(
        audio, [item.target, item.alternative], language
    )
    return None if target == alternative else target > alternative


def _get_unanswered_items(condition: Condition, name: str) -> QuerySet[Item]:
    answered = condition.machine_answers.filter(recogniser=name).values("item")
    return condition.study.items.exclude(pk__in=answered)


def answer_pending_items(claim: Claim) -> None:
    study, name = Study.objects.filter(pk=claim.payload["study"]).first(), claim.payload["name"]
    if study is None:
        return
    try:
        with claim.suspend_limits():
            recogniser = recognisers.load_recogniser(name)
    except recognisers.HubUnreachableError as error:
        raise Outage(error.detail) from error
    language = Language(study.language)
    recogniser.require_language(language)
    for condition in study.conditions.all():
        keys = get_stimulus_keys(condition)
        for item in _get_unanswered_items(condition, name):
            if item.recording_id not in keys:
                continue
            try:
                correct = is_target_likelier(
                    recogniser, load_audio(keys[item.recording_id]), item, language
                )
            except FileNotFoundError:  # withdrawn since the slice began
                continue
            with claim.atomic():
                if Item.objects.select_for_update().filter(pk=item.pk).exists():
                    MachineAnswer.objects.create(
                        item=item, condition=condition, recogniser=name, correct=correct
                    )
            claim.checkpoint()
