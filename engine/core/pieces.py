"""What a solver offers to a meeting: its items as points, with links between them and faces on them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from treadle.base.hints import Array, Records
from treadle.core.assets import Asset
from treadle.device.interface import Device, Kernels
from treadle.geometry.meeting_layout import PIECE_FACE, PIECE_LINK, PIECE_MESH, RIDER, PieceKind
from treadle.geometry.meshes import z_order


class PieceGroup(NamedTuple):
    """Items of one shape."""

    identity: object
    mesh: Asset
    records: Array  # their addresses
    riders_at: Callable[[Array], Records]  # for some of the points that users count
    own_meshes: Records | None = None  # in place of `mesh`, for items that each have their own


class Ends(NamedTuple):
    """One end of each of some ties."""

    identity: object
    members: Array
    points: Array


class Offer(NamedTuple):
    """`kernels` has `publish_NAME` and `take_NAME`, whose last argument is a `frame`."""

    name: str
    kernels: Kernels
    frame: np.dtype[Any]
    groups: Sequence[PieceGroup]
    ties: Sequence[tuple[Ends, Ends]] = ()


def riders_on(points: Array, weights: Array) -> Records:
    """From a row of each for every rider."""
    riders, order = np.zeros(len(points), RIDER), np.argsort(-np.abs(weights), axis=1, kind="stable")
    riders["points"][:, : points.shape[1]] = np.take_along_axis(points, order, axis=1)
    riders["weights"][:, : points.shape[1]] = np.take_along_axis(weights, order, axis=1)
    return riders


def riders_at(points: Array) -> Records:
    return riders_on(points[:, None], np.ones((len(points), 1)))


def piece_mesh(
    device: Device,
    kind: PieceKind,
    count: int,
    links: Array,
    measures: Array | float,
    faces: Records | None = None,
    riders: Records | None = None,
) -> Asset:
    """`count` points have a mass, and the `riders` come after those. A solid's faces are turned outwards."""
    ends = np.concatenate([links, links[:, ::-1]])
    order = np.argsort(ends[:, 0], kind="stable")
    listed = np.zeros(len(ends), PIECE_LINK)
    listed["other"] = ends[order, 1]
    listed["measure"] = np.tile(np.broadcast_to(measures, len(links)), 2)[order]
    parts = {
        "link_starts": np.searchsorted(ends[order, 0], np.arange(count + 1)).astype(np.int32),
        "links": listed,
        "point_count": count,
        "first_rider": count,
        "kind": kind,
    }
    if faces is not None and len(faces):
        parts |= {"faces": faces, "face_count": len(faces)}
    if riders is not None:
        parts |= {"riders": riders, "point_count": count + len(riders)}
    return Asset(device, PIECE_MESH, parts)


def piece_faces(points: Array, triangles: Array, first: int = 0) -> Records:
    """In an order that suits a tree. The `points` are a piece's from `first` on."""
    triangles = triangles[z_order(points[triangles].sum(axis=1)[None], np.array([len(triangles)]))[0]]
    ends = np.stack([triangles, np.roll(triangles, -1, axis=1)]).astype(np.int64)
    is_owned = np.zeros(triangles.size, np.int32)
    is_owned[np.unique(ends.min(axis=0) * len(points) + ends.max(axis=0), return_index=True)[1]] = 1
    sides = (is_owned.reshape(-1, 3) << np.arange(3)).sum(axis=1)
    return np.column_stack([triangles + first, sides]).astype(np.int32).view(PIECE_FACE).ravel()
