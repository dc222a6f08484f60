"""The rigid solver's state as a tree of arrays. Any change but a new setting needs a new version."""

import math

import numpy as np

from treadle.base.checks import as_count, as_flag, check_range
from treadle.base.hints import Array, Mask, Records
from treadle.base.limits import MAX_BODIES, MAX_IGNORED_PAIRS
from treadle.device.inputs import as_float
from treadle.files.archive import Tree, check_stored, fields_tree, read_fields, saved_array
from treadle.geometry.layout import BRANCHES, TETHER_RECORD
from treadle.geometry.shapes import Shape
from treadle.rigid import layout
from treadle.rigid.attributes import BODY, JOINT, SHARED
from treadle.rigid.body_values import check_volumes, volumes_of
from treadle.rigid.driver_layout import Footing
from treadle.rigid.drivers import without_lost_grounds
from treadle.rigid.joint_layout import JOINT_AXES, JOINT_RECORD, UNLIMITED, JointKind
from treadle.rigid.joint_settings import BY_AXIS, KINDS
from treadle.rigid.layout import BodyKind, EventKind
from treadle.rigid.saved_drivers import drivers_tree, read_controllers, read_vehicles
from treadle.rigid.saved_ragdolls import ragdolls_tree, read_ragdolls
from treadle.rigid.saved_shapes import ShapeList, read_shapes
from treadle.rigid.saved_user_data import read_user_data, user_data_text
from treadle.rigid.state import BodyIdentity, Finished, JointIdentity, RigidState, Timing
from treadle.rigid.tethers import check_tethers
from treadle.rigid.upgrading import WHOLE, upgrade_to_version_6
from treadle.rigid.workspace import MOTION_TYPES

STORED = {name: setting for name, setting in BODY.settings.items() if not setting.field}
AXIS_DEFAULTS = {"friction": 0, "target": UNLIMITED, "speed": 0, "most": 0, "frequency": 0, "damping": 1}
JOINT_DEFAULTS = JOINT.defaults() | {f"axes.{field}": value for field, value in AXIS_DEFAULTS.items()}
JOINT_DEFAULTS |= {f"tether.{field}": 0 for field in TETHER_RECORD.names or ()}


def rigid_tree(state: RigidState) -> Tree:
    """A body is saved with the shape that it has now."""
    shapes, finished = ShapeList(), state.finished
    groups = [
        {
            "first": group.first,
            "is_batch": bool(group.shape),
            "shapes": [
                shapes.place_of(state.reshaped.get(slot, shape))
                for slot, shape in enumerate(group.shapes, group.first)
            ],
        }
        for group in state.groups
    ]
    places = {group: place for place, group in enumerate(state.groups)}
    return {
        "shapes": shapes.trees,
        "groups": groups,
        "bodies": fields_tree(state.bodies),
        "user_data": user_data_text(state.user_data, state.bodies["id"]),
        "ignored": state.ignored,
        "joints": fields_tree(state.joints),
        "joint_order": [identity.slot for identity in state.joint_identities],
        "controllers": drivers_tree(state.controllers, places),
        "vehicles": drivers_tree(state.vehicles, places),
        "ragdolls": ragdolls_tree(state, places),
        "next_id": state.next_id,
        "frequency": state.frequency,
        "timing": state.timing._asdict(),
        "motion": {name: fields_tree(array) for name, array in finished.motion.items()},
        "manifolds": fields_tree(finished.manifolds),
        "events": fields_tree(finished.events),
    }


def read_rigid(tree: Tree) -> RigidState:
    if "triangle" in tree["manifolds"]:
        upgrade_to_version_6(tree)
    shapes = read_shapes(tree["shapes"])
    bodies = read_fields(tree["bodies"], layout.BODY_RECORD, BODY.defaults())
    bodies["shape"] = 0
    groups = [_read_group(group, shapes, bodies) for group in tree["groups"]]
    taken = _taken_by(groups, len(bodies))
    joints = read_fields(tree["joints"], JOINT_RECORD, JOINT_DEFAULTS)
    _check_joints(joints, tree["joint_order"], len(bodies))
    joint_identities = [JointIdentity((), slot) for slot in tree["joint_order"]]
    timing = tree["timing"]
    return RigidState(
        groups=groups,
        bodies=bodies,
        joint_identities=joint_identities,
        joints=joints,
        next_id=as_count("next_id", tree["next_id"], 0, 2**31),
        frequency=float(SHARED.checked("rigid_frequency", tree["frequency"])),
        timing=Timing(
            as_float("dt", timing["dt"], 0, 1e9),
            as_float("substep", timing["substep"], math.ulp(0), 1e9),
            tuple(map(float, timing["gravity"])),
        ),
        finished=_read_finished(tree, len(bodies)),
        user_data=read_user_data(tree["user_data"], taken),
        ignored=_read_ignored(tree, taken),
        controllers=read_controllers(tree["controllers"], groups, bodies),
        vehicles=read_vehicles(tree["vehicles"], groups, bodies),
        ragdolls=read_ragdolls(tree["ragdolls"], groups, joint_identities),
    )


