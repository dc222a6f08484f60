"""Brings the rigid section of an older file up to the present version. Its reader then checks it."""

from typing import Any

import numpy as np

from treadle.base.checks import check_range
from treadle.base.exact import dots_of
from treadle.base.hints import Array, Records
from treadle.base.rotations import IDENTITY, rotate
from treadle.base.structs import VEC3, VEC4
from treadle.files.archive import Tree, fields_tree, read_fields
from treadle.rigid.driver_layout import CONTROLLER_RECORD, VEHICLE_RECORD
from treadle.rigid.joint_layout import JOINT_RECORD, JOINT_STATUS, UNLIMITED, JointKind
from treadle.rigid.joint_settings import BLANK_RECORDS, SLIDE_Z, SWING_X, TWIST

WHOLE = -1  # the only part of a convex shape
NO_LIMIT = 5e17  # up to version 5, a limit beyond this was none
KEPT_OF_JOINTS = ("kind", "a", "b", "anchor_a", "anchor_b", "frame_a", "frame_b", "collide", "made_at")
OLD_JOINT = np.dtype(
    [(name, JOINT_RECORD[name]) for name in KEPT_OF_JOINTS]
    + [(name, np.float32) for name in ("low", "high", "motor_speed", "max_motor_torque")]
)
OLD_STATUS = np.dtype(
    [("linear", VEC3), ("angular", VEC3), ("colour", np.int32)]
    + [(name, np.float32) for name in ("motor", "lower", "upper")]
)


def upgrade_to_version_6(tree: Any) -> None:
    """Earlier files have no drivers or parts, and their joints have a single axis."""
    bodies, manifolds, events, motion = (tree[name] for name in ("bodies", "manifolds", "events", "motion"))
    bodies["controller"] = bodies["vehicle"] = np.zeros(len(bodies["id"]), np.int32)
    manifolds["part_b"] = triangles = manifolds.pop("triangle")
    manifolds["part_a"] = np.full(len(triangles), WHOLE, np.int32)
    manifolds["rolling"] = np.zeros(len(triangles), VEC3)
    events["kind"] = events.pop("began")
    joints = read_fields(tree["joints"], OLD_JOINT, {"motor_speed": 0, "max_motor_torque": 0, "collide": 0})
    tree["joints"] = fields_tree(_six_axis_records(joints))
    if "joints" in motion:
        motion["joints"] = fields_tree(_six_axis_statuses(motion, joints, tree["timing"]["substep"]))
    for name, dtype in (("controllers", CONTROLLER_RECORD), ("vehicles", VEHICLE_RECORD)):
        tree[name] = {"groups": [], "records": fields_tree(np.zeros(0, dtype))}
    tree |= {"ragdolls": {"groups": [], "riggings": []}, "ignored": np.zeros(0, np.uint64), "user_data": "[]"}


def _six_axis_records(old: Records) -> Records:
    check_range("a joint's kind", old["kind"], 0, JointKind.DISTANCE)
    records = np.zeros(len(old), JOINT_RECORD)
    for blank in BLANK_RECORDS.values():
        records[old["kind"] == blank["kind"]] = blank
    for name in KEPT_OF_JOINTS:
        records[name] = old[name]
    axes, hinges, distances = (
        records["axes"],
        old["kind"] == JointKind.HINGE,
        old["kind"] == JointKind.DISTANCE,
    )
    for end in ("low", "high"):
        limits = np.where(np.abs(old[end]) >= NO_LIMIT, np.copysign(UNLIMITED, old[end]), old[end])
        axes[end][hinges, TWIST], axes[end][distances, SLIDE_Z] = limits[hinges], limits[distances]
    axes["speed"][hinges, TWIST] = old["motor_speed"][hinges]
    axes["most"][hinges, TWIST] = old["max_motor_torque"][hinges]
    axes["target"][distances, SLIDE_Z] = old["high"][distances]  # the length that it was made with is lost
    return records


def _six_axis_statuses(motion: Tree, joints: Records, substep: float) -> Records:
    """The next frame starts from these impulses, so without them a loaded chain would sag for a moment."""
    old = read_fields(motion["joints"], OLD_STATUS)[: len(joints)]
    joints, status = joints[: len(old)], np.zeros(len(old), JOINT_STATUS)
    hinges, distances = joints["kind"] == JointKind.HINGE, joints["kind"] == JointKind.DISTANCE
    directions, limits = _axes_in_world(motion, joints), status["axes"]["limit"]
    stops = old["lower"] - old["upper"]
    status["colour"] = old["colour"]
    status["linear"][:, :3], status["angular"][:, :3] = old["linear"], old["angular"]
    limits[~distances, :SWING_X] = old["linear"][~distances]
    limits[distances, SLIDE_Z] = (old["motor"] + stops)[distances]
    limits[:, SWING_X:] = dots_of(directions, old["angular"][:, None])
    limits[hinges, TWIST], status["axes"]["drive"][hinges, TWIST] = stops[hinges], old["motor"][hinges]
    twists = directions[:, 2] * np.where(hinges, old["motor"] + stops, 0)[:, None]
    with np.errstate(all="ignore"):  # the reader refuses a substep that is wrong
        status["force"][:, :3] = old["linear"] / substep
        status["torque"][:, :3] = (old["angular"] + twists) / substep
    return status


def _axes_in_world(motion: Tree, joints: Records) -> Array:
    """(joints, 3, 3): the x, y and z of each one's frame on b."""
    known = read_fields(motion["rotations"], VEC4)
    rotations = np.vstack([known, IDENTITY])[np.clip(joints["b"], 0, len(known))]
    return rotate(rotations[:, None], rotate(joints["frame_b"][:, None], np.eye(3)))
