"""A contributor's optional demographic details. They do not affect points."""

from typing import Any

from django.db import transaction

from collector.corpus.detail_changes import save_details
from collector.corpus.models import Contributor
from collector.game import leaderboard
from collector.game.results import is_scored
from collector.game.rounds import lock_contributor
from prompts.places import parse_locality, parse_place
from prompts.questions import merge_answers

# Stored value -> text key.
AGE_BANDS = {
    "18-29": "age_18_29",
    "30-44": "age_30_44",
    "45-59": "age_45_59",
    "60-74": "age_60_74",
    "75+": "age_75",
}
GENDERS = {"female": "gender_female", "male": "gender_male", "other": "gender_other"}
MAX_DIALECT_LENGTH = 80


@transaction.atomic
def update_details(contributor: Contributor, changes: dict[str, Any]) -> None:
    """Apply `changes` atomically. A `postcode` is reduced to its prefix before it is stored."""
    fields: dict[str, Any] = {
        name: changes[name] for name in ("age_band", "gender") if name in changes
    }
    if "dialect" in changes:
        fields["dialect"] = " ".join(changes["dialect"].split())
    if "postcode" in changes:
        fields["prefix"] = parse_locality(contributor.campaign, changes["postcode"])
    if "place" in changes:
        fields["prefix"] = parse_place(contributor.campaign, changes["place"])
    lock_contributor(contributor)
    if "answers" in changes:
        contributor.refresh_from_db(fields=["answers"])
        fields["answers"] = merge_answers(
            contributor.campaign, contributor.answers, changes["answers"]
        )
    save_details(contributor, fields)
    if changes.get("leaderboard") and is_scored(contributor.campaign):
        leaderboard.add_to_leaderboard(contributor)
    elif "leaderboard" in changes:
        leaderboard.remove_from_leaderboard(contributor)
