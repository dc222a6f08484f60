"""Writes a frame graph as a picture, or as DOT."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import networkx

GRAPH_SUFFIXES = (".svg", ".png", ".dot")

INK, GATE_INK = "#1e293b", "#ffffff"
# Fill and outline.
GATE_COLOURS = ("#334155", "#334155")
TASK_COLOURS = ("#f8fafc", "#94a3b8")
FAILED_COLOURS = ("#fee2e2", "#dc2626")
SOLVER_COLOURS = (
    ("#dbeafe", "#3b82f6"),
    ("#fef3c7", "#d97706"),
    ("#d1fae5", "#059669"),
    ("#ede9fe", "#8b5cf6"),
    ("#cffafe", "#0891b2"),
)


@dataclass(frozen=True)
class Box:
    """How one task looks."""

    title: str
    note: str
    ink: str
    fill: str
    outline: str
    rounded: bool


def write_graph(graph: networkx.DiGraph[str], path: Path) -> None:
    """Writes `graph` left to right, in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    if suffix not in GRAPH_SUFFIXES:
        raise ValueError(f"path must end in one of {', '.join(GRAPH_SUFFIXES)}, not {path.name!r}")
    solvers = sorted({task["solver"] for task in graph.nodes.values() if task.get("solver")})
    colours = dict(zip(solvers, cycle(SOLVER_COLOURS)))
    boxes = {name: _box(name, task, colours) for name, task in graph.nodes.items()}
    if suffix == ".dot":
        path.write_text(_dot(graph, boxes), encoding="utf-8")
    else:
        from treadle.pictures.graph_drawing import draw_graph

        draw_graph(graph, boxes, path)


def _box(name: str, task: Mapping[str, Any], colours: Mapping[str, tuple[str, str]]) -> Box:
    title = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)
    if task.get("kind") == "gate":  # it has no body, so no duration
        return Box(title, "", GATE_INK, *GATE_COLOURS, rounded=False)
    notes = [_format_duration(task["duration"])] if "duration" in task else []
    if task.get("failed"):
        return Box(title, ", ".join([*notes, "failed"]), INK, *FAILED_COLOURS, rounded=True)
    return Box(title, "".join(notes), INK, *colours.get(task.get("solver", ""), TASK_COLOURS), rounded=True)


def _format_duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.{1 if seconds < 99.95 * size else 0}f} {unit}"
    return f"{seconds:.2f} s"


def _dot(graph: networkx.DiGraph[str], boxes: Mapping[str, Box]) -> str:
    import graphviz

    drawing = graphviz.Digraph("frame", graph_attr={"rankdir": "LR"}, node_attr={"shape": "box"})
    # Names appear only in labels: as identifiers, DOT would read ports and escapes into them.
    identifiers = {name: f"task{number}" for number, name in enumerate(graph)}
    for name, box in boxes.items():
        label = graphviz.escape(f"{box.title}\n{box.note}".rstrip("\n").replace("&", "&amp;"))
        style = "rounded,filled" if box.rounded else "filled"
        drawing.node(
            identifiers[name], label, fontcolor=box.ink, fillcolor=box.fill, color=box.outline, style=style
        )
    drawing.edges((identifiers[source], identifiers[target]) for source, target in graph.edges)
    return str(drawing.source)
