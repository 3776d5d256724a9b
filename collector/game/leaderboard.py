"""Leaderboard of each opted-in contributor's best round; unverified points count as pending."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from django.db.models import Exists, OuterRef, Sum

from collector.corpus.models import Clip, Contributor
from collector.game.count_cache import get_cached_counts
from collector.game.models import Nickname, Turn
from collector.game.rounds import UNVERIFIED_STATES
from collector.game.texts import get_texts
from prompts.models import Campaign

MAX_ROWS = 50
VERIFIED_STATES = (Clip.State.CLEAN,)
POTENTIAL_STATES = (*VERIFIED_STATES, *UNVERIFIED_STATES)


@dataclass(frozen=True)
class LeaderboardRow:
    rank: int
    nickname: str
    points: int
    pending_points: int  # what `points` gains if every unverified clip is accepted
    contributor: UUID


def add_to_leaderboard(contributor: Contributor) -> None:
    """Give `contributor` a generated nickname; a user-chosen one could offend or identify."""
    texts = get_texts(contributor.campaign.language, contributor.campaign.texts)
    words = [_choose_word(texts[key]) for key in ("nickname_adjectives", "nickname_nouns")]
    name = " ".join([*words, str(random.randrange(10, 100))])
    Nickname.objects.get_or_create(contributor=contributor, defaults={"name": name})


def remove_from_leaderboard(contributor: Contributor) -> None:
    Nickname.objects.filter(contributor=contributor).delete()


def get_leaderboard(campaign: Campaign, *, viewer: UUID | None = None) -> list[LeaderboardRow]:
    """Return the first `MAX_ROWS` rows, and the row of `viewer` at any rank.

    Verified points decide the order and pending points break ties. Equal pairs share a rank.
    """
    verified, potential = (
        get_cached_counts(
            f"{name}/{campaign.pk}", partial(_compute_best_totals, campaign, states), size=len
        )
        for name, states in (("best", VERIFIED_STATES), ("potential", POTENTIAL_STATES))
    )
    totals = {key: (verified[key], max(verified[key], total)) for key, total in potential.items()}
    if viewer and Nickname.objects.filter(pk=viewer).exists():
        # The cached totals can be older than the viewer's round or their choice to appear.
        totals[viewer] = (
            _compute_best_totals(campaign, VERIFIED_STATES, viewer)[viewer],
            _compute_best_totals(campaign, POTENTIAL_STATES, viewer)[viewer],
        )
    ranks: dict[tuple[int, int], int] = {}
    visible_ids = []
    for row_number, contributor in enumerate(
        sorted(totals, key=totals.__getitem__, reverse=True), 1
    ):
        ranks.setdefault(totals[contributor], row_number)
        if row_number <= MAX_ROWS or contributor == viewer:
            visible_ids.append(contributor)
    # Nicknames bypass the cache, so that opting out takes effect immediately.
    names = dict(
        Nickname.objects.filter(contributor__in=visible_ids).values_list("contributor", "name")
    )
    rows = []
    for contributor in filter(names.__contains__, visible_ids):
        points, potential_points = totals[contributor]
        rank, pending_points = ranks[points, potential_points], potential_points - points
        rows.append(LeaderboardRow(rank, names[contributor], points, pending_points, contributor))
    return rows


def _compute_best_totals(
    campaign: Campaign, states: tuple[str, ...], contributor_id: UUID | None = None
) -> Counter[UUID]:
    # The query starts from `Nickname`, because a small result is recomputed on every request.
    nicknames = Nickname.objects.filter(
        Exists(Contributor.objects.filter(pk=OuterRef("pk"), campaign=campaign))
    )
    if contributor_id:
        nicknames = nicknames.filter(pk=contributor_id)
    turns = Turn.objects.filter(
        round__contributor__in=nicknames.values("pk"),
        clip__state__in=states,
        clip__points__isnull=False,
    )
    rounds = turns.values_list("round__contributor", "round").annotate(total=Sum("clip__points"))
    best: Counter[UUID] = Counter()
    for contributor, _, total in rounds.order_by("round"):
        best[contributor] = max(best[contributor], total)
    return best


def _choose_word(word_list: str) -> str:
    words = [word.strip() for word in re.split(r"[,;\n،、，]", word_list) if word.strip()]
    return random.choice(words or [""])
