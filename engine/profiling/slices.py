"""Lays frames out against time, on a track for each thread and stream."""

from collections.abc import Iterator
from itertools import count
from math import inf
from typing import Literal, NamedTuple

from treadle.profiling.drawing.style import Graph

Kind = Literal["host", "device", "wait"]


class Track(NamedTuple):
    """A row of the timeline. Threads sort before streams."""

    is_stream: bool
    name: str
    thread: int
    overflow: int = 0  # Work that overlaps on one stream takes further tracks.

    @property
    def title(self) -> str:
        return f"{self.name} ({self.overflow + 1})" if self.overflow else self.name


class Slice(NamedTuple):
    kind: Kind
    task: str | None  # None for a wait
    track: Track
    start: float  # in seconds, from the start of the frame
    end: float


def slices(graph: Graph) -> list[Slice]:
    """Returns a frame's slices, sorted by start. No two on a track overlap."""
    placed = []
    free_from: dict[Track, float] = {}
    for piece in sorted(_unplaced(graph), key=lambda piece: (piece.start, piece.end)):
        tracks = (piece.track._replace(overflow=overflow) for overflow in count())
        track = next(track for track in tracks if free_from.get(track, -inf) <= piece.start)
        free_from[track] = piece.end
        placed.append(piece._replace(track=track))
    return placed


def _unplaced(graph: Graph) -> Iterator[Slice]:
    threads = {
        node["thread"]: Track(False, node["thread_name"], node["thread"]) for node in graph.nodes.values()
    }
    for name, node in graph.nodes.items():
        yield Slice("host", name, threads[node["thread"]], node["start"], node["start"] + node["duration"])
        if node["stream"] is not None:
            start = node["device_start"]
            yield Slice("device", name, Track(True, node["stream"], 0), start, start + node["device_time"])
    for thread, start, end in graph.graph["waits"]:
        yield Slice("wait", None, threads.get(thread) or Track(False, f"thread {thread}", thread), start, end)
