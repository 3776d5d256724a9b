import base64
import hashlib
import re

from django.template import Context, Template

from collector.reports import document
from collector.reports.markup import render_tag

TEXT = '<img src=x onerror="alert(1)">'


def test_strings_are_escaped_in_every_position():
    html = document.render_document(
        TEXT,
        document.render_section(
            TEXT, TEXT, document.render_table([TEXT], [[TEXT, [TEXT]]], caption=TEXT), id=TEXT
        ),
        document.render_statistics([(TEXT, TEXT)]),
        lead=TEXT,
    )
    assert "<img" not in html
    assert html.count("&lt;img src=x onerror=&quot;") == 13


def test_the_policy_allows_the_documents_own_style():
    style = re.search("<style>(.*)</style>", document.render_document("Title"), re.DOTALL)[1]
    assert (
        base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
        in document.CONTENT_SECURITY_POLICY
    )


def test_templates_do_not_escape_html_instances():
    assert Template("{{ x }}").render(Context({"x": render_tag("b", "<")})) == "<b>&lt;</b>"
