"""A frame's task graph, with methods to draw it."""

from os import PathLike
from typing import TYPE_CHECKING

import networkx

from treadle.files.outputs import replacing
from treadle.profiling.paths import GRAPH_SUFFIXES, output_path

# Only NetworkX's stubs are generic.
if TYPE_CHECKING:
    DiGraph = networkx.DiGraph[str]
else:
    DiGraph = networkx.DiGraph


class FrameGraph(DiGraph):
    """The tasks that ran in one frame, as a `networkx.DiGraph`.

    `World.frame_graph()` and `Profile.graph()` return one. Nodes are the tasks' names, and their attributes
    hold the timings. A notebook shows the graph as a picture.
    """

    @property
    def critical_path(self) -> list[str]:
        """The names of the tasks that decided when the frame ended, in order.

        Each waited for the one before it, though the two need not share an edge.
        """
        return list(self.graph.get("critical_path", ()))

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the graph as a picture (.svg or .png) or as Graphviz source (.dot), by the suffix of `path`.

        Graphviz need not be installed. Raises ValueError for any other suffix.
        """
        with replacing(output_path(path, GRAPH_SUFFIXES)) as draft:
            if draft.suffix == ".dot":
                from treadle.profiling.drawing.dot import dot_source

                draft.write_text(dot_source(self), encoding="utf-8")
            else:
                from treadle.profiling.drawing.svg import draw_graph

                draft.write_bytes(draw_graph(self, draft.suffix[1:]))

    def _repr_svg_(self) -> str:
        from treadle.profiling.drawing.svg import draw_graph

        return draw_graph(self, "svg").decode()
