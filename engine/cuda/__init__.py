"""The CUDA driver layer. Importing it needs no driver and starts nothing."""

from treadle.cuda.array import Array
from treadle.cuda.buffer import Buffer
from treadle.cuda.compiler import compile_cubin
from treadle.cuda.context import Context, Event, Stream
from treadle.cuda.device_array import DeviceArray
from treadle.cuda.errors import CompileError, DriverError
from treadle.cuda.gl import GLBuffer
from treadle.cuda.graph import Graph
from treadle.cuda.host_argument import In, InOut, Out
from treadle.cuda.kernel import Kernel, KernelAttributes
from treadle.cuda.launch import PreparedLaunch
from treadle.cuda.limits import Limits
from treadle.cuda.module import Module
from treadle.cuda.stopwatch import Stopwatch
from treadle.cuda.switches import debug
from treadle.cuda.texture import Surface, Texture

__all__ = [
    "Array",
    "Buffer",
    "CompileError",
    "Context",
    "DeviceArray",
    "DriverError",
    "Event",
    "GLBuffer",
    "Graph",
    "In",
    "InOut",
    "Kernel",
    "KernelAttributes",
    "Limits",
    "Module",
    "Out",
    "PreparedLaunch",
    "Stopwatch",
    "Stream",
    "Surface",
    "Texture",
    "compile_cubin",
    "debug",
]
