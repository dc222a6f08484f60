"""Programs on the GPU. A launch that takes the input is issued alone, and each run of others as a graph."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import groupby, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from treadle.base.layout import TRANSFER_STAGE
from treadle.cuda import Graph, Kernel, Module, Stream
from treadle.cuda.compiler import check_compiler, package_image
from treadle.device.gpu.sources import SORT_KEYS, sources_by_folder, world_sources
from treadle.device.gpu.timing import CudaTimer
from treadle.device.interface import Team
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import SortPlan

Step = tuple[memoryview | None, Callable[[], object]]  # where it takes the input, if it does, and its launch


class Recorded(NamedTuple):
    step: Step  # it keeps its buffers alive
    stage: int
    kernel: str = ""
    team: Team = Team()
    arguments: tuple[Any, ...] = ()


class CudaProgram:
    stage = TRANSFER_STAGE

    def __init__(self, kernels: dict[str, Kernel], stream: Stream, queue: Any = None) -> None:
        self._kernels, self._stream, self._queue = kernels, stream, queue
        self._recorded: list[Recorded] = []
        self._steps: list[Step] = []
        self._stamped: list[Step] = []  # kept for their buffers
        self._timed_steps: list[Step] = []  # made for the first timed frame

    def launch(self, kernel: str, team: Team, *arguments: Any) -> None:
        step = self._prepare(self._kernels[kernel], team, arguments)
        self._recorded.append(Recorded(step, self.stage, kernel, team, arguments))

    def _prepare(self, kernel: Kernel, team: Team, arguments: tuple[Any, ...]) -> Step:
        place = next((index for index, each in enumerate(arguments) if isinstance(each, np.dtype)), None)
        launch = kernel.prepare(
            self._stream,
            *(np.zeros((), each) if isinstance(each, np.dtype) else each for each in arguments),
            blocks=team.members,
            block=team.threads,
            shared_bytes=team.shared_bytes,
            cooperative=team.is_cooperative,
        )
        return None if place is None else launch.argument(place).reshape(1).view(np.uint8).data, launch

    def sort(self, keys: Any, order: Any, count: int, dtype: DTypeLike, bits: int) -> None:
        plan = SortPlan(self._stream, count, dtype)
        self._recorded.append(Recorded((None, partial(plan.sort, keys, order, bits=bits)), self.stage))

    def scan(self, counts: Any, count: int) -> None:
        self._recorded.append(
            Recorded((None, partial(ScanPlan(self._stream, count).scan, counts)), self.stage)
        )

    def finish_recording(self) -> None:
        self._steps = self._in_graphs([each.step for each in self._recorded])

    def _with_stamps(self, timer: CudaTimer) -> list[Step]:
        """A stamp follows each launch that takes laps, and each run of others with one stage."""
        steps: list[Step] = [(None, timer.note_wait)]
        timed = timer.kernels.with_stamps
        for (stage, has_laps), run in groupby(
            self._recorded, lambda each: (each.stage, each.kernel in timed)
        ):
            if has_laps:
                for each in run:
                    kernel, stamp = timed[each.kernel]
                    steps += [
                        self._prepare(kernel, each.team, each.arguments),
                        (None, timer.stamp(stage, stamp)),
                    ]
            else:
                steps += [*(each.step for each in run), (None, timer.stamp(stage))]
        return steps

    def _in_graphs(self, steps: list[Step]) -> list[Step]:
        joined: list[Step] = []
        for is_fixed, run in groupby(steps, lambda step: step[0] is None):
            alike = list(run)
            joined += [(None, partial(self._graph_of(alike).launch, self._stream))] if is_fixed else alike
        return joined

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
        timer = self._queue and self._queue.timer
        if timer and not self._timed_steps:
            self._stamped = self._with_stamps(timer)
            self._timed_steps = self._in_graphs(self._stamped)
        for argument, launch in self._timed_steps if timer else self._steps:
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
        program = CudaProgram(self.by_name, self._transfers if queue is None else queue.stream, queue)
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
