"""Draws a frame graph with Matplotlib. Lengths are in points."""

import warnings
from io import BytesIO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path

from treadle.profiling.drawing import style
from treadle.profiling.drawing.layout import Point, Rectangle, lay_out, text_width
from treadle.profiling.drawing.style import ARROW_LENGTH, BADGE_RADIUS, FONT, NOTE_SIZE, PADDING, TITLE_SIZE

POINTS_PER_INCH, PNG_DPI = 72, 144
FOOTER, KEY_LENGTH = 16, 24
LINE_WIDTH, CRITICAL_WIDTH = 1.1, 2.2


def draw_graph(graph: style.Graph, image_format: str) -> bytes:
    """`image_format` is "svg" or "png"."""
    image = BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context():
        matplotlib.rcdefaults()  # The user's own style would crop or recolour the figure.
        matplotlib.rcParams["font.sans-serif"] = [FONT, "Verdana", "Arial"]
        matplotlib.rcParams.update({"svg.fonttype": "none", "text.parse_math": False})
        warnings.filterwarnings("ignore", "Glyph")  # an SVG's viewer has fonts that Matplotlib lacks
        _figure(graph).savefig(image, format=image_format, dpi=PNG_DPI)
    return image.getvalue()


def _figure(graph: style.Graph) -> Figure:
    layout, lanes = lay_out(graph), style.lanes(graph)
    has_footer = bool(graph.graph.get("critical_path"))
    width, height = layout.width, layout.height + FOOTER * has_footer
    figure = Figure((width / POINTS_PER_INCH, height / POINTS_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    for lane, band in layout.lanes:
        _draw_rectangle(axes, band, 6, lane.background)
        middle = band.y + band.height / 2
        axes.text(PADDING, middle + 4, lane.title, color=lane.colours.outline, size=TITLE_SIZE, weight="bold")
    for name, node in graph.nodes.items():
        draw = _draw_gate if style.is_gate(node) else _draw_task
        draw(axes, style.printable(name), node, layout.boxes[name], style.colours(node, lanes))
    for opening in layout.openings:
        _draw_rectangle(axes, opening._replace(x=opening.x - 1, width=opening.width + 2), 0, style.PAPER)
    # The critical path comes last, to lie on top.
    for edge in sorted(graph.edges, key=lambda edge: bool(graph.edges[edge].get("critical"))):
        _draw_edge(axes, layout.edges[edge], bool(graph.edges[edge].get("critical")))
    for name, step in style.critical_steps(graph).items():
        _draw_step(axes, step, layout.boxes[name])
    if has_footer:
        _draw_footer(axes, graph, layout.height + FOOTER / 4)
    return figure


def _draw_rectangle(
    axes: Axes, box: Rectangle, radius: float, fill: str, outline: str = "none", line_width: float = 0
) -> None:
    corners = f"round,pad=0,rounding_size={radius}"
    axes.add_patch(FancyBboxPatch(box[:2], *box[2:], corners, fc=fill, ec=outline, lw=line_width))


def _draw_gate(axes: Axes, title: str, node: style.Node, box: Rectangle, colours: style.Colours) -> None:
    _draw_rectangle(axes, box, 2, colours.fill)
    axes.text(box.x + box.width / 2, box.y - 7, title, color=style.INK, size=TITLE_SIZE, ha="center")


def _draw_task(axes: Axes, title: str, node: style.Node, box: Rectangle, colours: style.Colours) -> None:
    outline = (style.CRITICAL, CRITICAL_WIDTH) if node.get("critical") else (colours.outline, LINE_WIDTH)
    _draw_rectangle(axes, box, 7, colours.fill, *outline)
    x, y, note = box.x + box.width / 2, box.y + box.height / 2, style.note(node)
    axes.text(x, y + (-3 if note else 4), title, color=style.INK, size=TITLE_SIZE, ha="center")
    axes.text(x, y + 11, note, color=style.NOTE_INK, size=NOTE_SIZE, ha="center")


def _draw_step(axes: Axes, step: int, box: Rectangle) -> None:
    axes.add_patch(Circle((box.x, box.y), BADGE_RADIUS, fc=style.CRITICAL, lw=0))
    axes.text(box.x, box.y + 3, str(step), color=style.PAPER, size=NOTE_SIZE, ha="center")


def _draw_edge(axes: Axes, points: list[Point], critical: bool) -> None:
    colour, width = (style.CRITICAL, CRITICAL_WIDTH) if critical else (style.EDGE, LINE_WIDTH)
    curve = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
    axes.add_patch(PathPatch(curve, fill=False, color=colour, lw=width))
    (x, y), half = points[-1], 2 + width
    axes.add_patch(Polygon([(x, y - half), (x + ARROW_LENGTH, y), (x, y + half)], color=colour, lw=0))


def _draw_footer(axes: Axes, graph: style.Graph, baseline: float) -> None:
    caption = f"{style.format_duration(graph.graph['duration'])} from start to end"
    if graph.graph.get("index") is not None:
        caption = f"frame {graph.graph['index']}, {caption}"
    axes.text(PADDING, baseline, caption, color=style.NOTE_INK, size=NOTE_SIZE)
    left = 3 * PADDING + text_width(caption, NOTE_SIZE)
    axes.plot([left, left + KEY_LENGTH], [baseline - 3] * 2, color=style.CRITICAL, lw=CRITICAL_WIDTH)
    key = "critical path, numbered in order"
    axes.text(left + KEY_LENGTH + 6, baseline, key, color=style.NOTE_INK, size=NOTE_SIZE)
