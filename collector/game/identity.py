"""Contributor authentication: a bearer token, or one HttpOnly cookie per campaign."""

import hashlib
import secrets
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponseBase
from rest_framework.request import Request

from collector.corpus.contributors import find_contributor
from collector.corpus.models import Contributor
from collector.web.tokens import set_secret_cookie
from prompts.models import Campaign


@dataclass(frozen=True)
class Credentials:
    contributor: Contributor
    token: str


def find_credentials(token: str | None) -> Credentials | None:
    contributor = find_contributor(token) if token else None
    return Credentials(contributor, token) if contributor and token else None


def get_cookie_credentials(
    request: HttpRequest | Request, campaign: Campaign
) -> Credentials | None:
    """Return the credentials in the request's token cookie for `campaign`, if it is valid."""
    credentials = find_credentials(request.COOKIES.get(_get_token_cookie_name(campaign)))
    return (
        credentials if credentials and credentials.contributor.campaign_id == campaign.pk else None
    )


def set_token_cookie(response: HttpResponseBase, campaign: Campaign, token: str) -> None:
    set_secret_cookie(response, _get_token_cookie_name(campaign), token)


def clear_token_cookie(response: HttpResponseBase, campaign: Campaign) -> None:
    response.delete_cookie(_get_token_cookie_name(campaign), samesite="Lax")
    # Without this nonce, the device key would revert to its value from before the first round.
    set_secret_cookie(response, _get_handover_cookie_name(campaign), secrets.token_hex(8))


def get_device_key(request: HttpRequest | Request, campaign: Campaign) -> str:
    """Return a hash that identifies the browser's contributor in `campaign`.

    The key changes when a contributor is created, withdraws or hands the device over. A page sends
    the key that it was rendered with, so its requests cannot apply to a later contributor.
    """
    if credentials := get_cookie_credentials(request, campaign):
        return derive_device_key(credentials.token)
    names = (_get_token_cookie_name(campaign), _get_handover_cookie_name(campaign))
    return derive_device_key(":".join(request.COOKIES.get(name, "") for name in names))


def derive_device_key(secret: str) -> str:
    """Hash `secret` with a prefix, so that the key differs from `Contributor.token_hash`."""
    return hashlib.sha256(f"device:{secret}".encode(errors="replace")).hexdigest()[:32]


def _get_handover_cookie_name(campaign: Campaign) -> str:
    return f"handover-{campaign.pk}"


def _get_token_cookie_name(campaign: Campaign) -> str:
    return f"contributor-{campaign.pk}"
