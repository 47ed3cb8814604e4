"""Draws the demo's posters. Each is a small SVG picture inside its own address, so it needs no file and no server."""

import colorsys
import random
import textwrap
from collections.abc import Callable
from html import escape
from urllib.parse import quote

_WIDTH, _HEIGHT = 200, 300

Shade = Callable[[float], str]
"""The poster's colour at a lightness from 0 to 1."""


def _hills(chance: random.Random, shade: Shade) -> str:
    shapes = f"<circle cx='{chance.randint(50, 150)}' cy='{chance.randint(65, 95)}' r='30' fill='#fff6dc'/>"
    for layer in range(4):
        left, bend, middle, right = (125 + 28 * layer + chance.randint(-22, 22) for _ in range(4))
        shapes += (
            f"<path d='M0 {left}Q50 {bend - 30} 100 {middle}T200 {right}V300H0' fill='{shade(0.5 - 0.12 * layer)}'/>"
        )
    return shapes


def _planets(chance: random.Random, shade: Shade) -> str:
    x, y = chance.randint(75, 125), chance.randint(90, 125)
    shapes = f"<path d='M0 0H200V300H0' fill='{shade(0.14)}'/>"
    for _ in range(10):
        shapes += f"<circle cx='{chance.randrange(200)}' cy='{chance.randrange(210)}' r='1.2' fill='#fff'/>"
    shapes += f"<circle cx='{x}' cy='{y}' r='{chance.randint(38, 52)}' fill='{shade(0.6)}'/>"
    tilt = f"transform='rotate({chance.randint(-35, 35)} {x} {y})'"
    return shapes + f"<ellipse cx='{x}' cy='{y}' rx='84' ry='15' fill='none' stroke='#fff' stroke-width='3' {tilt}/>"


def _skyline(chance: random.Random, shade: Shade) -> str:
    shapes = f"<circle cx='{chance.randint(40, 160)}' cy='{chance.randint(45, 75)}' r='22' fill='#fff6dc'/>"
    for layer in range(3):
        roofs = "".join(f"V{90 + 42 * layer + chance.randrange(55)}h{chance.randint(20, 36)}" for _ in range(10))
        shapes += f"<path d='M0 300{roofs}V300' fill='{shade(0.46 - 0.16 * layer)}'/>"
    return shapes


def _rings(chance: random.Random, shade: Shade) -> str:
    x, y = chance.randint(40, 160), chance.randint(60, 130)
    shapes = f"<path d='M0 0H200V300H0' fill='{shade(0.16)}'/>"
    for ring in range(5):
        shapes += f"<circle cx='{x}' cy='{y}' r='{112 - 23 * ring}' fill='{shade(0.26 + 0.14 * ring)}'/>"
    return shapes


_SCENES = {
    **dict.fromkeys(("nature", "hiking", "adventure", "drama", "folk", "history"), _hills),
    **dict.fromkeys(("science fiction", "science", "electronic"), _planets),
    **dict.fromkeys(("crime", "horror", "news", "thriller"), _skyline),
}


def poster_address(title: str, genre: str) -> str:
    """The genre settles the scene, and the title its colours and shapes."""
    chance = random.Random(title)
    hue = chance.random()

    def shade(lightness: float) -> str:
        colour = colorsys.hls_to_rgb((hue + lightness / 5) % 1, lightness, 0.55)
        return "#" + bytes(round(255 * part) for part in colour).hex()

    lines = textwrap.wrap(title.upper(), 12)
    words = "".join(
        f"<text x='100' y='{_HEIGHT - 2 - 24 * (len(lines) - at)}'>{escape(line)}</text>"
        for at, line in enumerate(lines)
    )
    picture = (
        f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {_WIDTH} {_HEIGHT}'>"
        f"<path d='M0 0H200V300H0' fill='{shade(0.7)}'/>{_SCENES.get(genre, _rings)(chance, shade)}"
        f"<g fill='#fff' font-family='sans-serif' font-size='20' font-weight='700' text-anchor='middle'>"
        f"{words}</g></svg>"
    )
    return "data:image/svg+xml," + quote(picture, safe="'=/:")
