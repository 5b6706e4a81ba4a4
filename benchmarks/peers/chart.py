"""An SVG chart with a row for each model, and a mark for each peer's time over Lutra's."""

import math
from collections.abc import Iterator, Sequence
from xml.sax.saxutils import escape

from peers.results import Result, by_threads, name_threads

# Okabe and Ito's colours, which colour-blind readers can tell apart. The shapes differ too.
MARKS = [
    ("#0072b2", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z"),
    ("#d55e00", "M-4-4h8v8h-8z"),
    ("#e69f00", "M0-5.5l5 9.5h-10z"),
    ("#009e73", "M0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z"),
    ("#cc79a7", "M0 5.5l5-9.5h-10z"),
    ("#56b4e9", "M-1.8-5h3.6v3.2h3.2v3.6h-3.2v3.2h-3.6v-3.2h-3.2v-3.6h3.2z"),
    ("#000000", "M-5-1.8h10v3.6h-10z"),
    ("#f0e442", "M-1.8-5h3.6v10h-3.6z"),
]
INK, FAINT, BAND = "#1f2328", "#d0d7de", "#f6f8fa"
LABEL_WIDTH, PANEL_WIDTH, GAP = 130, 340, 30
TOP, ROW_HEIGHT, BOTTOM = 92, 26, 52
# One far-off peer would otherwise squeeze all the others together.
LARGEST_RATIO = 8


def text(x: float, y: float, words: str, anchor: str = "start", bold: bool = False) -> str:
    weight = ' font-weight="600"' if bold else ""
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width}" height="{height}" fill="{colour}"/>'


def mark(x: float, y: float, peer: int) -> str:
    colour, outline = MARKS[peer]
    place = f"translate({x:.1f} {y:.1f})"
    return f'<path transform="{place}" d="{outline}" fill="{colour}" fill-opacity="0.85"/>'


def row_middle(row: int) -> float:
    return TOP + (row + 0.5) * ROW_HEIGHT


def panel(left: float, results: Sequence[Result], low: float, high: float) -> Iterator[str]:
    def x_of(ratio: float) -> float:
        return left + PANEL_WIDTH * math.log(min(ratio, high) / low) / math.log(high / low)

    height = len(results) * ROW_HEIGHT
    yield text(left + PANEL_WIDTH / 2, TOP - 10, name_threads(results[0].threads), "middle", True)
    for row in range(0, len(results), 2):
        yield box(left, TOP + row * ROW_HEIGHT, PANEL_WIDTH, ROW_HEIGHT, BAND)
    for tick in (0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8):
        if low <= tick <= high:
            label = "Lutra" if tick == 1 else f"{'≥' * (tick == LARGEST_RATIO)}{tick:g}x"
            yield box(x_of(tick) - 0.5, TOP, 1, height, INK if tick == 1 else FAINT)
            yield text(x_of(tick), TOP + height + 16, label, "middle", tick == 1)
    for row, result in enumerate(results):
        for index, peer in enumerate(result.peers):
            if ratio := result.speed_up(peer):
                # Staggered, so that equal times do not hide each other.
                yield mark(x_of(ratio), row_middle(row) + 2.4 * (index - 3), index)


def document(width: float, height: float, parts: Sequence[str]) -> str:
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([start, *parts, "</svg>\n"])


def draw(results: Sequence[Result]) -> str:
    compared = {result.name for result in results if result.over_fastest()}
    results = [result for result in results if result.name in compared]
    ratios = [ratio for each in results for peer in each.peers if (ratio := each.speed_up(peer))]
    low = 0.9 * min([1, *ratios])
    high = min(1.1 * max([2, *ratios]), LARGEST_RATIO)
    groups = list(by_threads(results).values())
    width = LABEL_WIDTH + max(len(groups), 2) * (PANEL_WIDTH + GAP)
    height = TOP + max(map(len, groups), default=0) * ROW_HEIGHT + BOTTOM

    parts = [
        box(0, 0, width, height, "#fff"),
        text(16, 24, "Each peer's time as a multiple of Lutra's, in float32", bold=True),
        text(width - GAP, height - 12, "To the right of the line, Lutra is faster", "end"),
    ]
    x = 22.0
    for index, peer in enumerate(results[0].peers if results else []):
        parts += [mark(x, 46, index), text(x + 11, 50, peer)]
        x += 38 + 7 * len(peer)
    for row, result in enumerate(groups[0] if groups else []):
        parts.append(text(LABEL_WIDTH - 12, row_middle(row) + 4, result.name, "end"))
    for column, group in enumerate(groups):
        parts += panel(LABEL_WIDTH + column * (PANEL_WIDTH + GAP), group, low, high)
    return document(width, height, parts)
