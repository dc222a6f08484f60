"""Finds the work that decided when a run ended.

A task can start once its predecessors have ended, their fences have passed and its thread is free. The path
goes back from the last task, each time to whichever of those came last. Times are in seconds.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import networkx

LONGEST_HANDOVER = 100e-6  # A shorter pause is the scheduler going from one task to the next.
NEGLIGIBLE_SHARE = 0.1  # Of a delay. It absorbs the time that a thread takes to wake.


class PassedFence(NamedTuple):
    task: str
    continuation: str | None
    thread: int
    wait_start: float | None  # None if it was polled
    passed: float
    span: tuple[float, float] | None  # of its work on the device, if known


class _Cause(NamedTuple):
    until: float
    work: _Work


@dataclass(eq=False)
class _Work:
    """A task's time on its thread, or the time on a device of the work that it enqueued."""

    name: str
    start: float
    end: float
    causes: list[_Cause] = field(default_factory=list)  # What kept it from starting earlier.

    def follows(self, other: _Work) -> None:
        until = other.end
        if until > self.start:
            # Spawned at an unrecorded moment: assume just before, unless something else ended then.
            until = max(other.start, self.start - _slack(self.start - other.start))
        self.causes.append(_Cause(until, other))


def critical_path(
    graph: networkx.DiGraph[str], fences: Iterable[PassedFence], workers: Collection[int]
) -> list[str]:
    """The path to the graph's last node, in running order. `workers` are the threads of the pool."""
    tasks = {
        name: _Work(name, node["start"], node["start"] + node["duration"])
        for name, node in graph.nodes.items()
    }
    for source, target in graph.edges:
        tasks[target].follows(tasks[source])
    on_devices = _add_threads_and_fences(graph, tasks, fences, workers)
    by_end = sorted([*tasks.values(), *on_devices], key=attrgetter("end"))
    path: dict[_Work, None] = {}
    work = next(reversed(tasks.values()), None)
    while work is not None:
        path[work] = None
        work = _last_cause(work, by_end, path)
    return list(dict.fromkeys(work.name for work in path))[::-1]


def _add_threads_and_fences(
    graph: networkx.DiGraph[str],
    tasks: dict[str, _Work],
    fences: Iterable[PassedFence],
    workers: Collection[int],
) -> list[_Work]:
    """Replays what each thread did, and adds the causes that are not edges. Returns the devices' work."""
    events: list[tuple[float, int, _Work | PassedFence]] = [
        *((fence.passed, fence.thread, fence) for fence in fences),
        *((task.start, graph.nodes[name]["thread"], task) for name, task in tasks.items()),
    ]
    busy: dict[int | None, _Cause] = {}
    on_devices = []
    for _, thread, event in sorted(events, key=lambda event: event[0]):
        # Host threads and the waiter take turns under one lock, so they count as one thread.
        runner = thread if thread in workers else None
        before = busy.get(runner)
        if isinstance(event, _Work):
            event.causes += [before] if before else []
            busy[runner] = _Cause(event.end, event)
            continue
        work = _device_work(event, tasks[event.task], before)
        on_devices.append(work)
        if event.continuation is not None:
            # A fence passes only once this thread is free to look at it, wherever the continuation runs.
            tasks[event.continuation].causes += [_Cause(work.end, work), *([before] if before else [])]
        blocked_until = min(work.end, event.passed)
        if event.wait_start is not None and (before is None or blocked_until > before.until):
            busy[runner] = _Cause(blocked_until, work)
    return on_devices


def _device_work(fence: PassedFence, task: _Work, before: _Cause | None) -> _Work:
    """Work of unknown length ends when its fence passes, unless the thread found it all but finished."""
    if fence.span is not None:
        work = _Work(task.name, *fence.span)
    else:
        looking_since = fence.wait_start
        if looking_since is None:
            looking_since = before.until if before else task.end
        was_awaited = fence.passed - looking_since > NEGLIGIBLE_SHARE * (fence.passed - task.end)
        work = _Work(task.name, task.end, max(task.end, fence.passed) if was_awaited else task.end)
    work.causes.append(_Cause(min(task.end, work.start), task))
    return work


def _last_cause(work: _Work, by_end: list[_Work], taken: Collection[_Work]) -> _Work | None:
    """Some waits leave no record: for the GIL, for a place in an executor, or for a device's queue.

    So a delay that the known causes do not explain goes to other work that ended just as the delay did.
    """
    causes = (cause for cause in work.causes if cause.work not in taken)
    ready, known = max(causes, key=attrgetter("until"), default=(0.0, None))
    earliest = max(ready + LONGEST_HANDOVER, work.start - _slack(work.start - ready))
    if earliest < work.start:
        # A little past the start, since a device's clock and the host's do not agree exactly.
        first, last = (
            bisect_right(by_end, moment, key=attrgetter("end"))
            for moment in (earliest, work.start + LONGEST_HANDOVER)
        )
        for other in reversed(by_end[first:last]):
            if other.start < work.start and other not in taken:
                return other
    return known


def _slack(delay: float) -> float:
    return max(LONGEST_HANDOVER, NEGLIGIBLE_SHARE * delay)
