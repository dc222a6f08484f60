"""The hinges that hold dynamic bodies to what does not move, for other solvers."""

import numpy as np

from treadle.base.hints import Records
from treadle.base.rotations import rotate
from treadle.geometry.layout import AXLE
from treadle.rigid.joint_layout import JointAxisName, JointKind
from treadle.rigid.joints import JointTable
from treadle.rigid.layout import WORLD_SLOT, BodyKind


def find_axles(joints: JointTable, bodies: Records) -> Records:
    hinges = joints.records[joints.holding() & (joints.columns["kind"] == JointKind.HINGE)]
    if not len(hinges):
        return np.zeros(0, AXLE)
    moves = {
        end: (bodies["kind"][hinges[end]] == BodyKind.DYNAMIC) & (hinges[end] != WORLD_SLOT) for end in "ab"
    }
    twists = hinges["axes"][:, JointAxisName.TWIST]
    axles = np.zeros(len(hinges), AXLE)
    axles["most_torque"] = twists["friction"] + twists["most"] * (twists["frequency"] == 0)
    for end, is_so in moves.items():
        axles["slot"][is_so], axles["anchor"][is_so] = hinges[end][is_so], hinges[f"anchor_{end}"][is_so]
        axles["axis"][is_so] = rotate(hinges[f"frame_{end}"][is_so].astype(float), np.array([0.0, 0.0, 1.0]))
    return np.sort(axles[moves["a"] != moves["b"]], order="slot", kind="stable")
