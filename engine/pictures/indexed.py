"""Shapes as indexed meshes."""

from functools import cache
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Floats, Integers
from treadle.geometry.compounds import Compound
from treadle.geometry.height_fields import HeightField
from treadle.geometry.models import capsule_surfaces, model_of
from treadle.geometry.shapes import Box, Capsule, Cylinder, Faceted, Shape, Sphere, TriangleMesh


class Indexed(NamedTuple):
    vertices: Floats  # (1, n, 3)
    normals: Floats | None  # what has no inside has none, and is seen from both sides
    triangles: Integers


def indexed_model(shape: Shape, segments: int) -> Indexed:
    """Primitives are stretched from one of their kind, since a level may have thousands of sizes."""
    if isinstance(shape, TriangleMesh | HeightField):
        return Indexed(shape.vertices[None].astype(np.float32), None, shape.triangles)
    if isinstance(shape, Box):
        model = _unit_model(Box, segments)
        return model._replace(vertices=model.vertices * np.asarray(shape.half_extents, np.float32))
    if isinstance(shape, Cylinder):
        model, scale = _unit_model(Cylinder, segments), (shape.radius, shape.half_height, shape.radius)
        return model._replace(vertices=model.vertices * np.array(scale, np.float32))
    if isinstance(shape, Sphere | Capsule):
        model, half = _unit_model(Capsule, segments), getattr(shape, "half_height", 0.0)
        ends = np.sign(model.vertices) * np.array([0, 1, 0], np.float32)
        return model._replace(vertices=(model.vertices - ends) * shape.radius + ends * half)
    return _welded_model(shape, segments)


def round_parts(shape: Shape) -> int:
    if isinstance(shape, Compound):
        return sum(round_parts(child) for child, _, _ in shape.children)
    return int(not isinstance(shape, Faceted | HeightField))


@cache
def capsule_pattern(segments: int) -> tuple[Integers, Integers]:
    """Which corners of a capsule's surface to keep, and the triangles over those."""
    return _welded(*capsule_surfaces(np.array([[(0, 0, 0, 1), (0, 1, 0, 1)]], np.float32), segments))


@cache
def _unit_model(kind: type[Box | Capsule | Cylinder], segments: int) -> Indexed:
    return _welded_model(
        Box(1) if kind is Box else Capsule(1, 1) if kind is Capsule else Cylinder(1, 1), segments
    )


def _welded_model(shape: Shape, segments: int) -> Indexed:
    corners, normals = (each.reshape(-1, 3) for each in model_of(shape, segments))
    kept, triangles = _welded(corners, normals)
    return Indexed(corners[None, kept], normals[None, kept], triangles)


def _welded(corners: Floats, normals: Floats) -> tuple[Integers, Integers]:
    rows = np.concatenate([corners, normals], axis=-1).reshape(-1, 6)
    _, kept, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return kept, places.reshape(-1, 3)
