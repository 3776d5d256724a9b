from django.contrib.auth.views import LoginView, LogoutView, PasswordChangeView
from django.urls import path

from collector.web.roles import reviewer_required
from review.team import views

app_name = "team"
urlpatterns = [
    path("staff/sign-in/", LoginView.as_view(template_name="team/sign_in.html"), name="login"),
    path("staff/sign-out/", LogoutView.as_view(), name="logout"),
    path("staff/join/", views.join_team, name="join"),
    path(
        "staff/password/",
        reviewer_required(
            PasswordChangeView.as_view(template_name="team/password.html", success_url="/staff/")
        ),
        name="password",
    ),
    path("staff/team/", views.show_team, name="list"),
    path("staff/team/members/<int:pk>/", views.change_role, name="role"),
    path("staff/team/invitations/<int:pk>/revoke/", views.revoke_invitation, name="revoke"),
]
