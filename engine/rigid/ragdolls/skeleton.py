"""The description from which ragdolls are made."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import check_range, read_only
from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Numbers
from treadle.base.limits import MAX_BODY_SIZE, MAX_BONES, MIN_BODY_SIZE
from treadle.base.rotations import cross
from treadle.device.inputs import as_array, as_floats
from treadle.geometry.meshes import as_shaped
from treadle.rigid.joint_settings import WIDEST_SWING
from treadle.rigid.ragdolls.jointing import joint_records, leverages
from treadle.rigid.ragdolls.parts import bone_of_capsule, overlapping_pairs, part_of, shares_of_mass
from treadle.rigid.ragdolls.ranges import Range
from treadle.rigid.ragdolls.rigging import Rigging, bone_number


class Skeleton:
    """Bones in their rest pose, with their capsules. It is immutable, and any ragdolls can share it.

    `parents` has each bone's parent, which comes before it, and -1 for the first. `points` are what they turn
    about. `capsules` and `capsule_bones` are as a `Skin`'s. A bone with no capsule moves with its parent.
    `limits` maps bones' names or numbers to `(forward, back, sideways, twist)`, in radians from rest;
    the others' are judged by their `names`. The figure faces `front`, with its head towards `up`.
    """

    __slots__ = ("_ignored", "_joints", "_leverages", "_rigging", "_shapes", "_shares", "_volume")

    def __init__(
        self,
        parents: ArrayLike,
        points: ArrayLike,
        *,
        capsules: ArrayLike,
        capsule_bones: ArrayLike,
        names: Sequence[str] | None = None,
        limits: Mapping[str, Numbers] | Mapping[int, Numbers] | None = None,
        front: ArrayLike = (0.0, 0.0, 1.0),
        up: ArrayLike = (0.0, 1.0, 0.0),
    ) -> None:
        tree = _checked_parents(parents)
        pivots = as_shaped("points", points, (len(tree), 3), -MAX_BODY_SIZE, MAX_BODY_SIZE).astype(float)
        labels, directions = _checked_names(names, len(tree)), _checked_directions(front, up)
        balls, ends = _checked_capsules(capsules, capsule_bones, len(tree))
        bones = [
            bone_of_capsule(ball[:, :3], pair, tree, pivots)
            for ball, pair in zip(balls, ends.tolist(), strict=True)
        ]
        owners, bodies = np.unique(bones, return_inverse=True)
        given = _checked_limits({} if limits is None else limits, labels, owners.tolist())

        carriers = np.zeros(len(tree), np.int32)
        carriers[owners] = np.arange(len(owners))
        for bone in np.setdiff1d(np.arange(1, len(tree)), owners):
            carriers[bone] = carriers[tree[bone]]
        body_parents = np.array([0, *carriers[tree[owners[1:]]]])

        shapes, centres, rotations = map(
            np.array, zip(*(part_of(balls[bodies == body]) for body in range(len(owners))), strict=True)
        )
        volumes = np.array([shape.volume for shape in shapes])
        self._rigging = Rigging(
            labels, *map(read_only, (carriers, owners.astype(np.int32), centres, rotations))
        )
        self._shapes, self._volume = shapes, float(np.cumsum(volumes)[-1])
        self._shares = shares_of_mass(volumes, body_parents)
        self._joints = joint_records(self._rigging, body_parents, pivots[owners], given, *directions)
        self._leverages = leverages(self._shares, centres, body_parents.tolist(), pivots[owners])
        self._ignored = overlapping_pairs(balls, bodies, body_parents)

    @property
    def names(self) -> tuple[str, ...]:
        """The bones'. Without any, they are their numbers."""
        return self._rigging.names

    @property
    def body_bones(self) -> tuple[int, ...]:
        """The bone of each of a ragdoll's bodies: those that have capsules."""
        return tuple(self._rigging.owners.tolist())

    def __repr__(self) -> str:
        return f"<Skeleton of {len(self.names):,} bones, for {len(self._shapes):,} bodies>"


def _checked_parents(value: object) -> Array:
    parents = as_array("parents", value, "iu", "whole numbers")
    if parents.ndim != 1 or not 1 <= len(parents) <= MAX_BONES:
        raise ValueError(
            f"parents must be a list of 1 to {MAX_BONES:,} numbers, not of shape {parents.shape}"
        )
    if parents[0] != -1:
        raise ValueError(f"parents[0] must be -1, since the first bone is the root, not {parents[0]}")
    for bone, parent in enumerate(parents[1:].tolist(), 1):
        if not 0 <= parent < bone:
            raise ValueError(f"parents[{bone}] must be an earlier bone, not {parent}")
    return parents


def _checked_names(names: Any, count: int) -> tuple[str, ...]:
    if names is None:
        return tuple(map(str, range(count)))
    if (
        isinstance(names, str)
        or not isinstance(names, Sequence | np.ndarray)
        or not all(isinstance(name, str) for name in names)
    ):
        raise TypeError(f"names must be a list of strings, not {names!r}")
    if len(names) != count or len(set(names)) != count:
        raise ValueError(f"names must be {count:,} different ones, one for each bone")
    return tuple(map(str, names))


def _checked_directions(front: object, up: object) -> tuple[Array, Array]:
    """Of unit length, and at right angles."""
    ahead, above = (as_shaped(name, value, (3,), -1e6, 1e6) for name, value in (("front", front), ("up", up)))
    above = cross(ahead, cross(above, ahead))
    if lengths_of(above) < 1e-9:
        raise ValueError("front and up must not be zero, or parallel")
    return ahead / lengths_of(ahead), above / lengths_of(above)


def _checked_capsules(capsules: object, bones: object, bone_count: int) -> tuple[Array, Array]:
    """With a bone for each end."""
    balls = as_floats("capsules", capsules, -MAX_BODY_SIZE, MAX_BODY_SIZE)
    if balls.shape[1:] != (2, 4) or not 1 <= (count := len(balls)) <= MAX_BONES:
        raise ValueError(
            f"capsules must have shape (n, 2, 4), with 1 to {MAX_BONES:,} rows, not {balls.shape}"
        )
    check_range("the radius of capsules", balls[..., 3], MIN_BODY_SIZE, MAX_BODY_SIZE)
    ends = as_array("capsule_bones", bones, "iu", "whole numbers")
    if ends.shape not in ((count,), (count, 2)):
        raise ValueError(f"capsule_bones must have shape ({count},) or ({count}, 2), not {ends.shape}")
    check_range("capsule_bones", ends, 0, bone_count - 1)
    return balls, np.broadcast_to(ends.T, (2, count)).T


def _checked_limits(limits: object, names: tuple[str, ...], owners: list[int]) -> dict[int, Range]:
    """By body."""
    if not isinstance(limits, Mapping):
        raise TypeError(
            f"limits must be a dict from bones to (forward, back, sideways, twist), not {limits!r}"
        )
    ranges = {}
    for key, value in limits.items():
        if (bone := bone_number(names, key)) not in owners[1:]:
            raise ValueError(f"bone {key!r} has no joint to limit: it is the root, or has no capsule")
        ranges[owners.index(bone)] = Range(
            *as_shaped(f"limits[{key!r}]", value, (4,), 0, WIDEST_SWING).tolist()
        )
    return ranges
