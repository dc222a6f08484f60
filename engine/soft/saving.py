"""A cage in a saved file. It is not cooked again, since the saved motion is that of its nodes."""

import numpy as np

from treadle.base.limits import MAX_LENGTH, MIN_MESH_SIZE
from treadle.files.archive import Tree, saved_array
from treadle.soft.cage import Cage
from treadle.soft.grid import MAX_RESOLUTION, Grid

FAR = 4 * MAX_LENGTH


def cage_tree(cage: Cage) -> Tree:
    return {"cage": {**cage._asdict(), "grid": cage.grid._asdict()}}


def read_cage(tree: Tree, vertex_count: int) -> Cage:
    own = tree["cage"]
    grid = Grid(
        saved_array(own["grid"], "axes", np.float64, (3, 3), (-2, 2)),
        saved_array(own["grid"], "low", np.float64, (3,), (-FAR, FAR)),
        saved_array(own["grid"], "sides", np.float64, (3,), (MIN_MESH_SIZE / 1e4, FAR)),
        saved_array(own["grid"], "size", np.int32, (3,), (1, MAX_RESOLUTION)),
    )
    nodes = saved_array(own, "nodes", np.float64, (None, 3), (0, MAX_RESOLUTION))
    corners = saved_array(own, "corners", np.int32, (None, 8), (0, len(nodes) - 1))
    points = saved_array(own, "points", np.float64, (None, 3), (-FAR / MIN_MESH_SIZE, FAR / MIN_MESH_SIZE))
    if not len(corners) or len(np.unique(corners)) != len(nodes) or len(points) < vertex_count:
        raise ValueError("a soft body's cells do not suit its nodes or its vertices")
    faces = saved_array(own, "hide_faces", np.int32, (None, 3), (0, len(points) - vertex_count - 1))
    return Cage(
        grid,
        corners,
        saved_array(own, "fills", np.float64, (len(corners),), (1e-6, 1e6)),
        saved_array(own, "centres", np.float64, (len(corners), 3), (0.01, 0.99)),
        saved_array(own, "variances", np.float64, (len(corners), 3), (1e-6, 1)),
        nodes,
        points,
        saved_array(own, "cells", np.int32, (len(points),), (0, len(corners) - 1)),
        faces,
        saved_array(own, "depths", np.float64, (len(faces),), (0, MAX_RESOLUTION)),
    )
