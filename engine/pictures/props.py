"""Groups a world's bodies by shape and gives them colours, for pictures, the viewer and mesh files."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Floats, Mask
from treadle.base.rotations import inverse, rotate
from treadle.geometry.models import (
    Model,
    flat_model,
    model_of,
    plane_patch,
)
from treadle.geometry.shapes import Plane, Shape
from treadle.pictures.colours import BODY_MATERIALS, Material
from treadle.pictures.shot import Indices, Instances
from treadle.rigid.handles import Body, BodyBatch

Bodies = Sequence[Body | BodyBatch]

LEVEL = 1 - 1e-6  # the least y of a horizontal plane's normal, allowing for rounding


class ShapeGroup(NamedTuple):
    """The bodies that share one shape."""

    model: Model
    rows: Indices  # in the list of all bodies
    materials: Indices


def gathered(bodies: Bodies, name: str) -> Array:
    """Returns the attribute `name` of every body, with one row for each."""
    return np.concatenate(
        [getattr(each, name) if isinstance(each, BodyBatch) else [getattr(each, name)] for each in bodies]
    )


def shapes_of(bodies: Bodies) -> list[Shape]:
    return [
        shape for each in bodies for shape in (each.shapes if isinstance(each, BodyBatch) else [each.shape])
    ]


def shown(bodies: Bodies) -> Mask:
    """Which of all the bodies are drawn: not sensors, nor those that are disabled."""
    return np.asarray(gathered(bodies, "enabled") & ~gathered(bodies, "sensor"))


class Props:
    """A world's bodies, grouped by shape.

    Colours are assigned by list position, not by id, so they stay the same when a scene is rebuilt.
    """

    def __init__(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self.groups: list[ShapeGroup] = []
        self.floors: Floats = np.zeros((0, 4), np.float32)  # horizontal planes, which only show shadows
        if not bodies:
            return
        rows_of = defaultdict(list)
        for row, shape in enumerate(shapes_of(bodies)):
            rows_of[shape].append(row)
        kinds = gathered(bodies, "kind")
        colours = np.resize(BODY_MATERIALS, len(kinds))
        self._materials = np.where(kinds == "static", Material.STATIC, colours)
        for shape, rows in rows_of.items():
            if not isinstance(shape, Plane):
                self.groups.append(ShapeGroup(model_of(shape), np.array(rows), self._materials[rows]))
        self._add_planes({row: s for s, rows in rows_of.items() if isinstance(s, Plane) for row in rows})

    def posed(self) -> list[Instances]:
        """Returns each group's shown bodies with their current poses, in world space."""
        if not self.groups:
            return []
        positions, rotations = (gathered(self._bodies, name) for name in ("positions", "rotations"))
        is_shown = shown(self._bodies)
        return [
            Instances(model, positions[rows[kept]], rotations[rows[kept]], materials[kept])
            for model, rows, materials in self.groups
            if (kept := is_shown[rows]).any()
        ]

    def _add_planes(self, planes: dict[int, Plane]) -> None:
        positions, rotations = (gathered(self._bodies, name) for name in ("positions", "rotations"))
        subject = np.concatenate([each.outline() for each in self.posed()] or [positions])
        is_shown = shown(self._bodies)
        for row, plane in planes.items():
            normal = rotate(rotations[row], plane.normal)
            if normal[1] >= LEVEL:
                if is_shown[row]:
                    floor = np.append(normal, plane.offset - normal @ positions[row])
                    self.floors = np.vstack([self.floors, floor], dtype=np.float32)
            else:
                # The patch is one-sided, so a box of planes can be seen into.
                nearby = rotate(inverse(rotations[row]), subject - positions[row])
                patch = plane_patch(np.array([*plane.normal, plane.offset], np.float32), nearby)
                self.groups.append(ShapeGroup(flat_model(patch), np.array([row]), self._materials[[row]]))
