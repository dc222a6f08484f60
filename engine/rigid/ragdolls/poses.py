"""From the matrices of bones to the poses of a ragdoll's bodies, and back."""

import numpy as np

from treadle.base.exact import dots_of, transformed
from treadle.base.hints import Array, Floats
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import compose, cross, inverse, matrices_of, quaternions_of, rotate
from treadle.core.attribute import Shape as Leading
from treadle.device.inputs import as_floats
from treadle.rigid.attributes import BODY
from treadle.rigid.ragdolls.rigging import Rigging

MOST_STRAIN = 0.05  # of a bone's matrix: blending two poses leaves a little


def checked_each(setting: str, name: str, value: object, leading: Leading) -> Array:
    """A vector like a body's `setting`, as (1 or ragdolls, 1, numbers)."""
    array = BODY.settings[setting].checked(value, leading, "ragdolls", name)
    return array.reshape(-1, 1, array.shape[-1])


def checked_frame(
    origin: object, rotation: object, leading: Leading, name: str = "origin"
) -> tuple[Array, Array]:
    return checked_each("positions", name, origin, leading), checked_each(
        "rotations", "rotation", rotation, leading
    )


def body_matrices(rigging: Rigging, bones: object, leading: Leading) -> Array:
    """(1 or ragdolls, bodies, 4, 4), from what the user gave."""
    matrices, one = as_floats("bones", bones, -MAX_LENGTH, MAX_LENGTH), (len(rigging.names), 4, 4)
    if matrices.shape not in (one, leading + one):
        raise ValueError(
            f"bones must have shape {one}{f' or {leading + one}' * bool(leading)}, not {matrices.shape}"
        )
    matrices = matrices.reshape(-1, *one)[:, rigging.owners]
    x, y, z = (matrices[..., :3, axis] for axis in range(3))
    strains = dots_of(x, x) - 1, dots_of(y, y) - 1, dots_of(z, z) - 1, dots_of(cross(x, y), z) - 1
    are_bad = (np.abs(strains) > 3 * MOST_STRAIN).any(axis=0) | (
        np.abs(matrices[..., 3, :3]) > MOST_STRAIN
    ).any(axis=-1)
    if are_bad.any():
        name = rigging.names[rigging.owners[are_bad.any(axis=0).argmax()]]
        raise ValueError(
            f"bones must only turn and move, acting on column vectors, but bone {name!r} does more"
        )
    return matrices


def body_rotations(rigging: Rigging, matrices: Array) -> Array:
    return compose(quaternions_of(matrices[..., :3, :3]), rigging.rotations)


def body_motion(
    rigging: Rigging, bones: object, frame: tuple[Array, Array], velocity: object, leading: Leading
) -> dict[str, Array]:
    """The bodies' settings, with a row for each. With no `bones`, the pose is at rest."""
    positions, rotations, (origin, turn) = rigging.centres, rigging.rotations, frame
    if bones is not None:
        matrices = body_matrices(rigging, bones, leading)
        positions, rotations = transformed(matrices, positions), body_rotations(rigging, matrices)
    motion = {
        "positions": origin + rotate(turn, positions),
        "rotations": compose(turn, rotations),
        "velocities": checked_each("velocities", "velocity", velocity, leading),
        "angular_velocities": np.zeros(3),
    }
    rows = *(leading or (1,)), len(rigging.owners)
    return {
        name: np.broadcast_to(each, (*rows, each.shape[-1])).reshape(-1, each.shape[-1])
        for name, each in motion.items()
    }


def bones_of(rigging: Rigging, positions: Array, rotations: Array, frame: tuple[Array, Array]) -> Floats:
    """(ragdolls, bones, 4, 4) in that frame, from (ragdolls, bodies, 3 and 4) in the world."""
    origin, back = frame[0], inverse(frame[1])
    turns = matrices_of(compose(back, compose(rotations, inverse(rigging.rotations))))
    matrices = np.zeros((*turns.shape[:2], 4, 4), np.float32)
    matrices[..., :3, :3], matrices[..., 3, 3] = turns, 1
    matrices[..., :3, 3] = rotate(back, positions - origin) - dots_of(turns, rigging.centres[:, None])
    return matrices.take(rigging.carriers, axis=1)
