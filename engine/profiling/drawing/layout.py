"""The geometry of a drawing of a frame graph. Lengths are in points, and y runs down.

It does not depend on timings, so frames that ran the same tasks can share one layout.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple
from unicodedata import east_asian_width
from warnings import catch_warnings, filterwarnings

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from treadle.profiling.drawing import style
from treadle.profiling.drawing.grid import Grid, Stop, arrange
from treadle.profiling.drawing.style import ARROW_LENGTH, FONT, NOTE_SIZE, PADDING, TITLE_SIZE

BOX_HEIGHT, GATE_WIDTH, OPENING_HEIGHT = 38, 9, 12
COLUMN_GAP, ROW_PITCH = 30, 48
LANE_PADDING, LANE_GAP, HEADER, OVERHANG = 7, 4, 30, 5
WIDEST_DURATION = 0.0888

Point = tuple[float, float]


class Rectangle(NamedTuple):
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    lanes: list[tuple[style.Lane, Rectangle]]
    boxes: dict[str, Rectangle]  # A gate's name goes above its box.
    openings: list[Rectangle]  # where an edge passes a gate without waiting for it
    edges: dict[tuple[str, str], list[Point]]  # a start, then three points for each cubic curve


def lay_out(graph: style.Graph) -> Layout:
    lanes = style.lanes(graph)
    grid = arrange(graph, list(lanes))
    gates = {grid.columns[name]: name for name, node in graph.nodes.items() if style.is_gate(node)}
    titles_width = 2 * PADDING + max(text_width(lane.title, TITLE_SIZE, "bold") for lane in lanes.values())
    spans, width = _column_spans(graph, grid, gates, titles_width)
    tops = _lane_tops(grid, len(lanes))
    bottom = tops[-1] - LANE_GAP
    levels = {
        stop: tops[lane] + LANE_PADDING + (row + 0.5) * ROW_PITCH for stop, (lane, row) in grid.places.items()
    }

    def rectangle(stop: Stop, middle: float, height: float) -> Rectangle:
        left, right = spans[grid.columns[stop]]
        return Rectangle(left, middle - height / 2, right - left, height)

    def curve(route: list[Stop]) -> list[Point]:
        # An edge meets a gate at the height of its other end.
        known = [levels[stop] for stop in route if stop in levels] or [(tops[0] + bottom) / 2]
        heights = [known[0], *(levels[stop] for stop in route[1:-1]), known[-1]]
        return _curve([(*spans[grid.columns[stop]], y) for stop, y in zip(route, heights, strict=True)])

    gate_extent = (HEADER + bottom) / 2, bottom - HEADER + 2 * OVERHANG
    bands = [Rectangle(0, top, width, below - top - LANE_GAP) for top, below in pairwise(tops)]
    extents = {stop: (level, BOX_HEIGHT) for stop, level in levels.items()}
    return Layout(
        width,
        bottom + OVERHANG + PADDING,
        list(zip(lanes.values(), bands, strict=True)),
        {name: rectangle(name, *extents.get(name, gate_extent)) for name in graph},
        [rectangle(stop, y, OPENING_HEIGHT) for stop, y in levels.items() if grid.columns[stop] in gates],
        {(str(route[0]), str(route[-1])): curve(route) for route in grid.routes},
    )


@lru_cache(1024)
def text_width(text: str, size: float, weight: str = "normal") -> float:
    # The font lacks East Asian wide characters. Viewers draw each one em wide.
    narrow = "".join(letter for letter in text if east_asian_width(letter) not in "WF")
    with catch_warnings():
        filterwarnings("ignore", "Glyph")
        font = FontProperties(family=FONT, size=size, weight=weight)
        width, _, _ = text_to_path.get_text_width_height_descent(narrow, font, ismath=False)
    return float(width) + size * (len(text) - len(narrow))


def _box_width(name: str, node: style.Node) -> float:
    times = {key: WIDEST_DURATION for key in ("duration", "device_time") if node.get(key) is not None}
    note = style.note({**node, **times})
    return 2 * PADDING + max(text_width(style.printable(name), TITLE_SIZE), text_width(note, NOTE_SIZE))


def _column_spans(
    graph: style.Graph, grid: Grid, gates: dict[int, str], left: float
) -> tuple[list[Point], float]:
    """The left and right of each column, and the width of the whole, with room for the gates' names."""
    widths: defaultdict[int, float] = defaultdict(float)
    for name, node in graph.nodes.items():
        column = grid.columns[name]
        widths[column] = GATE_WIDTH if column in gates else max(widths[column], _box_width(name, node))
    spans: list[Point] = []
    names_end = 0.0
    for column in range(len(widths)):
        if column in gates:
            half_name = (text_width(style.printable(gates[column]), TITLE_SIZE) + PADDING) / 2
            left = max(left, names_end + half_name)
            names_end = left + GATE_WIDTH / 2 + half_name
        spans.append((left, left + widths[column]))
        left += widths[column] + COLUMN_GAP
    return spans, max(left, names_end)


def _lane_tops(grid: Grid, lane_count: int) -> list[float]:
    """Returns the top of each lane, and then where one more lane would start."""
    rows = [1] * lane_count
    for lane, row in grid.places.values():
        rows[lane] = max(rows[lane], row + 1)
    heights = (count * ROW_PITCH + 2 * LANE_PADDING + LANE_GAP for count in rows)
    return list(accumulate(heights, initial=HEADER))


def _curve(stops: list[tuple[float, float, float]]) -> list[Point]:
    """Returns an edge's path: horizontal across each stop, and curved in the gaps between columns.

    It ends horizontally, one arrowhead before the last stop.
    """
    points = [stops[0][1:]]
    for (_, right, y), (left, _, next_y) in pairwise(stops):
        if points[-1] != (right, y):
            points += [points[-1], (right, y), (right, y)]
        left -= ARROW_LENGTH
        middle = (right + left) / 2
        points += [(middle, y), (middle, next_y), (left, next_y)]
    return points
