"""Builds a graph node by node. Unlike a stream capture, it cannot be invalidated by another thread."""

from typing import Any

from treadle.cuda.driver import cu
from treadle.cuda.primary import PrimaryContext
from treadle.cuda.shape import LaunchConfig


class NodeChain:
    """Adds nodes to a `CUgraph`, each after the last. The driver copies a node's parameters at once."""

    def __init__(self, primary: PrimaryContext, graph: Any) -> None:
        self._primary, self._graph = primary, graph
        self._last: list[Any] = []

    def add_kernel(self, function: Any, config: LaunchConfig, argument_table: int) -> None:
        node = cu.CUDA_KERNEL_NODE_PARAMS()
        node.func, node.sharedMemBytes, node.kernelParams = function, config.shared_bytes, argument_table
        node.gridDimX, node.gridDimY, node.gridDimZ = config.grid
        node.blockDimX, node.blockDimY, node.blockDimZ = config.block
        self._add(cu.cuGraphAddKernelNode, node)
        if config.cooperative:
            attribute = cu.CUkernelNodeAttrID.CU_LAUNCH_ATTRIBUTE_COOPERATIVE
            value = cu.CUkernelNodeAttrValue()
            value.cooperative = 1
            self._primary.call(cu.cuGraphKernelNodeSetAttribute, self._last[0], attribute, value)

    def add_fill(self, address: int, value: int, element_bytes: int, count: int) -> None:
        fill = cu.CUDA_MEMSET_NODE_PARAMS()
        fill.dst, fill.value, fill.elementSize = address, value, element_bytes
        fill.width, fill.height, fill.pitch = count, 1, count * element_bytes
        self._add(cu.cuGraphAddMemsetNode, fill, self._primary.handle)

    def add_copy(self, copy: Any) -> None:
        """`copy` is a `CUDA_MEMCPY3D`."""
        self._add(cu.cuGraphAddMemcpyNode, copy, self._primary.handle)

    def _add(self, add_node: Any, *parameters: Any) -> None:
        self._last = [self._primary.call(add_node, self._graph, self._last, len(self._last), *parameters)]
