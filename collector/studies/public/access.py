"""Resolving a request to its study and listener."""

from dataclasses import dataclass

from django.db.models import Q
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from collector.studies.models import Listener, Study
from collector.web.roles import is_maintainer
from collector.web.tokens import get_bearer_token, hash_token


@dataclass(frozen=True)
class StudyAccess:
    study: Study
    link: str
    listener: Listener | None
    by_cookie: bool
    has_moved: bool  # the token was replaced when its listener continued in another browser

    @property
    def preview(self) -> bool:
        return self.link == self.study.preview_link


def get_cookie_name(link: str) -> str:
    return f"listener_{link}"


def resolve_access(request: HttpRequest | Request, link: str) -> StudyAccess:
    study = get_object_or_404(Study, Q(link=link) | Q(preview_link=link))
    preview = link == study.preview_link
    if preview and not is_maintainer(request.user):
        raise Http404
    bearer = get_bearer_token(request)
    token = bearer or request.COOKIES.get(get_cookie_name(link), "")
    listener = study.listeners.filter(token_hash=hash_token(token), preview=preview).first()
    predecessors = study.listeners.filter(replaced_token_hashes__contains=hash_token(token))
    has_moved = bool(token) and listener is None and predecessors.exists()
    return StudyAccess(study, link, listener, by_cookie=not bearer, has_moved=has_moved)
