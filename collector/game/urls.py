from django.urls import include, path, re_path

from collector.game import prompt_pages, sharing, views
from collector.game.api import access, me, rounds

app_name = "game"

ROUND = "rounds/<uuid:id>/"
ME = "campaigns/<slug:slug>/me/"
# With a closing slash only, so that Django still adds one where that leads somewhere.
ANY_OTHER = r"^(?P<rest>[\s\S]*)/$"

api = [
    path("rounds/", rounds.RoundsView.as_view(), name="rounds"),
    path(ROUND, rounds.RoundView.as_view(), name="round"),
    path(f"{ROUND}clips/<int:position>/", rounds.ClipView.as_view(), name="clip"),
    path(
        f"{ROUND}clips/<int:position>/correction/",
        rounds.CorrectionView.as_view(),
        name="correction",
    ),
    path(f"{ROUND}prompts/<int:position>/swap/", rounds.SwapView.as_view(), name="swap"),
    path(f"{ROUND}prompts/<int:position>/report/", rounds.ReportView.as_view(), name="report"),
    path("campaigns/<slug:slug>/", rounds.CampaignView.as_view(), name="about"),
    path("campaigns/<slug:slug>/places/", rounds.PlacesView.as_view(), name="places"),
    path(ME, me.ContributorDetailView.as_view(), name="me"),
    path(f"{ME}forget/", me.ClearCookieView.as_view(), name="forget"),
    path(f"{ME}archive/", me.ArchiveView.as_view(), name="archive"),
    path(f"{ME}clips/", me.OwnClipsView.as_view(), name="own_clips"),
    path(f"{ME}clips/<uuid:id>/", me.OwnClipView.as_view(), name="own_clip"),
    path(f"{ME}clips/<uuid:id>/audio/", me.OwnAudioView.as_view(), name="own_audio"),
    re_path(ANY_OTHER, access.respond_not_found, name="no_such_call"),
]

pages = [
    path("", views.show_play_page, name="campaign"),
    path("rounds/<uuid:id>/", views.show_result_page, name="result"),
    path("me/", views.show_private_page, name="mine"),
    path("map/", views.show_map, name="map"),
    path("map/<int:prompt_id>/", prompt_pages.show_variant_maps, name="variants"),
    path("images/<int:image_id>.webp", prompt_pages.serve_image, name="image"),
    path("top/", views.show_leaderboard, name="leaderboard"),
    path("s/<slug:share_id>/", sharing.show_share_page, name="share"),
    path("s/<slug:share_id>.png", sharing.serve_share_image, name="share_image"),
    path("preview.png", sharing.serve_invitation_image, name="invitation_image"),
    path("theme.css", views.serve_theme_css, name="theme"),
    re_path(ANY_OTHER, views.raise_not_found, name="missing"),
]

urlpatterns = [
    path("", views.show_landing_page, name="landing"),
    path("api/v1/", include(api)),
    path("c/<slug:slug>/", include(pages)),
]
