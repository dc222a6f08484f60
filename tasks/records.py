"""Turns what a run left behind into a graph, or into the reason why it stalled."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from treadle.tasks.task import FanOut, Task

if TYPE_CHECKING:
    import networkx

# Plain tuples, because a frame writes one for each task and few frames are ever looked at.
Record = tuple[Task, list[Task], int, float, float]  # task, successors, thread, start, end
Spawn = tuple[int, Task, Task]  # records written so far, parent, child

MOST_NAMES_IN_A_MESSAGE = 8


def build_graph(
    records: list[Record], spawns: list[Spawn], origin: float, failed: set[str]
) -> networkx.DiGraph[str]:
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    keys: list[str] = []
    uses: Counter[str] = Counter()
    positions: defaultdict[Task, list[int]] = defaultdict(list)
    for position, (task, _, thread, start, end) in enumerate(records):
        key = task.name
        while key in graph:
            uses[task.name] += 1
            key = f"{task.name} #{uses[task.name] + 1}"
        keys.append(key)
        positions[task].append(position)
        graph.add_node(
            key,
            kind=task._kind,
            solver=task._solver,
            thread=thread,
            start=start - origin,
            duration=end - start,
            failed=task.name in failed,
        )

    def next_key(task: Task, position: int) -> str | None:
        """A task can run more than once in a run, and not at all in one that stalled."""
        index = bisect_left(positions[task], position)
        return keys[positions[task][index]] if index < len(positions[task]) else None

    for position, parent, child in spawns:
        if (source := next_key(parent, position)) and (target := next_key(child, position)):
            graph.add_edge(source, target)
    # From the end, so that all paths onward from a task are known when its turn comes.
    for position, (task, successors, *_) in reversed(list(enumerate(records))):
        source = keys[position]
        continuation, *dependents = [next_key(successor, position + 1) for successor in successors] or [None]
        graph.add_edges_from((source, dependent) for dependent in dependents if dependent)
        if continuation and not (isinstance(task, FanOut) and networkx.has_path(graph, source, continuation)):
            graph.add_edge(source, continuation)
    return graph


def explain_stall(stuck: list[Task]) -> str:
    predecessors: dict[Task, list[Task]] = {task: [] for task in stuck}
    for task in stuck:
        for successor in task._successors:
            predecessors.setdefault(successor, []).append(task)
    if cycle := find_cycle(predecessors):
        return "tasks wait for each other in a cycle: " + " -> ".join(repr(task.name) for task in cycle)
    held = [repr(task.name) for task in stuck if task.references > len(predecessors[task])]
    if len(held) > MOST_NAMES_IN_A_MESSAGE:
        held[MOST_NAMES_IN_A_MESSAGE:] = [f"{len(held) - MOST_NAMES_IN_A_MESSAGE} more"]
    return f"a reference was never released on {', '.join(held)}; the tasks that waited were dropped"


def find_cycle(predecessors: Mapping[Task, Iterable[Task]]) -> list[Task]:
    """A cycle in running order, with its first task repeated at the end. Empty if there is none."""
    try:
        TopologicalSorter(predecessors).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []
