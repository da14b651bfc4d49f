"""An SVG chart of each row's ratio to the fastest peer, against its bar."""

from math import ceil
from xml.sax.saxutils import escape

from results import Result

WIDTH, LEFT, RIGHT, TOP, PITCH = 820, 240, 150, 76, 26
MET, SHORT, INK, FAINT, GRID = "#2f6fb3", "#e0912f", "#1f2328", "#656d76", "#d8dee4"
LEGEND = [(0, 14, MET, "met"), (70, 14, SHORT, "short"), (150, 2, INK, "bar")]


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def chart(results: list[Result]) -> str:
    shown = [(result, result.ratio) for result in results if result.ratio and not result.twin]
    most = ceil(max((max(ratio, result.row.bar) for result, ratio in shown), default=1))
    scale = (WIDTH - LEFT - RIGHT) / most
    bottom = TOP + PITCH * len(shown)
    height = bottom + 32

    title = text(16, 28, "Speed, relative to the fastest peer")
    parts = [box(0, 0, WIDTH, height, "white"), f'<g font-size="15" font-weight="bold">{title}</g>']
    for indent, width, colour, meaning in LEGEND:
        parts += [box(LEFT + indent, 46, width, 14, colour), text(LEFT + indent + width + 6, 58, meaning)]
    for tick in range(0, most + 1, ceil(most / 8)):
        x = LEFT + tick * scale
        parts += [box(x, TOP, 1, bottom - TOP, GRID), text(x, bottom + 18, f"{tick}x", "middle", FAINT)]
    for place, (result, ratio) in enumerate(shown):
        y = TOP + PITCH * place
        parts += [
            text(LEFT - 10, y + 17, result.row.label, "end"),
            box(LEFT, y + 6, ratio * scale, 14, MET if result.met else SHORT),
            box(LEFT + result.row.bar * scale - 1, y + 3, 2, 20, INK),
            text(WIDTH - RIGHT + 50, y + 17, f"{ratio:.2f}x", "end"),
        ]
        if result.share:
            parts.append(text(WIDTH - 12, y + 17, f"{result.share:.0%} of limit", "end", FAINT))
    frame = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>\n"])
