from django.urls import path

from review.accents import views

app_name = "accents"
urlpatterns = [
    path("staff/accents/", views.list_releases, name="list"),
    path("staff/accents/<int:pk>/", views.show_charts, name="charts"),
    path("staff/accents/<int:pk>/vowels.csv", views.download_table, name="table"),
]
