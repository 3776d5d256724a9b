"""Submitting clips for verification, and querying their queue position."""

from collections.abc import Iterable

from collector.corpus.models import Clip
from collector.jobs.queue import enqueue, get_queue_position
from collector.speech.decision.prompt_kinds import STIMULUS_KINDS
from collector.speech.recognisers.model_selection import (
    get_default_recognisers,
    is_language_unsupported,
)
from collector.verification.models import Panel
from prompts.models import Campaign


def submit_clip(clip: Clip, *, player_waits: bool = True) -> None:
    """Enqueue the first job of `clip`. Call it in the transaction that creates the clip."""
    if clip.spec.is_stimulus:
        clip.state = Clip.State.REVIEW
        # A round of a scored campaign finishes only when every clip has points.
        clip.points = None if clip.campaign.collects_stimuli else 0
        clip.save(update_fields=["state", "points"])
    else:
        enqueue("score" if player_waits else "verify", clip.pk, {"campaign": clip.campaign_id})


def get_score_queue_position(clip_ids: Iterable[object]) -> int:
    """Return the 1-based queue position of the last of `clip_ids`, or 0 if none is queued."""
    return get_queue_position("score", clip_ids)


def are_models_ready(campaign: Campaign | None = None) -> bool:
    """Return whether the panel of `campaign` (default: of every open campaign) is loaded."""
    if campaign:
        return Panel.objects.filter(campaign=campaign, ready=True).exists()
    playable = Campaign.objects.exclude(default_kind__in=STIMULUS_KINDS).filter(is_open=True)
    return not playable.exclude(panel__ready=True).exists()


def has_recogniser(campaign: Campaign) -> bool:
    """Return False if `campaign.panel_size` is 0 or no listed recogniser supports its language."""
    if not campaign.panel_size:
        return False
    stored = Panel.objects.filter(campaign=campaign, fault="").values_list("recognisers", "refused")
    members, refused = stored.first() or ([], {})
    if members or refused:
        return bool(members)
    language = campaign.speech_language
    candidates = campaign.recognisers or get_default_recognisers(language.code)
    return not is_language_unsupported(candidates, language)
