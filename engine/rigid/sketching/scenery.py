"""The bodies, as the sketches of other solvers need them."""

from collections.abc import Callable

import numpy as np

from treadle.base.hints import Array
from treadle.base.limits import MIN_BODY_SIZE
from treadle.base.rotations import IDENTITY
from treadle.geometry.shapes import Sphere
from treadle.rigid.drawing import all_poses
from treadle.rigid.frames import RigidFrames
from treadle.rigid.gpu_queries import LEAST_OVERLAPS, GpuQueries
from treadle.rigid.host_layout import HIT, QUERY
from treadle.rigid.queries import Batch, HostQueries

POINT = Sphere(MIN_BODY_SIZE)


class BodyScenery:
    def __init__(self, rigid: RigidFrames, queries: Callable[[bool], HostQueries | GpuQueries]) -> None:
        self._rigid, self._queries = rigid, queries

    def near(self, points: Array, reach: float, group: int, mask: int) -> Array:
        rows = bytearray(len(points) * QUERY.itemsize)
        queries = np.frombuffer(rows, QUERY)
        queries["point"], queries["vector"] = points, IDENTITY
        batch = Batch(rows, len(points), reach, mask, False)
        found = self._queries(len(points) >= LEAST_OVERLAPS).all_hits("overlap_shapes", POINT, batch)
        hits, bodies = np.frombuffer(found, HIT), self._rigid.bodies
        blind = bodies.taken & (bodies.columns["collision_mask"] & group == 0)
        return hits[~np.isin(hits["body"], bodies.columns["id"][blind])]

    def positions(self, slots: Array) -> Array:
        return all_poses(self._rigid)[slots, :3]
