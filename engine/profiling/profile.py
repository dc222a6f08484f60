"""Records frames as they end."""

from __future__ import annotations

import weakref
from collections import deque
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from treadle.base.checks import as_count, as_flag, read_only
from treadle.files.outputs import replacing
from treadle.profiling.paths import PROFILE_SUFFIXES, output_path
from treadle.profiling.ranges import NvtxRanges
from treadle.profiling.record import FrameRecord
from treadle.profiling.times import frame_times, typical_position
from treadle.tasks import Frame, Pipeline

if TYPE_CHECKING:
    from treadle.profiling.frame_graph import FrameGraph

DEFAULT_FRAMES, MAX_FRAMES = 3600, 10**7


class Profile:
    """A recording of the timings of recent frames. `World.profile()` starts one.

    It keeps the last `frames` frames, and records until `stop()` or the end of its `with` block. It can still
    be read after that, and after its world is closed. With `nvtx=True`, frames and tasks are also marked as
    NVTX ranges while it records. With `stages=True`, the time of each kernel task is broken down by stage.
    """

    __slots__ = ("_pipeline", "_recorder", "_watchers")

    def __init__(
        self, pipeline: Pipeline, frames: int = DEFAULT_FRAMES, nvtx: bool = False, stages: bool = False
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError(f"pipeline must be a Pipeline, not {type(pipeline).__name__}")
        self._recorder = _Recorder(as_count("frames", frames, 1, MAX_FRAMES), as_flag("stages", stages))
        self._watchers: list[NvtxRanges | _Recorder] = [NvtxRanges()] if as_flag("nvtx", nvtx) else []
        self._watchers.append(self._recorder)
        self._pipeline = weakref.ref(pipeline)
        for watcher in self._watchers:
            pipeline._watch(watcher, needs_tasks=watcher is not self._recorder)

    @property
    def times(self) -> NDArray[Any]:
        """A read-only structured array with a row for each kept frame, oldest first.

        `index` is the frame's index, and `start` is the seconds since the oldest kept frame began. `total` is
        the frame's duration in seconds, and the sum of `engine` and `game`: `game` is the part in which none
        of the frame's work was under way. `engine_spike` and `game_spike` say whether that part took much
        longer than in the frames around it.
        """
        return read_only(frame_times(self._records()))

    def graph(self, index: int | None = None) -> FrameGraph:
        """Returns the task graph of the frame with this `index`.

        The default is a typical frame: the one with the median engine time in the later half of the profile.
        Raises ValueError if the profile has no frames, or if `index` is outside those that it keeps.
        """
        records = self._records()
        if not records:
            raise ValueError("the profile has no frames")
        if index is None:
            return records[typical_position(frame_times(records))].graph()
        index = as_count("index", index, records[0].index, records[-1].index)
        return next(record for record in records if record.index >= index).graph()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a report (.html) or a trace for Perfetto (.json), by the suffix of `path`.

        Recording continues. Raises ValueError for any other suffix.
        """
        path = output_path(path, PROFILE_SUFFIXES)
        if path.suffix.lower() == ".html":
            from treadle.profiling.report import write_report as write
        else:
            from treadle.profiling.trace import write_trace as write
        with replacing(path) as draft:
            write(self._records(), draft)

    def stop(self) -> None:
        """Stops recording. A frame that is still running is left out. Calling it again does nothing."""
        self._recorder.stopped = True
        if (pipeline := self._pipeline()) is not None:
            for watcher in self._watchers:
                pipeline._unwatch(watcher)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Profile of {len(self._recorder.records):,} frames{', stopped' * self._recorder.stopped}>"

    def _records(self) -> list[FrameRecord]:
        """Returns a copy, since another thread may be adding frames."""
        return list(self._recorder.records)


class _Recorder:
    def __init__(self, frames: int, wants_stages: bool) -> None:
        self.wants_stages = wants_stages
        self.records: deque[FrameRecord] = deque(maxlen=frames)
        self.stopped = False

    def task_started(self, name: str) -> None:
        """Does nothing: the frame records its tasks' times itself."""

    task_ended = task_started

    def frame_ended(self, frame: Frame) -> None:
        if not self.stopped:
            self.records.append(FrameRecord(frame, self.records[-1] if self.records else None))
