"""Writes frames in the Trace Event format, which Perfetto and chrome://tracing open."""

import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from treadle.profiling.drawing.style import Graph, critical_steps, printable
from treadle.profiling.record import FrameRecord
from treadle.profiling.recording import Recording
from treadle.profiling.slices import Slice, Track, slices
from treadle.profiling.times import PARTS, frame_times

Event = dict[str, Any]

PROCESS, FRAMES_TRACK = 1, 2
# In nanoseconds. An arrow attaches to the slice that contains its end, so even a gate needs a length.
INSET, SHORTEST_SLICE = 2, 8


class _Placed(NamedTuple):
    track: int
    start: int  # in nanoseconds
    end: int


_Places = dict[tuple[str, str | None], _Placed]  # by a slice's kind and task


def write_trace(recording: Recording, path: Path) -> None:
    trace, records = _Trace(), recording.records
    events = []
    for record, times in zip(records, frame_times(records), strict=True):
        events += trace.frame_events(record, times)
    document = {
        "displayTimeUnit": "ns",
        "otherData": recording.heading(),
        "traceEvents": [*trace.names(), *events],
    }
    # Perfetto shows a \u escape as it is written, and refuses the file if a string ends in a plain \\ escape.
    text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
    text = re.sub(r'(\\\\(?="))|\\.', lambda escape: r"\u005c" if escape[1] else escape[0], text)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


class _Trace:
    def __init__(self) -> None:
        self._tracks: dict[Track, int] = {}
        self._free_from: dict[int, int] = {}
        self._arrow_ids = count(1)
        self._last_values: dict[str, dict[str, float]] = {}

    def names(self) -> Iterator[Event]:
        yield {"ph": "M", "pid": PROCESS, "name": "process_name", "args": {"name": "Treadle"}}
        titles = {self._tracks[track]: printable(track.title) for track in sorted(self._tracks)}
        for order, (track, title) in enumerate(({FRAMES_TRACK: "frames"} | titles).items()):
            about = {"ph": "M", "pid": PROCESS, "tid": track}
            yield about | {"name": "thread_name", "args": {"name": title}}
            yield about | {"name": "thread_sort_index", "args": {"sort_index": order}}

    def frame_events(self, record: FrameRecord, times: Any) -> list[Event]:
        graph, origin = record.graph(), float(times["start"])
        details = {f"{part}_us": round(1e6 * float(times[part]), 3) for part in PARTS}
        whole = self._place(FRAMES_TRACK, origin, origin + float(times["total"]))
        errors = [failure.message for failure in record.failures]
        about = {"errors": errors, "device": record.device}
        events = [
            _slice(f"frame {record.index}", "frame", whole, details | about),
            *self._counters(record, whole),
        ]
        places: _Places = {}
        steps = critical_steps(graph)
        for piece in slices(graph):
            track = self._tracks.setdefault(piece.track, FRAMES_TRACK + 1 + len(self._tracks))
            placed = self._place(track, origin + piece.start, origin + piece.end)
            places[piece.kind, piece.task] = placed
            events.append(_slice(_title(piece), piece.kind, placed, _details(piece, graph, steps)))
        for source, target, name in _links(graph, places):
            events += self._arrow(source, target, name)
        return sorted(events, key=lambda event: event["ts"])

    def _counters(self, record: FrameRecord, frame: _Placed) -> Iterator[Event]:
        """Stages are counters, not slices, since each runs many times in a frame, in turn with the others."""
        for task, known in record.breakdowns.items():
            stages = {name: round(1e6 * seconds, 3) for name, seconds in known.seconds_by_stage().items()}
            for title, values in ((f"{task} stage (us)", stages), (f"{task} count", known.counts)):
                last = self._last_values.get(title, {})
                now = self._last_values[title] = {**dict.fromkeys(last, 0), **values}
                if changed := {name: value for name, value in now.items() if value != last.get(name)}:
                    heading = {"ph": "C", "pid": PROCESS, "name": printable(title)}
                    yield heading | {"ts": frame.start / 1e3, "args": changed}

    def _place(self, track: int, start: float, end: float) -> _Placed:
        """Shifts a slice past the last on its track.

        Viewers drop slices that partly overlap, as rounding can cause.
        """
        first = max(round(1e9 * start), self._free_from.get(track, 0))
        last = max(round(1e9 * end), first + SHORTEST_SLICE)
        self._free_from[track] = last + INSET
        return _Placed(track, first, last)

    def _arrow(self, source: _Placed, target: _Placed, name: str) -> list[Event]:
        """Returns a flow arrow. It must point forward in time, even if the two slices overlap."""
        leaves = max(source.start + INSET, min(source.end - INSET, target.start))
        arrives = max(target.start + INSET, leaves + 1)
        if arrives > target.end - INSET:
            return []
        arrow = {"name": name, "cat": "flow", "id": next(self._arrow_ids), "pid": PROCESS}
        return [
            arrow | {"ph": "s", "tid": source.track, "ts": leaves / 1e3},
            arrow | {"ph": "f", "bp": "e", "tid": target.track, "ts": arrives / 1e3},
        ]


def _links(graph: Graph, places: _Places) -> Iterator[tuple[_Placed, _Placed, str]]:
    """Yields the graph's edges, and the links from a kernel task through its stream to the next gate."""
    for (source, target), edge in graph.edges.items():
        yield places["host", source], places["host", target], "critical" if edge["critical"] else "edge"
    for name in graph:
        if work := places.get(("device", name)):
            yield places["host", name], work, "device"
            for target in graph.successors(name):
                if graph.nodes[target]["kind"] == "gate":
                    yield work, places["host", target], "device"


def _title(piece: Slice) -> str:
    return "waiting for the device" if piece.task is None else printable(piece.task)


def _details(piece: Slice, graph: Graph, steps: dict[str, int]) -> dict[str, Any]:
    if piece.task is None:
        return {}
    node = graph.nodes[piece.task] | {"critical_step": steps.get(piece.task)}
    return {key: node[key] for key in ("solver", "critical", "critical_step", "failed") if node[key]}


def _slice(name: str, category: str, placed: _Placed, details: dict[str, Any]) -> Event:
    times = {"ts": placed.start / 1e3, "dur": (placed.end - placed.start) / 1e3}
    heading = {"ph": "X", "name": name, "cat": category, "pid": PROCESS, "tid": placed.track}
    return {**heading, **times, "args": details}
