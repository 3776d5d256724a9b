"""Reason codes for raw and rejected clips, with their keyboard shortcuts."""

from dataclasses import dataclass

from collector.corpus.models import Clip


@dataclass(frozen=True)
class Reason:
    name: str
    label: str
    # Pressed with Alt. Not E, I, N or U: on a Mac those start an accent, whatever the page does.
    key: str


@dataclass(frozen=True)
class Group:
    outcome: str
    title: str
    tone: str
    reasons: tuple[Reason, ...]


ABUSE = Reason("abuse", "Abuse", "B")
GROUPS = (
    Group(
        Clip.State.RAW,
        "Raw",
        "warn",
        (
            Reason("restart", "Restart", "R"),
            Reason("mispronunciation", "Severe mispronunciation", "M"),
            Reason("unclear", "Unclear", "C"),
        ),
    ),
    Group(
        Clip.State.REJECTED,
        "Rejected",
        "bad",
        (
            Reason("no_speech", "No speech", "X"),
            Reason("wrong_text", "Wrong text", "W"),
            Reason("personal_information", "Personal information", "P"),
            ABUSE,
        ),
    ),
)
ALLOWED: dict[str, list[str]] = {
    Clip.State.CLEAN: [""],
    **{group.outcome: [reason.name for reason in group.reasons] for group in GROUPS},
}
