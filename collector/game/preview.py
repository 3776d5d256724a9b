"""Open Graph preview images for a campaign and for a shared score."""

import colorsys
from functools import lru_cache
from io import BytesIO

from PIL import Image, ImageColor

from collector.game.text_drawing import SANS, SANS_BOLD, SERIF, SERIF_BOLD, Canvas, Words

WIDTH, HEIGHT = 1200, 630
MARGIN = 64
SCORE_WIDTH = 470  # of the coloured column
BRAND = "#b93d18"
BACKGROUND, FOREGROUND, MUTED = "#faf5ec", "#281f19", "#685a4e"


@lru_cache(maxsize=64)
def render_invitation_image(*, name: str, colour: str, language: str, title: str) -> bytes:
    image = Image.new("RGB", (WIDTH, HEIGHT), _darken_colour(colour))
    canvas = Canvas(image, language, BACKGROUND)
    canvas.draw_text(name, (MARGIN, MARGIN, WIDTH - MARGIN, 130), SANS_BOLD, 40, BACKGROUND)
    canvas.draw_text(title, (MARGIN, 170, WIDTH - MARGIN, 480), SERIF_BOLD, 84, BACKGROUND)
    canvas.draw_wave((MARGIN, 480), 540, 16, BACKGROUND)
    return _encode_png(image)


@lru_cache(maxsize=64)
def render_score_image(
    *,
    name: str,
    colour: str,
    language: str,
    points: int,
    unit: str,
    challenge: str,
    quotes: tuple[tuple[str, Words], ...],
) -> bytes:
    """Return a PNG of `points` beside `quotes` (heading, words), or beside `challenge`."""
    image = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
    canvas = Canvas(image, language, _darken_colour(colour))
    canvas.draw.rectangle((0, 0, SCORE_WIDTH, HEIGHT), fill=canvas.accent)
    right = SCORE_WIDTH - MARGIN // 2
    canvas.draw_text(name, (MARGIN, MARGIN, right, 160), SANS_BOLD, 36, BACKGROUND)
    canvas.draw_text(str(points), (MARGIN, 180, right, 430), SERIF_BOLD, 170, BACKGROUND)
    canvas.draw_text(unit, (MARGIN, 385, right, 450), SANS, 42, BACKGROUND)
    canvas.draw_wave((MARGIN, SCORE_WIDTH - MARGIN), 540, 12, BACKGROUND)
    left, right = SCORE_WIDTH + MARGIN, WIDTH - MARGIN
    if not quotes:
        canvas.draw_text(challenge, (left, 190, right, HEIGHT - MARGIN), SERIF_BOLD, 64, FOREGROUND)
    for top, (heading, words) in zip((MARGIN, 330), quotes, strict=False):
        canvas.draw_text(heading, (left, top, right, top + 40), SANS_BOLD, 26, MUTED)
        canvas.draw_text(words, (left, top + 46, right, top + 245), SERIF, 44, FOREGROUND)
    return _encode_png(image)


def _darken_colour(colour: str) -> str:
    """Return `colour` with its luma capped for contrast with light text."""
    red, green, blue = (part / 255 for part in ImageColor.getrgb(colour or BRAND)[:3])
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    luma = 0.3 * red + 0.59 * green + 0.11 * blue
    darkened = colorsys.hsv_to_rgb(hue, saturation, value * min(1, 0.36 / max(luma, 0.01)))
    return "#" + bytes(round(255 * part) for part in darkened).hex()


def _encode_png(image: Image.Image) -> bytes:
    file = BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
