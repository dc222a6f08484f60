"""From a skeleton's capsules to the shapes and masses of a ragdoll's bodies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array
from treadle.base.limits import MIN_BODY_SIZE
from treadle.base.rotations import IDENTITY
from treadle.geometry.compounds import Compound
from treadle.geometry.shapes import Capsule, Shape, Sphere
from treadle.geometry.weighting import weighted

NEIGHBOURS_RATIO, WHOLE_RATIO = 10, 20  # of masses, at the most: more would make the joints stretch
ADDED_INERTIA = 0.125  # of the moments' sum, about each axis: a thin limb would spin about its own too easily
NEARNESS = 1.05  # capsules this near, in sums of their radii, count as overlapping


class Part(NamedTuple):
    """In the rest pose. The shape's origin is its centre of mass."""

    shape: Shape
    centre: Array
    rotation: Array


def bone_of_capsule(ends: Array, bones: Sequence[int], parents: Array, points: Array) -> int:
    """Across a joint, the side that has its middle. Otherwise its bones' common ancestor."""
    first, second = bones
    if first > second:
        first, second, ends = second, first, ends[::-1]
    if parents[second] == first and dots_of((ends[0] + ends[1]) / 2 - points[second], ends[1] - ends[0]) > 0:
        return second
    while first != second:
        first, second = sorted((first, int(parents[second])))
    return first


def part_of(capsules: Array) -> Part:
    pieces = [_piece_of(capsule) for capsule in capsules]
    shape, centre, rotation = pieces[0]
    if len(pieces) > 1:
        centre, rotation = Compound(pieces).centre_of_mass, np.array(IDENTITY)
        shape = Compound([(each.shape, each.centre - centre, each.rotation) for each in pieces])
    added = ADDED_INERTIA * sum(shape.inertia.diagonal().tolist())
    return Part(weighted(shape, None, shape.inertia + added * np.eye(3)), centre, rotation)


def _piece_of(capsule: Array) -> Part:
    middle, half = (capsule[0] + capsule[1]) / 2, (capsule[1, :3] - capsule[0, :3]) / 2
    if (length := lengths_of(half)) < MIN_BODY_SIZE:
        return Part(Sphere(middle[3]), middle[:3], np.array(IDENTITY))
    x, y, z = half / np.copysign(length, half[1])
    turn = np.array([z, 0, -x, 1 + y])  # the shortest from the y axis
    return Part(Capsule(middle[3], length), middle[:3], turn / lengths_of(turn))


def shares_of_mass(volumes: Array, parents: Array) -> Array:
    """They add up to 1."""
    masses = np.maximum(volumes, volumes.max() / WHOLE_RATIO)
    # One pass is enough, since a mass that it raises stays within that ratio of the least.
    least = masses / NEIGHBOURS_RATIO
    masses[1:] = np.maximum(masses[1:], least[parents[1:]])
    np.maximum.at(masses, parents[1:], least[1:])
    return np.asarray(masses / np.cumsum(masses)[-1])


def overlapping_pairs(capsules: Array, bodies: Array, parents: Array) -> Array:
    """(n, 2): the bodies that overlap at rest, and that no joint already keeps from colliding."""
    first, second = np.nonzero((bodies[:, None] < bodies) & (bodies[:, None] != parents[bodies]))
    radii = (capsules[:, 0, 3] + capsules[:, 1, 3]) / 2
    are_near = _distances(capsules[first, :, :3], capsules[second, :, :3]) < NEARNESS * (
        radii[first] + radii[second]
    )
    return np.unique(np.column_stack([bodies[first], bodies[second]])[are_near], axis=0)


def _distances(a: Array, b: Array) -> Array:
    """Between segments, each (n, 2, 3)."""

    def share(above: Array, below: Array) -> Array:
        return np.asarray(np.clip(above, 0, np.maximum(below, 0)) / np.maximum(below, np.finfo(float).tiny))

    u, v, apart = a[:, 1] - a[:, 0], b[:, 1] - b[:, 0], b[:, 0] - a[:, 0]
    uu, uv, vv, on_u, on_v = dots_of(u, u), dots_of(u, v), dots_of(v, v), dots_of(u, apart), dots_of(v, apart)
    along_b = share(uv * share(on_u * vv - on_v * uv, uu * vv - uv * uv) - on_v, vv)
    along_a = share(uv * along_b + on_u, uu)
    return np.asarray(lengths_of(apart + v * along_b[:, None] - u * along_a[:, None]))
