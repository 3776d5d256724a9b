"""The writing direction of a language, derived from its script."""

from babel.core import get_global
from fontTools.unicodedata import script_horizontal_direction


def get_text_direction(language: str) -> str:
    """Return "rtl" or "ltr" for the script in the tag `language`, or else its usual script."""
    code, *subtags = language.replace("_", "-").split("-")
    code = code.lower()
    likely_tags = get_global("likely_subtags")
    keys = [*(f"{code}_{subtag.upper()}" for subtag in subtags), code]
    keys.append(get_global("language_aliases").get(code, ""))
    likely_tag = next((likely_tags[key] for key in keys if key in likely_tags), "")
    scripts = [tag for tag in [*subtags, *likely_tag.split("_")[1:]] if len(tag) == 4]
    return str(script_horizontal_direction(scripts[0].title(), "LTR")).lower() if scripts else "ltr"
