"""Draws the bodies, with one instanced draw for each shape. On a GPU, poses are not copied to the host."""

from collections.abc import Sequence

import moderngl
import numpy as np

from treadle.apps.viewer.programs import load_program, set_uniforms
from treadle.base.hints import Floats
from treadle.cuda import GLBuffer
from treadle.pictures.props import Bodies, ShapeGroup, shapes_of, shown
from treadle.rigid.handles import BodyBatch

_TABLE_WIDTH = 1024
_FLOAT_BYTES = 4


class _PoseTable:
    """One attribute of all bodies, as a texture. Instances look up rows, since a batch may mix shapes."""

    def __init__(self, gl: moderngl.Context, name: str, components: int, count: int) -> None:
        self._name, self._row_bytes = name, components * _FLOAT_BYTES
        height = -(-count // _TABLE_WIDTH)
        self._buffer = gl.buffer(reserve=_TABLE_WIDTH * height * self._row_bytes, dynamic=True)
        self.writer = GLBuffer(self._buffer)
        self.texture = gl.texture((_TABLE_WIDTH, height), components, dtype="f4")

    def update(self, bodies: Bodies) -> None:
        row = 0
        for each in bodies:
            self.writer.write(each.device_array(self._name), row * self._row_bytes)
            row += len(each) if isinstance(each, BodyBatch) else 1
        self.texture.write(self._buffer)


class BodyShapes:
    def __init__(self, gl: moderngl.Context, bodies: Bodies, groups: Sequence[ShapeGroup]) -> None:
        count = len(shapes_of(bodies))
        self._tables = _PoseTable(gl, "positions", 3, count), _PoseTable(gl, "rotations", 4, count)
        self.program = load_program(gl, "body", "surface")
        set_uniforms(self.program, positions=1, rotations=2)  # texture units; unit 0 has the colour ramps
        self._draws = []
        self._shown = np.ones(count, bool)
        for model, rows, materials in groups:
            corners = gl.buffer(np.dstack([model.corners, model.normals]))
            members = np.c_[rows, materials].astype(np.int32)
            instances = gl.buffer(members)
            content = [(corners, "3f 3f", "position", "normal"), (instances, "1i 1i/i", "row", "material")]
            array = gl.vertex_array(self.program, content)
            array.instances = len(members)
            self._draws.append((array, instances, members))

    @property
    def direct(self) -> bool:
        return self._tables[0].writer.direct

    def update(self, bodies: Bodies, view_origin: Floats, view_axes: Floats) -> None:
        """`view_origin` and the columns of `view_axes` are the viewed local frame, in world space."""
        for table in self._tables:
            table.update(bodies)
        if ((now := shown(bodies)) != self._shown).any():
            self._shown = now
            for array, instances, members in self._draws:
                kept = members[now[members[:, 0]]]
                instances.write(kept.tobytes())
                array.instances = len(kept)
        set_uniforms(self.program, view_origin=view_origin, from_world=view_axes.T)

    def draw(self) -> None:
        for unit, table in enumerate(self._tables, 1):
            table.texture.use(unit)
        for array, _, _ in self._draws:
            if array.instances:
                array.render()

    def close(self) -> None:
        for table in self._tables:
            table.writer.close()
