"""A cage as the kernels take it: the arrays of a SoftModel in kernels/soft/layout.h."""

import math

import numpy as np

from treadle.base.exact import dots_of, inverse_of, principal_axes, product, units_of
from treadle.base.hints import Array, Doubles
from treadle.base.rotations import cross
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.shading import places_of, sums_by
from treadle.soft.cage import Cage
from treadle.soft.grid import second_moments, weighted_sums
from treadle.soft.hide import hide_parts
from treadle.soft.layout import CELLS_IN_PACK, EMBEDDING, NODES_IN_RUN, SOFT_SIZES

FREE_BEAM = 22.4  # its first angular frequency, in units of c r / L²
SMOOTH_COSINE = 0.85  # between a vertex's own normal and that of all the vertices at its place


def parts_of(cage: Cage, vertices: Points, triangles: Indices) -> dict[str, Array]:
    """Rest positions are along the grid's axes, from the centre of mass."""
    sides, count = cage.grid.sides, len(vertices)
    shares = _mass_shares(cage)
    centre = weighted_sums(cage.nodes, shares)
    nodes, points = (cage.nodes - centre) * sides, (cage.points - centre) * sides
    runs = np.append(np.arange(0, len(nodes), NODES_IN_RUN), len(nodes))
    embeddings = np.zeros(len(points), EMBEDDING)
    embeddings["at"], embeddings["cell"] = cage.points - cage.nodes[cage.corners[cage.cells, 0]], cage.cells
    hide, hide_sizes = hide_parts(cage, points, triangles, count)
    cells = _cell_parts(cage)
    sizes = np.zeros((), SOFT_SIZES)
    for name, value in {
        "sides": sides,
        "volume": cage.volume,
        "size": np.ptp(nodes, axis=0).max(),
        "wavenumber": _wavenumber(cage),
        "cell_count": len(cells["corners"]),
        "node_count": len(nodes),
        "vertex_count": count,
        **hide_sizes,
        "run_count": len(runs) - 1,
    }.items():
        sizes[name] = value
    alone = np.repeat(np.arange(count, dtype=np.int32), 3).reshape(-1, 3)
    return {
        "sizes": sizes,
        **cells,
        "nodes": np.column_stack([nodes, shares]).astype(np.float32),
        "nearest_vertices": nearest_on_mesh(nodes, points[:count], alone)[0],
        "run_starts": np.append(runs, [0, len(runs) - 1, 0, count]).astype(np.int32),
        "embeddings": embeddings,
        "fits": _fits(points[:count]),
        "rest_vertices": points[:count].astype(np.float32),
        **hide,
        "triangles": triangles,
        **_fans(vertices, triangles),
    }


def _mass_shares(cage: Cage) -> Doubles:
    """A cell's mass goes to its corners so that its centre stays where it is."""
    is_high = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
    along = np.where(is_high, cage.centres[:, None], 1 - cage.centres[:, None])
    masses = along[..., 0] * along[..., 1] * along[..., 2] * cage.fills[:, None]
    return np.bincount(cage.corners.ravel(), masses.ravel()) / math.fsum(cage.fills)


def _cell_parts(cage: Cage) -> dict[str, Array]:
    def padded(rows: Array, dtype: type) -> Array:
        return np.pad(rows, ((0, -len(rows) % CELLS_IN_PACK), (0, 0))).astype(dtype)

    corners, volumes = padded(cage.corners, np.int32), cage.fills * math.prod(cage.grid.sides.tolist())
    cells, which = np.divmod(np.argsort(cage.corners.ravel(), kind="stable"), 8)
    return {
        "corners": corners,
        "cell_centres": padded(np.column_stack([cage.centres, volumes]), np.float32),
        "cell_variances": padded(np.column_stack([cage.variances, 0 * volumes]), np.float32),
        "node_starts": np.append(0, np.cumsum(np.bincount(cage.corners.ravel()))).astype(np.int32),
        "node_corners": (which * len(corners) + cells).astype(np.int32),
    }


def _wavenumber(cage: Cage) -> float:
    """As if it were a box, which shears or bends."""
    shares, sides = cage.fills / math.fsum(cage.fills), cage.grid.sides
    centres = (cage.nodes[cage.corners[:, 0]] + cage.centres) * sides
    moments = second_moments(centres - weighted_sums(centres, shares), shares)
    moments += np.diag(weighted_sums(cage.variances, shares) * sides * sides)
    least, _, most = np.sqrt(principal_axes(moments)[0])
    length = math.sqrt(12) * float(most)
    return min(0.6 * math.pi / length, FREE_BEAM * float(least) / (length * length))


def _fits(points: Points) -> Array:
    """Least squares: a field's gradient is the sum of its values times these."""
    ones = np.ones(len(points))
    arms = points - weighted_sums(points, ones / len(points))
    return np.column_stack([product(arms, inverse_of(second_moments(arms, ones))), 0 * ones]).astype(
        np.float32
    )


def _fans(vertices: Points, triangles: Indices) -> dict[str, Array]:
    """Vertices at one place share their triangles, unless they lie across a sharp edge."""
    a, b, c = vertices[triangles.T]
    corners, places, count = triangles.ravel(), places_of(vertices), len(vertices)
    sums = sums_by(corners, np.repeat(cross(b - a, c - a), 3, axis=0), count)
    is_smooth = dots_of(units_of(sums), units_of(sums_by(places, sums, count))[places]) > SMOOTH_COSINE
    groups = np.where(is_smooth, places, count + np.arange(count))
    order = np.argsort(groups[corners], kind="stable")
    spans = np.searchsorted(groups[corners][order], np.column_stack([groups, groups + 1]))
    return {"fan_spans": spans.astype(np.int32), "fans": (order // 3).astype(np.int32)}
