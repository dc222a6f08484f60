"""Scatters drawn strands between the roots of guides."""

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Array, Records
from treadle.base.rotations import inverse, rotate
from treadle.ropes.layout import STRAND_BINDING

NEIGHBOURS = 6
FARTHEST = 2.5  # times as far as the nearest: a guide beyond that is in another patch of hair
SHORTEST = 0.85  # of its guide. Even lengths would look like a brush


def bind_strands(roots: Array, frames: Array, each: int) -> Records:
    """(guides, `each`). A strand starts between its guide and two of that one's neighbours."""
    bindings = np.zeros((len(roots), each), STRAND_BINDING)
    if not each:
        return bindings
    near, guides = _neighbours(roots), np.arange(len(roots))[:, None]
    offsets = roots[near] - roots[:, None]
    apart = offsets[:, :, None] - offsets[:, None]
    gaps = np.where(near[:, :, None] == near[:, None], np.inf, dots_of(apart, apart))
    first = np.broadcast_to(np.arange(each) % near.shape[1], bindings.shape)
    picks = np.stack([first, gaps.argmin(axis=-1)[guides, first]], axis=-1)
    draws = np.random.default_rng(0).random((*bindings.shape, 3))
    bindings["others"] = near[guides[..., None], picks]
    bindings["offsets"] = rotate(inverse(frames)[:, None, None], offsets[guides[..., None], picks])
    bindings["weights"] = draws[..., :2] * (0.5, 0.35)
    bindings["length"] = 1 - (1 - SHORTEST) * draws[..., 2]
    return bindings


def _neighbours(roots: Array) -> Array:
    from scipy.spatial import KDTree

    distances, near = KDTree(roots).query(roots, range(2, min(NEIGHBOURS + 1, len(roots)) + 1))
    return np.asarray(np.where(distances <= FARTHEST * distances[:, :1], near, near[:, :1]))
