"""The joints between a skeleton's bodies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treadle.base.exact import angles_of, dots_of, lengths_of
from treadle.base.hints import Array, Records
from treadle.base.limits import MIN_BODY_SIZE
from treadle.base.rotations import cross
from treadle.rigid.joint_layout import JOINT_RECORD
from treadle.rigid.joint_settings import End, new_record
from treadle.rigid.ragdolls.ranges import Range, default_ranges
from treadle.rigid.ragdolls.rigging import Rigging

ALONG_FRONT = 0.7  # a cosine: such a bone cannot lean much further to the front, so it leans up


def joint_records(
    rigging: Rigging, parents: Array, pivots: Array, given: Mapping[int, Range], front: Array, up: Array
) -> Records:
    """One for each body but the first. Their `a` and `b` are the bodies' numbers, not slots."""
    axes = _directions(rigging.centres - pivots, up)
    ahead = dots_of(axes, front)[:, None]
    acrosses = _directions(cross(axes, np.where(np.abs(ahead) > ALONG_FRONT, np.sign(ahead) * up, front)), up)
    lines = pivots - pivots[parents]
    bends = angles_of(dots_of(cross(lines, axes), acrosses), dots_of(lines, axes))
    names = [rigging.names[bone] for bone in rigging.owners]
    ranges = default_ranges(names, parents.tolist(), bends.tolist())
    ends = [
        End(body, *pose) for body, pose in enumerate(zip(rigging.centres, rigging.rotations, strict=True))
    ]
    records = np.zeros(len(parents) - 1, JOINT_RECORD)
    for body in range(1, len(parents)):
        kind, options = _joint_for(given.get(body, ranges[body]), axes[body], acrosses[body])
        records[body - 1 : body] = new_record(
            kind, ends[body], ends[parents[body]], {"anchor": pivots[body], **options}
        )
    return records


def _directions(vectors: Array, otherwise: Array) -> Array:
    lengths = lengths_of(vectors)[:, None]
    return np.where(lengths < MIN_BODY_SIZE, otherwise, vectors / np.maximum(lengths, MIN_BODY_SIZE))


def _joint_for(own: Range, axis: Array, across: Array) -> tuple[str, dict[str, Any]]:
    bend = -own.back, own.forward
    if own.is_hinge:
        return "hinge", {"axis": across, "limits": bend}
    limits = {"swing_x": bend, "swing_y": (-own.sideways, own.sideways), "twist": (-own.twist, own.twist)}
    return "six_axis", {"axis": axis, "across": across, "limits": limits}


def leverages(shares: Array, centres: Array, parents: Sequence[int], pivots: Array) -> Array:
    """For each joint: the mass beyond it times its distance, for a ragdoll of 1 kg."""
    sums = np.zeros(len(parents))
    for body in range(1, len(parents)):
        joint = body
        while joint:
            sums[joint] += shares[body] * lengths_of(centres[body] - pivots[joint])
            joint = parents[joint]
    return sums[1:]
