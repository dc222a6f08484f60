"""Terrain as a grid of heights. Its triangles are never stored: kernels/geometry/parts.h makes them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_count, read_only
from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Doubles, Floats, Mask
from treadle.base.limits import MAX_BODY_SIZE, MAX_HEIGHT_SAMPLES, MIN_BODY_SIZE
from treadle.device.inputs import as_array, as_floats
from treadle.geometry.layout import BRANCHES, HEIGHT_SAMPLE, ShapeKind
from treadle.geometry.meshes import z_order
from treadle.geometry.records import EMPTY, Geometry, Grid, box_tree, tree_levels
from treadle.geometry.shapes import Shape

BORDER = (1, 2)  # samples before and after each axis. A block of an odd field reaches one further


class HeightField(Shape):
    """Terrain that is not dynamic, centred on its origin, with `heights[row along z, column along x]`.

    `spacing` is one distance, or those along x and z. `holes` has a flag for each cell, so a row and a column
    fewer. To bodies it is a mesh, with two solid sides. To cloth, the 30 cm under it are solid.
    """

    __slots__ = ("_items", "_spacing")

    def __init__(self, heights: ArrayLike, spacing: ArrayLike = 1.0, holes: ArrayLike | None = None) -> None:
        array = as_array("heights", heights, "iuf", "an array of numbers")
        if array.ndim != 2 or min(array.shape) < 2 or array.size > MAX_HEIGHT_SAMPLES:
            raise ValueError(
                f"heights must have at least 2 rows and 2 columns and at most {MAX_HEIGHT_SAMPLES:,} values, "
                f"not the shape {array.shape}"
            )
        steps = as_floats("spacing", spacing, MIN_BODY_SIZE, MAX_BODY_SIZE)
        if steps.shape not in ((), (2,)):
            raise ValueError(f"spacing must be one number or two, not of shape {steps.shape}")
        self._spacing = read_only(np.broadcast_to(steps, 2).copy())
        rows, columns = array.shape
        samples = np.zeros((rows + sum(BORDER), columns + sum(BORDER)), HEIGHT_SAMPLE)
        _heights_in(samples)[:] = _checked_heights(array)
        _cells_in(samples)[:] = True if holes is None else ~_checked_holes(holes, (rows - 1, columns - 1))
        places = np.indices((rows // 2, columns // 2)).reshape(2, -1).T
        order = z_order(np.pad(places, [(0, 0), (0, 1)])[None].astype(float), np.array([len(places)]))[0]
        self._items = (
            np.argsort(order).astype(np.int32).reshape(rows // 2, columns // 2)
        )  # of the tree, by block
        firsts = 2 * places[order] + 1
        blocks = (firsts[:, 0] * samples.shape[1] + firsts[:, 1]).astype(np.int32)
        grid = Grid(
            samples,
            blocks,
            (-0.5 * np.array([columns + 1, rows + 1]) * self._spacing).astype(np.float32),
            self._spacing.astype(np.float32),
        )
        self._geometry = _geometry_of(grid, box_tree(*_block_boxes(grid, blocks)))

    @property
    def _grid(self) -> Grid:
        assert self._geometry.grid is not None
        return self._geometry.grid

    @property
    def heights(self) -> Floats:
        """(rows, columns), in m."""
        return read_only(_heights_in(self._grid.samples))

    @property
    def holes(self) -> Mask:
        """(rows - 1, columns - 1)."""
        return read_only(_cells_in(self._grid.samples) == 0)

    @property
    def spacing(self) -> Doubles:
        """(2,): along x and z, in m."""
        return self._spacing

    @property
    def vertices(self) -> Doubles:
        """(rows * columns, 3), for drawing."""
        heights = self.heights
        z, x = (np.indices(heights.shape).T - 0.5 * (np.array(heights.shape) - 1)).T
        return read_only(
            np.stack([x * self._spacing[0], heights, z * self._spacing[1]], axis=-1).reshape(-1, 3)
        )

    @property
    def triangles(self) -> NDArray[np.int32]:
        """(m, 3): two for each cell that is no hole. They index `vertices`."""
        (rows, columns), width = np.nonzero(~self.holes), self.heights.shape[1]
        halves = np.array([(0, width, 1), (width + 1, 1, width)])
        return read_only(((rows * width + columns)[:, None, None] + halves).reshape(-1, 3).astype(np.int32))

    def edited(
        self, row: int, column: int, heights: ArrayLike | None = None, holes: ArrayLike | None = None
    ) -> Self:
        """A new field, with a rectangle of heights or of holes put in from that row and column."""
        rows, columns = self.heights.shape
        row, column = as_count("row", row, 0, rows - 1), as_count("column", column, 0, columns - 1)
        samples, size = self._grid.samples.copy(), np.zeros(2, int)
        if heights is not None:
            size = np.maximum(
                size, _paste("heights", _checked_heights(heights), _heights_in(samples)[row:, column:])
            )
        if holes is not None:
            size = np.maximum(
                size, _paste("holes", ~_checked_holes(holes), _cells_in(samples)[row:, column:])
            )
        touched = self._items[
            max(row - 1, 0) // 2 : (row + size[0] + 1) // 2,
            max(column - 1, 0) // 2 : (column + size[1] + 1) // 2,
        ].ravel()
        grid, boxes = self._grid._replace(samples=samples), self._geometry.boxes.copy()
        _refit(
            boxes.reshape(-1, 2, 4)[..., :3],
            len(grid.blocks),
            touched,
            *_block_boxes(grid, grid.blocks[touched]),
        )
        field = type(self).__new__(type(self))
        field._items, field._spacing, field._geometry = self._items, self._spacing, _geometry_of(grid, boxes)
        return field

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self.heights * factors[1], self._spacing * factors[::2], self.holes)

    def __repr__(self) -> str:
        return "<HeightField of {:,} by {:,}>".format(*self.heights.shape)


def _heights_in(samples: Array) -> Array:
    return np.asarray(samples["height"][BORDER[0] : -BORDER[1], BORDER[0] : -BORDER[1]])


def _cells_in(samples: Array) -> Array:
    return np.asarray(samples["has_cell"][BORDER[0] : -BORDER[1] - 1, BORDER[0] : -BORDER[1] - 1])


def _checked_heights(heights: object) -> Array:
    return as_floats("heights", heights, -MAX_BODY_SIZE, MAX_BODY_SIZE)


def _checked_holes(holes: object, shape: tuple[int, int] | None = None) -> Array:
    flags = as_array("holes", holes, "b", "True or False for each cell").astype(bool)
    if shape not in (None, flags.shape):
        raise ValueError(f"holes must have a flag for each cell, so the shape {shape}, not {flags.shape}")
    return flags


def _paste(name: str, patch: Array, room: Array) -> tuple[int, ...]:
    if patch.ndim != 2 or (np.array(patch.shape) > room.shape).any():
        raise ValueError(
            f"{name} must be a rectangle of at most {room.shape} from there, not of shape {patch.shape}"
        )
    room[: patch.shape[0], : patch.shape[1]] = patch
    return patch.shape


def _block_boxes(grid: Grid, firsts: Array) -> tuple[Array, Array]:
    """Around their solid cells, at the very floats that the kernels work out."""
    stride, samples = grid.samples.shape[1], grid.samples.ravel()
    low, high = np.full((2, len(firsts), 3), [[[EMPTY]], [[-EMPTY]]], np.float32)
    steps = np.array([0, 1, stride, stride + 1])
    for cells in firsts + steps[:, None]:
        heights, is_solid = samples["height"][cells + steps[:, None]], samples["has_cell"][cells, None] != 0
        places = np.column_stack(np.divmod(cells, stride)[::-1]).astype(np.float32)
        near, far = (grid.first + (places + np.float32(end)) * grid.spacing for end in (0, 1))
        np.minimum(
            low, np.column_stack([near[:, 0], heights.min(axis=0), near[:, 1]]), out=low, where=is_solid
        )
        np.maximum(
            high, np.column_stack([far[:, 0], heights.max(axis=0), far[:, 1]]), out=high, where=is_solid
        )
    return low, high


def _refit(boxes: Array, count: int, items: Array, low: Array, high: Array) -> None:
    """Gives those items of a tree new boxes, and their branches too."""
    for size in tree_levels(count):
        level, boxes = boxes[:size], boxes[size:]
        level[items, 0], level[items, 1] = low, high
        items = np.unique(items // BRANCHES)
        members = level[BRANCHES * items[:, None] + np.arange(BRANCHES)]
        low, high = members[:, :, 0].min(axis=1), members[:, :, 1].max(axis=1)


def _geometry_of(grid: Grid, boxes: Array) -> Geometry:
    top = boxes[-2 * BRANCHES :, :3].astype(float)
    bounds = np.array([top[::2].min(axis=0), top[1::2].max(axis=0)])
    if bounds[0, 0] == EMPTY:
        raise ValueError("holes must leave a height field at least one cell")
    return Geometry(
        ShapeKind.MESH, bounds, outer=float(lengths_of(np.abs(bounds).max(axis=0))), boxes=boxes, grid=grid
    )
