"""Text layout for preview images: font fallback, line wrapping and direction."""

import math
import shutil
import subprocess
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from collector.speech.text.normalisation import join_words, split_words

SERIF, SERIF_BOLD = "DejaVuSerif", "DejaVuSerif-Bold"
SANS, SANS_BOLD = "DejaVuSans", "DejaVuSans-Bold"
MAX_WORD_COUNT = 300  # more than fit in any box

type Box = tuple[int, int, int, int]
type Words = tuple[tuple[str, bool], ...]  # (text, is_misheard) pairs
type Face = tuple[str, int]  # a font file, and the index of the face in it


class Token(NamedTuple):
    text: str
    is_misheard: bool
    face: Face


class Canvas:
    """A text renderer for an image. `language` selects the regional forms of Han characters."""

    def __init__(self, image: Image.Image, language: str, accent: str) -> None:
        self.draw = ImageDraw.Draw(image)
        self.language = language
        self.accent = accent

    def draw_text(self, text: str | Words, box: Box, font: str, max_size: int, colour: str) -> None:
        """Draw `text` at the largest size that fits `box`. Words without glyphs are omitted."""
        words = [(word, False) for word in split_words(text)] if isinstance(text, str) else text
        tokens = self._assign_faces(words[:MAX_WORD_COUNT], font)
        left, top, right, bottom = box
        for size in range(max_size, 15, -2):
            lines, leading = _wrap_tokens(tokens, size, right - left), round(size * 1.4)
            if len(lines) * leading <= bottom - top and all(
                _measure_tokens(line, size) <= right - left for line in lines
            ):
                break
        is_rtl = _is_right_to_left("".join(token.text for token in tokens))
        for index, line in enumerate(lines[: (bottom - top) // leading]):
            origin = (right if is_rtl else left, top + index * leading + size)
            self._draw_line(line, origin, size, colour, is_rtl=is_rtl)

    def draw_wave(self, span: Sequence[float], y: float, amplitude: int, colour: str) -> None:
        # Pillow does not antialias lines, so the wave is supersampled.
        scale, width = 4, max(3, amplitude // 2)
        start, end, half_height = min(span), max(span), amplitude + width
        mask = Image.new("L", (scale * max(1, round(end - start)), scale * 2 * half_height))
        points = [
            (x, scale * (half_height + amplitude * math.sin(x / scale / amplitude)))
            for x in range(0, mask.width, 2)
        ]
        ImageDraw.Draw(mask).line(points, 255, scale * width, joint="curve")
        self.draw.bitmap((round(start), round(y - half_height)), mask.reduce(scale), colour)

    def _draw_line(
        self, line: list[Token], origin: tuple[int, int], size: int, colour: str, *, is_rtl: bool
    ) -> None:
        (x, baseline), sign, count = origin, -1 if is_rtl else 1, 0

        def find_edges(start: int, end: int) -> tuple[float, float]:
            offset = _measure_tokens(line[:end], size)
            return x + sign * (offset - _measure_tokens(line[start:end], size)), x + sign * offset

        # A run of one face is drawn whole, so that bidirectional reordering applies within it.
        for face, group in groupby(line, lambda token: token.face):
            words = [token.text for token in group]
            position = (min(find_edges(count, count + len(words))), baseline)
            self.draw.text(position, join_words(words), colour, _load_font(face, size), "ls")
            count += len(words)
        for index, token in enumerate(line):
            if token.is_misheard:
                self.draw_wave(find_edges(index, index + 1), baseline + 0.3 * size, 3, self.accent)

    def _assign_faces(self, words: Sequence[tuple[str, bool]], font: str) -> list[Token]:
        faces, tokens = [_get_bundled_face(font), _get_bundled_face(SANS)], []
        for text, is_misheard in words:
            if not any(_has_glyphs(face, text) for face in faces):
                faces += _find_system_faces(text, self.language, is_bold="Bold" in font)
            if face := next((face for face in faces if _has_glyphs(face, text)), None):
                tokens.append(Token(text, is_misheard, face))
        return tokens


def _is_right_to_left(text: str) -> bool:
    classes = (unicodedata.bidirectional(character) for character in text)
    return next((each != "L" for each in classes if each in ("L", "R", "AL")), False)


def _wrap_tokens(tokens: list[Token], size: int, width: int) -> list[list[Token]]:
    lines: list[list[Token]] = []
    for token in tokens:
        if lines and _measure_tokens([*lines[-1], token], size) <= width:
            lines[-1].append(token)
        else:
            lines.append([token])
    return lines


def _measure_tokens(tokens: list[Token], size: int) -> float:
    width, previous = 0.0, ""
    for face, group in groupby(tokens, lambda token: token.face):
        text = join_words([token.text for token in group])
        # `join_words` decides whether a space separates this run from the previous one.
        width += _load_font(face, size).getlength(join_words([previous, text])[len(previous) :])
        previous = text
    return width


def _get_bundled_face(name: str) -> Face:
    """Return matplotlib's bundled font `name`, without importing matplotlib."""
    spec = find_spec("matplotlib")
    package_directory = Path(spec.origin if spec and spec.origin else "").parent
    return str(package_directory / f"mpl-data/fonts/ttf/{name}.ttf"), 0


@lru_cache(maxsize=1024)
def _find_system_faces(text: str, language: str, *, is_bold: bool) -> tuple[Face, ...]:
    """Return fontconfig's best match for the characters of `text`, if fontconfig is installed."""
    if not (executable := shutil.which("fc-match")):
        return ()
    charset = " ".join(f"{ord(character):x}" for character in set(text))
    pattern = f"sans-serif:charset={charset}:lang={language}:weight={200 if is_bold else 80}"
    command = [executable, "--format=%{index} %{file}", pattern]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    index, _, path = result.stdout.partition(" ")
    return ((path, int(index)),) if path else ()


@lru_cache(maxsize=64)
def _load_font(face: Face, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face[0], size, index=face[1])


def _has_glyphs(face: Face, text: str) -> bool:
    return all(_has_glyph(face, character) for character in text)


@lru_cache(maxsize=4096)
def _has_glyph(face: Face, character: str) -> bool:
    # The basic layout engine draws a lone combining mark without a dotted circle.
    font = _load_probe_font(face)
    is_format_character = unicodedata.category(character) == "Cf"
    return is_format_character or bytes(font.getmask(character)) != bytes(
        font.getmask("\U0010fffd")
    )


@lru_cache(maxsize=16)
def _load_probe_font(face: Face) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face[0], 16, index=face[1], layout_engine=ImageFont.Layout.BASIC)
