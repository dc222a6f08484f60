"""Joints: their anchors and arms, and the range and present place of each axis that is not locked."""

from typing import NamedTuple

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Mask
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import compose, cross, rotate
from treadle.geometry.shapes import Box
from treadle.geometry.sketch import Colour, Sketch
from treadle.geometry.wires import AXES, SEGMENTS, around_z, placed, placings, strips, wire_of
from treadle.rigid.frames import RigidFrames
from treadle.rigid.joint_layout import UNLIMITED, JointKind
from treadle.rigid.joint_settings import SLIDE_Z, SWING_X, SWING_Y, TWIST, WIDEST_SWING, turns_between
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.sketching.posed import PosedBodies
from treadle.rigid.state import JointIdentity

RADIUS = 2  # of arcs and cones, in sizes of a mark
NEEDLE = 1.25  # of that radius
AT_LIMIT = 0.01  # of an axis' range
OFF_AXIS = 0.1  # the sine of the angle from which a body's centre gives the needle a direction
SHARES = np.linspace(0, 1, SEGMENTS + 1)
AROUND = around_z(2 * np.pi * SHARES)[:, :2]
AROUND_SQUARE = AROUND / np.abs(AROUND).max(axis=1, keepdims=True)


class Joints(NamedTuple):
    """In the world. Axes are measured from b to a."""

    kinds: Array
    low: Array  # (k, 6)
    high: Array
    anchors_a: Array
    anchors_b: Array
    frames_a: Array
    frames_b: Array
    centres_a: Array

    def where(self, kept: Mask) -> "Joints":
        return Joints(*(column[kept] for column in self))


def sketch_joints(sketch: Sketch, rigid: RigidFrames, bodies: PosedBodies) -> None:
    if not rigid.joints.identities:
        return
    records = rigid.joints.records[_chosen(sketch, rigid, bodies)]
    colours = np.where(records["broken"], Colour.BROKEN, Colour.JOINT)
    anchors, frames = [], []
    for end in "ab":
        slots = records[end]
        centres, rotations = bodies.centres[slots], bodies.rotations[slots]
        anchors.append(centres + rotate(rotations, records[f"anchor_{end}"]))
        frames.append(compose(rotations, records[f"frame_{end}"]))
        sketch.crosses(anchors[-1], colours)
        sketch.between(centres[slots != WORLD_SLOT], anchors[-1][slots != WORLD_SLOT], Colour.ARM)
    limits = records["axes"]["low"], records["axes"]["high"]
    joints = Joints(
        records["kind"], *limits, anchors[0], anchors[1], frames[0], frames[1], bodies.centres[records["a"]]
    )
    joints = joints.where(records["broken"] == 0)
    sketch.between(joints.anchors_b, joints.anchors_a, Colour.JOINT)
    sketch.spheres(joints.anchors_a[joints.kinds == JointKind.BALL], sketch.size / 2, Colour.JOINT)
    if len((fixed := joints.where(joints.kinds == JointKind.FIXED)).kinds):
        cube = wire_of(Box(1)) * sketch.size / 2
        sketch.lines(placed(cube, placings(fixed.anchors_a, fixed.frames_a)), Colour.JOINT)
    _sketch_lengths(sketch, joints.where(joints.kinds == JointKind.DISTANCE))
    joints = joints.where(~np.isin(joints.kinds, (JointKind.BALL, JointKind.DISTANCE)))
    is_free = joints.low < joints.high
    for axis in range(SWING_X):
        _sketch_slides(sketch, joints.where(is_free[:, axis]), axis)
    _sketch_swings(sketch, joints.where(is_free[:, SWING_X] | is_free[:, SWING_Y]))
    _sketch_twists(sketch, joints.where(is_free[:, TWIST]))


def _chosen(sketch: Sketch, rigid: RigidFrames, bodies: PosedBodies) -> Mask:
    table, is_there = rigid.joints, bodies.is_active.copy()
    a, b, is_there[WORLD_SLOT] = table.columns["a"], table.columns["b"], True
    chosen = bodies.is_chosen[a] | bodies.is_chosen[b]
    for identity in sketch.only or ():
        if isinstance(identity, JointIdentity) and identity in table.identities:
            chosen[identity.slot] = True
    return np.asarray(chosen & table.of_users() & is_there[a] & is_there[b])


def _colours(places: Array, low: Array, high: Array) -> Array:
    slack = AT_LIMIT * (high - low)
    is_at_limit = (high < MAX_LENGTH) & ((places <= low + slack) | (places >= high - slack))
    return np.where(is_at_limit, Colour.AT_LIMIT, Colour.LIMIT)


