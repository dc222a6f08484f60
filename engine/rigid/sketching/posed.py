"""Where the bodies are, and which of them a sketch is of."""

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Mask
from treadle.geometry.sketch import Sketch
from treadle.geometry.wires import placings
from treadle.rigid.drawing import all_poses
from treadle.rigid.frames import RigidFrames
from treadle.rigid.sketching.outlines import Outlines
from treadle.rigid.state import BodyIdentity, DriverIdentity, RagdollIdentity


class PosedBodies:
    """Each array has a row for each slot. A free one, such as the world's, is at the origin."""

    def __init__(self, rigid: RigidFrames, outlines: Outlines, sketch: Sketch) -> None:
        self.positions, self.rotations = np.hsplit(all_poses(rigid).astype(np.float32), [3])
        is_finite = np.isfinite(self.positions.sum(axis=1) + self.rotations.sum(axis=1))
        is_there = rigid.bodies.taken & is_finite
        self.positions[~is_there], self.rotations[~is_there] = 0, (0, 0, 0, 1)
        self.poses = placings(self.positions, self.rotations)
        self.is_active = is_there & (rigid.bodies.columns["enabled"] != 0) & ~rigid.all_flags("failed")
        self.is_chosen = self.is_active & _chosen(rigid, sketch)

        low, high = outlines.bounds.swapaxes(0, 1)
        turns = self.poses[:, :3].swapaxes(1, 2)
        self.centres = self.positions + dots_of(turns, outlines.centres[:, None] * is_there[:, None, None])
        middles = self.positions + dots_of(turns, (low + high)[:, None] / 2)
        halves = dots_of(np.abs(turns), (high - low)[:, None] / 2)
        self.sizes = (high - low).min(axis=1)
        self.is_in_region = outlines.is_plane | sketch.sees(middles - halves, middles + halves)
        self.is_seen = self.is_chosen & self.is_in_region
        bounded = self.is_chosen & ~outlines.is_plane
        sketch.note_extent((middles - halves)[bounded], (middles + halves)[bounded])


def _chosen(rigid: RigidFrames, sketch: Sketch) -> Mask:
    chosen = np.full(len(rigid.bodies.records), sketch.only is None)
    for identity, runs in (sketch.only or {}).items():
        match identity:
            case BodyIdentity():
                bodies, first, each = identity, 0, 1
            case DriverIdentity():
                bodies, first, each = identity.bodies, identity.first_row, 1
            case RagdollIdentity():
                bodies, first, each = identity.bodies, 0, len(identity.rigging.owners)
            case _:
                continue
        for rows in runs if bodies in rigid.groups else ():
            chosen[bodies.first + first :][each * rows.start : each * rows.stop] = True
    return chosen
