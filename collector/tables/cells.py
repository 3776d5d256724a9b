"""Normalisation of cell values and column names."""

import re
import unicodedata

# Terminal colours, control characters other than tab and line break, and stray byte-order marks.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff]")
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")


def clean_cell(cell: str) -> str:
    if cell.isprintable() and "'" not in cell:  # nearly every cell
        return unicodedata.normalize("NFC", cell).strip()
    visible = _INVISIBLE.sub("", cell).replace("\xa0", " ")
    return _FORMULA_GUARD.sub("", unicodedata.normalize("NFC", visible).strip())


def normalise_key(word: str) -> str:
    """Return `word` NFKC-normalised and case-folded, without whitespace, "_" or "-"."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", clean_cell(word)).casefold())
