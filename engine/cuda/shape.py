"""The grid and the block of a launch."""

import math
from typing import TypeAlias

from treadle.cuda.checks import whole_number
from treadle.cuda.limits import Limits

Extent: TypeAlias = int | tuple[int, ...]

_DEFAULT_BLOCK = 256


def block_shape(block: Extent | None, max_threads: int, limits: Limits) -> tuple[int, ...]:
    shape = _three_axes("block", min(_DEFAULT_BLOCK, max_threads) if block is None else block, least=1)
    if math.prod(shape) > max_threads:
        raise ValueError(f"block has {math.prod(shape)} threads, but the kernel allows {max_threads}")
    _check_fits("block", shape, limits.max_block)
    return shape


def grid_shape(
    threads: Extent | None, blocks: Extent | None, block: tuple[int, ...], limits: Limits
) -> tuple[int, ...]:
    if blocks is not None and threads is None:
        shape = _three_axes("blocks", blocks, least=0)
    elif threads is not None and blocks is None:
        counts = _three_axes("threads", threads, least=0)
        shape = tuple(-(-count // width) for count, width in zip(counts, block, strict=True))
    else:
        raise TypeError("give either threads or blocks")
    _check_fits("grid", shape, limits.max_grid)
    return shape


def _three_axes(name: str, extent: Extent, least: int) -> tuple[int, ...]:
    if not isinstance(extent, tuple):
        return whole_number(name, extent, least), 1, 1
    if not 1 <= len(extent) <= 3:
        raise ValueError(f"{name} must have 1 to 3 axes, not {len(extent)}")
    return (*(whole_number(name, axis, least) for axis in extent), 1, 1)[:3]


def _check_fits(name: str, shape: tuple[int, ...], limit: tuple[int, ...]) -> None:
    if shape[0] > limit[0] or shape[1] > limit[1] or shape[2] > limit[2]:
        raise ValueError(f"{name} {shape} is past the device's limit of {limit}")
