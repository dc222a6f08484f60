"""Draws ropes and hair, with one draw for each set of strands."""

from collections.abc import Sequence

import moderngl

from treadle.apps.viewer.programs import Table, load_program, set_uniforms
from treadle.geometry.drawables import Strands

_POINTS_UNIT = 2  # of the textures


class Ribbons:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self.program = gl, load_program(gl, "strand", "surface")
        set_uniforms(self.program, points=_POINTS_UNIT, is_ribbon=True)
        self._strip = gl.vertex_array(self.program, [])
        self._tables: list[Table] = []
        self._sets: Sequence[tuple[Strands, int]] = ()

    def update(self, sets: Sequence[tuple[Strands, int]]) -> None:
        """With each one's first row. Every strand has a row."""
        self._sets = sets
        self._tables += [Table(self._gl, 3) for _ in sets[len(self._tables) :]]
        for table, (strands, _) in zip(self._tables, sets, strict=False):
            table.write(strands.points)

    def draw(self, wireframe: bool) -> None:
        self._gl.wireframe = False
        for table, (strands, first) in zip(self._tables, self._sets, strict=False):
            number, count, _ = strands.points.shape
            table.texture.use(_POINTS_UNIT)
            set_uniforms(self.program, first_row=first, count=count, radius=strands.radius)
            self._strip.render(moderngl.TRIANGLE_STRIP, vertices=number * (2 * count + 2))
