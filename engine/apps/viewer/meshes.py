"""Draws surfaces that deform. Vertices that are on a GPU are not copied to the host."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import moderngl
import numpy as np

from treadle.apps.viewer.programs import load_program, refill, set_uniforms
from treadle.base.hints import Array, Floats
from treadle.cuda import GLBuffer
from treadle.geometry.drawables import Mesh
from treadle.geometry.models import face_normals
from treadle.geometry.shading import sums_by


class Meshes:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self.program = gl, load_program(gl, "mesh", "surface")
        self._held: dict[Hashable, _Buffers] = {}
        self._draws: list[tuple[_Buffers, int, int, bool]] = []

    @property
    def direct(self) -> bool:
        """Whether any went from CUDA to OpenGL with no copy to the host."""
        return any(writer.direct for buffers in self._held.values() for writer in buffers.writers)

    def update(self, meshes: Sequence[tuple[Mesh, int, int]]) -> None:
        """With each one's first row, and its number of rows."""
        old, self._held, self._draws = self._held, {}, []
        for mesh, first, count in meshes:
            if len(mesh.triangles):
                # A mesh whose vertices change in number gets new buffers.
                key: Hashable = mesh.key, tuple(mesh.positions.shape)
                while key in self._held:  # a rig's meshes may share a name
                    key = (key,)
                buffers = old.pop(key) if key in old else _Buffers(self._gl, self.program, mesh)
                self._held[key] = buffers
                buffers.update(mesh)
                self._draws.append((buffers, first, count // buffers.copies, mesh.role.is_scenery))
        for buffers in old.values():
            buffers.release()

    def draw(self, wireframe: bool) -> None:
        for buffers, first, instances, is_scenery in self._draws:
            self._gl.wireframe = is_wire = wireframe and not is_scenery
            has_creases = is_scenery and not is_wire
            set_uniforms(self.program, first_row=first, vertices=buffers.vertices, has_creases=has_creases)
            buffers.array.render(vertices=buffers.corners, instances=instances)

    def close(self) -> None:
        self.update([])


class _Buffers:
    def __init__(self, gl: moderngl.Context, program: moderngl.Program, mesh: Mesh) -> None:
        *leading, self.vertices, width = shape = mesh.positions.shape
        self.copies, self.corners = math.prod(leading), 0
        inputs = [("3f", "position"), ("3f", "normal")]
        formats = inputs if width == 3 else [(f"3f 3f {width - 6}x4", "position", "normal")]
        self._buffers = [gl.buffer(reserve=4 * math.prod(shape), dynamic=True) for _ in formats]
        self.writers = [GLBuffer(buffer) for buffer in self._buffers]
        self._indices = gl.buffer(reserve=4, dynamic=True)
        content = [(buffer, *each) for buffer, each in zip(self._buffers, formats, strict=True)]
        self.array = gl.vertex_array(program, content, self._indices)
        self._triangles: Array | None = None
        self._positions: Floats | None = None  # from which the normals were worked out

    def update(self, mesh: Mesh) -> None:
        if not _is_same(mesh.triangles, self._triangles):
            self._triangles, self._positions = mesh.triangles, None
            refill(self._indices, self._all_triangles(mesh).astype(np.uint32))
            self.corners = self.copies * mesh.triangles.size
        arrays: list[Any] = [mesh.positions, mesh.normals][: len(self.writers)]
        if arrays[-1] is None:
            if _is_same(mesh.positions, self._positions):
                return
            self._positions, arrays[-1] = mesh.positions, self._normals(mesh)
        for writer, array in zip(self.writers, arrays, strict=True):
            writer.write(np.asarray(array, np.float32) if isinstance(array, np.ndarray) else array)

    def release(self) -> None:
        for writer in self.writers:
            writer.close()
        self.array.release()
        for each in (self._indices, *self._buffers):
            each.release()

    def _all_triangles(self, mesh: Mesh, welds: Array | None = None) -> Array:
        own = mesh.triangles if welds is None else welds[mesh.triangles]
        return np.asarray(own + self.vertices * np.arange(self.copies)[:, None, None]).reshape(-1, 3)

    def _normals(self, mesh: Mesh) -> Floats:
        """The mean of the faces' normals, which is short at a crease."""
        points, triangles = mesh.positions.reshape(-1, 3), self._all_triangles(mesh, mesh.welds)
        faces = face_normals(points[triangles])
        weighed = np.column_stack([faces, np.linalg.norm(faces, axis=1)]).repeat(3, axis=0)
        sums = sums_by(triangles.reshape(-1), weighed, len(points))
        means = sums[:, :3] / np.maximum(sums[:, 3:], np.finfo(float).tiny)
        normals = means.astype(np.float32).reshape(self.copies, -1, 3)
        return normals if mesh.welds is None else normals[:, mesh.welds]


def _is_same(new: Array, old: Array | None) -> bool:
    return new is old or (old is not None and np.array_equal(new, old))
