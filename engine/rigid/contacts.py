"""The present contacts of some bodies, from the last step's manifolds."""

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Records
from treadle.base.rotations import rotate
from treadle.base.structs import VEC3
from treadle.geometry.layout import Symmetry
from treadle.geometry.shapes import Shape
from treadle.rigid.simulation import RigidSimulation

IDS = [("a", np.int32), ("b", np.int32)]
CONTACT = np.dtype(
    [
        *IDS,
        ("point", VEC3),
        ("normal", VEC3),
        ("force", np.float32),
        ("child_a", np.int32),
        ("child_b", np.int32),
    ]
)


def contacts_of(rigid: RigidSimulation, slots: slice) -> Records:
    """Each row's `a` is in `slots`."""
    manifolds, ids, rows = rigid.manifolds(), rigid.bodies.columns["id"], []
    for own, other, side in (("a", "b", 1), ("b", "a", -1)):
        for index in np.flatnonzero(
            (manifolds[own] >= slots.start) & (manifolds[own] < slots.stop) & (manifolds["touching"] != 0)
        ):
            pair = manifolds[index]
            if any(
                pair[end] >= len(ids)
                or not rigid.bodies.taken[pair[end]]
                or ids[pair[end]] != pair[f"{end}_id"]
                for end in "ab"
            ):
                continue
            children = (_child(rigid.shape_in(pair[end]), pair[f"part_{end}"]) for end in (own, other))
            impulse = pair["impulse"]  # a sleeping pair's is minus its force
            force = -impulse if impulse < 0 else impulse / rigid.last_step if rigid.last_step else 0
            rows.append(
                (
                    pair[f"{own}_id"],
                    pair[f"{other}_id"],
                    _point(rigid, manifolds, pair),
                    side * pair["normal"],
                    force,
                    *children,
                )
            )
    contacts = np.array(rows, CONTACT)
    return read_only(contacts[np.lexsort((contacts["b"], contacts["a"]))])


def _child(shape: Shape, part: int) -> int:
    children = shape._geometry.children
    return children[part].number if 0 <= part < len(children) else -1


def _point(rigid: RigidSimulation, manifolds: Records, pair: np.void) -> Array:
    """Its centre of pressure. One that was merged into another's takes that one's."""
    slot = int(pair["a"])
    if not pair["count"]:
        others = manifolds[(manifolds["a"] == slot) & (manifolds["count"] > 0)]
        pair = others[np.argmax(others["normal"] @ pair["normal"])] if len(others) else pair
    points = pair["points"][: max(pair["count"], 1)].astype(float)
    own = np.average(points[:, :3], axis=0, weights=points[:, 3] if points[:, 3].sum() > 0 else None)
    position, rotation, spin = (
        rigid.motion_in(name, slot) for name in ("positions", "rotations", "angular_velocities")
    )
    arm, symmetry = rotate(rotation, own), rigid.shape_in(slot)._geometry.symmetry
    if symmetry != Symmetry.NO_SYMMETRY:  # it has rolled on since the point was made
        axis = rotate(rotation, np.array([0.0, 1, 0]))
        turn = -rigid.last_step * (spin if symmetry == Symmetry.SPHERICAL else axis * (axis @ spin))
        angle = np.linalg.norm(turn)
        arm = rotate(np.append(0.5 * turn * np.sinc(angle / (2 * np.pi)), np.cos(angle / 2)), arm)
    return np.asarray(position + arm)
