"""Create and look up contributors, and record their consent."""

from collector.corpus.models import Consent, Contributor
from collector.errors import InputError
from collector.web.tokens import generate_token, hash_token
from prompts.models import Campaign, ConsentText


def create_contributor(campaign: Campaign) -> tuple[Contributor, str]:
    """Create a contributor in `campaign`; return it and its token, stored only as a hash."""
    token = generate_token()
    return Contributor.objects.create(campaign=campaign, token_hash=hash_token(token)), token


def find_contributor(token: str) -> Contributor | None:
    matches = Contributor.objects.select_related("campaign").filter(token_hash=hash_token(token))
    return matches.first()


def require_not_barred(contributor: Contributor) -> None:
    if contributor.barred:
        raise InputError("No more recordings are taken from this contributor.", "barred", 403)


def record_consent(contributor: Contributor, text: ConsentText) -> None:
    Consent.objects.bulk_create(
        [Consent(contributor=contributor, text=text)], ignore_conflicts=True
    )
