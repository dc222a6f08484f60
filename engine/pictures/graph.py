"""Draws a frame graph with the Graphviz library that the pygraphviz wheel holds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from html import escape
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import networkx

GRAPH_SUFFIXES = (".svg", ".png", ".dot")

FONT = "Helvetica"
PNG_DPI = 144
INK, FAINT_INK, EDGE = "#1e293b", "#5b687c", "#94a3b8"
GATE_INK = "#ffffff"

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

_STDERR_LOCK = Lock()


def write_graph(graph: networkx.DiGraph[str], path: Path) -> None:
    """Writes `graph` left to right, in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    if suffix not in GRAPH_SUFFIXES:
        raise ValueError(f"path must end in one of {', '.join(GRAPH_SUFFIXES)}, not {path.name!r}")
    import pygraphviz

    drawing = pygraphviz.AGraph(name="frame", directed=True, strict=False)
    drawing.graph_attr.update(rankdir="LR", bgcolor="white", pad=0.3, nodesep=0.3, ranksep=0.45)
    drawing.node_attr.update(fontname=FONT, fontsize=12, penwidth=1.3, height=0.6)
    drawing.edge_attr.update(color=EDGE, penwidth=1.3, arrowsize=0.7)
    if suffix == ".png":
        drawing.graph_attr["dpi"] = PNG_DPI

    solvers = sorted({task["solver"] for task in graph.nodes.values() if task.get("solver")})
    colours = dict(zip(solvers, cycle(SOLVER_COLOURS)))
    # Names appear only in labels: as identifiers, DOT would read ports and escapes into them.
    identifiers = {name: f"task{number}" for number, name in enumerate(graph)}
    for name, task in graph.nodes.items():
        drawing.add_node(identifiers[name], **_node_style(name, task, colours))
    for source, target in graph.edges:
        drawing.add_edge(identifiers[source], identifiers[target])
    with _without_fontconfig_warnings():
        picture = drawing.draw(format=suffix[1:], prog="dot")
    path.write_bytes(picture)


@contextmanager
def _without_fontconfig_warnings() -> Iterator[None]:
    """The wheel's Fontconfig complains, from C, about newer systems' settings. Other output is passed on."""
    with _STDERR_LOCK, TemporaryFile() as captured, os.fdopen(os.dup(2), "wb") as stderr:
        try:
            os.dup2(captured.fileno(), 2)
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
            captured.seek(0)
            stderr.writelines(line for line in captured if not line.startswith(b"Fontconfig warning"))


def _node_style(name: str, task: Mapping[str, Any], colours: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    notes = [_format_duration(task["duration"])] if "duration" in task else []
    if task.get("kind") == "gate":
        fill, outline = GATE_COLOURS
        lines = [_text(name, GATE_INK, 11)]  # A gate has no body, so no duration.
        shape = {"shape": "box", "style": "filled", "margin": "0.12,0.05", "height": "0.4"}
    else:
        fill, outline = colours.get(task.get("solver", ""), TASK_COLOURS)
        if task.get("failed"):
            fill, outline = FAILED_COLOURS
            notes.append("failed")
        lines = [_text(name, INK, 12)]
        if notes:
            lines.append(_text(", ".join(notes), FAINT_INK, 10))
        shape = {"shape": "box", "style": "rounded,filled", "margin": "0.16,0.06"}
    rows = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    label = f'<<table border="0" cellspacing="0" cellpadding="1">{rows}</table>>'
    return {"label": label, "fillcolor": fill, "color": outline, **shape}


def _text(text: str, colour: str, points: int) -> str:
    printable = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    # Graphviz expands \N, \G and the like even in HTML labels.
    quoted = escape(printable).replace("\\", "\\\\") or " "
    return f'<font color="{colour}" point-size="{points}">{quoted}</font>'


def _format_duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.{1 if seconds < 99.95 * size else 0}f} {unit}"
    return f"{seconds:.2f} s"
