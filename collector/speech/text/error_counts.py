"""Word and character error counts: as written, normalised and forgiving."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from collector.speech.text.alignment import align_words
from collector.speech.text.normalisation import TOKEN, Language, join_words, normalise_text
from collector.speech.text.writing_systems import OPTIONAL_SPACE_LANGUAGES, fold_variants

_DIGIT = re.compile(r"\d")
# A transcriber's or a recogniser's non-speech tag, such as [noise] or <unk>.
_TAG = re.compile(r"\[[^\[\]]{1,40}\]|<[^<>\s][^<>]{0,39}>")


class ErrorCounts(NamedTuple):
    """Edit distances from a reference, and the lengths of the reference."""

    word_errors: int
    word_count: int
    character_errors: int
    character_count: int


@dataclass(slots=True)
class TokenisedText:
    """`tokens` are as written, and `keys` has each token's normalised form, which may be empty."""

    tokens: list[str]
    keys: list[str]
    written: str
    words: list[str]
    normalised: str


def count_forgiving_errors(reference: str, hypothesis: str, language: Language) -> ErrorCounts:
    """Count `hypothesis`'s errors against `reference`, ignoring spelling and spoken variants."""
    respelled = respell_hypothesis(reference, hypothesis, language)
    counter = ErrorCounter(language)
    return count_normalised_errors(counter.tokenise(reference), counter.tokenise(respelled))


def count_written_errors(reference: TokenisedText, hypothesis: TokenisedText) -> ErrorCounts:
    text, other_text = reference.written, hypothesis.written
    return _count_edits(text.split(), other_text.split(), text, other_text)


def count_normalised_errors(reference: TokenisedText, hypothesis: TokenisedText) -> ErrorCounts:
    return _count_edits(
        reference.words, hypothesis.words, reference.normalised, hypothesis.normalised
    )


def _count_edits(
    words: Sequence[str], other_words: Sequence[str], text: str, other_text: str
) -> ErrorCounts:
    word_errors = Levenshtein.distance(words, other_words)
    character_errors = Levenshtein.distance(text, other_text) if word_errors else 0
    return ErrorCounts(word_errors, len(words), character_errors, len(text))


def respell_hypothesis(reference: str, hypothesis: str, language: Language) -> str:
    """Return `hypothesis` with the spelling of `reference` wherever the two are equivalent."""
    steps = align_words(reference, hypothesis, language)
    return join_words([step.expected if step.kind == "match" else step.heard for step in steps])


class ErrorCounter:
    """Tokenises and compares many texts of one language, with a cache per token."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._normalise_token = cache(lambda token: normalise_text(token, language.code))
        self._respell_span = cache(partial(respell_hypothesis, language=language))
        self._has_variants = cache(self._check_variants)
        self._spelling_words = {word for form in language.groups for word in form.split()}

    def tokenise(self, text: str) -> TokenisedText:
        written = text.split()
        tokens = TOKEN.findall(text) if _DIGIT.search(text) else written
        keys = list(map(self._normalise_token, tokens))
        words = " ".join(keys).split()
        return TokenisedText(tokens, keys, " ".join(written), words, join_words(words))

    def count_forgiving(
        self, reference: TokenisedText, hypothesis: TokenisedText, normalised: ErrorCounts
    ) -> ErrorCounts:
        """Refine the `normalised` counts: omit non-speech tags and match equivalent spellings."""
        if _TAG.search(reference.written) or _TAG.search(hypothesis.written):
            reference = self.tokenise(_TAG.sub(" ", reference.written))
            hypothesis = self.tokenise(_TAG.sub(" ", hypothesis.written))
            normalised = count_normalised_errors(reference, hypothesis)
        differing_keys = set(reference.keys).symmetric_difference(hypothesis.keys)
        has_variants = any(map(self._has_variants, differing_keys))
        if not has_variants and differing_keys.isdisjoint(self._spelling_words):
            return normalised
        # Aligning whole sentences is too slow for a benchmark, so only differing spans are.
        tokens = hypothesis.tokens.copy()
        for left, right in reversed(_find_differing_spans(reference.keys, hypothesis.keys)):
            if self._may_match(reference.keys[left], hypothesis.keys[right]):
                spans = " ".join(reference.tokens[left]), " ".join(tokens[right])
                tokens[right] = [self._respell_span(*spans)]
        respelled = self.tokenise(" ".join(tokens))
        return min(normalised, count_normalised_errors(reference, respelled))

    def _check_variants(self, key: str) -> bool:
        code = self._language.code
        return (
            code in ("ja", *OPTIONAL_SPACE_LANGUAGES)
            or " " in key  # a hyphenated word, or an unspaced script
            or bool(_DIGIT.search(key))
            or fold_variants(key, code) != key
        )

    def _may_match(self, reference_keys: list[str], hypothesis_keys: list[str]) -> bool:
        differing_keys = set(reference_keys).symmetric_difference(hypothesis_keys)
        return any(map(self._has_variants, differing_keys)) or bool(
            self._find_groups(reference_keys) & self._find_groups(hypothesis_keys)
        )

    def _find_groups(self, keys: list[str]) -> set[int]:
        """Return the indices of the spelling groups that have a form in `keys`."""
        return {
            group
            for start, key in enumerate(keys)
            if key in self._spelling_words
            for end in range(start + 1, len(keys) + 1)
            for group in self._language.groups.get(" ".join(keys[start:end]), ())
        }


def _find_differing_spans(left: list[str], right: list[str]) -> list[tuple[slice, slice]]:
    """Return the slices in which `left` and `right` differ, with one token of context."""
    spans: list[tuple[slice, slice]] = []
    for kind, start, end, other_start, other_end in Levenshtein.opcodes(left, right).as_list():
        if kind == "equal":
            continue
        start, other_start = max(0, start - 1), max(0, other_start - 1)
        if spans and start <= spans[-1][0].stop:
            start, other_start = (span.start for span in spans.pop())
        spans.append((slice(start, end + 1), slice(other_start, other_end + 1)))
    return spans
