from django.urls import path

from review.desk import api, moderation, views

API = "api/v1/desk"
CONTRIBUTOR = "staff/contributors/<uuid:contributor_id>"

app_name = "desk"
urlpatterns = [
    path("staff/", views.show_dashboard, name="dashboard"),
    path("staff/jobs/retry/", views.retry_jobs, name="retry"),
    path("staff/desk/", views.show_desk, name="desk"),
    path("staff/desk/<uuid:clip_id>/", views.show_desk, name="desk"),
    path("staff/guidelines/<slug:slug>/", views.edit_guidelines, name="guidelines"),
    path("staff/clips/", views.list_clips, name="clips"),
    path("staff/clips/<uuid:clip_id>/", views.show_clip, name="clip"),
    path("staff/clips/<uuid:clip_id>/audio/", views.serve_audio, name="audio"),
    path("staff/clips/<uuid:clip_id>/erase/", moderation.erase_clip, name="erase-clip"),
    path(f"{CONTRIBUTOR}/erase/", moderation.erase_contributor, name="erase-contributor"),
    path(f"{CONTRIBUTOR}/reject/", moderation.reject_contributor, name="reject-all"),
    path(
        "staff/rejections/<int:rejection_id>/undo/",
        moderation.undo_rejection,
        name="undo-rejection",
    ),
    path(f"{API}/claims/", api.claim_clips, name="api-claims"),
    path(f"{API}/claims/release/", api.release_claims, name="api-release"),
    path(f"{API}/clips/<uuid:clip_id>/open/", api.open_clip, name="api-open"),
    path(f"{API}/clips/<uuid:clip_id>/check/", api.check_draft, name="api-check"),
    path(f"{API}/clips/<uuid:clip_id>/decision/", api.submit_decision, name="api-decision"),
    path(f"{API}/clips/<uuid:clip_id>/undo/", api.undo_decision, name="api-undo"),
    path(f"{API}/clips/<uuid:clip_id>/skip/", api.skip_clip, name="api-skip"),
    path(f"{API}/clips/<uuid:clip_id>/unskip/", api.unskip_clip, name="api-unskip"),
    path(f"{API}/clips/<uuid:clip_id>/note/", api.add_note, name="api-note"),
    path(f"{API}/clips/<uuid:clip_id>/flag/", api.flag_prompt, name="api-flag"),
    path(f"{API}/clips/<uuid:clip_id>/variant/", api.add_variant, name="api-variant"),
]
