from django import template

from review.releases.copies import get_outdated_copies, get_outdated_exports

register = template.Library()


@register.inclusion_tag("releases/outdated.html#notice", name="outdated_copies_notice")
def count_outdated_copies() -> dict[str, int]:
    return {"count": get_outdated_copies().count() + get_outdated_exports().count()}
