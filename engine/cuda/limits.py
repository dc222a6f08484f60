"""What a device offers."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from treadle.cuda.driver import call, cu


@dataclass(frozen=True, slots=True)
class Limits:
    """What a device offers. A `Context` has them as `limits`."""

    multiprocessors: int
    warp_size: int
    max_threads_per_block: int
    max_threads_per_multiprocessor: int
    max_blocks_per_multiprocessor: int
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]
    registers_per_multiprocessor: int
    shared_bytes_per_block: int  # static and dynamic together, after opting in
    shared_bytes_per_multiprocessor: int
    reserved_shared_bytes_per_block: int  # what the driver takes on top of each block's own
    cooperative_launch: bool
    total_bytes: int


class SharedMemory(NamedTuple):
    """The part of `Limits` that kernels are compiled for, where the GPU is not at hand."""

    shared_bytes_per_block: int
    shared_bytes_per_multiprocessor: int
    reserved_shared_bytes_per_block: int


def _shared_memory(kib: int, reserved_kib: int = 1) -> SharedMemory:
    return SharedMemory(1024 * (kib - reserved_kib), 1024 * kib, 1024 * reserved_kib)


SHARED_MEMORY = {
    "sm_75": _shared_memory(64, 0),
    **dict.fromkeys(("sm_80", "sm_87"), _shared_memory(164)),
    **dict.fromkeys(("sm_86", "sm_89", "sm_120", "sm_121"), _shared_memory(100)),
    **dict.fromkeys(("sm_90", "sm_100", "sm_103"), _shared_memory(228)),
}


def device_attribute(device: Any, name: str) -> int:
    attribute = getattr(cu.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call(cu.cuDeviceGetAttribute, attribute, device))


def read_limits(device: Any) -> Limits:
    read = partial(device_attribute, device)
    return Limits(
        multiprocessors=read("MULTIPROCESSOR_COUNT"),
        warp_size=read("WARP_SIZE"),
        max_threads_per_block=read("MAX_THREADS_PER_BLOCK"),
        max_threads_per_multiprocessor=read("MAX_THREADS_PER_MULTIPROCESSOR"),
        max_blocks_per_multiprocessor=read("MAX_BLOCKS_PER_MULTIPROCESSOR"),
        max_block=(read("MAX_BLOCK_DIM_X"), read("MAX_BLOCK_DIM_Y"), read("MAX_BLOCK_DIM_Z")),
        max_grid=(read("MAX_GRID_DIM_X"), read("MAX_GRID_DIM_Y"), read("MAX_GRID_DIM_Z")),
        registers_per_multiprocessor=read("MAX_REGISTERS_PER_MULTIPROCESSOR"),
        shared_bytes_per_block=read("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        shared_bytes_per_multiprocessor=read("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
        reserved_shared_bytes_per_block=read("RESERVED_SHARED_MEMORY_PER_BLOCK"),
        cooperative_launch=bool(read("COOPERATIVE_LAUNCH")),
        total_bytes=call(cu.cuDeviceTotalMem, device),
    )
