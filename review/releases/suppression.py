"""Suppression of speaker details that fewer than `ANONYMITY_THRESHOLD` contributors share."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from unicodedata import normalize

from collector.corpus.anonymity import ANONYMITY_THRESHOLD


def suppress_rare_values[Key](values: Mapping[Key, str]) -> dict[Key, str]:
    """Return `values`, with "" for each value that occurs less often than the threshold.

    Spellings that differ in case or spacing count together and are replaced by the most common one,
    because a rare spelling would identify its contributor.
    """
    normalised = {key: normalize("NFC", " ".join(value.split())) for key, value in values.items()}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for value in sorted(normalised.values()):
        spellings[value.casefold()][value] += 1
    published = {
        folded: counts.most_common(1)[0][0] if counts.total() >= ANONYMITY_THRESHOLD else ""
        for folded, counts in spellings.items()
    }
    return {key: published[value.casefold()] for key, value in normalised.items()}
