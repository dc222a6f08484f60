"""A finished frame in a file: arrays by name, so that the file owes nothing to the kernels' structs."""

import numpy as np
from numpy.typing import NDArray

from treadle.core.outputs import OutputLayout
from treadle.files.archive import Tree, fields_tree, saved_array

RANGES = {"status.carry": (-1.0, 1.0), "status.asleep": (0, 2), "status.started": (1, 1)}


def motion_tree(layout: OutputLayout, motion: NDArray[np.uint8]) -> Tree:
    return {
        name: leaf
        for key, array in layout.arrays(motion).items()
        for name, leaf in fields_tree(array, key).items()
    }


def read_motion(layout: OutputLayout, tree: Tree) -> NDArray[np.uint8]:
    shape = (layout.lengths["positions"], *layout.types["positions"].shape)
    saved_array(tree, "positions", np.float32, shape)  # before any memory is taken on its word
    motion = np.zeros(layout.nbytes, np.uint8)
    for name, leaf in motion_tree(layout, motion).items():
        leaf[...] = saved_array(tree, name, leaf.dtype, leaf.shape, RANGES.get(name))
    return motion
