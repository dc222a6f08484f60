"""A profile's frames with where they came from, and the file that keeps them."""

from array import array
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from treadle.files.archive import Tree, read_archive, saved_array, write_archive
from treadle.profiling.breakdown import Breakdown, Stage
from treadle.profiling.failures import Failure
from treadle.profiling.record import FrameRecord, Step

KIND = "profile"
LONGEST_CLOCK = 1e12  # seconds


class Origin(NamedTuple):
    scene: str
    date: str
    version: str  # of Treadle


class Recording(NamedTuple):
    origin: Origin
    records: Sequence[FrameRecord]

    def heading(self) -> dict[str, str]:
        devices = dict.fromkeys(record.device for record in self.records if record.device)
        return {**self.origin._asdict(), "device": ", then ".join(devices)}


class Numbering(dict[Any, int]):
    """Numbers values as they are first seen, so that what frames share is written once."""

    def __missing__(self, key: Hashable) -> int:
        number = self[key] = len(self)
        return number


def write_recording(recording: Recording, path: str | PathLike[str]) -> None:
    shared, times = Numbering(), array("d")
    frames = [_frame_tree(record, shared, times) for record in recording.records]
    content = {"origin": recording.origin, "shared": list(shared), "frames": frames, "times": np.array(times)}
    write_archive(path, KIND, content)


def read_recording(path: str | PathLike[str]) -> Recording:
    return read_archive(path, KIND, _recording)


def _frame_tree(record: FrameRecord, shared: Numbering, times: "array[float]") -> Tree:
    times.extend((record.dt, record.start, *record._away, *record._times))
    for breakdown in record.breakdowns.values():
        times.extend(breakdown.seconds)
    return {
        "index": record.index,
        "device": shared[record.device],
        "steps": [shared[step] for step in record._steps],
        "threads": shared[tuple(record._thread_names.items())],
        "workers": shared[record._workers],
        "spawns": record._spawns,
        "passages": record._passages,
        "spans": list(record._spans.items()),
        "failures": [shared[failure] for failure in record.failures],
        "kernels": [
            (shared[name, known.stages, tuple(known.counts)], list(map(int, known.counts.values())))
            for name, known in record.breakdowns.items()
        ],
    }


def _recording(content: Tree) -> Recording:
    times = iter(saved_array(content, "times", np.float64, (None,), (-LONGEST_CLOCK, LONGEST_CLOCK)).tolist())
    records = [_record(frame, content["shared"], times) for frame in content["frames"]]
    return Recording(Origin(*map(str, content["origin"])), records)


def _record(frame: Tree, shared: list[Any], times: Iterator[float]) -> FrameRecord:
    record = FrameRecord.__new__(FrameRecord)
    record.index, record.device = int(frame["index"]), str(shared[frame["device"]])
    record._steps = [_step(*shared[number]) for number in frame["steps"]]
    record.dt, record.start, left, returned = _take(times, 4)
    record._away, record._times = (left, returned), array("d", _take(times, 2 * len(record._steps)))
    record._thread_names = {thread: str(name) for thread, name in shared[frame["threads"]]}
    record._workers = tuple(map(int, shared[frame["workers"]]))
    record._spawns = [(int(place), int(parent), int(child)) for place, parent, child in frame["spawns"]]
    record._passages = [
        (int(task), int(held), int(place), int(thread), None if start is None else float(start), float(end))
        for task, held, place, thread, start, end in frame["passages"]
    ]
    record._spans = {
        int(key): (str(on), float(start), float(end)) for key, (on, start, end) in frame["spans"]
    }
    record.failures = tuple(Failure(*map(str, shared[number])) for number in frame["failures"])
    record.breakdowns = {}
    for number, values in frame["kernels"]:
        name, stages, names = shared[number]
        counts = dict(zip(map(str, names), map(int, values), strict=True))
        seconds = _take(times, len(stages))
        record.breakdowns[str(name)] = Breakdown(tuple(_stage(*stage) for stage in stages), seconds, counts)
    return record


def _step(
    task: int, name: str, kind: str, fans_out: bool, solver: str, thread: int, after: list[int]
) -> Step:
    owner = None if solver is None else str(solver)
    return int(task), str(name), str(kind), bool(fans_out), owner, int(thread), tuple(map(int, after))


def _stage(name: str, about: str, counts: list[str], advice: str) -> Stage:
    return Stage(str(name), str(about), tuple(map(str, counts)), str(advice))


def _take(times: Iterator[float], count: int) -> tuple[float, ...]:
    taken = tuple(islice(times, count))
    if len(taken) < count:
        raise ValueError("it has too few times for its frames")
    return taken
