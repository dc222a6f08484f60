"""The present contacts of some bodies, from the last step's manifolds."""

from collections.abc import Iterator

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Mask, Records
from treadle.base.rotations import compose, matrices_of, rotate
from treadle.base.structs import VEC3
from treadle.geometry.layout import Symmetry
from treadle.geometry.shapes import Shape
from treadle.rigid.frames import RigidFrames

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


def contacts_of(rigid: RigidFrames, slots: slice) -> Records:
    """Each row's `a` is in `slots`."""
    manifolds = rigid.results.manifolds(rigid.frames)
    is_touching = manifolds["touching"] != 0
    as_a, as_b = (
        np.flatnonzero(is_touching & (manifolds[end] >= slots.start) & (manifolds[end] < slots.stop))
        for end in "ab"
    )
    places = np.concatenate([as_a, as_b])
    pairs = manifolds[places]
    is_kept = remains(rigid, pairs["a"], pairs["a_id"]) & remains(rigid, pairs["b"], pairs["b_id"])
    pairs, is_swapped = pairs[is_kept], np.flatnonzero(is_kept) >= len(as_a)
    contacts = np.zeros(len(pairs), CONTACT)
    if not len(pairs):
        return read_only(contacts)
    ids = np.array([pairs["a_id"], pairs["b_id"]])
    children = np.array([_children(rigid, pairs[end], pairs[f"part_{end}"]) for end in "ab"])
    contacts["a"], contacts["b"] = np.where(is_swapped, ids[::-1], ids)
    contacts["child_a"], contacts["child_b"] = np.where(is_swapped, children[::-1], children)
    contacts["normal"] = np.where(is_swapped[:, None], -pairs["normal"], pairs["normal"])
    contacts["point"] = _points(rigid, _with_points(pairs, manifolds))
    impulses = pairs["impulse"]  # a sleeping pair's is minus its force
    contacts["force"] = np.where(impulses < 0, -impulses, impulses / (rigid.last_step or np.inf))
    return read_only(contacts[np.lexsort((contacts["b"], contacts["a"]))])


def remains(rigid: RigidFrames, slots: Array, ids: Array) -> Mask:
    """Whether those bodies are still in those slots. The table may have shrunk."""
    bodies = rigid.bodies
    slots = np.minimum(slots, len(bodies.records) - 1)
    return np.asarray(bodies.taken[slots] & (bodies.columns["id"][slots] == ids))


def _by_shape(rigid: RigidFrames, slots: Array) -> Iterator[tuple[Shape, Array]]:
    """Each shape of those bodies, and the places in `slots` that have it."""
    addresses = rigid.bodies.columns["shape"][slots]
    order = np.argsort(addresses)
    for places in np.split(order, np.flatnonzero(np.diff(addresses[order])) + 1):
        yield rigid.shape_in(int(slots[places[0]])), places


def _children(rigid: RigidFrames, slots: Array, parts: Array) -> Array:
    numbers = np.full(len(slots), -1)
    for shape, places in _by_shape(rigid, slots):
        if children := shape._geometry.children:
            places = places[(parts[places] >= 0) & (parts[places] < len(children))]
            touched, which = np.unique(parts[places], return_inverse=True)
            numbers[places] = np.array([children[part].number for part in touched.tolist()])[which]
    return numbers


def _with_points(pairs: Records, manifolds: Records) -> Records:
    """A pair that was merged into another gives way to that of its body's whose normal is nearest."""
    merged = np.flatnonzero(pairs["count"] == 0)
    if not len(merged):
        return pairs
    holders = np.flatnonzero(manifolds["count"] > 0)
    holders = holders[np.argsort(manifolds["a"][holders], kind="stable")]
    firsts, ends = (
        np.searchsorted(manifolds["a"][holders], pairs["a"][merged], side) for side in ("left", "right")
    )
    counts = ends - firsts
    starts, rows = np.cumsum(counts) - counts, merged.repeat(counts)
    choices = holders[np.arange(len(rows)) + (firsts - starts).repeat(counts)]
    order = np.lexsort((-np.vecdot(manifolds["normal"][choices], pairs["normal"][rows]), rows))
    best, pairs = order[starts[counts > 0]], pairs.copy()
    pairs[rows[best]] = manifolds[choices[best]]
    return pairs


def _points(rigid: RigidFrames, pairs: Records) -> Array:
    """Their centres of pressure, in the world."""
    points = pairs["points"].astype(float)
    is_used = np.arange(points.shape[1]) < np.maximum(pairs["count"], 1)[:, None]
    points[~is_used] = 0
    weights = np.where(points[..., 3].sum(axis=1, keepdims=True) > 0, points[..., 3], is_used)
    own = (points[..., :3] * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    return in_world(rigid, pairs["a"], own[:, None])[:, 0]


def in_world(rigid: RigidFrames, slots: Array, points: Array) -> Array:
    """Where (k, n, 3) points of manifolds are, which the bodies in `slots` own."""
    span = slice(int(slots.min()), int(slots.max()) + 1)
    positions, rotations, spins = (
        rigid.results.finished(name, rigid.frames, span)[slots - span.start]
        for name in ("positions", "rotations", "angular_velocities")
    )
    symmetries = np.zeros((len(slots), 1), int)
    for shape, places in _by_shape(rigid, slots):
        symmetries[places] = shape._geometry.symmetry
    # What is round has rolled on since its point was made.
    axes = rotate(rotations, np.array([0.0, 1, 0]))
    rolls = np.where(symmetries == Symmetry.SPHERICAL, spins, axes * np.vecdot(axes, spins)[:, None])
    turns = np.where(symmetries == Symmetry.NO_SYMMETRY, 0, -rigid.last_step * rolls)
    angles = np.linalg.norm(turns, axis=1, keepdims=True)
    back = np.hstack([0.5 * turns * np.sinc(angles / (2 * np.pi)), np.cos(angles / 2)])
    return np.asarray(positions[:, None] + points @ matrices_of(compose(back, rotations)).swapaxes(1, 2))
