"""A frame's graph that can draw itself."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

import networkx

from treadle.files.outputs import replacing
from treadle.profiling.drawing.graph import GRAPH_SUFFIXES, write_graph
from treadle.profiling.paths import output_path

# Only NetworkX's stubs are generic.
if TYPE_CHECKING:
    DiGraph = networkx.DiGraph[str]
else:
    DiGraph = networkx.DiGraph


class FrameGraph(DiGraph):
    """The tasks that ran in one frame, keyed by name, with their timings. Notebooks show it as a picture."""

    @property
    def critical_path(self) -> list[str]:
        """The tasks that decided when the frame ended, in order. Each waited for the one before it."""
        return list(self.graph.get("critical_path", ()))

    def save(self, path: str | PathLike[str]) -> None:
        """Draws it as .svg or .png, or writes it as .dot."""
        with replacing(output_path(path, GRAPH_SUFFIXES)) as draft:
            write_graph(self, draft)

    def _repr_svg_(self) -> str:
        from treadle.profiling.drawing.svg import draw_graph

        return draw_graph(self, "svg").decode()
