"""Draws what keeps its shape: instances of models, and capsules."""

from collections.abc import Sequence
from typing import NamedTuple

import moderngl
import numpy as np

from treadle.apps.viewer.layout import CORNERS
from treadle.apps.viewer.programs import load_program, refill
from treadle.base.hints import Array, Floats
from treadle.geometry.models import Model, capsule_surfaces, convex_surface, flat_model, model_of, plane_patch
from treadle.geometry.shapes import Shape

_MOST_MERGED = 4  # instances of a model; more get a draw of their own
_MOST_MERGED_CORNERS = 30_000


class Models:
    """Those with few instances share one draw, so a level of thousands of shapes takes only a few."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self.program = gl, load_program(gl, "model", "surface")
        self._runs: Sequence[tuple[Shape | Outline, int, int]] = ()
        self._corners: dict[Shape | Outline, Floats] = {}
        self._draws: list[tuple[moderngl.VertexArray, moderngl.Buffer]] = []

    def update(self, runs: Sequence[tuple["Shape | Outline", int, int]]) -> None:
        """Each is a shape or an `Outline`, its first row, and its number of rows."""
        if runs == self._runs:
            return
        for array, buffer in self._draws:
            array.release()
            buffer.release()
        known, self._runs, self._draws, merged = self._corners, runs, [], []
        self._corners = {
            shape: known[shape] if shape in known else _corners_of(shape) for shape, _, _ in runs
        }
        for shape, first, count in runs:
            corners = self._corners[shape]
            if count <= _MOST_MERGED and len(corners) <= _MOST_MERGED_CORNERS:
                merged += [np.insert(corners, 6, row, axis=1) for row in range(first, first + count)]
            else:
                self._add(np.insert(corners, 6, first, axis=1), count)
        if merged:
            self._add(np.concatenate(merged), 1)

    def draw(self, wireframe: bool) -> None:
        self._gl.wireframe = wireframe
        for array, _ in self._draws:
            array.render()

    def _add(self, corners: Floats, instances: int) -> None:
        if len(corners):
            buffer = self._gl.buffer(corners)
            array = self._gl.vertex_array(
                self.program, [(buffer, "3f 3f 1f", "position", "normal", "own_row")]
            )
            array.instances = instances
            self._draws.append((array, buffer))


class Outline(NamedTuple):
    """A solid that is given by planes, as bytes, so that one which has not changed is known again."""

    planes: bytes
    around: bytes
    is_wall: bool

    @classmethod
    def of(cls, planes: Array, around: Array, *, is_wall: bool = False) -> "Outline":
        """It is drawn near the box `around`. A wall has one side, so a box of planes can be seen into."""
        return cls(planes.astype(np.float32).tobytes(), around.astype(np.float32).tobytes(), is_wall)

    def model(self) -> Model:
        planes = np.frombuffer(self.planes, np.float32).reshape(-1, 4)
        box = np.frombuffer(self.around, np.float32).reshape(2, 3)
        if self.is_wall:
            return flat_model(plane_patch(planes[0], np.where(CORNERS, box[1], box[0])))
        return flat_model(convex_surface(planes, box))


def _corners_of(shape: Shape | Outline) -> Floats:
    """(n, 6): each with its normal."""
    model = shape.model() if isinstance(shape, Outline) else model_of(shape)
    return np.dstack(model).reshape(-1, 6).astype(np.float32)


class Capsules:
    """Spheres and tapered capsules, as instances of one mesh."""

    def __init__(self, gl: moderngl.Context) -> None:
        corners, normals = capsule_surfaces(np.array([[(0, 0, 0, 1), (0, 0, 1, 1)]], np.float32))
        ends = np.rint(corners - normals)[..., 2:]
        vertices, indices = np.unique(np.dstack([normals, ends]).reshape(-1, 4), axis=0, return_inverse=True)
        self._gl, self._balls, self._count = gl, gl.buffer(reserve=1, dynamic=True), 0
        self.program = load_program(gl, "capsule", "surface")
        mesh = gl.buffer(vertices), "3f 1f", "direction", "end"
        content = [mesh, (self._balls, "4f 4f 1f/i", "first", "second", "own_row")]
        self._array = gl.vertex_array(self.program, content, gl.buffer(indices.astype(np.uint32)))

    def update(self, sets: Sequence[tuple[Floats, int, int]]) -> None:
        """Each is (copies, k, 2, 4), with its first row and its number of rows."""
        parts = [np.zeros((0, 9), np.float32)]
        for capsules, first, count in sets:
            part = np.empty((count, capsules.shape[1], 9), np.float32)
            part[..., :8] = capsules.reshape(len(capsules), -1, 8)
            part[..., 8] = np.arange(first, first + count)[:, None]
            parts.append(part.reshape(-1, 9))
        balls = np.concatenate(parts)
        self._count = len(balls)
        refill(self._balls, balls)

    def draw(self, wireframe: bool) -> None:
        self._gl.wireframe = False
        if self._count:
            self._array.render(instances=self._count)
