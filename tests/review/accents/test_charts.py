import re

from django.urls import reverse

from review.accents.areas import AreaVowel, build_area_charts, expand_words
from tests.review.accents.test_release_charts import MeasuredVowel, measured, release

__all__ = ["measured", "release"]


def test_a_word_expands_to_its_vowels():
    names = ["rainbow 2", "rain", "rainbow 1", "rainbows 1", "bath"]
    expected = ["bath", "rainbow 1", "rainbow 2", "zorb"]
    assert expand_words(["bath", "rainbow", "rainbow 2", "zorb"], names) == expected


def test_the_page_and_the_table_chart_every_vowel_of_a_word(measured, as_maintainer):
    MeasuredVowel.objects.filter(name="heed").update(name="rainbow 1")
    MeasuredVowel.objects.filter(name="hod").update(name="rainbow 2")
    page, table = (
        as_maintainer.get(reverse(f"accents:{view}", args=[measured.pk]), {"words": "rainbow"}).text
        for view in ("charts", "table")
    )
    assert "Nobody was measured" not in page
    assert all(name in text for name in ("rainbow 1", "rainbow 2") for text in (page, table))


def test_the_page_explains_an_unpublished_area(measured, as_maintainer):
    measured.entries.filter(region="SW1").update(region="")
    page = as_maintainer.get(reverse("accents:charts", args=[measured.pk])).text
    assert "Area not published" in page and "fewer than five" in page


def test_small_difference_does_not_span_chart_axes():
    vowels = [
        AreaVowel(area, "cup", 5, (600, 1200), (z, z)) for area, z in [("A", 0.5), ("B", 0.53)]
    ]
    charts = build_area_charts(vowels, ["cup"], {"A": 5, "B": 5})
    first_x, second_x = (float(re.search(r'cx="([\d.]+)"', chart.svg)[1]) for chart in charts)
    assert 0 < abs(first_x - second_x) < 10
