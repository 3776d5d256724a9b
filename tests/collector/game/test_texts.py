import gettext
import re

from babel.messages.pofile import read_po
from hypothesis import given
from hypothesis import strategies as st

from collector.game.texts import ENGLISH_TEXTS, get_default_texts, get_texts
from collector.web.texts import fill_placeholders, find_placeholders
from tests.support import ROOT

SWEDISH = ROOT / "frontend/locale/sv/LC_MESSAGES/django.po"


def test_swedish_catalogue_is_complete_and_compiled():
    with SWEDISH.open("rb") as source, SWEDISH.with_suffix(".mo").open("rb") as compiled:
        written = {m.id: m.string for m in read_po(source) if m.id and not m.fuzzy}
        in_use = gettext.GNUTranslations(compiled)

    assert written.keys() == set(ENGLISH_TEXTS.values())
    for english, swedish in written.items():
        assert swedish == in_use.gettext(english)
        assert find_placeholders(swedish) == find_placeholders(english)
    assert get_default_texts("sv-FI") == {key: written[text] for key, text in ENGLISH_TEXTS.items()}


def test_overrides_replace_defaults_unless_blank():
    texts = get_texts("de", {"read_send": "Senden", "read_stop": " ", "unknown": "x"})

    assert texts == ENGLISH_TEXTS | {"read_send": "Senden"}


@given(st.text(), st.text())
def test_fill_placeholders_leaves_other_braces_unchanged(around, value):
    assert fill_placeholders(f"{around} {{points}} {{0.real}}", points=value).endswith(
        f" {value} {{0.real}}"
    )


def test_templates_and_scripts_use_only_existing_text_keys():
    source = "".join(path.read_text() for path in ROOT.glob("frontend/*/game/**/*.*"))
    payload = set(re.findall(r'(?:\bt\.|\bgetText\("|\bsetText\("[\w-]+", ")(\w+)', source))

    assert len(payload) > 80 and payload <= ENGLISH_TEXTS.keys()
