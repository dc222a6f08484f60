"""Places a graph's tasks in columns, from left to right.

Graphviz would do this too, but its Python wheels need GLib and X11 from the system.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import networkx

SWEEPS = 4

# An edge that skips columns has a waypoint in each, which keeps a row free for it.
Waypoint = tuple[str, str, int]
Stop = str | Waypoint


@dataclass(frozen=True)
class Layout:
    places: dict[Stop, tuple[int, float]]  # the column, and the row counted from the middle
    routes: list[list[Stop]]  # one for each edge


def lay_out(graph: networkx.DiGraph[str]) -> Layout:
    generations = [list(names) for names in networkx.topological_generations(graph)]
    column_of = {name: column for column, names in enumerate(generations) for name in names}
    columns: list[list[Stop]] = [[*names] for names in generations]
    stops: networkx.DiGraph[Stop] = networkx.DiGraph()
    stops.add_nodes_from(graph)
    routes: list[list[Stop]] = []
    for source, target in graph.edges:
        waypoints = [(source, target, column) for column in range(column_of[source] + 1, column_of[target])]
        for waypoint in waypoints:
            columns[waypoint[2]].append(waypoint)
        routes.append([source, *waypoints, target])
        stops.add_edges_from(pairwise(routes[-1]))

    rows = {stop: row for column in columns for stop, row in _centred(column).items()}
    # Each stop moves towards its neighbours' rows, which untangles most crossings.
    for columns_in_turn, neighbours in [(columns[::-1], stops.succ), (columns, stops.pred)] * SWEEPS:
        for column in columns_in_turn:
            wishes = {stop: fmean([rows[other] for other in neighbours[stop] or [stop]]) for stop in column}
            column.sort(key=wishes.__getitem__)
            rows |= _centred(column)
    return Layout(
        {stop: (index, rows[stop]) for index, column in enumerate(columns) for stop in column}, routes
    )


def _centred(column: list[Stop]) -> dict[Stop, float]:
    return {stop: row - (len(column) - 1) / 2 for row, stop in enumerate(column)}
