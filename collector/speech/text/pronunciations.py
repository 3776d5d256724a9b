"""Dictionary lookup of Japanese and Mandarin pronunciations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate

from sudachipy import Dictionary, SplitMode

MANDARIN_LANGUAGES = {"zh", "cmn"}
MAX_ANALYSED_WORDS = 2_000  # Sudachi rejects input over 48 kB


@dataclass(frozen=True)
class Morpheme:
    """A Japanese morpheme over the words `start` to `end`. `readings[0]` fits the context."""

    start: int
    end: int
    normalised_form: str
    readings: tuple[str, ...]


def iterate_morphemes(words: Sequence[str]) -> Iterator[Morpheme]:
    """Yield the shortest and the longest morphemes of the normalised Japanese `words`."""
    words = words[:MAX_ANALYSED_WORDS]
    offsets = accumulate(map(len, words), initial=0)
    indices = {offset: index for index, offset in enumerate(offsets)}
    # A tokenizer is not thread-safe, and is cheap to create.
    for compound in _load_dictionary().tokenizer(SplitMode.C).tokenize("".join(words)[:10_000]):
        for morpheme in (compound, *compound.split(SplitMode.A, add_single=False)):
            start, end = indices.get(morpheme.begin()), indices.get(morpheme.end())
            if start is not None and end is not None and start < end:
                others = _look_up_readings(morpheme.surface(), morpheme.part_of_speech()[:2])
                readings = dict.fromkeys(filter(None, (morpheme.reading_form(), *others)))
                yield Morpheme(start, end, morpheme.normalized_form(), tuple(readings))


@lru_cache(maxsize=4096)
def _look_up_readings(surface: str, part_of_speech: tuple[str, ...]) -> tuple[str, ...]:
    entries = _load_dictionary().lookup(surface)
    return tuple(
        entry.reading_form() for entry in entries if entry.part_of_speech()[:2] == part_of_speech
    )


@cache
def _load_dictionary() -> Dictionary:
    return Dictionary(dict="small")


def get_pinyin(words: Sequence[str]) -> list[str]:
    """Return the pinyin and tone in context of each of `words`, or "" if it is not a character."""
    from pypinyin import Style, lazy_pinyin  # its dictionaries take 50 MB

    text = "".join(word if len(word) == 1 else " " for word in words)
    return lazy_pinyin(text, Style.TONE3, errors=lambda other: [""] * len(other))
