"""Programs on the GPU. A launch that takes the input is issued alone, and each run of others as a graph."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treadle.cuda import Graph, Kernel, Module, Stream, compile_cubin
from treadle.device.interface import Team
from treadle.kernels import SOURCE_ROOT
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import SortPlan

OPTIONS = (
    "--use_fast_math",  # division and square roots to 2 ulp
    "--fmad=false",  # only the source fuses operations, so that the plan never changes a result
    "--device-as-default-execution-space",  # NVRTC 13.0 takes a generic lambda for host code otherwise
)
SORT_KEYS = np.uint32, np.uint64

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


def load_solvers(transfers: Stream, solvers: Iterable[str]) -> dict[str, CudaKernels]:
    """With the sorts and the scan that they may record. What is not cached compiles side by side."""
    context = transfers.context
    sources = {solver: sorted(SOURCE_ROOT.glob(f"{solver}/cuda/*.cu")) for solver in solvers}
    with ThreadPoolExecutor() as pool:
        paths = [path for own in sources.values() for path in own]
        images = {path: pool.submit(_cubin, path, context.architecture) for path in paths}
        plans: list[Future[Any]] = [pool.submit(SortPlan, transfers, 0, keys) for keys in SORT_KEYS]
        plans.append(pool.submit(ScanPlan, transfers, 0))
        modules = {path: Module(context, image.result(), path.name) for path, image in images.items()}
    for plan in plans:
        plan.result().close()
    return {
        solver: CudaKernels(transfers, [modules[path] for path in own]) for solver, own in sources.items()
    }


@cache
def _cubin(source: Path, architecture: str) -> bytes:
    """Kept, since even a hit in the disk's cache reads every header."""
    return compile_cubin(source, architecture, OPTIONS)
