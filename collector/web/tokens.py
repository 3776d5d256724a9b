"""Secret tokens, sent as a bearer token or in a cookie. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from rest_framework.request import Request

COOKIE_MAX_AGE = timedelta(days=400)  # the maximum that browsers allow


def generate_token() -> str:
    return secrets.token_urlsafe(32)


def get_bearer_token(request: HttpRequest | Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def set_secret_cookie(response: HttpResponseBase, name: str, value: str) -> None:
    response.set_cookie(
        name, value, COOKIE_MAX_AGE, secure=settings.HTTPS, httponly=True, samesite="Lax"
    )
