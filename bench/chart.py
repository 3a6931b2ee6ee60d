"""Draws speed-ups as bars that grow from 1, on a logarithmic axis."""

import math
from collections.abc import Iterator, Mapping
from html import escape

# The chart has no background. These colours have a contrast of at least 3.5 with both a white page
# and a black one, and the bars differ in more than the hues that colour blindness confuses.
INK = "#767d86"
BAR_COLOURS = ("#2f7fd8", "#cc6d14", "#8f6bd1", "#1f9480")

WIDTH = 720
PLOT_LEFT = 170
PLOT_RIGHT = WIDTH - 50
PLOT_TOP = 66
AXIS_HEIGHT = 28
BAR_HEIGHT = 11
ROW_GAP = 8
LEGEND_PITCH = 100
# A bar beyond the ends of the axis is cut short there, and its label still gives its value.
TICKS = (0.5, 0.75, 1, 1.5, 2, 3, 4)


def _position(speed_up: float) -> float:
    share = math.log(speed_up / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return PLOT_LEFT + min(max(share, 0), 1) * (PLOT_RIGHT - PLOT_LEFT)


def _text(x: float, middle: float, text: str, anchor: str = "start", size: int = 13) -> str:
    place = f'x="{x:.1f}" y="{middle + 0.35 * size:.1f}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}">{escape(text)}</text>'


def _box(
    left: float, top: float, width: float, height: float, colour: str, opacity: float = 1
) -> str:
    place = f'x="{left:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" opacity="{opacity}"/>'


def _axis(bottom: float) -> Iterator[str]:
    for tick in TICKS:
        x = _position(tick)
        yield _box(x - 0.5, PLOT_TOP, 1, bottom - PLOT_TOP, INK, 1 if tick == 1 else 0.2)
        yield _text(x, bottom + AXIS_HEIGHT / 2, f"{tick}\N{MULTIPLICATION SIGN}", "middle")


def _bar(top: float, speed_up: float, colour: str) -> Iterator[str]:
    start, end = _position(1), _position(speed_up)
    yield _box(min(start, end), top + 0.5, max(abs(end - start), 1), BAR_HEIGHT - 1, colour)
    x, anchor = (end + 4, "start") if speed_up >= 1 else (end - 4, "end")
    yield _text(x, top + BAR_HEIGHT / 2, f"{speed_up:.2f}", anchor, size=11)


def speed_ups(title: str, series: Mapping[str, Mapping[str, float]]) -> str:
    """An SVG document. Every series has a speed-up for each of the same rows."""
    rows = list(next(iter(series.values())))
    pitch = len(series) * BAR_HEIGHT + ROW_GAP
    bottom = PLOT_TOP + len(rows) * pitch
    parts = [_text(PLOT_LEFT, 16, title, size=16), *_axis(bottom)]
    for place, row in enumerate(rows):
        parts.append(_text(PLOT_LEFT - 36, PLOT_TOP + (place + 0.5) * pitch, row, "end"))
    for index, (name, values) in enumerate(series.items()):
        colour = BAR_COLOURS[index % len(BAR_COLOURS)]
        left = PLOT_LEFT + index * LEGEND_PITCH
        parts += [_box(left, 39, 12, 12, colour), _text(left + 18, 45, name)]
        for place, row in enumerate(rows):
            top = PLOT_TOP + place * pitch + ROW_GAP / 2 + index * BAR_HEIGHT
            parts += _bar(top, values[row], colour)
    height = bottom + AXIS_HEIGHT
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'role="img" font-family="system-ui, sans-serif" fill="{INK}">'
    )
    return "\n".join([opening, f"<title>{escape(title)}</title>", *parts, "</svg>", ""])
