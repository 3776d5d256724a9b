"""Selection of the safeguard results that justify offering the speaker a retake."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from collector.speech.decision.parameters import MIN_RETAKE_SCORE

# In order of priority. Word errors are excluded, because heavy accents cause them too.
RETAKE_CODES = ("cut_off", "clipping", "repeat")


def select_retake_code(reasons: Iterable[Mapping[str, Any]]) -> str | None:
    """Return the code in the serialised `reasons` that justifies a retake, or None."""
    codes = {r["code"] for r in reasons if (r.get("score") or math.inf) >= MIN_RETAKE_SCORE}
    return next((code for code in RETAKE_CODES if code in codes), None)
