"""Shapes as trees of arrays. Each is saved as it was made: making it again could change its last bits."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from treadle.base.checks import as_count, check_range, read_only
from treadle.base.exact import dots_of
from treadle.base.hints import Array
from treadle.base.limits import MAX_BODY_SIZE, MAX_CHILDREN, MAX_HULL_VERTICES, MAX_LENGTH
from treadle.files.archive import Tree, saved_array
from treadle.geometry.compounds import Child, Compound
from treadle.geometry.height_fields import HeightField
from treadle.geometry.meshes import as_shaped
from treadle.geometry.shapes import Box, Capsule, ConvexHull, Cylinder, Plane, Shape, Sphere, TriangleMesh
from treadle.geometry.weighting import Weighted, weighted

LENGTHS = (-MAX_LENGTH, MAX_LENGTH)


class ShapeList:
    """Has each shape once, after those that it is made of."""

    def __init__(self) -> None:
        self.trees: list[Tree] = []
        self._places: dict[Shape, int] = {}

    def place_of(self, shape: Shape) -> int:
        if shape not in self._places:
            self.trees.append(self._tree(shape))
            self._places[shape] = len(self.trees) - 1
        return self._places[shape]

    def _tree(self, shape: Shape) -> Tree:
        if isinstance(shape, Weighted):
            centre, inertia = (
                None if each is None else each.tolist() for each in (shape.own_centre, shape.own_inertia)
            )
            base = self.place_of(shape.base)
            return {"kind": "weighted", "base": base, "centre": centre, "inertia": inertia}
        if isinstance(shape, Compound):
            children, positions, rotations = zip(*shape.children, strict=True)
            return {
                "kind": "compound",
                "children": [self.place_of(child) for child in children],
                "positions": np.array(positions, np.float64),
                "rotations": np.array(rotations, np.float64),
            }
        return _simple_tree(shape)


def _simple_tree(shape: Shape) -> Tree:
    if isinstance(shape, ConvexHull):
        return {"kind": "hull", "vertices": shape.vertices, "faces": [face.tolist() for face in shape._faces]}
    if isinstance(shape, Plane):
        return {"kind": "plane", "plane": shape._geometry.planes[0]}
    if isinstance(shape, TriangleMesh):
        return {"kind": "mesh", "vertices": shape.vertices, "faces": shape.triangles}
    if isinstance(shape, HeightField):
        spacing = shape.spacing.tolist()
        return {"kind": "height_field", "heights": shape.heights, "spacing": spacing, "holes": shape.holes}
    if isinstance(shape, Box):
        return {"kind": "box", "half_extents": shape.half_extents.tolist()}
    if isinstance(shape, Capsule | Cylinder):
        kind = "capsule" if isinstance(shape, Capsule) else "cylinder"
        return {"kind": kind, "radius": shape.radius, "half_height": shape.half_height}
    assert isinstance(shape, Sphere)
    return {"kind": "sphere", "radius": shape.radius}


def read_shapes(trees: Iterable[Tree]) -> list[Shape]:
    shapes: list[Shape] = []
    for given in map(dict, trees):
        kind = given.pop("kind")
        shapes.append(_COMPOSED[kind](given, shapes) if kind in _COMPOSED else _SIMPLE[kind](**given))
    return shapes


def _hull(**tree: Any) -> Shape:
    vertices = saved_array(tree, "vertices", np.float64, (None, 3), LENGTHS)
    faces = [np.array(face, np.intp) for face in tree["faces"]]
    check_range("faces", np.concatenate(faces), 0, min(len(vertices), MAX_HULL_VERTICES) - 1)
    if min(map(len, faces)) < 3:
        raise ValueError("a hull has a face with no area")
    return ConvexHull._from_faces(vertices, faces)


def _plane(**tree: Any) -> Shape:
    plane = Plane.__new__(Plane)
    plane._shape_as(saved_array(tree, "plane", np.float64, (4,), LENGTHS))
    return plane


def _solid_at(place: int, earlier: Sequence[Shape]) -> Shape:
    shape = earlier[as_count("the place of a shape's part", place, 0, len(earlier) - 1)]
    if isinstance(shape, Weighted) or not shape.volume:
        raise ValueError("a shape is made of one that is no plain solid")
    return shape


def _compound(tree: Tree, earlier: Sequence[Shape]) -> Shape:
    shapes = [_solid_at(place, earlier) for place in tree["children"]]
    parts = sum(len(shape._geometry.children) or 1 for shape in shapes)
    as_count("a compound's parts", parts, 1, MAX_CHILDREN)
    positions = read_only(saved_array(tree, "positions", np.float64, (len(shapes), 3), LENGTHS))
    rotations = read_only(saved_array(tree, "rotations", np.float64, (len(shapes), 4), (-2, 2)))
    check_range("the squared length of a child's rotation", dots_of(rotations, rotations), 0.999, 1.001)
    return Compound._from_children(list(map(Child, shapes, positions, rotations)))


def _weighted(tree: Tree, earlier: Sequence[Shape]) -> Shape:
    def given(name: str, shape: tuple[int, ...], most: float) -> Array | None:
        return None if tree[name] is None else as_shaped(name, tree[name], shape, -most, most)

    base = _solid_at(tree["base"], earlier)
    return weighted(base, given("centre", (3,), MAX_BODY_SIZE), given("inertia", (3, 3), 1e30))


_SIMPLE: dict[str, Callable[..., Shape]] = {
    "hull": _hull,
    "plane": _plane,
    "mesh": TriangleMesh,
    "height_field": HeightField,
    "box": Box,
    "capsule": Capsule,
    "cylinder": Cylinder,
    "sphere": Sphere,
}
_COMPOSED = {"compound": _compound, "weighted": _weighted}
