"""The figure's joints and the capsules of its body, at rest and posed."""

from collections.abc import Mapping

import numpy as np

from treadle.base.hints import Doubles, Floats

Point = tuple[float, float, float]
Ball = tuple[float, float, float, float]

SIDES = {"left": 1, "right": -1}  # the sign of x


def _joints() -> dict[str, tuple[str | None, Point]]:
    """Each bone's parent and the point that it turns about, parents first."""
    joints: dict[str, tuple[str | None, Point]] = {
        "pelvis": (None, (0, 0.95, 0)),
        "chest": ("pelvis", (0, 1.08, 0)),
        "head": ("chest", (0, 1.52, 0)),
    }
    for side, x in SIDES.items():
        joints |= {
            f"{side} arm": ("chest", (0.185 * x, 1.43, 0)),
            f"{side} forearm": (f"{side} arm", (0.26 * x, 1.16, 0)),
            f"{side} thigh": ("pelvis", (0.085 * x, 0.92, 0)),
            f"{side} shin": (f"{side} thigh", (0.085 * x, 0.5, 0)),
            f"{side} foot": (f"{side} shin", (0.085 * x, 0.08, 0)),
        }
    return joints


JOINTS = _joints()
BONE = {name: index for index, name in enumerate(JOINTS)}
PARENTS = tuple(-1 if parent is None else BONE[parent] for parent, _ in JOINTS.values())
POINTS = tuple(point for _, point in JOINTS.values())


def _body() -> list[tuple[tuple[str, Ball], tuple[str, Ball]]]:
    """The bone and the sphere at each end of each capsule."""

    def at(bone: str, radius: float) -> tuple[str, Ball]:
        return bone, (*JOINTS[bone][1], radius)

    body = [
        (("pelvis", (0.055, 0.96, 0, 0.105)), ("pelvis", (-0.055, 0.96, 0, 0.105))),
        (at("left arm", 0.058), at("right arm", 0.058)),
        (("chest", (0, 1.45, 0, 0.05)), ("head", (0, 1.62, 0.005, 0.042))),
        (("head", (0, 1.705, 0.01, 0.095)), ("head", (0, 1.635, 0.035, 0.068))),
    ]
    for side, x in SIDES.items():
        forearm, shin, foot = f"{side} forearm", f"{side} shin", f"{side} foot"
        body += [
            (("pelvis", (0.03 * x, 1.04, 0, 0.09)), ("chest", (0.055 * x, 1.35, 0.01, 0.11))),
            (at(f"{side} arm", 0.055), at(forearm, 0.04)),
            (at(forearm, 0.042), (forearm, (0.29 * x, 0.93, 0.17, 0.033))),
            (at(f"{side} thigh", 0.085), at(shin, 0.056)),
            (at(shin, 0.056), at(foot, 0.037)),
            ((foot, (0.085 * x, 0.048, -0.015, 0.048)), (foot, (0.095 * x, 0.03, 0.15, 0.03))),
        ]
    return body


CAPSULES = np.array([[ball for _, ball in ends] for ends in _body()], np.float32)
CAPSULE_BONES = np.array([[BONE[bone] for bone, _ in ends] for ends in _body()])


def turn(axis: str, degrees: Doubles) -> Doubles:
    """(..., 3, 3) right-handed rotations about "x", "y" or "z"."""
    fixed = "xyz".index(axis)
    first, second = (fixed + 1) % 3, (fixed + 2) % 3
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrices = np.zeros((*np.shape(degrees), 3, 3))
    matrices[..., fixed, fixed] = 1
    matrices[..., first, first] = matrices[..., second, second] = cosine
    matrices[..., second, first], matrices[..., first, second] = sine, -sine
    return matrices


def posed(turns: Mapping[str, Doubles], shift: Doubles) -> Floats:
    """Returns (..., bones, 4, 4) skinning matrices, given the bones' rotations and the pelvis's offset."""
    matrices = np.zeros((*shift.shape[:-1], len(JOINTS), 4, 4))
    matrices[..., 3, 3] = 1
    for name, (parent, joint) in JOINTS.items():
        matrix = matrices[..., BONE[name], :, :]
        matrix[..., :3, :3] = turns[name]
        matrix[..., :3, 3] = joint - turns[name] @ joint
        if parent is None:
            matrix[..., :3, 3] += shift
        else:
            matrix[...] = matrices[..., BONE[parent], :, :] @ matrix
    return matrices.astype(np.float32)
