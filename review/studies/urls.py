from django.urls import path

from review.studies import actions, views

STUDY = "staff/studies/<int:pk>/"

app_name = "studies"
urlpatterns = [
    path("staff/studies/", views.list_studies, name="list"),
    path("staff/studies/new/", views.create_study, name="new"),
    path(STUDY, views.show_setup, name="study"),
    path(f"{STUDY}add/<slug:step>/", views.add_material, name="add"),
    path(f"{STUDY}settings/", views.edit_settings, name="settings"),
    path(f"{STUDY}texts/", views.edit_texts, name="texts"),
    path(f"{STUDY}listeners/", views.list_listeners, name="listeners"),
    path(f"{STUDY}results/", views.show_results, name="results"),
    path(f"{STUDY}report/", views.show_report, name="report"),
    path(f"{STUDY}<slug:name>.csv", views.download_table, name="table"),
    path(f"{STUDY}conditions/<int:condition>/stimuli.zip", views.download_stimuli, name="export"),
    path(f"{STUDY}conditions/<int:condition>/remove/", actions.remove_condition, name="remove"),
    path(f"{STUDY}do/<slug:action>/", actions.run_action, name="action"),
    path(f"{STUDY}preview/", actions.start_preview, name="preview"),
    path(f"{STUDY}reapply/", actions.reapply_rules, name="reapply"),
    path(
        f"{STUDY}listeners/<int:listener>/origin/", actions.override_origin, name="override_origin"
    ),
    path(f"{STUDY}delete/", actions.delete_study, name="delete"),
]
