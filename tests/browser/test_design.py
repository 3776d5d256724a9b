import pytest

from tests.support import ROOT
from tests.support.browser import find_axe_violations

pytestmark = pytest.mark.heavy

STYLE = (ROOT / "frontend" / "static" / "css" / "base.css").read_text()
SAMPLER = """<html lang="en"><title>Sampler</title><style>{style}</style><main><h1>Sampler</h1>
<p><a href="/">A link</a> <span class="muted">muted</span> <button class="primary">Go</button>
<p class="card"><a href="/">On a card</a> <span class="badge accent">Accent</span>
<p><span class="badge">Plain</span> <span class="badge good">Good</span>
<span class="badge warn">Warn</span> <span class="badge bad">Bad</span>
<span class="badge info">Info</span></main></html>"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_contrast_is_sufficient_for_any_campaign_colour(open_page, scheme):
    page = open_page(color_scheme=scheme)
    accents = set()
    for colour in ("#ffff00", "#00ff00", "#00ffff", "#0000ff", "#ff00ff", "#ffffff"):
        page.set_content(SAMPLER.format(style=f"{STYLE} :root {{ --brand: {colour} }}"))
        assert find_axe_violations(page) == [], colour
        accents.add(page.evaluate("getComputedStyle(document.links[0]).color"))
    assert len(accents) == 6