def _sketch_lengths(sketch: Sketch, joints: Joints) -> None:
    apart, low, high = joints.anchors_a - joints.anchors_b, joints.low[:, SLIDE_Z], joints.high[:, SLIDE_Z]
    along, colours = units_of(apart, -AXES[1]), _colours(lengths_of(apart), low, high)
    for limit in (low, high):
        kept = (limit > 0) & (limit < MAX_LENGTH) & (low < high)
        sketch.crosses((joints.anchors_b + limit[:, None] * along)[kept], colours[kept])


def _sketch_slides(sketch: Sketch, joints: Joints, axis: int) -> None:
    """A rail through a's anchor, with a stop at each limit."""
    along, low, high = rotate(joints.frames_b, AXES[axis]), joints.low[:, axis], joints.high[:, axis]
    places, is_limited = dots_of(joints.anchors_a - joints.anchors_b, along), high < UNLIMITED
    reach, colours = 2 * RADIUS * sketch.size, _colours(places, low, high)
    offsets = np.where(is_limited, np.array([low, high]) - places, [[-reach], [reach]])
    ends = joints.anchors_a + offsets[..., None] * along
    sketch.between(ends[0], ends[1], colours)
    for end in ends:
        sketch.crosses(end[is_limited], colours[is_limited])


def _sketch_twists(sketch: Sketch, joints: Joints) -> None:
    """The axis, an arc about it between the limits, and a needle towards a's centre, or else along its x."""
    low, high, radius = joints.low[:, TWIST], joints.high[:, TWIST], RADIUS * sketch.size
    twists, is_limited = turns_between(joints.frames_a, joints.frames_b)[:, 2], high < UNLIMITED
    first, last = np.where(is_limited, [low, high], [[-np.pi], [np.pi]]) - twists
    poses, colours = placings(joints.anchors_a, joints.frames_a), _colours(twists, low, high)
    arms = joints.centres_a - joints.anchors_a
    across = arms - dots_of(arms, poses[:, 2])[:, None] * poses[:, 2]
    is_off_axis = lengths_of(across) > OFF_AXIS * np.maximum(lengths_of(arms), radius)
    poses[is_off_axis, 0] = units_of(across[is_off_axis])
    poses[:, 1] = cross(poses[:, 2], poses[:, 0])
    arcs = placed(radius * around_z(first[:, None] + np.outer(last - first, SHARES)), poses, each=True)
    sketch.lines(strips(arcs), colours)
    _sketch_fans(sketch, joints.anchors_a[is_limited], arcs[is_limited], colours[is_limited], SEGMENTS)
    marks = radius * np.array([[-AXES[2] / 2, AXES[2] / 2], [0 * AXES[0], NEEDLE * AXES[0]]])
    sketch.lines(placed(marks, poses), Colour.JOINT)


def _sketch_swings(sketch: Sketch, joints: Joints) -> None:
    """The rim within which a's z must stay, and a needle along that."""
    radius = RADIUS * sketch.size
    needles = joints.anchors_a + NEEDLE * radius * rotate(joints.frames_a, AXES[2])
    sketch.between(joints.anchors_a, needles, Colour.JOINT)
    low, high = joints.low[:, SWING_X:TWIST], joints.high[:, SWING_X:TWIST]
    swings, is_cone = turns_between(joints.frames_a, joints.frames_b)[:, :2], joints.kinds == JointKind.CONE
    by_axis = (_colours(swings, low, high) == Colour.AT_LIMIT) & (low < high)
    is_at_limit = np.where(is_cone, lengths_of(swings) >= (1 - AT_LIMIT) * high[:, 0], by_axis.any(axis=1))
    colours = np.where(is_at_limit, Colour.AT_LIMIT, Colour.LIMIT)
    kept = (high < UNLIMITED).any(axis=1)
    low, high = (each.clip(-WIDEST_SWING, WIDEST_SWING)[:, None] for each in (low, high))
    square = (low + high) / 2 + (high - low) / 2 * AROUND_SQUARE
    rim = np.where(is_cone[:, None, None], high[..., :1] * AROUND, square)
    angles = lengths_of(rim)
    scales = np.sinc(angles / np.pi)
    tips = radius * np.stack([rim[..., 1] * scales, -rim[..., 0] * scales, np.cos(angles)], axis=-1)
    rims = placed(tips, placings(joints.anchors_a, joints.frames_b), each=True)[kept]
    sketch.lines(strips(rims), colours[kept])
    _sketch_fans(sketch, joints.anchors_a[kept], rims, colours[kept], SEGMENTS // 4)


def _sketch_fans(sketch: Sketch, centres: Array, rims: Array, colours: Array, spoke_every: int) -> None:
    hubs = np.broadcast_to(centres[:, None], rims.shape)
    sketch.between(hubs[:, ::spoke_every], rims[:, ::spoke_every], colours)
    shades = np.where(colours == Colour.LIMIT, Colour.LIMIT.translucent, Colour.AT_LIMIT.translucent)
    sketch.triangles(np.stack([hubs[:, 1:], rims[:, :-1], rims[:, 1:]], axis=2), shades)
