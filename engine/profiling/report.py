"""Writes frames as one self-contained HTML page. Its times are in microseconds."""

import json
from collections.abc import Hashable, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from treadle.profiling.drawing import style
from treadle.profiling.drawing.layout import Rectangle, lay_out
from treadle.profiling.frame_graph import FrameGraph
from treadle.profiling.record import FrameRecord
from treadle.profiling.slices import Track, slices
from treadle.profiling.times import PARTS, frame_times, pauses, typical_position

# Joined into one module, since a page opened from a file cannot import.
SCRIPTS = ("elements.js", "numbers.js", "frames.js", "graph.js", "timeline.js", "details.js", "report.js")
COLOURS = {
    "ink": style.INK,
    "note-ink": style.NOTE_INK,
    "paper": style.PAPER,
    "edge": style.EDGE,
    "critical": style.CRITICAL,
    "failed": style.FAILED.outline,
}
SIZES = {
    "title": style.TITLE_SIZE,
    "note": style.NOTE_SIZE,
    "padding": style.PADDING,
    "arrow": style.ARROW_LENGTH,
    "badge": style.BADGE_RADIUS,
}


def write_report(records: Sequence[FrameRecord], path: Path) -> None:
    # Without "<", no name can end the <script> element that holds the data.
    data = json.dumps(_Contents(records).data(), separators=(",", ":")).replace("<", "\\u003c")
    page = Template(_asset("report.html")).substitute(
        style=_asset("report.css"), script="\n".join(map(_asset, SCRIPTS)), data=data
    )
    path.write_text(page, encoding="utf-8")


def _asset(name: str) -> str:
    return files("treadle.profiling").joinpath("assets").joinpath(name).read_text(encoding="utf-8")


class _Contents:
    """The report's data. Frames refer by index to their tracks, and their shape: a drawing without times."""

    def __init__(self, records: Sequence[FrameRecord]) -> None:
        self._records = records
        self._shapes: list[dict[str, Any]] = []
        self._shape_numbers: dict[Hashable, int] = {}
        self._track_numbers: dict[Track, int] = {}

    def data(self) -> dict[str, Any]:
        times = frame_times(self._records)
        frames = [self._frame(record, row) for record, row in zip(self._records, times, strict=True)]
        return {
            "colours": COLOURS,
            "sizes": SIZES,
            "frames": frames,
            "typical": typical_position(times) if frames else None,
            "shapes": self._shapes,
            "tracks": [style.printable(track.title) for track in self._track_numbers],
            "trackOrder": [self._track_numbers[track] for track in sorted(self._track_numbers)],
        }

    def _frame(self, record: FrameRecord, times: Any) -> dict[str, Any]:
        graph = record.graph()
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(sorted(graph))}
        return {
            "index": record.index,
            "dt": _microseconds(record.dt),
            **{key: _microseconds(times[key]) for key in ("start", "total", *PARTS)},
            "spikes": [part for part in PARTS if times[f"{part}_spike"]],
            "errors": record.errors,
            "shape": self._shape_number(graph),
            "path": [numbers[name] for name in graph.critical_path],
            "pauses": [_extent(start, end) for start, end in pauses(record)],
            "slices": [
                [kind, numbers.get(task), self._track_number(track), *_extent(start, end)]
                for kind, task, track, start, end in slices(graph)
            ],
        }

    def _track_number(self, track: Track) -> int:
        return self._track_numbers.setdefault(track, len(self._track_numbers))

    def _shape_number(self, graph: FrameGraph) -> int:
        looks = frozenset(
            (name, node["kind"], node["solver"], node["failed"], node["stream"] is None)
            for name, node in graph.nodes.items()
        )
        number = self._shape_numbers.setdefault((looks, frozenset(graph.edges)), len(self._shapes))
        if number == len(self._shapes):
            self._shapes.append(_shape(graph))
        return number


def _shape(graph: FrameGraph) -> dict[str, Any]:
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


def _lane(lane: style.Lane, box: Rectangle) -> dict[str, Any]:
    return {"title": lane.title, "background": lane.background, "ink": lane.colours.outline, "box": _box(box)}


def _task(name: str, node: style.Node, lanes: dict[str | None, style.Lane], box: Rectangle) -> dict[str, Any]:
    return {
        "name": style.printable(name),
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
