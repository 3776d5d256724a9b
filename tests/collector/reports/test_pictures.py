import re
from xml.etree import ElementTree

import pytest
from babel import Locale

from collector.reports.figures import render_interval_chart
from collector.reports.maps import LegendEntry, Point, render_country_map
from collector.reports.outlines import get_territories
from collector.reports.svg import make_standalone
from collector.stats.intervals import Estimate

HOSTILE = '</text><script>alert("$x^$")\x07&'
# Codes that are no country of ISO 3166: groups, private use and reserved islands.
NOT_COUNTRIES = {"AC", "CP", "CQ", "DG", "EA", "EU", "EZ", "IC", "QO", "TA", "UN", "XA", "XB", "ZZ"}


def render_example_chart(label="a"):
    series = {label: [Estimate(0.2, 0.1, 0.3), None], "_b": [Estimate(0.5), Estimate(0.1, 0, 0.2)]}
    return render_interval_chart(
        [label, "漢字"], series, title=label, axis_label=label, percent=True
    )


def find_circles(svg):
    return ElementTree.fromstring(svg).findall(".//{*}circle")


@pytest.mark.parametrize(
    "draw",
    [
        render_example_chart,
        lambda text: render_country_map(
            "SE", [Point(59, 18, 3, text)], title=text, size_legend=text, keys=[LegendEntry(text)]
        ),
    ],
)
def test_labels_are_escaped_and_no_inline_style_is_used(draw):
    root = ElementTree.fromstring(make_standalone(draw(HOSTILE)))
    assert not {element.tag.partition("}")[2] for element in root.iter()} & {"script", "style"}
    assert not any("style" in element.attrib for element in root.iter())
    assert HOSTILE.replace("\x07", "\ufffd") in [text.text for text in root.findall(".//{*}text")]


def test_chart_is_deterministic_and_has_unique_ids():
    assert render_example_chart() == render_example_chart()
    one, other = (set(re.findall(r' id="(\w+)"', render_example_chart(label))) for label in "ab")
    assert set(re.findall(r'(?:href="|url\()#(\w+)', render_example_chart())) <= one
    assert one
    assert not one & other


def test_every_country_has_a_map_under_40_kb():
    codes = {code for code in Locale("en").territories if code.isalpha()} - NOT_COUNTRIES
    assert [code for code in codes if not get_territories(code)] == []
    assert max(len(render_country_map(code, title=code)) for code in codes) < 40_000


def test_north_is_up_and_area_follows_weight():
    kiruna, malmo = find_circles(
        render_country_map("se", [Point(67.9, 20.2, 4), Point(55.6, 13)], title="")
    )
    assert float(kiruna.get("cy")) < 100 < 550 < float(malmo.get("cy"))
    assert float(kiruna.get("cx")) > float(malmo.get("cx"))
    assert float(kiruna.get("r")) == 2 * float(malmo.get("r"))


def test_overseas_point_gets_an_inset_without_rescaling_the_mainland():
    paris, reunion = Point(48.9, 2.3), Point(-21.1, 55.5)
    alone, both = (render_country_map("FR", each, title="") for each in ([paris], [paris, reunion]))
    assert find_circles(alone)[0].attrib == find_circles(both)[0].attrib
    assert (alone.count("<path"), both.count("<path")) == (1, 2)


@pytest.mark.parametrize(
    ("country", "point"), [("RU", (66, -173)), ("FJ", (-16.8, -179.9)), ("", (10, 10))]
)
def test_points_are_in_the_viewport_across_the_date_line_and_without_a_country(country, point):
    svg = render_country_map(country, [Point(*point)], title="")
    (dot,) = find_circles(svg)
    assert 0 < float(dot.get("cx")) < 400
    assert "<rect" not in svg
