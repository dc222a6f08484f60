"""Writes frames as one self-contained HTML page. Its times are in microseconds."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

from treadle.profiling.breakdown import Breakdown
from treadle.profiling.drawing import style
from treadle.profiling.drawing.layout import Rectangle, lay_out
from treadle.profiling.drawing.style import Graph, printable
from treadle.profiling.failures import Failure
from treadle.profiling.page import write_page
from treadle.profiling.record import FrameRecord
from treadle.profiling.recording import Numbering, Recording
from treadle.profiling.slices import slices
from treadle.profiling.times import PARTS, frame_times, pauses, typical_position

SCRIPTS = (
    *("recording", "events", "reasons", "address", "redrawing"),
    *("bars", "chart", "lists", "graph", "rows", "timeline", "stages", "ranking", "details", "controls"),
)
SIZES = {
    "title": style.TITLE_SIZE,
    "note": style.NOTE_SIZE,
    "padding": style.PADDING,
    "arrow": style.ARROW_LENGTH,
    "badge": style.BADGE_RADIUS,
}


def write_report(recording: Recording, path: Path) -> None:
    write_page("report", SCRIPTS, _Contents().data(recording), path)


class _Contents:
    """The report's data. Frames refer by number to what they share. A shape is a drawing without times."""

    def __init__(self) -> None:
        self._shapes: list[dict[str, Any]] = []
        self._shape_numbers: dict[Hashable, int] = {}
        self._tracks, self._devices, self._failures, self._kernels = (Numbering() for _ in range(4))

    def data(self, recording: Recording) -> dict[str, Any]:
        times = frame_times(recording.records)
        frames = [self._frame(record, row) for record, row in zip(recording.records, times, strict=True)]
        return {
            "heading": {key: printable(text) for key, text in recording.heading().items()},
            "sizes": SIZES,
            "frames": frames,
            "typical": typical_position(times) if frames else None,
            "shapes": self._shapes,
            "tracks": [printable(track.title) for track in self._tracks],
            "trackOrder": [self._tracks[track] for track in sorted(self._tracks)],
            "devices": list(self._devices),
            "failures": list(map(_failure, self._failures)),
            "kernels": [
                {"task": printable(task), "stages": [stage._asdict() for stage in stages], "counts": counts}
                for task, stages, counts in self._kernels
            ],
        }

    def _frame(self, record: FrameRecord, times: Any) -> dict[str, Any]:
        graph = record.graph()
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(sorted(graph))}
        return {
            "index": record.index,
            "dt": _microseconds(record.dt),
            **{key: _microseconds(times[key]) for key in ("start", "total", *PARTS)},
            "spikes": [part for part in PARTS if times[f"{part}_spike"]],
            "device": self._devices[record.device],
            "failures": [self._failures[failure] for failure in record.failures],
            "shape": self._shape_number(graph),
            "path": [numbers[name] for name in graph.graph["critical_path"]],
            "pauses": [_extent(start, end) for start, end in pauses(record)],
            "slices": [
                [kind, numbers.get(task), self._tracks[track], *_extent(start, end)]
                for kind, task, track, start, end in slices(graph)
            ],
            "kernels": [self._kernel(task, known) for task, known in record.breakdowns.items()],
        }

    def _kernel(self, task: str, known: Breakdown) -> list[Any]:
        times = [round(1e6 * seconds, 1) or 0 for seconds in known.seconds]
        return [self._kernels[task, known.stages, tuple(known.counts)], times, list(known.counts.values())]

    def _shape_number(self, graph: Graph) -> int:
        looks = frozenset(
            (name, node["kind"], node["solver"], node["failed"], node["stream"] is None)
            for name, node in graph.nodes.items()
        )
        number = self._shape_numbers.setdefault((looks, frozenset(graph.edges)), len(self._shapes))
        if number == len(self._shapes):
            self._shapes.append(_shape(graph))
        return number


def _shape(graph: Graph) -> dict[str, Any]:
    layout, lanes = lay_out(graph), style.lanes(graph)
    numbers = {name: number for number, name in enumerate(sorted(graph))}
    return {
        "width": layout.width,
        "height": layout.height,
        "lanes": [_lane(lane, box) for lane, box in layout.lanes],
        "tasks": [_task(name, graph.nodes[name], lanes, layout.boxes[name]) for name in numbers],
        "tabOrder": [numbers[name] for name in sorted(graph, key=layout.boxes.__getitem__)],
        "openings": [_box(box) for box in layout.openings],
        "edges": [
            {"source": numbers[source], "target": numbers[target], "points": [_rounded(*xy) for xy in points]}
            for (source, target), points in layout.edges.items()
        ],
    }


def _failure(failure: Failure) -> dict[str, str]:
    lines = {key: map(printable, text.split("\n")) for key, text in failure._asdict().items()}
    return {key: "\n".join(text) for key, text in lines.items()} | {"task": printable(failure.task)}


def _lane(lane: style.Lane, box: Rectangle) -> dict[str, Any]:
    return {"title": lane.title, "background": lane.background, "ink": lane.colours.outline, "box": _box(box)}


def _task(name: str, node: style.Node, lanes: dict[str | None, style.Lane], box: Rectangle) -> dict[str, Any]:
    return {
        "name": printable(name),
        "gate": style.is_gate(node),
        "solver": node["solver"] and lanes[node["solver"]].title,
        "failed": node["failed"],
        **style.colours(node, lanes)._asdict(),
        "box": _box(box),
    }


def _box(box: Rectangle) -> dict[str, float]:
    return dict(zip(box._fields, _rounded(*box), strict=True))


def _rounded(*lengths: float) -> list[float]:
    return [round(length, 1) for length in lengths]


def _extent(start: float, end: float) -> tuple[float, float]:
    return _microseconds(start), _microseconds(end - start)


def _microseconds(seconds: float) -> float:
    return round(1e6 * float(seconds), 1)
