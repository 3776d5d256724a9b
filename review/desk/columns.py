"""Word-level alignment of texts with the prompt.

A prompt of n words has 2n + 1 columns: odd indices hold its words, even indices insertions.
"""

from dataclasses import dataclass

import regex

from collector.speech.text.alignment import align_words
from collector.speech.text.normalisation import Language, join_words, split_words

WORD_WITH_PUNCTUATION = regex.compile(r"(\p{P}*)(.*?)(\p{P}*)", regex.DOTALL)


@dataclass(frozen=True)
class Cell:
    text: str = ""
    differs: bool = False


def align_to_columns(prompt: str, text: str, language: Language) -> list[Cell]:
    cells = [Cell()] * (2 * len(split_words(prompt)) + 1)
    column = 0
    for pair in align_words(prompt, text, language):
        if pair.kind == "insertion":
            cells[column] = Cell(join_words([cells[column].text, pair.heard]), True)
        else:
            cells[column + 1] = Cell(pair.heard, pair.kind != "match")
            column += 2 * len(split_words(pair.expected))
    return cells


def replace_word(prompt: str, reference: str, column: int, word: str, language: Language) -> str:
    """Return `reference` with `word` at index `column`, keeping its punctuation."""
    words = [cell.text for cell in align_to_columns(prompt, reference, language)]
    if column >= len(words):
        return reference
    before, _, after = _split_punctuation(words[column])
    if bare := _split_punctuation(word)[1]:
        words[column] = before + bare + after
    else:
        words[column] = ""
        previous = max((index for index in range(column) if words[index]), default=None)
        if previous is not None and not _split_punctuation(words[previous])[2]:
            words[previous] += after
    return join_words(words)


def _split_punctuation(word: str) -> tuple[str, ...]:
    match = WORD_WITH_PUNCTUATION.fullmatch(word)
    return match.groups() if match else ("", word, "")
