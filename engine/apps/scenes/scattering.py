"""An irregular mesh, like one from a remesher: evenly dense, but with no rows and a mixed valence."""

import numpy as np

from treadle.base.hints import Doubles, Integers

PUSHES = 8  # enough to separate close pairs, and too few for a lattice to form
MARGIN = 0.5  # of the spacing: a point nearer to the boundary would make a sliver triangle


def scattered_square(count: int) -> tuple[Doubles, Integers]:
    """`count` points of the centred unit square in a seeded random order, and their Delaunay triangles."""
    from scipy.spatial import Delaunay

    random, segments = np.random.default_rng(0), round(count**0.5) - 1
    boundary, reach = _boundary(segments), 0.5 - MARGIN / segments
    inner = random.uniform(-reach, reach, (count - len(boundary), 2))
    for _ in range(PUSHES):
        inner += _repulsion(np.concatenate([inner, boundary]), 1 / segments)[: len(inner)]
        inner = np.clip(inner, -reach, reach)
    points = random.permutation(np.concatenate([inner, boundary]))
    return points, Delaunay(points).simplices[:, ::-1]


def _boundary(segments: int) -> Doubles:
    along, edge = np.linspace(-0.5, 0.5, segments, endpoint=False), np.full(segments, 0.5)
    half = np.concatenate([np.column_stack([along, -edge]), np.column_stack([edge, along])])
    return np.concatenate([half, -half])


def _repulsion(points: Doubles, spacing: float) -> Doubles:
    """Returns the displacement that moves each point to `spacing` from its neighbours."""
    from scipy.spatial import KDTree

    first, second = KDTree(points).query_pairs(spacing, output_type="ndarray").T
    gaps = points[second] - points[first]
    pushes = 0.5 * gaps * (spacing / np.linalg.norm(gaps, axis=1, keepdims=True) - 1)
    moves = np.zeros_like(points)
    np.add.at(moves, second, pushes)
    np.subtract.at(moves, first, pushes)
    return moves
