from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

handler500 = "collector.operations.views.handle_server_error"

urlpatterns = [
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("", include("collector.operations.urls")),
    path("", include("review.team.urls")),
    path("", include("review.desk.urls")),
    path("", include("review.campaigns.urls")),
    path("", include("review.releases.urls")),
    path("", include("review.benchmark.urls")),
    path("", include("review.accents.urls")),
    path("", include("review.studies.urls")),
    path("", include("collector.studies.urls")),
    path("", include("collector.game.urls")),
]
