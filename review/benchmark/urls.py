from django.urls import path

from review.benchmark import public, views

app_name = "benchmark"
urlpatterns = [
    path("staff/benchmarks/", views.list_benchmarks, name="list"),
    path("staff/benchmarks/<int:pk>/", views.show_benchmark, name="detail"),
    path("staff/benchmarks/<int:pk>/publish/", views.publish_benchmark, name="publish"),
    path("staff/benchmarks/<int:pk>/retry/", views.retry_benchmark, name="retry"),
    path("staff/benchmarks/<int:pk>/delete/", views.delete_benchmark, name="delete"),
    path("staff/benchmarks/<int:pk>/runs/<int:run_pk>/remove/", views.remove_model, name="remove"),
    path("benchmarks/", public.list_public_benchmarks, name="index"),
    path("benchmarks/<int:pk>/", public.show_report, name="page"),
    path("benchmarks/<int:pk>/report.html", public.download_report, name="report"),
    path("benchmarks/<int:pk>/results.json", public.download_results, name="results"),
    path("benchmarks/<int:pk>/figures/<slug:name>.svg", public.download_figure, name="figure"),
    path("benchmarks/<int:pk>/clips/<uuid:clip_id>.flac", public.serve_audio, name="audio"),
]
