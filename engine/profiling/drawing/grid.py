"""Puts a graph's tasks in columns from left to right, and in rows within their lanes.

Graphviz has no lanes, and its Python wheels need GLib and X11 from the system.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import count, pairwise
from typing import NamedTuple

from treadle.profiling.drawing.style import Graph, is_gate

# An edge that skips columns has a waypoint in each, which keeps a row free for it.
Waypoint = tuple[str, str, int]
Stop = str | Waypoint
Route = list[Stop]


class Place(NamedTuple):
    lane: int
    row: int


@dataclass(frozen=True)
class Grid:
    columns: dict[Stop, int]
    places: dict[Stop, Place]  # Gates have none: each has a column to itself, across all lanes.
    routes: list[Route]  # one for each edge


def arrange(graph: Graph, solvers: Sequence[str | None]) -> Grid:
    """`solvers` names the lanes. The order in which the tasks happened to run changes nothing."""
    columns = _columns(graph)
    lane_of: dict[Stop, int] = {
        name: solvers.index(node.get("solver")) for name, node in graph.nodes.items() if not is_gate(node)
    }
    routes: list[Route] = []
    for source, target in sorted(graph.edges):
        waypoints = [(source, target, column) for column in range(columns[source] + 1, columns[target])]
        for waypoint in waypoints:
            columns[waypoint] = waypoint[2]
            lane_of[waypoint] = max(lane_of.get(source, 0), lane_of.get(target, 0))
        routes.append([source, *waypoints, target])
    return Grid(columns, _places(columns, lane_of, routes), routes)


def _columns(graph: Graph) -> dict[Stop, int]:
    order = TopologicalSorter(graph.pred)
    order.prepare()
    columns: dict[Stop, int] = {}
    ready: set[str] = set()
    column = 0
    while order.is_active():
        ready.update(order.get_ready())
        gates = sorted(name for name in ready if is_gate(graph.nodes[name]))
        names = gates[:1] or sorted(ready)
        columns |= dict.fromkeys(names, column)
        ready.difference_update(names)
        order.done(*names)
        column += 1
    return columns


def _places(columns: dict[Stop, int], lane_of: dict[Stop, int], routes: list[Route]) -> dict[Stop, Place]:
    """Gives each stop the free row nearest the previous stop, so that chains and long edges are straight."""
    before: defaultdict[Stop, list[Stop]] = defaultdict(list)
    for route in routes:
        for earlier, later in pairwise(route):
            if lane_of.get(earlier) == lane_of.get(later) is not None:
                before[later].append(earlier)

    def turn(stop: Stop) -> tuple[int, bool, bool, bool]:
        continues_edge = any(isinstance(earlier, tuple) for earlier in before[stop])
        return columns[stop], not before[stop], not continues_edge, isinstance(stop, tuple)

    places: dict[Stop, Place] = {}
    taken: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    for stop in sorted((stop for stop in columns if stop in lane_of), key=turn):
        rows = taken[columns[stop], lane_of[stop]]
        row = _nearest_free(min((places[earlier].row for earlier in before[stop]), default=0), rows)
        rows.add(row)
        places[stop] = Place(lane_of[stop], row)
    return places


def _nearest_free(wish: int, taken: set[int]) -> int:
    rows = (row for step in count() for row in (wish - step, wish + step))
    return next(row for row in rows if row >= 0 and row not in taken)
