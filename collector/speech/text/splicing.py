"""Word replacement that preserves a text's punctuation and capitalisation."""

from collections.abc import Sequence

from collector.speech.text.normalisation import normalise_text, split_punctuation
from collector.speech.text.writing_systems import to_upper


def splice_words(steps: Sequence[tuple[str, str]], language_code: str = "") -> list[str]:
    """Return the output word, or "", for each (original, replacement) pair in `steps`."""
    words: list[str] = []
    for original, replacement in steps:
        prefix, _, suffix = split_punctuation(original)
        # A word that was first and no longer is takes its case from the other text.
        is_displaced = original and words and all(not earlier for earlier, _ in steps[: len(words)])
        is_unchanged = not is_displaced and normalise_text(
            original, language_code
        ) == normalise_text(replacement, language_code)
        words.append(
            original
            if is_unchanged
            else prefix + split_punctuation(replacement)[1] + suffix
            if replacement
            else ""
        )
    result_indices = [index for index, word in enumerate(words) if word]
    original_indices = [index for index, (original, _) in enumerate(steps) if original]
    if not result_indices or not original_indices:
        return words

    # The closing mark belongs to the sentence's last word, and the capital to its first.
    closing = split_punctuation(steps[original_indices[-1]][0])[2]
    if original_indices[-1] < result_indices[-1]:
        words[original_indices[-1]] = "".join(split_punctuation(words[original_indices[-1]])[:2])
    words[result_indices[-1]] = "".join(split_punctuation(words[result_indices[-1]])[:2]) + closing
    if split_punctuation(steps[original_indices[0]][0])[1][:1].isupper():
        prefix, word, suffix = split_punctuation(words[result_indices[0]])
        words[result_indices[0]] = prefix + to_upper(word[:1], language_code) + word[1:] + suffix
    return words
