"""Draws debug geometry, and the line from a dragged point to the pointer."""

from collections.abc import Sequence

import moderngl
import numpy as np

from treadle.apps.viewer.programs import load_program, refill, set_uniforms
from treadle.base.hints import Array, Doubles, Floats
from treadle.geometry.sketch import DebugGeometry

_HIDDEN_OPACITY = 0.4  # joints and contacts are mostly inside or under bodies
_VERTEX = np.dtype([("position", np.float32, 3), ("colour", np.uint8, 4)])


class Marks:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self._program = gl, load_program(gl, "marks", "marks")
        self._buffer = gl.buffer(reserve=_VERTEX.itemsize, dynamic=True)
        self._array = gl.vertex_array(self._program, [(self._buffer, "3f 4f1", "position", "own_colour")])
        self._corners = self._ends = 0

    def update(self, parts: Sequence[tuple[DebugGeometry, Doubles]]) -> None:
        """Each has its shift from the world to the view."""
        triangles = [_vertices(each.triangles, each.triangle_colours, shift) for each, shift in parts]
        lines = [_vertices(each.lines, each.line_colours, shift) for each, shift in parts]
        self._corners, self._ends = sum(map(len, triangles)), sum(map(len, lines))
        if parts:
            refill(self._buffer, np.concatenate(triangles + lines).view(np.uint8))

    def draw(self, matrix: Floats) -> None:
        for flags, opacity in (0, _HIDDEN_OPACITY), (moderngl.DEPTH_TEST, 1):
            self._gl.enable_only(moderngl.BLEND | flags)
            set_uniforms(self._program, to_clip=matrix, opacity=opacity)
            if self._ends:
                self._array.render(moderngl.LINES, self._ends, self._corners)
            if self._corners:
                self._array.render(moderngl.TRIANGLES, self._corners)


def _vertices(items: Array, colours: Array, shift: Doubles) -> Array:
    vertices = np.empty(items.shape[:2], _VERTEX)
    vertices["position"], vertices["colour"] = items + shift, colours[:, None]
    return vertices.reshape(-1)
