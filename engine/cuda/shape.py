"""The grid and the block of a launch."""

import math
from typing import NamedTuple

from treadle.cuda.checks import Axes, Extent, as_shape, whole_number
from treadle.cuda.limits import Limits

_DEFAULT_BLOCK = 256


class LaunchConfig(NamedTuple):
    grid: Axes
    block: Axes
    shared_bytes: int
    cooperative: bool


def block_shape(block: Extent | None, max_threads: int, limits: Limits) -> Axes:
    shape = _three_axes("block", min(_DEFAULT_BLOCK, max_threads) if block is None else block, least=1)
    if math.prod(shape) > max_threads:
        raise ValueError(f"block has {math.prod(shape)} threads, but the kernel allows {max_threads}")
    _check_fits("block", shape, limits.max_block)
    return shape


def grid_shape(threads: Extent | None, blocks: Extent | None, block: Axes, limits: Limits) -> Axes:
    if blocks is not None and threads is None:
        shape = _three_axes("blocks", blocks, least=0)
    elif threads is not None and blocks is None:
        counts = _three_axes("threads", threads, least=0)
        shape = tuple(-(-count // width) for count, width in zip(counts, block, strict=True))
    else:
        raise TypeError("give either threads or blocks")
    _check_fits("grid", shape, limits.max_grid)
    return shape


def _three_axes(name: str, extent: Extent, least: int) -> Axes:
    if not isinstance(extent, tuple):
        return whole_number(name, extent, least), 1, 1
    return (*as_shape(name, extent, least), 1, 1)[:3]


def _check_fits(name: str, shape: Axes, limit: Axes) -> None:
    if shape[0] > limit[0] or shape[1] > limit[1] or shape[2] > limit[2]:
        raise ValueError(f"{name} {shape} is past the device's limit of {limit}")
