"""A compact record of a finished frame, with only names and numbers.

Keeping the `Frame` would keep its tasks, fences and exceptions alive, and through them the user's objects.
Keeping its graph would not, but building that takes longer than running a small frame.
"""

from __future__ import annotations

import threading
from array import array
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from treadle.profiling.breakdown import Breakdown
from treadle.tasks import FanOut, Frame, Task, TaskError
from treadle.tasks.dispatcher import Gate

if TYPE_CHECKING:
    from treadle.profiling.frame_graph import FrameGraph

PRE_LAUNCH = "dispatcher.pre_launch"

Interval = tuple[float, float]
# Tasks are known by id(), which is unique for as long as their frame holds them.
Step = tuple[int, str, str, bool, str | None, int, tuple[int, ...]]


class FrameRecord:
    __slots__ = (
        "_failed",
        "_passages",
        "_spans",
        "_spawns",
        "_steps",
        "_thread_names",
        "_times",
        "_workers",
        "breakdowns",
        "dt",
        "errors",
        "index",
        "start",
    )
    _steps: list[Step]  # id, name, kind, whether it fans out, solver, thread, successors
    _thread_names: dict[int | None, str]

    def __init__(self, frame: Frame, previous: FrameRecord | None) -> None:
        self.index, self.dt, self.start = frame.index, frame.dt, frame._start
        steps, times = [], array("d")
        for task, successors, thread, start, end in frame._records:
            fans_out, ids = isinstance(task, FanOut), tuple(map(id, successors))
            steps.append((id(task), task.name, task._kind, fans_out, task._solver, thread, ids))
            times.append(start)
            times.append(end)
        self._steps, self._times = steps, times
        if previous is not None and previous._steps == steps:  # Most frames can share the last one's list.
            self._steps, self._thread_names = previous._steps, previous._thread_names
        else:
            self._thread_names = {thread.ident: thread.name for thread in threading.enumerate()}
            self._thread_names.update(frame._thread_names)
        self._workers = frame._workers
        self.breakdowns: dict[str, Breakdown] = {
            f"{solver.name}.kernel": breakdown
            for solver in frame._solvers
            if (breakdown := getattr(solver, "_breakdown", None)) is not None
        }
        self._spawns = [(position, id(parent), id(child)) for position, parent, child in frame._spawns]
        self._passages, self._spans = [], {}
        for number, (hold, thread, wait_start, passed) in enumerate(frame._passages):
            fence, task, continuation, position = hold
            self._passages.append((id(task), id(continuation), position, thread, wait_start, passed))
            if hasattr(fence, "span") and (span := fence.span()):  # Devices keep only recent spans.
                self._spans[number] = span
        self._failed: tuple[str, ...] = frame._recovered
        self.errors: tuple[str, ...] = ()
        if frame._errors or frame._recovered:
            recovered = (f"task {name!r} failed, and the world recovered" for name in frame._recovered)
            self.errors = (*recovered, *map(str, frame._errors))
            self._failed += tuple(error.task for error in frame._errors if isinstance(error, TaskError))

    @property
    def end(self) -> float:
        return max(self._times, default=self.start)

    def busy_intervals(self) -> Iterator[Interval]:
        """Yields the `perf_counter` intervals, which may overlap, in which the frame had work under way."""
        launched, host = self.start, None
        for (_, name, _, _, solver, thread, _), start, end in self._timed_steps():
            yield start, end
            if name == PRE_LAUNCH:
                host = thread
            if name in (PRE_LAUNCH, f"{solver}.kernel"):
                launched = max(launched, end)
        yield self.start, launched  # simulate() does not return before these have run.
        for number, (*_, thread, wait_start, passed) in enumerate(self._passages):
            if wait_start is None:
                continue
            if thread == host and wait_start >= launched:
                yield wait_start, self.end  # wait() does not return before the frame ends.
            elif number not in self._spans:  # Another thread's wait includes waiting for the GIL.
                yield wait_start, passed
        yield from ((start, end) for _, start, end in self._spans.values())

    def graph(self) -> FrameGraph:
        """Builds the graph with `Frame.graph`, from a frame of placeholder tasks."""
        from treadle.profiling.frame_graph import FrameGraph

        tasks = _StandIns()
        for task, name, kind, fans_out, solver, *_ in self._steps:
            tasks[task] = (Gate if kind == "gate" else FanOut if fans_out else Task)(name)
            tasks[task]._solver = solver
        frame = Frame.__new__(Frame)
        frame.index, frame.dt, frame._start = self.index, self.dt, self.start
        frame._records = [
            (tasks[task], [tasks[successor] for successor in successors], thread, start, end)
            for (task, *_, thread, successors), start, end in self._timed_steps()
        ]
        frame._spawns = [(position, tasks[parent], tasks[child]) for position, parent, child in self._spawns]
        no_fence: Any = None
        frame._passages = [
            ((no_fence, tasks[task], tasks[continuation], position), thread, start, end)
            for task, continuation, position, thread, start, end in self._passages
        ]
        frame._spans, frame._thread_names, frame._workers = self._spans, self._thread_names, self._workers
        frame._recovered, frame._errors = self._failed, []
        graph = FrameGraph(frame.graph())
        for name, known in self.breakdowns.items():
            if name in graph:
                graph.nodes[name].update(stages=known.seconds_by_stage(), counts=dict(known.counts))
        return graph

    def _timed_steps(self) -> Iterator[tuple[Step, float, float]]:
        return zip(self._steps, self._times[::2], self._times[1::2], strict=True)


class _StandIns(dict[int, Task]):
    def __missing__(self, key: int) -> Task:
        return Task("a task that never ran")
