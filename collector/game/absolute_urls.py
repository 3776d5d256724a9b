"""Absolute URLs for links that are shared outside the site."""

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from rest_framework.request import Request


def build_absolute_url(request: HttpRequest | Request, view_name: str, *arguments: object) -> str:
    path = reverse(f"game:{view_name}", args=arguments)
    return f"{settings.SITE_URL}{path}" if settings.SITE_URL else request.build_absolute_uri(path)
