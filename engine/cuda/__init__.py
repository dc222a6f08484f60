"""The CUDA driver layer. Importing it needs no driver and starts nothing."""

from treadle.cuda.buffer import Buffer
from treadle.cuda.compiler import compile_cubin
from treadle.cuda.context import Context
from treadle.cuda.errors import CompileError, DriverError
from treadle.cuda.graph import Graph
from treadle.cuda.kernel import Kernel, KernelAttributes
from treadle.cuda.launch import PreparedLaunch
from treadle.cuda.limits import Limits
from treadle.cuda.module import Module
from treadle.cuda.stream import Event, Stream
from treadle.cuda.switches import debug

__all__ = [
    "Buffer",
    "CompileError",
    "Context",
    "DriverError",
    "Event",
    "Graph",
    "Kernel",
    "KernelAttributes",
    "Limits",
    "Module",
    "PreparedLaunch",
    "Stream",
    "compile_cubin",
    "debug",
]