def _read_group(tree: Tree, shapes: list[Shape], bodies: Records) -> BodyIdentity:
    own = np.fromiter((shapes[place] for place in tree["shapes"]), object)
    is_batch = as_flag("is_batch", tree["is_batch"])
    count = as_count("a batch's size", len(own), 1, MAX_BODIES if is_batch else 1)
    first = as_count("first", tree["first"], layout.WORLD_SLOT + 1, len(bodies) - count)
    records, volumes = bodies[first : first + count], volumes_of(own)
    for name, setting in STORED.items():
        check_stored(name, records[name], setting.low, setting.high)
    check_range("kind", records["kind"], 0, max(BodyKind))
    if not ((volumes > 0) & (records["mass"] > 0))[records["kind"] == BodyKind.DYNAMIC].all():
        raise ValueError("a dynamic body has no mass")
    check_volumes({"static_events": records["static_events"]}, volumes)
    return BodyIdentity((count,) if is_batch else (), first, int(records["id"][0]), own)


def _taken_by(groups: list[BodyIdentity], slots: int) -> Mask:
    owners = np.zeros(slots, int)
    for group in groups:
        owners[group.slots] += 1
    if slots % BRANCHES or slots > 2 * MAX_BODIES or owners.max(initial=0) > 1:
        raise ValueError("the bodies' slots are wrong")
    return owners > 0


def _read_ignored(tree: Tree, taken: Mask) -> Array:
    keys = saved_array(tree, "ignored", np.uint64, (None,))
    as_count("the ignored pairs", len(keys), 0, MAX_IGNORED_PAIRS)
    ends = np.stack([keys >> 32, keys & 0xFFFFFFFF])
    check_range("an ignored body", ends, 0, len(taken) - 1)
    if not taken[ends].all() or (ends[0] > ends[1]).any() or (keys[1:] <= keys[:-1]).any():
        raise ValueError("the ignored pairs are out of order, or name no body")
    return keys


def _check_ends(constraints: Records, slots: int) -> None:
    for end in "ab":
        check_range("a constraint's body", constraints[end], 0, slots - 1)


def _check_joints(joints: Records, order: list[int], slots: int) -> None:
    check_range("a joint's kind", joints["kind"], 0, max(JointKind))
    _check_ends(joints, slots)
    are_tethers = check_tethers(joints)
    if sorted(order) != np.flatnonzero(joints["kind"] * ~are_tethers).tolist():
        raise ValueError("the constraints are out of order")
    axes = joints["axes"]
    for name, setting in JOINT.settings.items():
        check_stored(name, joints[name], setting.low, setting.high)
    for name, (field, low, high) in BY_AXIS.items():
        check_stored(name, axes[field], *((-UNLIMITED, UNLIMITED) if name == "target" else (low, high)))
    for end in ("low", "high"):
        check_range("limits", axes[end], -UNLIMITED, UNLIMITED)
    for name, kind in KINDS.items():
        # The direct solver has no room for the rows of any more free axes.
        locked = [axis for axis in range(JOINT_AXES) if axis not in kind.free and name != "distance"]
        own = axes[joints["kind"] == JointKind[name.upper()]]
        if (own["low"] > own["high"]).any() or (own["low"] != own["high"])[:, locked].any():
            raise ValueError(f"the limits of a {name} joint are wrong")


def _read_finished(tree: Tree, slots: int) -> Finished:
    motion = {
        name: read_fields(
            arrays,
            MOTION_TYPES[name],
            {"failed": 0, "lent_mass": 0, "lent_moment": 0, "hanging": 0, "hook": 0, "ballast": 0},
        )
        for name, arrays in tree["motion"].items()
    }
    if "status" in motion:
        check_range("a body's ballast", motion["status"]["ballast"], 0, 0.999)
    if "controllers" in motion:
        check_range("footing", motion["controllers"]["footing"], 0, max(Footing))
    manifolds = read_fields(tree["manifolds"], layout.MANIFOLD)
    _check_ends(manifolds, slots)
    check_range("a manifold's points", manifolds["count"], 0, layout.MANIFOLD_POINTS)
    for end in "ab":  # a part may be of a shape that its body no longer has, which the kernels allow for
        check_range("a manifold's part", manifolds[f"part_{end}"], WHOLE, 2**31)
    if (np.diff(manifolds["a"]) < 0).any():
        raise ValueError("the constraints are out of order")
    events = read_fields(tree["events"], layout.CONTACT_EVENT)
    check_range("an event's kind", events["kind"], 0, max(EventKind))
    check_range("a broken joint", events["a"][events["kind"] == EventKind.BROKE], 0, 2**31)
    return Finished(without_lost_grounds(motion, slots), manifolds, events)
