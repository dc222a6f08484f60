"""A soft body as other items meet it: springs between its cage's nodes, on which its hide rides."""

from itertools import combinations

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Records
from treadle.core.assets import Asset
from treadle.core.pieces import piece_faces, piece_mesh, riders_on
from treadle.device.interface import Device
from treadle.geometry.meeting_layout import PieceKind
from treadle.geometry.nearest import nearest_on_mesh
from treadle.soft.cage import Cage

MOST_SAMPLES, MOST_BULGE = 2000, 0.1  # vertices; of a cell
CORNERS = np.arange(8)[:, None] >> np.arange(3) & 1
# A lattice with springs of this stiffness along its cells' edges and across their faces has a unit modulus.
LATTICE = 0.4  # times a cell's side
SPRINGS = np.array([(a, b) for a, b in combinations(range(8), 2) if a ^ b != 7])
SHARES = np.where(np.abs(np.diff(CORNERS[SPRINGS], axis=1)).sum(axis=(1, 2)) == 1, 0.25, 0.5)  # of each cell


def solid_of(cage: Cage, vertex_count: int, device: Device) -> Asset:
    count, ends = len(cage.nodes), np.sort(cage.corners[:, SPRINGS].astype(np.int64), axis=-1)
    keys, which = np.unique((ends[..., 0] * count + ends[..., 1]).ravel(), return_inverse=True)
    stiffness = LATTICE * cage.grid.sides.mean() * np.bincount(which, (cage.fills[:, None] * SHARES).ravel())
    hide = np.arange(vertex_count, len(cage.points))
    faces = piece_faces(cage.points[hide], cage.hide_faces, count)
    links = np.column_stack(np.divmod(keys, count))
    mesh = piece_mesh(device, PieceKind.SOLID, count, links, stiffness, faces, riders_in(cage, hide))
    mesh.record["bulge"] = _bulge(cage, vertex_count)
    return mesh


def _bulge(cage: Cage, vertex_count: int) -> float:
    """The hide cuts across a round body, which would then show through a cloth."""
    points = cage.points * cage.grid.sides
    vertices, hide = points[: vertex_count : 1 + vertex_count // MOST_SAMPLES], points[vertex_count:]
    if not len(cage.hide_faces):
        return 0.0
    faces, weights, _ = nearest_on_mesh(vertices, hide, cage.hide_faces)
    gaps = np.sort(lengths_of(vertices - (hide[cage.hide_faces[faces]] * weights[..., None]).sum(axis=1)))
    return float(min(gaps[len(gaps) * 3 // 4], MOST_BULGE * cage.grid.sides.max()))


def riders_in(cage: Cage, points: Array) -> Records:
    corners = cage.corners[cage.cells[points]]
    at = (cage.points[points] - cage.nodes[corners[:, 0]])[:, None]
    along = np.where(CORNERS, at, 1 - at)
    return riders_on(corners, along[..., 0] * along[..., 1] * along[..., 2])
