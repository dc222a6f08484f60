"""Measures of the faults that the eye finds in cloth."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree


def surface_points(positions, triangles):
    """The vertices and the middles of the triangles and their sides: a body can show between particles."""
    corners = positions[triangles]
    sides = (corners + np.roll(corners, 1, axis=1)) / 2
    return np.concatenate([positions, corners.mean(axis=1), sides.reshape(-1, 3)])


def clearance(points, capsules):
    """The least distance from the points to the tapered capsules, negative inside one."""
    start, change = capsules[:, 0], capsules[:, 1] - capsules[:, 0]
    length = np.linalg.norm(change[:, :3], axis=1)
    offsets = points[:, None] - start[:, :3]
    along = np.einsum("pci,ci->pc", offsets, change[:, :3] / length[:, None])
    across = np.sqrt(np.maximum(np.einsum("pci,pci->pc", offsets, offsets) - along**2, 0))
    taper = change[:, 3] / length
    nearest = np.clip(along + across * taper / np.sqrt(1 - taper**2), 0, length)
    return (np.hypot(along - nearest, across) - start[:, 3] - taper * nearest).min()


def jitter(frames):
    """For each particle, the amplitude of motion that reverses every frame. Smooth motion cancels out."""
    return np.sqrt(np.mean(np.square(np.diff(frames, 6, axis=0) / 2**6).sum(axis=-1), axis=0))


def crossings(positions, triangles):
    """How many times a side of one triangle passes through another."""
    lower, higher = np.sort([triangles, np.roll(triangles, 1, 1)], axis=0).astype(np.int64)
    sides = np.column_stack(np.divmod(np.unique(lower * len(positions) + higher), len(positions)))
    ends, corners = positions[sides].astype(float), positions[triangles].astype(float)
    side, triangle = _near_pairs(ends, corners)
    apart = (sides[side, :, None] != triangles[triangle, None]).all(axis=(1, 2))
    p, q = ends[side[apart]].transpose(1, 0, 2)
    a, b, c = corners[triangle[apart]].transpose(1, 0, 2)
    straddles = _volume(a, b, c, p) * _volume(a, b, c, q) < 0
    turns = np.sign([_volume(p, q, a, b), _volume(p, q, b, c), _volume(p, q, c, a)])
    return int((straddles & (np.abs(turns.sum(axis=0)) == 3)).sum())


def crossings_among(cloths):
    """Within each of them, and between them."""
    starts = np.cumsum([0, *(len(cloth.fabric.vertices) for cloth in cloths[:-1])])
    triangles = [cloth.fabric.triangles + start for cloth, start in zip(cloths, starts, strict=True)]
    return crossings(np.vstack([cloth.world_positions for cloth in cloths]), np.vstack(triangles))


def _near_pairs(*features):
    """Those whose boxes meet. They are searched by class of size, or a few large ones would slow it all."""
    boxes = [(each.min(axis=1), each.max(axis=1)) for each in features]
    pairs = [np.zeros((2, 0), int)]
    for (own, tree, reach), (others, other_tree, other_reach) in product(*(_by_size(*box) for box in boxes)):
        near = tree.sparse_distance_matrix(other_tree, reach + other_reach, p=np.inf, output_type="ndarray")
        pairs.append([own[near["i"]], others[near["j"]]])
    first, second = np.hstack(pairs)
    for axis in range(3):
        (low, high), (other_low, other_high) = ((low[:, axis], high[:, axis]) for low, high in boxes)
        meet = (low[first] <= other_high[second]) & (high[first] >= other_low[second])
        first, second = first[meet], second[meet]
    return first, second


def _by_size(low, high):
    reaches = (high - low).max(axis=1) / 2
    classes = np.ceil(np.log2(np.maximum(reaches / np.median(reaches), 1.5) / 1.5))
    members = (np.flatnonzero(classes == each) for each in np.unique(classes))
    return [(each, KDTree((low + high)[each] / 2), reaches[each].max()) for each in members]


def _volume(a, b, c, d):
    return np.einsum("ni,ni->n", np.cross(b - a, c - a), d - a)
