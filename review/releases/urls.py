from django.urls import path

from review.releases import public, views

STAFF_PREFIX = "staff/releases/<int:pk>/"
PUBLIC_PREFIX = "datasets/<slug:campaign>/<str:version>/"

app_name = "releases"
urlpatterns = [
    path("staff/releases/", views.list_releases, name="list"),
    path("staff/releases/new/<slug:slug>/", views.create_release, name="new"),
    path(STAFF_PREFIX, views.show_release, name="detail"),
    path(STAFF_PREFIX + "builds/", views.start_build, name="build"),
    path(STAFF_PREFIX + "builds/<uuid:build_id>/remove/", views.remove_build, name="remove_build"),
    path(STAFF_PREFIX + "discard/", views.discard_release, name="discard"),
    path(STAFF_PREFIX + "show/", views.set_visibility, name="show"),
    path(STAFF_PREFIX + "copies/", views.start_upload, name="publish"),
    path(STAFF_PREFIX + "copies/<int:copy_id>/settle/", views.resolve_copy, name="settle"),
    path(STAFF_PREFIX + "links/", views.create_share_link, name="share"),
    path(STAFF_PREFIX + "links/<int:link_id>/revoke/", views.revoke_share_link, name="revoke"),
    path("staff/releases/export/<slug:slug>/", views.download_research_export, name="export"),
    path(
        "staff/releases/exports/<int:export_id>/settle/",
        views.resolve_research_export,
        name="settle_export",
    ),
    path("datasets/", public.list_datasets, name="datasets"),
    path("datasets/removed.txt", public.list_removals, name="removals"),
    path(PUBLIC_PREFIX, public.show_dataset, name="dataset"),
    path(PUBLIC_PREFIX + "<str:build_name>.tar", public.download_build, name="download"),
    path(
        PUBLIC_PREFIX + "<str:build_name>/<str:file_name>", public.download_build, name="document"
    ),
]
