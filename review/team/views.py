from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from collector.errors import InputError
from collector.web.roles import get_staff_user, maintainer_required
from review.team import invitations
from review.team.models import Invitation

INVITATION_SESSION_KEY = "invitation_link"


class JoinForm(UserCreationForm[User]):
    token = forms.CharField(widget=forms.HiddenInput, required=False)


class InviteForm(forms.Form):
    who = forms.CharField(label="For whom", max_length=100, required=False)
    role = forms.ChoiceField(choices=[("reviewer", "Reviewer"), ("maintainer", "Maintainer")])


@never_cache
def join_team(request: HttpRequest) -> HttpResponse:
    form = JoinForm(request.POST or None)
    form.fields["username"].help_text = ""
    form.fields["password1"].help_text = "At least ten characters."
    form.fields["password2"].help_text = ""
    if form.is_valid():
        user = form.save(commit=False)
        try:
            invitations.accept_invitation(form.cleaned_data["token"], user)
        except InputError as error:
            form.add_error(None, error.detail)
        else:
            login(request, user, "django.contrib.auth.backends.ModelBackend")
            return redirect("/staff/")
    return render(request, "team/join.html", {"form": form})


@never_cache
@maintainer_required
def show_team(request: HttpRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        path = invitations.create_invitation(
            as_maintainer=form.cleaned_data["role"] == "maintainer",
            label=form.cleaned_data["who"],
            created_by=get_staff_user(request),
        )
        # Redirect, so that a reload repeats a GET. The session holds the link until it is shown.
        request.session[INVITATION_SESSION_KEY] = request.build_absolute_uri(path)
        return redirect("team:list")
    context = {
        "form": form,
        "link": request.session.pop(INVITATION_SESSION_KEY, ""),
        "days": invitations.VALID_DAYS,
        "members": User.objects.order_by("-is_active", "username"),
        "invitations": invitations.get_valid_invitations().order_by("expires_at"),
    }
    return render(request, "team/list.html", context)


@maintainer_required
@require_POST
def change_role(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        invitations.set_role(get_object_or_404(User, pk=pk), request.POST.get("role", ""))
    except InputError as error:
        messages.error(request, error.detail)
    return redirect("/staff/" if request.user.pk == pk else "team:list")


@maintainer_required
@require_POST
def revoke_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    Invitation.objects.filter(pk=pk).delete()
    return redirect("team:list")
