"""What a ragdoll keeps of its skeleton."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_count
from treadle.base.names import did_you_mean


@dataclass(frozen=True, eq=False)
class Rigging:
    """How bones follow bodies. The first body is the root, and each other is joined to an earlier one."""

    names: tuple[str, ...]  # of the bones
    carriers: NDArray[np.int32]  # (bones,): the body that each moves with
    owners: NDArray[np.int32]  # (bodies,): the bone that each was made for
    centres: NDArray[np.float64]  # (bodies, 3): of mass, in the rest pose
    rotations: NDArray[np.float64]  # (bodies, 4): in the rest pose


def bone_number(names: tuple[str, ...], bone: object) -> int:
    """`bone` is a name or a number."""
    if not isinstance(bone, str):
        return as_count("a bone's number", bone, 0, len(names) - 1)
    if bone not in names:
        raise ValueError(f"the skeleton has no bone {bone!r}{did_you_mean(bone, names)}")
    return names.index(bone)
