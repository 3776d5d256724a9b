"""Patterns: texts in which each `{a|b}` is a variable with the variants a and b."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from collector.errors import InputError
from collector.speech.text.error_counts import count_forgiving_errors
from collector.speech.text.normalisation import Language, normalise_text, split_words

SEPARATOR = "|"
MAX_VARIABLES = 6
MAX_VARIANTS = 40
MAX_VARIANT_LENGTH = 60

_VARIABLE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_UNMATCHED_WORD = "qxq"

# One variant per variable, in order. None means undetermined.
type Choices = Sequence[str | None]


@dataclass(frozen=True)
class Pattern:
    """A parsed pattern: N `variables` interleaved with N + 1 `literals`."""

    literals: tuple[str, ...]
    variables: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def parse(cls, source: str) -> Pattern:
        parts = _VARIABLE.split(source)
        return cls(tuple(parts[::2]), tuple(map(split_variants, parts[1::2])))

    @classmethod
    def from_variants(cls, variants: Sequence[str]) -> Pattern:
        return cls(("", ""), (tuple(variants),))

    def __str__(self) -> str:
        # A trailing separator keeps a variable with one variant distinct from literal braces.
        sources = [SEPARATOR.join(v if len(v) > 1 else (*v, "")) for v in self.variables]
        return self.expand([f"{{{source}}}" for source in sources])

    def expand(self, choices: Choices = ()) -> str:
        """Return the text with `choices` substituted; a missing choice is the first variant."""
        return self._expand_prefix(choices, len(self.variables))

    def substitute(self, choices: Choices, index: int, variant: str) -> str:
        """Return the text with `choices`, but with `variant` for the variable at `index`."""
        padded = [*choices, *[None] * (index - len(choices))]
        return self.expand([*padded[:index], variant, *padded[index + 1 :]])

    def get_word_slice(self, choices: Sequence[str], index: int) -> slice:
        """Return the word indices of the variable at `index` in `expand(choices)`."""
        prefix, variant = self._expand_prefix(choices, index), choices[index]
        return slice(len(split_words(prefix + variant[0])) - 1, len(split_words(prefix + variant)))

    def match_text(self, text: str, language: Language) -> list[str | None]:
        """Return the variant of each variable that `text` has in that position, or None.

        The longest matching variant wins, so "bread roll" does not count as "roll".
        """
        choices: list[str | None] = []
        for index, variants in enumerate(self.variables):
            matches = [v for v in variants if self._has_variant(text, choices, index, v, language)]
            words = {variant: f" {normalise_text(variant)} " for variant in matches}
            longest = max(matches, key=lambda variant: len(words[variant]), default=None)
            is_unique = longest and all(words[other] in words[longest] for other in matches)
            choices.append(longest if is_unique else None)
        return choices

    def validate(self) -> None:
        """Raise InputError if the pattern is malformed or exceeds a limit."""
        if any(set(literal) & set("{|}") for literal in self.literals):
            raise InputError("the text has a stray {, | or }. Write variants as {first|second}.")
        if len(self.variables) > MAX_VARIABLES:
            raise InputError(f"the text has more than {MAX_VARIABLES} variables.")
        for variants in self.variables:
            keys = [normalise_text(variant) for variant in variants]
            if not 0 < len(variants) <= MAX_VARIANTS:
                raise InputError(f"a variable needs 1 to {MAX_VARIANTS} variants.")
            for variant, key in zip(variants, keys, strict=True):
                if not key or len(variant) > MAX_VARIANT_LENGTH or set(variant) & set("{|}"):
                    raise InputError(
                        f"the variant “{variant[:MAX_VARIANT_LENGTH]}” must be words of at most "
                        f"{MAX_VARIANT_LENGTH} characters, without {{, | or }}."
                    )
                if keys.count(key) > 1:
                    raise InputError(f"the variant “{variant}” is listed twice.")

    def _expand_prefix(self, choices: Choices, variable_count: int) -> str:
        text = self.literals[0]
        for index, variants in enumerate(self.variables[:variable_count]):
            choice = choices[index] if index < len(choices) else None
            text += (choice or "".join(variants[:1])) + self.literals[index + 1]
        return text

    def _has_variant(
        self, text: str, choices: Choices, index: int, variant: str, language: Language
    ) -> bool:
        """Return whether each word of `variant` removes one error, compared with a dummy word."""
        word_count = len(split_words(variant))
        dummy_errors, errors = (
            count_forgiving_errors(self.substitute(choices, index, v), text, language).word_errors
            for v in (" ".join([_UNMATCHED_WORD] * word_count), variant)
        )
        return dummy_errors - errors >= word_count


def split_variants(source: str) -> tuple[str, ...]:
    """Split the `|`-separated list `source`, dropping empty items."""
    return tuple(filter(None, (" ".join(item.split()) for item in source.split(SEPARATOR))))


def join_choices(choices: Choices) -> str:
    """Serialise `choices`, with an empty item for None."""
    return SEPARATOR.join(choice or "" for choice in choices)


def split_choices(source: str) -> list[str | None]:
    return [choice or None for choice in source.split(SEPARATOR)]
