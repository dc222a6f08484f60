"""Writes a frame graph as a picture, or as DOT."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import networkx

GRAPH_SUFFIXES = (".svg", ".png", ".dot")


def write_graph(graph: networkx.DiGraph[str], path: Path) -> None:
    """Writes `graph` left to right, in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    if suffix not in GRAPH_SUFFIXES:
        raise ValueError(f"path must end in one of {', '.join(GRAPH_SUFFIXES)}, not {path.name!r}")
    if suffix == ".dot":
        from treadle.profiling.drawing.dot import dot_source

        path.write_text(dot_source(graph), encoding="utf-8")
    else:
        from treadle.profiling.drawing.svg import draw_graph

        path.write_bytes(draw_graph(graph, suffix[1:]))
