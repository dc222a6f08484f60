"""Turns the records of a run into a graph with timings."""

from __future__ import annotations

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import pairwise
from typing import TYPE_CHECKING

from treadle.tasks.critical_path import PassedFence, critical_path
from treadle.tasks.errors import TaskError
from treadle.tasks.records import Passage, Record, Records, Span
from treadle.tasks.task import FanOut, Task

if TYPE_CHECKING:
    import networkx


def empty_graph() -> networkx.DiGraph[str]:
    import networkx

    return networkx.DiGraph(critical_path=[], duration=0.0, waits=[])


def build_graph(run: Records) -> networkx.DiGraph[str]:
    builder = _Builder(run)
    builder.add_fences()
    builder.add_edges()
    builder.mark_critical_path()
    return builder.graph


class _Builder:
    def __init__(self, run: Records) -> None:
        self.run = run
        self.graph = empty_graph()
        self.records = run._records.copy()
        self.keys: list[str] = []
        self.positions: defaultdict[Task, list[int]] = defaultdict(list)
        self.fences: list[PassedFence] = []
        self.add_nodes(self.records)

    def add_nodes(self, records: list[Record]) -> None:
        run, graph = self.run, self.graph
        failed = {*run._recovered, *(error.task for error in run._errors if isinstance(error, TaskError))}
        names = {thread.ident: thread.name for thread in threading.enumerate()}
        names.update(run._thread_names)
        uses: Counter[str] = Counter()
        for position, (task, _, thread, start, end) in enumerate(records):
            key = task.name
            while key in graph:
                uses[task.name] += 1
                key = f"{task.name} #{uses[task.name] + 1}"
            self.keys.append(key)
            self.positions[task].append(position)
            graph.add_node(
                key,
                kind=task._kind,
                solver=task._solver,
                thread=thread,
                thread_name=names.get(thread, f"thread {thread}"),
                start=start - run._start,
                duration=end - start,
                failed=task.name in failed,
                stream=None,
                device_start=None,
                device_time=None,
                critical=False,
            )
            graph.graph["duration"] = max(graph.graph["duration"], end - run._start)

    def next_key(self, task: Task, position: int) -> str | None:
        """A task can run more than once in a run, and not at all in one that stalled."""
        positions = self.positions[task]
        index = bisect_left(positions, position)
        return self.keys[positions[index]] if index < len(positions) else None

    def add_fences(self) -> None:
        origin = self.run._start
        spans: defaultdict[str, list[Span]] = defaultdict(list)
        for index, passage in enumerate(self.run._passages.copy()):
            (_, task, continuation, position), thread, wait_start, passed = passage
            if wait_start is not None:
                self.graph.graph["waits"].append((thread, wait_start - origin, passed - origin))
            if key := self.next_key(task, position):
                if span := self.span(index, passage):
                    spans[key].append(span)
                held = self.next_key(continuation, position)
                since = None if wait_start is None else wait_start - origin
                extent = (span[1] - origin, span[2] - origin) if span else None
                self.fences.append(PassedFence(key, held, thread, since, passed - origin, extent))
        for key, known in spans.items():
            start = min(span[1] for span in known)
            stream, _, end = max(known, key=lambda span: span[2])
            self.graph.nodes[key].update(stream=stream, device_start=start - origin, device_time=end - start)

    def span(self, index: int, passage: Passage) -> Span | None:
        """Cached, because a device keeps its timings for only two frames."""
        fence, spans = passage[0][0], self.run._spans
        if index not in spans and hasattr(fence, "span") and (span := fence.span()) is not None:
            spans = self.run._spans = {**spans, index: span}
        return spans.get(index)

    def add_edges(self) -> None:
        import networkx

        graph, fenced = self.graph, {(fence.task, fence.continuation) for fence in self.fences}
        for position, parent, child in self.run._spawns.copy():
            if (source := self.next_key(parent, position)) and (target := self.next_key(child, position)):
                graph.add_edge(source, target, critical=False)
        # From the end, so that all paths onward from a task are known when its turn comes.
        for position, (task, successors, *_) in reversed(list(enumerate(self.records))):
            source = self.keys[position]
            continuation, *dependents = [self.next_key(other, position + 1) for other in successors] or [None]
            graph.add_edges_from(((source, other) for other in dependents if other), critical=False)
            may_be_implied = isinstance(task, FanOut) and (source, continuation) not in fenced
            if continuation and not (may_be_implied and networkx.has_path(graph, source, continuation)):
                graph.add_edge(source, continuation, critical=False)

    def mark_critical_path(self) -> None:
        graph = self.graph
        graph.graph["critical_path"] = path = critical_path(graph, self.fences, self.run._workers)
        for name in path:
            graph.nodes[name]["critical"] = True
        for step in pairwise(path):
            if graph.has_edge(*step):  # A wait for a thread is not an edge.
                graph.edges[step]["critical"] = True
