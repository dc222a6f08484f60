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
from treadle.profiling.failures import Failure, failures_of
from treadle.tasks import FanOut, Frame, Task
from treadle.tasks.dispatcher import Gate

if TYPE_CHECKING:
    from treadle.profiling.drawing.style import Graph

Interval = tuple[float, float]
# Tasks are known by id(), which is unique for as long as their frame holds them.
Step = tuple[int, str, str, bool, str | None, int, tuple[int, ...]]


class FrameRecord:
    __slots__ = (
        "_away",
        "_passages",
        "_spans",
        "_spawns",
        "_steps",
        "_thread_names",
        "_times",
        "_workers",
        "breakdowns",
        "device",
        "dt",
        "failures",
        "index",
        "start",
    )
    _steps: list[Step]  # id, name, kind, whether it fans out, solver, thread, successors
    _thread_names: dict[int | None, str]

    def __init__(self, frame: Frame, previous: FrameRecord | None, device: str) -> None:
        self.index, self.dt, self.start, self.device = frame.index, frame.dt, frame._start, device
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
        # When the host was away at the game's own work: from simulate()'s return until it came to wait.
        self._away = (0.0, 0.0) if frame._left is None else (frame._left, frame._returned or self.end)
        self.failures: tuple[Failure, ...] = ()
        if frame._errors or frame._recovered:
            failures = tuple(failures_of(frame))
            self.failures = previous.failures if previous and previous.failures == failures else failures

    @property
    def end(self) -> float:
        return max(self._times, default=self.start)

    def busy_intervals(self) -> Iterator[Interval]:
        """Yields the `perf_counter` intervals, which may overlap, in which the frame had work under way."""
        left, returned = self._away
        yield self.start, left
        yield returned, self.end
        if left < returned:
            yield from zip(self._times[::2], self._times[1::2], strict=True)
            yield from ((start, end) for _, start, end in self._spans.values())
            for number, (*_, wait_start, passed) in enumerate(self._passages):
                if wait_start is not None and number not in self._spans:  # A wait includes that for the GIL.
                    yield wait_start, passed

    def task_times(self) -> dict[str, float]:
        """The seconds in which each task was at work, on the host or the device. Gates do none."""
        spans = {self._passages[number][0]: span for number, span in self._spans.items()}
        times: dict[str, float] = {}
        for (task, name, kind, *_), start, end in self._timed_steps():
            if kind != "gate":
                _, first, last = spans.get(task, ("", end, end))
                times[name] = times.get(name, 0) + end - start + max(0, last - max(first, end))
        return times

    def graph(self) -> Graph:
        """Builds the graph with `Frame.graph`, from a frame of placeholder tasks."""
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
        frame._recovered, frame._errors = tuple(failure.task for failure in self.failures), []
        graph = frame.graph()
        for name, known in self.breakdowns.items():
            if name in graph:
                graph.nodes[name].update(stages=known.seconds_by_stage(), counts=dict(known.counts))
        return graph

    def _timed_steps(self) -> Iterator[tuple[Step, float, float]]:
        return zip(self._steps, self._times[::2], self._times[1::2], strict=True)


class _StandIns(dict[int, Task]):
    def __missing__(self, key: int) -> Task:
        return Task("a task that never ran")
