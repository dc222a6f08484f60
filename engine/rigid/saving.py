"""The rigid solver's state as a tree of arrays. Any change but a new setting needs a new version."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from treadle.base.checks import as_count, as_flag, check_range
from treadle.base.hints import Records
from treadle.base.limits import MAX_BODIES, MAX_HULL_VERTICES, MAX_LENGTH
from treadle.device.inputs import as_float
from treadle.files.archive import Tree, fields_tree, read_fields, saved_array
from treadle.geometry.layout import BRANCHES
from treadle.geometry.shapes import Box, Capsule, ConvexHull, Plane, Shape, Sphere, TriangleMesh
from treadle.rigid import layout
from treadle.rigid.attributes import BODY, JOINT, SHARED
from treadle.rigid.body_values import volumes_of
from treadle.rigid.joint_layout import JOINT_RECORD, JointKind
from treadle.rigid.layout import BodyKind
from treadle.rigid.state import BodyIdentity, Finished, JointIdentity, RigidState, Timing
from treadle.rigid.workspace import MOTION_TYPES

STORED = {name: setting for name, setting in BODY.settings.items() if not setting.field}


def rigid_tree(state: RigidState) -> Tree:
    places: dict[Shape, int] = {}
    groups = [
        {
            "first": group.first,
            "is_batch": bool(group.shape),
            "shapes": [places.setdefault(shape, len(places)) for shape in group.shapes],
        }
        for group in state.groups
    ]
    finished = state.finished
    return {
        "shapes": [_shape_tree(shape) for shape in places],
        "groups": groups,
        "bodies": fields_tree(state.bodies),
        "joints": fields_tree(state.joints),
        "joint_order": [identity.slot for identity in state.joint_identities],
        "next_id": state.next_id,
        "frequency": state.frequency,
        "timing": state.timing._asdict(),
        "motion": {name: fields_tree(array) for name, array in finished.motion.items()},
        "manifolds": fields_tree(finished.manifolds),
        "events": fields_tree(finished.events),
    }


def _shape_tree(shape: Any) -> Tree:
    """Hulls and planes as they were made, since making them again could change their last bits."""
    if isinstance(shape, ConvexHull):
        return {"kind": "hull", "vertices": shape.vertices, "faces": [face.tolist() for face in shape._faces]}
    if isinstance(shape, Plane):
        return {"kind": "plane", "plane": shape._geometry.planes[0]}
    if isinstance(shape, TriangleMesh):
        return {"kind": "mesh", "vertices": shape.vertices, "faces": shape.triangles}
    if isinstance(shape, Box):
        return {"kind": "box", "half_extents": shape.half_extents.tolist()}
    if isinstance(shape, Capsule):
        return {"kind": "capsule", "radius": shape.radius, "half_height": shape.half_height}
    assert isinstance(shape, Sphere)
    return {"kind": "sphere", "radius": shape.radius}


def _hull(**tree: Any) -> Shape:
    vertices = saved_array(tree, "vertices", np.float64, (None, 3), (-MAX_LENGTH, MAX_LENGTH))
    faces = [np.array(face, np.intp) for face in tree["faces"]]
    check_range("faces", np.concatenate(faces), 0, min(len(vertices), MAX_HULL_VERTICES) - 1)
    if min(map(len, faces)) < 3:
        raise ValueError("a hull has a face with no area")
    hull = ConvexHull.__new__(ConvexHull)
    hull._shape_as(vertices, faces)
    return hull


def _plane(**tree: Any) -> Shape:
    plane = Plane.__new__(Plane)
    plane._shape_as(saved_array(tree, "plane", np.float64, (4,), (-MAX_LENGTH, MAX_LENGTH)))
    return plane


_SHAPES: dict[str, Callable[..., Shape]] = {
    "hull": _hull,
    "plane": _plane,
    "mesh": TriangleMesh,
    "box": Box,
    "capsule": Capsule,
    "sphere": Sphere,
}


def read_rigid(tree: Tree) -> RigidState:
    shapes = [_SHAPES[given.pop("kind")](**given) for given in map(dict, tree["shapes"])]
    bodies = read_fields(tree["bodies"], layout.BODY_RECORD, BODY.defaults())
    joints = read_fields(tree["joints"], JOINT_RECORD, JOINT.defaults())
    bodies["shape"] = 0
    groups = [_read_group(group, shapes, bodies) for group in tree["groups"]]
    taken = np.zeros(len(bodies), int)
    for group in groups:
        taken[group.slots] += 1
    if len(bodies) % BRANCHES or len(bodies) > 2 * MAX_BODIES or taken.max(initial=0) > 1:
        raise ValueError("the bodies' slots are wrong")
    timing, motion = tree["timing"], tree["motion"]
    finished = Finished(
        {name: read_fields(arrays, MOTION_TYPES[name], {"failed": 0}) for name, arrays in motion.items()},
        read_fields(tree["manifolds"], layout.MANIFOLD),
        read_fields(tree["events"], layout.CONTACT_EVENT),
    )
    _check_constraints(joints, tree["joint_order"], finished, taken)
    return RigidState(
        groups=groups,
        bodies=bodies,
        joint_identities=[JointIdentity((), slot) for slot in tree["joint_order"]],
        joints=joints,
        next_id=as_count("next_id", tree["next_id"], 0, 2**31),
        frequency=float(SHARED.checked("rigid_frequency", tree["frequency"])),
        timing=Timing(
            as_float("dt", timing["dt"], 0, 1e9),
            as_float("substep", timing["substep"], math.ulp(0), 1e9),
            tuple(map(float, timing["gravity"])),
        ),
        finished=finished,
    )


def _read_group(tree: Tree, shapes: list[Shape], bodies: Records) -> BodyIdentity:
    own = np.fromiter((shapes[place] for place in tree["shapes"]), object)
    is_batch = as_flag("is_batch", tree["is_batch"])
    count = as_count("a batch's size", len(own), 1, MAX_BODIES if is_batch else 1)
    first = as_count("first", tree["first"], layout.WORLD_SLOT + 1, len(bodies) - count)
    records = bodies[first : first + count]
    for name, setting in STORED.items():
        check_range(name, records[name], *np.array([setting.low, setting.high], records[name].dtype).tolist())
    check_range("kind", records["kind"], 0, max(BodyKind))
    if not ((volumes_of(own) > 0) & (records["mass"] > 0))[records["kind"] == BodyKind.DYNAMIC].all():
        raise ValueError("a dynamic body has no mass")
    return BodyIdentity((count,) if is_batch else (), first, int(records["id"][0]), own)


def _check_constraints(joints: Records, order: list[int], finished: Finished, taken: Any) -> None:
    check_range("a joint's kind", joints["kind"], 0, max(JointKind))
    manifolds = finished.manifolds
    for records in (joints, manifolds):
        for end in "ab":
            check_range("a constraint's body", records[end], 0, len(taken) - 1)
    check_range("a manifold's points", manifolds["count"], 0, layout.MANIFOLD_POINTS)
    if sorted(order) != np.flatnonzero(joints["kind"]).tolist() or (np.diff(manifolds["a"]) < 0).any():
        raise ValueError("the constraints are out of order")
