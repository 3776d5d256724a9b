"""The result of a round: word alignments, points, rank and the publicly shared score."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, F, Sum

from collector.corpus.models import Clip, Transcript
from collector.game.count_cache import get_cached_counts
from collector.game.models import Round, Turn
from collector.game.retakes import get_retake_offer
from collector.game.rounds import UNVERIFIED_STATES, get_turns, is_correctable
from collector.game.variants import VariantMatch, find_matches
from collector.speech.text.alignment import align_words
from collector.verification.submission import (
    are_models_ready,
    get_score_queue_position,
    has_recogniser,
)
from prompts.models import Campaign


@dataclass(frozen=True)
class WordPair:
    """One aligned word pair. `said` is empty for an insertion, `heard` for a deletion."""

    said: str
    heard: str
    misheard: bool


@dataclass(frozen=True)
class Score:
    """The score of one clip. `failed` means that recognition failed, which earns 0 points."""

    position: int
    text: str
    heard: str | None
    points: int | None
    failed: bool
    words: list[WordPair]
    retake: str | None
    kind: str
    scripted: bool
    pending: bool  # the points wait for a reviewer, and `correction` can be changed
    correction: str
    variants: list[VariantMatch]


@dataclass(frozen=True)
class Result:
    round: Round
    prompts: list[Turn]
    clips: list[Score]
    finished: bool
    verifying: bool
    points: int
    rank: int | None
    rounds: int | None
    queue_place: int | None
    models_ready: bool


@dataclass(frozen=True)
class SharedScore:
    """The content of a share page. `words` is empty while no clip may be quoted."""

    points: int
    words: list[WordPair]


def is_scored(campaign: Campaign) -> bool:
    return not campaign.collects_stimuli and has_recogniser(campaign)


def get_result(round_: Round) -> Result:
    campaign, scored = round_.campaign, is_scored(round_.campaign)
    turns = list(get_turns(round_).select_related("clip"))
    uploaded = {turn.position: turn.clip for turn in turns if turn.clip}
    # Read after the clips, so that one with points is never seen without its transcript.
    transcripts = _load_transcripts(list(uploaded.values()))
    clips = [
        _build_score(campaign, turn, turn.clip, transcripts.get(turn.clip.pk))
        for turn in turns
        if turn.clip
    ]
    unscored_ids = [uploaded[clip.position].pk for clip in clips if scored and clip.points is None]
    finished = len(uploaded) == len(turns) and not unscored_ids
    points = sum(clip.points or 0 for clip in clips)
    rank, round_count = (
        _compute_rank(campaign, points) if finished and scored and clips else (None, None)
    )
    return Result(
        round=round_,
        prompts=turns,
        clips=clips,
        finished=finished,
        verifying=any(clip.state == Clip.State.PENDING for clip in uploaded.values()),
        points=points,
        rank=rank,
        rounds=round_count,
        queue_place=(get_score_queue_position(unscored_ids) or None) if unscored_ids else None,
        models_ready=not scored or are_models_ready(campaign),
    )


def get_shared_score(round_: Round) -> SharedScore | None:
    """Return the public score of `round_`, or None if it has no scored clip."""
    clips = list(Clip.objects.filter(turn__round=round_, points__isnull=False))
    if not clips:
        return None
    points = sum(clip.points or 0 for clip in clips)
    # An unverified transcript can hold whatever else its speaker said, so quoting one is opt-in.
    # A scripted clip earns points only for a reading of its prompt, not for another sentence.
    states = (Clip.State.CLEAN, *(UNVERIFIED_STATES if round_.share_unverified else ()))
    quotable = [c for c in clips if c.state in states and c.points and c.spec.is_scripted]
    best = max(quotable, key=lambda clip: (clip.points, clip.recorded_at), default=None)
    transcript = _load_transcripts([best]).get(best.pk) if best else None
    if not (best and transcript):
        return SharedScore(points, [])
    return SharedScore(
        points, _align_texts(round_.campaign, best.reference or best.prompt_text, transcript)
    )


def _load_transcripts(clips: list[Clip]) -> dict[object, str]:
    return dict(
        Transcript.objects.filter(clip__in=clips, panel_index=0).values_list("clip", "text")
    )


def _build_score(campaign: Campaign, turn: Turn, clip: Clip, transcript: str | None) -> Score:
    spec, points, words = clip.spec, clip.points, []
    is_pending = clip.state == Clip.State.PENDING
    if points is None or transcript is None:
        points = 0 if is_scored(campaign) and not is_pending else None
        transcript = None
    else:
        expected = clip.standard_text or spec.get_expected_text(
            transcript, campaign.speech_language
        )
        words = _align_texts(campaign, expected, transcript)
    return Score(
        position=turn.position,
        text=clip.prompt_text,
        heard=transcript,
        points=points,
        failed=transcript is None and points is not None,
        words=words,
        retake=None if transcript is None else get_retake_offer(turn),
        kind=spec.name,
        scripted=spec.is_scripted,
        pending=is_correctable(clip),
        correction=clip.correction,
        variants=find_matches(clip),
    )


def _align_texts(campaign: Campaign, expected: str, transcript: str) -> list[WordPair]:
    pairs = align_words(expected, transcript, campaign.speech_language)
    return [WordPair(pair.expected, pair.heard, pair.kind != "match") for pair in pairs]


def _compute_rank(campaign: Campaign, points: int) -> tuple[int, int]:
    """Return the rank of `points` among the finished rounds of `campaign`, and the round count."""
    finished = (
        Turn.objects.filter(round__campaign=campaign, skipped=False)
        .values("round")
        .annotate(total=Sum("clip__points"), turns=Count("pk"), scored=Count("clip__points"))
        .filter(turns=F("scored"))
    )
    totals = get_cached_counts(
        f"totals/{campaign.pk}", lambda: Counter(finished.values_list("total", flat=True))
    )
    rank = 1 + sum(round_count for total, round_count in totals.items() if total > points)
    return rank, max(rank, totals.total())
