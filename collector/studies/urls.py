from django.urls import path

from collector.studies.public import api, page

API = "api/v1/studies/<slug:link>/"
TRIAL = f"{API}sitting/trials/<int:position>/"

app_name = "listening"
urlpatterns = [
    path("listen/<slug:link>/", page.show_listener_page, name="listen"),
    path(f"{API}listeners/", api.StartView.as_view(), name="start"),
    path(f"{API}sitting/", api.SessionView.as_view(), name="session"),
    path(f"{API}sitting/questionnaire/", api.QuestionnaireView.as_view(), name="questionnaire"),
    path(TRIAL, api.AnswerView.as_view(), name="answer"),
    path(f"{TRIAL}sounds/<int:number>/", api.SoundView.as_view(), name="sound"),
]
