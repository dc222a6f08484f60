"""Each kind of thing that the viewer draws: its buffers, and how they are refreshed."""

from collections.abc import Sequence
from typing import Protocol

import moderngl
import numpy as np

from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.programs import load_program, set_uniforms
from treadle.base.hints import Floats
from treadle.cuda import GLBuffer
from treadle.geometry.models import capsule_surfaces
from treadle.pictures.colours import Material
from treadle.pictures.shot import Mesh
from treadle.pictures.staging import Added, has_render_mesh
from treadle.pictures.surfaces import corner_normals

_COLLIDER_SIDES = (Material.COLLIDER, Material.COLLIDER)
# For each of a cloth's arrays, its format and the shader's inputs.
_CLOTH_INPUTS: dict[str, tuple[str, ...]] = {"positions": ("3f", "position"), "normals": ("3f", "normal")}
_RENDER_INPUTS: dict[str, tuple[str, ...]] = {"render_vertices": ("3f 3f 4x4", "position", "normal")}


class Shape(Protocol):
    """Anything whose vertex shader feeds surface.frag. The renderer lights it and casts its shadow."""

    program: moderngl.Program

    def draw(self) -> None: ...


class ClothShape:
    """All copies of one cloth, in one draw. On a GPU, their vertices are not copied to the host."""

    def __init__(
        self, gl: moderngl.Context, added: Added, layout: Layout, sides: tuple[Material, Material]
    ) -> None:
        mesh = added.fabric.render_mesh if has_render_mesh(added) else added.fabric
        inputs = _RENDER_INPUTS if has_render_mesh(added) else _CLOTH_INPUTS
        count = len(mesh.vertices)
        firsts = count * np.arange(len(layout.offsets), dtype=np.int32)
        indices = gl.buffer((mesh.triangles + firsts[:, None, None]).astype(np.uint32))
        buffers = {name: gl.buffer(reserve=getattr(added, name).nbytes, dynamic=True) for name in inputs}
        self._writers = {name: GLBuffer(buffer) for name, buffer in buffers.items()}
        self.program = load_program(gl, "cloth", "surface")
        set_uniforms(self.program, sides=sides, vertices=count, columns=layout.columns, pitch=layout.pitch)
        content = [(buffers[name], *layout) for name, layout in inputs.items()]
        self._array = gl.vertex_array(self.program, content, indices)

    @property
    def direct(self) -> bool:
        return all(writer.direct for writer in self._writers.values())

    def update(self, added: Added) -> None:
        for name, writer in self._writers.items():
            writer.write(added.device_array(name))

    def draw(self) -> None:
        self._array.render()

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()


class Capsules:
    """Spheres and tapered capsules, as instances of one mesh."""

    def __init__(self, gl: moderngl.Context, layout: Layout) -> None:
        self._offsets = layout.offsets
        corners, normals = capsule_surfaces(np.array([[(0, 0, 0, 1), (0, 0, 1, 1)]], np.float32))
        ends = np.rint(corners - normals)[..., 2:]
        vertices, indices = np.unique(np.dstack([normals, ends]).reshape(-1, 4), axis=0, return_inverse=True)
        self._balls, self._count = gl.buffer(reserve=1, dynamic=True), 0
        self.program = load_program(gl, "capsule", "surface")
        set_uniforms(self.program, sides=_COLLIDER_SIDES)
        mesh = gl.buffer(vertices), "3f 1f", "direction", "end"
        content = [mesh, (self._balls, "4f 4f/i", "first", "second")]
        self._array = gl.vertex_array(self.program, content, gl.buffer(indices.astype(np.uint32)))

    def update(self, capsules: Floats) -> None:
        placed = capsules.copy()
        placed[..., :3] += self._offsets[:, None, None]
        self._count = placed.shape[0] * placed.shape[1]
        _refill(self._balls, placed)

    def draw(self) -> None:
        if self._count:
            self._array.render(instances=self._count)


class Solids:
    """Colliders that are meshes, and characters' bodies."""

    def __init__(self, gl: moderngl.Context, layout: Layout) -> None:
        self._offsets = layout.offsets
        self._shown: list[Floats] = []
        self._vertices, self._count = gl.buffer(reserve=1, dynamic=True), 0
        self.program = load_program(gl, "solid", "surface")
        set_uniforms(self.program, sides=_COLLIDER_SIDES)
        self._array = gl.vertex_array(self.program, [(self._vertices, "3f 3f", "position", "normal")])

    def update(self, meshes: Sequence[Mesh]) -> None:
        positions = [mesh.positions for mesh in meshes]
        if len(positions) == len(self._shown) and all(map(np.array_equal, positions, self._shown)):
            return
        self._shown = positions
        surfaces = [
            np.dstack([copy[mesh.triangles] + offset, corner_normals(copy, mesh.triangles)])
            for mesh in meshes
            for copy, offset in zip(mesh.positions, self._offsets, strict=True)
        ]
        self._count = 3 * sum(map(len, surfaces))
        if surfaces:
            _refill(self._vertices, np.concatenate(surfaces))

    def draw(self) -> None:
        if self._count:
            self._array.render(vertices=self._count)


def _refill(buffer: moderngl.Buffer, values: Floats) -> None:
    if values.size:
        buffer.orphan(values.nbytes)
        buffer.write(np.ascontiguousarray(values))
