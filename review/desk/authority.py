"""Permission checks for replacing or undoing a decision."""

from django.contrib.auth.models import User

from collector.corpus.models import Clip, Decision
from collector.corpus.rejections import SENSITIVE_REJECTION_REASONS
from collector.errors import InputError
from collector.web.roles import is_maintainer


def get_effective_decision(clip: Clip) -> Decision | None:
    """Return the latest decision on `clip` that is neither an undo nor undone."""
    # With `undoes=None` in the query, SQLite would scan that column's index of all decisions.
    decisions = reversed(clip.decisions.filter(undone_by=None))
    return next((decision for decision in decisions if decision.undoes_id is None), None)


def get_restriction(clip: Clip, *, is_undo: bool = False) -> str:
    """Return why only a maintainer may change the decision on `clip`, or "" if unrestricted.

    `is_undo` exempts a sensitive rejection, so that its author can revert a mistyped shortcut.
    """
    decision = get_effective_decision(clip)
    if decision is None:
        return ""
    opinions = clip.second_opinions.filter(closed_by=None)
    if decision.by_maintainer or opinions.filter(by_maintainer=True).exists():
        cause = "A maintainer has decided this clip."
    elif clip.contributor.barred:
        cause = "All of this contributor's clips were rejected."
    elif (decision.reason in SENSITIVE_REJECTION_REASONS and not is_undo) or (
        opinions.filter(first=decision, reason__in=SENSITIVE_REJECTION_REASONS).exists()
    ):
        cause = "This clip was rejected for abuse or personal information."
    else:
        return ""
    return f"{cause} Only a maintainer can change that."


def check_authority(reviewer: User, clip: Clip, *, is_undo: bool = False) -> None:
    """Raise InputError if `reviewer` may not change the clip's decision."""
    if not is_maintainer(reviewer) and (restriction := get_restriction(clip, is_undo=is_undo)):
        raise InputError(restriction, "maintainer_required", 409)
