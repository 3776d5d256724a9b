from django.urls import path

from collector.operations import hold_pages, views

app_name = "operations"
urlpatterns = [
    path("healthz", views.report_health, name="health"),
    path("metrics", views.export_metrics, name="metrics"),
    path("staff/removals/", hold_pages.supply_removals, name="removals"),
]
