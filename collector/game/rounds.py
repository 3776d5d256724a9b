"""Starting a round, and changing or reporting its prompts."""

from collections import Counter

from django.db import transaction
from django.db.models import Count, QuerySet
from django.shortcuts import get_object_or_404

from collector.corpus.contributors import create_contributor, record_consent, require_not_barred
from collector.corpus.models import Clip, Contributor
from collector.errors import InputError
from collector.game.count_cache import get_cached_counts
from collector.game.models import Round, Turn
from prompts.draw import draw_prompt, draw_round
from prompts.models import Campaign, Prompt, PromptReport

REPORT_REASONS = ("spelling", "unnatural", "offensive", "other")
UNVERIFIED_STATES = (Clip.State.PENDING, Clip.State.REVIEW)


def start_round(
    campaign: Campaign,
    contributor: Contributor | None,
    *,
    consent_version: int | None = None,
    gender: str = "",
) -> tuple[Round, str | None]:
    """Record consent and create a round. Return it, with a new token if `contributor` is None."""
    if not campaign.is_open:
        raise InputError(f"Campaign {campaign.slug!r} is closed.", "closed", 403)
    if contributor:
        require_not_barred(contributor)
    consent = campaign.consent_text
    if consent_version not in (None, consent.version):
        message = (
            f"`consent_version` is {consent_version}, but the current one is {consent.version}."
        )
        raise InputError(message, "stale_consent", 409)
    gender = gender or (contributor.gender if contributor else "")
    prompts = draw_round(
        campaign,
        counts=_count_clips_by_prompt(campaign, gender),
        seen=_count_shown_prompts(contributor),
    )
    if not prompts:
        raise InputError(f"Campaign {campaign.slug!r} has no active prompts.", "no_prompts", 409)

    with transaction.atomic():
        token = None
        if contributor is None:
            contributor, token = create_contributor(campaign)
        else:
            lock_contributor(contributor)
        if gender != contributor.gender:
            contributor.gender = gender
            contributor.save(update_fields=["gender"])
        record_consent(contributor, consent)
        round_ = Round.objects.create(campaign=campaign, contributor=contributor)
        Turn.objects.bulk_create(
            _build_turn(round_, position, prompt) for position, prompt in enumerate(prompts, 1)
        )
    return round_, token


def lock_contributor(contributor: Contributor) -> None:
    """Lock the row of `contributor` until the transaction ends. Raise if it was deleted."""
    if not Contributor.objects.select_for_update().filter(pk=contributor.pk).exists():
        raise InputError(f"Contributor {contributor.pk} has withdrawn.", "withdrawn", 410)


def get_turns(round_: Round) -> QuerySet[Turn]:
    return round_.turns.filter(skipped=False).select_related("prompt").order_by("position")


def get_turn(round_: Round, position: int) -> Turn:
    turn = get_turns(round_).filter(position=position).select_related("clip", "prompt").first()
    if turn is None:
        raise InputError(f"The round has no prompt at position {position}.", "not_found", 404)
    return turn


def swap_prompt(round_: Round, position: int, *, shown_turn_id: int | None = None) -> Turn:
    """Replace the prompt at `position` with another of the same tier.

    If `shown_turn_id` has already been replaced, return the current turn, so a retry is idempotent.
    """
    contributor = round_.contributor
    counts = _count_clips_by_prompt(round_.campaign, contributor.gender)
    with transaction.atomic():
        lock_contributor(contributor)
        turn = get_turn(round_, position)
        if shown_turn_id not in (None, turn.pk):
            return turn
        if turn.clip:
            raise build_already_sent_error(position)
        tier = round_.campaign.tiers.filter(level=turn.tier).first()
        excluded_ids = [turn.prompt.pk] if turn.prompt else []
        prompt = tier and draw_prompt(
            tier, counts=counts, seen=_count_shown_prompts(contributor), exclude=excluded_ids
        )
        if not prompt:
            raise InputError(f"Tier {turn.tier} has no other prompt.", "no_other_prompt", 409)
        turn.skipped = True
        turn.save(update_fields=["skipped"])
        new_turn = _build_turn(round_, position, prompt)
        new_turn.save()
    return new_turn


@transaction.atomic
def report_prompt(
    round_: Round, position: int, reason: str, *, shown_turn_id: int | None = None
) -> None:
    """Create a `PromptReport` with `reason`, at most one per contributor and prompt."""
    lock_contributor(round_.contributor)
    turn = get_turn(round_, position)
    if shown_turn_id not in (None, turn.pk):
        turn = get_object_or_404(round_.turns, position=position, pk=shown_turn_id)
    reported_turns = Turn.objects.filter(round__contributor=round_.contributor, reported=True)
    if turn.prompt and not reported_turns.filter(prompt=turn.prompt).exists():
        turn.prompt.reports.create(source=PromptReport.Source.PLAYER, reason=reason)
        turn.reported = True
        turn.save(update_fields=["reported"])


def is_correctable(clip: Clip) -> bool:
    return clip.spec.is_free_speech and clip.state in UNVERIFIED_STATES


def correct_transcript(round_: Round, position: int, text: str) -> None:
    """Store `text` as the suggestion for the reviewer of the free speech at `position`."""
    clip = get_turn(round_, position).clip
    if clip is None or not is_correctable(clip):
        message = f"Position {position} has no free speech that awaits review."
        raise InputError(message, "not_correctable", 409)
    Clip.objects.filter(pk=clip.pk).update(correction=" ".join(text.split()))


def build_already_sent_error(position: int) -> InputError:
    return InputError(f"Position {position} already has a different clip.", "already_sent", 409)


def _build_turn(round_: Round, position: int, prompt: Prompt) -> Turn:
    return Turn(
        round=round_,
        position=position,
        prompt=prompt,
        text=prompt.text,
        kind=prompt.kind,
        pattern=prompt.pattern,
        tier=prompt.tier.level,
        tier_name=prompt.tier.name,
    )


def _count_clips_by_prompt(campaign: Campaign, gender: str) -> Counter[int]:
    clips = campaign.clips.filter(prompt__isnull=False).exclude(state=Clip.State.REJECTED)
    cache_key = f"recordings/{campaign.pk}"
    if campaign.collects_stimuli:
        # A study needs recordings of each word for every gender.
        clips, cache_key = clips.filter(contributor__gender=gender), f"{cache_key}/{gender}"
    return get_cached_counts(
        cache_key, lambda: Counter(dict(clips.values_list("prompt").annotate(Count("pk"))))
    )


def _count_shown_prompts(contributor: Contributor | None) -> Counter[int]:
    if contributor is None:
        return Counter()
    turns = Turn.objects.filter(round__contributor=contributor, prompt__isnull=False)
    return Counter(turns.values_list("prompt", flat=True))
