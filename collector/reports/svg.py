"""The SVG root element and palette of maps and figures.

Styling uses attributes only, which a strict Content-Security-Policy allows. The foreground is
`currentColor` on a transparent background, so inline SVG follows the page's colour scheme.
"""

from collector.reports.markup import Html, render_tag

FONT = "system-ui, sans-serif"

# Medium lightness gives enough contrast on both light and dark backgrounds.
BLUE = "#3380cc"
ORANGE = "#d9681e"
GREY = "#8a9099"
COLOURS = (BLUE, ORANGE, "#1b9e77", "#b065c0", "#a88a0c", "#d6517d", GREY)


def render_svg(
    *children: object, title: str, width: float, height: float, **attributes: object
) -> Html:
    """Render the `<svg>` element, with `title` as its accessible name."""
    return render_tag(
        "svg",
        render_tag("title", title),
        *children,
        xmlns="http://www.w3.org/2000/svg",
        role="img",
        width=round(width),
        height=round(height),
        font_family=FONT,
        fill="currentColor",
        **({"viewBox": f"0 0 {round(width)} {round(height)}"} | attributes),
    )


def make_standalone(svg: str) -> str:
    """Return `svg` with fixed foreground and background colours, for a file or an `<img>`."""
    background = render_tag("rect", width="100%", height="100%", fill="#fff")
    return svg.replace("<svg ", '<svg color="#1d2228" ', 1).replace(
        "</title>", f"</title>{background}", 1
    )
