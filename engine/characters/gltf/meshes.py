"""A node's geometry as a rig's mesh."""

import numpy as np

from treadle.base.checks import is_within
from treadle.base.errors import MeshError
from treadle.base.exact import dots_of, units_of
from treadle.base.hints import Array
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import cross
from treadle.characters.gltf.bones import Bones
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.layout import INFLUENCES
from treadle.files.gltf.primitives import Geometry


def rig_mesh(name: str, node: int, geometry: Geometry, bones: Bones) -> RigMesh:
    """`geometry` is in the rest pose."""
    attributes = geometry.attributes
    for kind in ("POSITION", *(kind for kind in attributes if kind.startswith("WEIGHTS_"))):
        if not is_within(attributes[kind], -MAX_LENGTH, MAX_LENGTH):
            raise MeshError(f"its mesh {name} has a {kind} that is not finite, or is too large")
    count = len(attributes["POSITION"])
    if (skin := bones.nodes.skin_of(node)) is None:
        indices, weights = (
            np.full((count, INFLUENCES), bones.carriers[node]),
            np.tile([1.0, 0, 0, 0], (count, 1)),
        )
    else:
        indices, weights = _influences(name, attributes, np.array(bones.of_skin[skin]))
    reals = {
        "vertices": attributes["POSITION"],
        "normals": _normals(geometry),
        "tangents": attributes.get("TANGENT"),
        "uvs": geometry.uvs(),
        "colours": attributes.get("COLOR_0"),
        "all_weights": weights,
    }
    # Exporters write NaN for the tangents of triangles that have no area.
    arrays = {
        key: np.nan_to_num(array.astype(np.float32)) for key, array in reals.items() if array is not None
    }
    whole = {"triangles": geometry.triangles, "all_bones": indices * (weights > 0)}
    return RigMesh(name, arrays | {key: array.astype(np.int32) for key, array in whole.items()})


def _normals(geometry: Geometry) -> Array:
    points, triangles = geometry.attributes["POSITION"], geometry.triangles
    given = geometry.attributes.get("NORMAL", np.zeros_like(points))
    if (is_given := dots_of(given, given) > 0).all():
        return given
    a, b, c = points[triangles.T]
    sums = np.zeros_like(points)
    np.add.at(sums, triangles, cross(b - a, c - a)[:, None])
    return np.where(is_given[:, None], given, units_of(sums))


def _influences(name: str, attributes: dict[str, Array], bone_of_joint: Array) -> tuple[Array, Array]:
    """The heaviest first, with each bone once and weights that sum to 1."""
    sets = [kind.removeprefix("JOINTS_") for kind in attributes if kind.startswith("JOINTS_")]
    if not all(f"WEIGHTS_{each}" in attributes for each in sets):
        raise MeshError(f"its mesh {name} has joints, but no weights")
    # Lossy compression leaves weights a little below zero.
    weights = np.maximum(np.hstack([attributes[f"WEIGHTS_{each}"] for each in sets]), 0)
    joints = np.where(weights > 0, np.hstack([attributes[f"JOINTS_{each}"] for each in sets]), 0)
    if not is_within(joints, 0, len(bone_of_joint) - 1):
        raise MeshError(
            f"its mesh {name} uses joint {joints.max():g} of a skin that has {len(bone_of_joint)}"
        )
    bones = bone_of_joint[np.rint(joints).astype(np.int64)]
    for later in range(1, bones.shape[1]):
        for earlier in range(later):
            repeated = weights[:, later] * (bones[:, later] == bones[:, earlier])
            weights[:, earlier] += repeated
            weights[:, later] -= repeated
    weights[~weights.any(axis=1), 0] = 1  # a vertex that was never painted follows the skin's first joint
    order = np.argsort(-weights, axis=1, kind="stable")
    weights /= dots_of(weights, np.ones(weights.shape[1]))[:, None]
    return np.take_along_axis(bones, order, 1), np.take_along_axis(weights, order, 1)
