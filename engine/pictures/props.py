"""Groups a world's bodies by shape and gives them colours, for pictures, the viewer and mesh files."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Floats, Mask
from treadle.base.rotations import inverse, rotate
from treadle.geometry.compounds import Compound
from treadle.geometry.height_fields import HeightField
from treadle.geometry.shapes import Capsule, Cylinder, Faceted, Plane, Shape, Sphere, TriangleMesh
from treadle.pictures.colours import BODY_MATERIALS, Material
from treadle.pictures.shot import Indices, Instances, Model, unit
from treadle.pictures.surfaces import capsule_surfaces, cylinder_surface, face_normals, plane_patch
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
                self.groups.append(ShapeGroup(_model_of(shape), np.array(rows), self._materials[rows]))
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
                self.groups.append(ShapeGroup(_flat(patch), np.array([row]), self._materials[[row]]))


def _model_of(shape: Shape) -> Model:
    """Returns the triangles of any shape but a plane, which is infinite."""
    if isinstance(shape, Sphere | Capsule):
        half = shape.half_height if isinstance(shape, Capsule) else 0.0
        ends = np.array([[(0, -half, 0, shape.radius), (0, half, 0, shape.radius)]], np.float32)
        return Model(*capsule_surfaces(ends))
    if isinstance(shape, Cylinder):
        return Model(*cylinder_surface(shape.radius, shape.half_height))
    if isinstance(shape, Compound):
        parts = [
            _placed(_model_of(child), position, rotation) for child, position, rotation in shape.children
        ]
        return Model(*(np.concatenate(arrays, dtype=np.float32) for arrays in zip(*parts, strict=True)))
    assert isinstance(shape, Faceted | HeightField)
    corners = shape.vertices[shape.triangles].astype(np.float32)
    has_two_sides = isinstance(shape, TriangleMesh | HeightField)
    return _flat(np.concatenate([corners, corners[:, ::-1]]) if has_two_sides else corners)


def _placed(model: Model, position: Array, rotation: Array) -> tuple[Array, Array]:
    return rotate(rotation, model.corners) + position, rotate(rotation, model.normals)


def _flat(corners: Floats) -> Model:
    return Model(corners, unit(face_normals(corners))[:, None].repeat(3, axis=1))
