"""Parse a response as a browser or spreadsheet would, to find executable content."""

import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

from PIL import Image

# A formula, which also closes a quoted attribute and each element that holds raw text.
MARKUP = """="' onx=1 ></script></title></textarea><x-mark>"""
FETCHED = {"src", "srcset", "action", "formaction", "poster", "data"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def find_injections(response):
    kind = response.get("Content-Type", "").partition(";")[0]
    if response.status_code >= 500:
        yield f"status {response.status_code}"
    if response["X-Content-Type-Options"] != "nosniff":
        yield "may be sniffed"
    if not response.body:
        return
    if kind in ("text/html", "image/svg+xml"):
        yield from _find_page_injections(response)
    if kind == "image/svg+xml":
        ElementTree.fromstring(response.body)
    elif kind == "image/png":
        Image.open(io.BytesIO(response.body)).load()
    elif kind == "text/csv":
        for row in csv.reader(io.StringIO(response.body.decode("utf-8-sig"))):
            yield from (f"formula {cell}" for cell in row if re.match(r"\s*([=+@]|-\D)", cell))


def _find_page_injections(response):
    directives = (each.split() for each in response["Content-Security-Policy"].split(";"))
    policy = {name: sources for name, *sources in directives}
    if policy["default-src"] != ["'none'"] or policy["base-uri"] != ["'none'"]:
        yield "an open policy"
    for name, sources in policy.items():
        allowed = "'none'|'self'|'sha256-.+'" + "|data:|blob:" * (name in ("img-src", "media-src"))
        yield from (f"{name} {each}" for each in sources if not re.fullmatch(allowed, each))

    page = Page(response.body.decode())
    if "&lt;x-mark" in page.text:
        yield "text escaped twice"
    for tag, attributes in page.elements:
        is_inline = tag == "script" and "src" not in attributes
        if tag == "x-mark" or (is_inline and attributes.get("type") != "application/json"):
            yield f"<{tag}>"
        if tag == "style" and "sha256" not in policy["style-src"][0]:
            yield "<style>"
        for name, value in attributes.items():
            is_fetched = name in FETCHED or (tag, name) == ("link", "href")
            is_elsewhere = is_fetched and re.match(r"(https?:)?//(?!testserver/)", value or "")
            is_script = name == "href" and value.startswith("javascript:")
            if name == "style" or name.startswith("on") or is_elsewhere or is_script:
                yield f"<{tag} {name}>"
