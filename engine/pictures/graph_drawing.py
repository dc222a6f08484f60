"""Draws a frame graph with Matplotlib. Lengths are in points."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import matplotlib.path
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.textpath import text_to_path

from treadle.pictures.graph_layout import Stop, lay_out

if TYPE_CHECKING:
    import networkx

    from treadle.pictures.graph import Box

POINTS_PER_INCH, PNG_DPI = 72, 144
TITLE_SIZE, NOTE_SIZE = 11, 9
PADDING, COLUMN_GAP, ROW_PITCH = 10, 36, 52
NOTE_INK, EDGE = "#5b687c", "#94a3b8"

Span = tuple[float, float, float]  # left, right, y


def draw_graph(graph: networkx.DiGraph[str], boxes: Mapping[str, Box], path: Path) -> None:
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False}):
        warnings.filterwarnings("ignore", "Glyph")  # an SVG's viewer has fonts that Matplotlib lacks
        _figure(graph, boxes).savefig(path, dpi=PNG_DPI)


def _figure(graph: networkx.DiGraph[str], boxes: Mapping[str, Box]) -> Figure:
    layout = lay_out(graph)
    widths: dict[Stop, float] = {name: _width(box) for name, box in boxes.items()}
    column_widths = np.zeros(1 + max((column for column, _ in layout.places.values()), default=0))
    for stop, (column, _) in layout.places.items():
        column_widths[column] = max(column_widths[column], widths.get(stop, 0))
    middles = np.cumsum(column_widths + COLUMN_GAP) - (column_widths + COLUMN_GAP) / 2
    width = float(column_widths.sum() + COLUMN_GAP * len(column_widths))
    height = ROW_PITCH * (1.5 + 2 * max((row for _, row in layout.places.values()), default=0))

    figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height / 2, -height / 2))
    axes.set_axis_off()

    def span(stop: Stop, width: float | None = None) -> Span:
        column, row = layout.places[stop]
        half = (column_widths[column] if width is None else width) / 2
        return middles[column] - half, middles[column] + half, row * ROW_PITCH

    for route in layout.routes:
        start, end = span(route[0], widths[route[0]])[1], span(route[-1], widths[route[-1]])[0]
        _draw_edge(axes, start, [span(stop) for stop in route], end)
    for name, box in boxes.items():
        _draw_box(axes, box, span(name, widths[name]))
    return figure


def _width(box: Box) -> float:
    return 2 * PADDING + max(
        text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]
        for text, size in ((box.title, TITLE_SIZE), (box.note, NOTE_SIZE))
    )


def _draw_edge(axes: Axes, start: float, columns: list[Span], end: float) -> None:
    """Level within each column, and curved in the gaps between them, where there are no boxes."""
    shape = matplotlib.path.Path
    points, codes = [(start, columns[0][2])], [shape.MOVETO]
    for (_, right, y), (left, _, next_y) in pairwise(columns):
        left -= PADDING  # room for an arrowhead
        middle = (right + left) / 2
        points += [(right, y), (middle, y), (middle, next_y), (left, next_y)]
        codes += [shape.LINETO, *[shape.CURVE4] * 3]
    line = shape([*points, (end, columns[-1][2])], [*codes, shape.LINETO])
    axes.add_patch(FancyArrowPatch(path=line, arrowstyle="-|>", mutation_scale=11, color=EDGE, linewidth=1.2))


def _draw_box(axes: Axes, box: Box, span: Span) -> None:
    left, right, y = span
    height = 38 if box.note else 28
    corners = f"round,pad=0,rounding_size={8 if box.rounded else 1}"
    axes.add_patch(
        FancyBboxPatch(
            (left, y - height / 2), right - left, height, corners, fc=box.fill, ec=box.outline, lw=1.2
        )
    )
    middle = (left + right) / 2
    axes.text(middle, y + (-3 if box.note else 4), box.title, color=box.ink, size=TITLE_SIZE, ha="center")
    axes.text(middle, y + 12, box.note, color=NOTE_INK, size=NOTE_SIZE, ha="center")
