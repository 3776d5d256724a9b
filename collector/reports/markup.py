"""HTML and SVG construction that escapes plain strings, and Markdown escaping."""

import html
import re
from collections.abc import Iterator

# XML forbids these even when escaped, and one of them would blank a whole SVG file.
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_VOID_ELEMENTS = frozenset({"br", "hr", "img", "input", "link", "meta", "source", "wbr"})


class Html(str):
    """A string of safe markup, which Django templates do not escape."""

    __slots__ = ()

    def __html__(self) -> str:
        return self


def replace_invalid_characters(text: str) -> str:
    return _INVALID_XML_CHARACTERS.sub("\ufffd", text)


def join_html(*parts: object) -> Html:
    """Concatenate `parts`: escape all but `Html`, flatten sequences and iterators, skip None."""
    return Html("".join(_render_part(part) for part in parts))


def render_tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Render element `name`, omitting attributes that are None or False.

    `class_="x"` becomes `class="x"`, and `aria_label` becomes `aria-label`.
    """
    opening = name + "".join(
        f' {key.rstrip("_").replace("_", "-")}="{"" if value is True else _escape_value(value)}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(
        f"<{opening}>" if name in _VOID_ELEMENTS else f"<{opening}>{join_html(*children)}</{name}>"
    )


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with Markdown and HTML syntax escaped."""
    line = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    line = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)
    return re.sub(r"^([-+=])", r"\\\1", line)


def _escape_value(value: object) -> str:
    return html.escape(replace_invalid_characters(str(value)))


def _render_part(part: object) -> str:
    if part is None:
        return ""
    if isinstance(part, Html):
        return part
    if isinstance(part, list | tuple | Iterator):
        return join_html(*part)
    return _escape_value(part)
