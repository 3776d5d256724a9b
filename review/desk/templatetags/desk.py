from django import template

from collector.corpus.models import Clip, Contributor

register = template.Library()

TONES: dict[str, str] = {
    Clip.State.REVIEW: "info",
    Clip.State.CLEAN: "good",
    Clip.State.RAW: "warn",
    Clip.State.REJECTED: "bad",
}


@register.filter
def get_state_tone(state: str) -> str:
    return TONES.get(state, "")


@register.filter
def format_percent(share: float) -> str:
    return f"{share:.1%}"


@register.filter
def get_short_name(contributor: Contributor) -> str:
    return contributor.imported_as or contributor.pk.hex[:8]
