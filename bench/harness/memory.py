"""The memory that a world's solvers hold on its device."""

import gc

from treadle.cuda.driver import cu
from treadle.device.cpu.device import HostMemory


def held_bytes(world):
    """Exact, unlike the card's free memory or the process's size, whose steps hide a small scene."""
    gc.collect()
    if context := world.cuda_context:
        in_use = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_USED_MEM_CURRENT
        return int(context._call(cu.cuMemPoolGetAttribute, context._heap._pool, in_use))
    pool = world._runtime.device.pool
    return sum(
        each.bytes.nbytes for each in gc.get_objects() if type(each) is HostMemory and each._pool is pool
    )
