"""Role checks for reviewers and maintainers."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

type View[**P] = Callable[Concatenate[HttpRequest, P], HttpResponseBase]


def is_reviewer(user: Any) -> bool:
    return bool(user.is_active and (user.is_staff or user.is_superuser))


def is_maintainer(user: Any) -> bool:
    return bool(user.is_active and user.is_superuser)


def get_staff_user(request: HttpRequest | Request) -> User:
    """Return the authenticated user of a view that requires a role."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def reviewer_required[**P](view: View[P]) -> View[P]:
    return _require_role(view, is_reviewer)


def maintainer_required[**P](view: View[P]) -> View[P]:
    return _require_role(view, is_maintainer)


def _require_role[**P](view: View[P], has_role: Callable[[Any], bool]) -> View[P]:
    @wraps(view)
    def check_role(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponseBase:
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        if not has_role(request.user):
            raise PermissionDenied
        return view(request, *args, **kwargs)

    return check_role


class IsReviewer(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return is_reviewer(request.user)


class IsMaintainer(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return is_maintainer(request.user)
