"""Programs on the GPU. A launch that takes the input is issued alone, and each run of others as a graph."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import groupby, repeat
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treadle.cuda import Graph, Kernel, Module, Stream
from treadle.cuda.compiler import check_compiler, package_image
from treadle.device.gpu.sources import SORT_KEYS, sources_by_folder, world_sources
from treadle.device.interface import Team
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import SortPlan

Step = tuple[memoryview | None, Callable[[], object]]  # where it takes the input, if it does, and its launch


class CudaProgram:
    def __init__(self, kernels: dict[str, Kernel], stream: Stream) -> None:
        self._kernels, self._stream = kernels, stream
        self._recorded: list[Step] = []  # they keep their buffers alive
        self._steps: list[Step] = []

    def launch(self, kernel: str, team: Team, *arguments: Any) -> None:
        place = next((index for index, each in enumerate(arguments) if isinstance(each, np.dtype)), None)
        launch = self._kernels[kernel].prepare(
            self._stream,
            *(np.zeros((), each) if isinstance(each, np.dtype) else each for each in arguments),
            blocks=team.members,
            block=team.threads,
            shared_bytes=team.shared_bytes,
            cooperative=team.is_cooperative,
        )
        block = None if place is None else launch.argument(place).reshape(1).view(np.uint8).data
        self._recorded.append((block, launch))

    def sort(self, keys: Any, order: Any, count: int, dtype: DTypeLike, bits: int) -> None:
        plan = SortPlan(self._stream, count, dtype)
        self._recorded.append((None, partial(plan.sort, keys, order, bits=bits)))

    def scan(self, counts: Any, count: int) -> None:
        self._recorded.append((None, partial(ScanPlan(self._stream, count).scan, counts)))

    def finish_recording(self) -> None:
        for is_fixed, steps in groupby(self._recorded, lambda step: step[0] is None):
            if is_fixed:
                self._steps.append((None, partial(self._graph_of(steps).launch, self._stream)))
            else:
                self._steps += steps

    def _graph_of(self, steps: Iterable[Step]) -> Graph:
        building = Graph._from_nodes(self._stream)
        try:
            with building as graph:
                for _, launch in steps:
                    launch()
        finally:
            building.gen.close()  # Ctrl-C can skip its exit, and the stream would go on recording
        return graph

    def replay(self, block: bytes) -> None:
        for argument, launch in self._steps:
            if argument is not None:
                argument[:] = block
            launch()


class CudaKernels:
    backend = "gpu"

    def __init__(self, transfers: Stream, modules: list[Module]) -> None:
        self._transfers, self.limits = transfers, transfers.context.limits
        self.processors = self.limits.multiprocessors
        self.by_name = {name: module.kernel(name) for module in modules for name in module.kernel_names}

    @contextmanager
    def record(self, queue: Any = None) -> Iterator[CudaProgram]:
        program = CudaProgram(self.by_name, self._transfers if queue is None else queue.stream)
        yield program
        program.finish_recording()


def load_kernels(transfers: Stream) -> dict[str, CudaKernels]:
    """By their folders. What is not cached compiles side by side."""
    check_compiler()
    context = transfers.context
    sources = world_sources(context.limits)
    with ThreadPoolExecutor() as pool:
        images = list(pool.map(package_image, sources, repeat(context.architecture)))
    modules = {
        each: Module(context, image, each.path.name) for each, image in zip(sources, images, strict=True)
    }
    # Making a plan's first kernel loads its code, which a frame must not wait for.
    for plan in (*(SortPlan(transfers, 0, keys) for keys in SORT_KEYS), ScanPlan(transfers, 0)):
        plan.close()
    return {
        folder: CudaKernels(transfers, [modules[source] for source in own])
        for folder, own in sources_by_folder().items()
    }
