"""Records frames as they end."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable
from datetime import datetime
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

from numpy.typing import NDArray

from treadle.base.checks import as_count, as_flag, read_only
from treadle.device.interface import Device
from treadle.device.opening import describe_in_use
from treadle.files.outputs import replacing
from treadle.profiling.paths import PROFILE_SUFFIXES, output_path
from treadle.profiling.ranges import NvtxRanges
from treadle.profiling.record import FrameRecord
from treadle.profiling.recording import Origin, Recording, read_recording, write_recording
from treadle.profiling.times import frame_times, typical_position
from treadle.tasks import Frame, Pipeline

if TYPE_CHECKING:
    from treadle.profiling.comparison import Comparison
    from treadle.profiling.frame_graph import FrameGraph

DEFAULT_FRAMES, MAX_FRAMES = 3600, 10**7


class HasDevice(Protocol):
    @property
    def device(self) -> Device: ...


class Profile:
    """A recording of the timings of recent frames. `World.profile()` starts one.

    It keeps the last `frames` frames, and records until `stop()` or the end of its `with` block. It can still
    be read after that, and after its world is closed. With `nvtx=True`, frames and tasks are also marked as
    NVTX ranges while it records. With `stages=True`, the time of each kernel task is broken down by stage.
    `scene` names the recording in reports.
    """

    __slots__ = ("_origin", "_pipeline", "_recorder", "_watchers")

    def __init__(
        self,
        pipeline: Pipeline,
        frames: int = DEFAULT_FRAMES,
        nvtx: bool = False,
        stages: bool = False,
        scene: str | None = None,
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError(f"pipeline must be a Pipeline, not {type(pipeline).__name__}")
        if not isinstance(scene, str | None):
            raise TypeError(f"scene must be a string, not {type(scene).__name__}")
        date = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %z")
        self._origin = Origin(_program() if scene is None else scene, date, "")
        self._recorder = _Recorder(as_count("frames", frames, 1, MAX_FRAMES), as_flag("stages", stages))
        self._watchers: list[NvtxRanges | _Recorder] = [NvtxRanges()] if as_flag("nvtx", nvtx) else []
        self._watchers.append(self._recorder)
        self._pipeline: Callable[[], Pipeline | None] = weakref.ref(pipeline)
        for watcher in self._watchers:
            pipeline._watch(watcher, needs_tasks=watcher is not self._recorder)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Reads a `.profile` file that `save` wrote. Raises FormatError if it is damaged or not one."""
        if Path(path).suffix.lower() in (".html", ".json"):
            raise ValueError(f"{path} cannot be read back: save the profile as a .profile file for that")
        profile = cls.__new__(cls)
        profile._origin, records = read_recording(path)
        profile._recorder, profile._watchers, profile._pipeline = (
            _Recorder(MAX_FRAMES, False),
            [],
            lambda: None,
        )
        profile._recorder.records.extend(records)
        profile.stop()
        return profile

    @property
    def times(self) -> NDArray[Any]:
        """A read-only structured array with a row for each kept frame, oldest first.

        `index` is the frame's index, and `start` is the seconds since the oldest kept frame began. `total` is
        the frame's duration in seconds, and the sum of `engine` and `game`: `game` is the part between
        `simulate()` and `wait()` in which none of the frame's work was under way.
        `engine_spike` and `game_spike` say whether that part took much
        longer than in the frames around it.
        """
        return read_only(frame_times(self._records()))

    def graph(self, index: int | None = None) -> FrameGraph:
        """Returns the task graph of the frame with this `index`.

        The default is a typical frame: the one with the median engine time in the later half of the profile.
        Raises ValueError if the profile has no frames, or if `index` is outside those that it keeps.
        """
        from treadle.profiling.frame_graph import FrameGraph

        records = self._records()
        if not records:
            raise ValueError("the profile has no frames")
        if index is None:
            return FrameGraph(records[typical_position(frame_times(records))].graph())
        index = as_count("index", index, records[0].index, records[-1].index)
        return FrameGraph(next(record for record in records if record.index >= index).graph())

    def compare(self, after: Profile) -> Comparison:
        """Sets `after` against this profile, by task, stage and count. Both must have frames."""
        from treadle.profiling.comparison import Comparison

        if not isinstance(after, Profile):
            raise TypeError(f"after must be a Profile, not {type(after).__name__}")
        return Comparison(self._recording(), after._recording())

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a report (.html), a trace for Perfetto (.json), or the recording for `load` (.profile).

        Recording continues. Raises ValueError if `path` has any other suffix.
        """
        path = output_path(path, PROFILE_SUFFIXES)
        if path.suffix.lower() == ".profile":
            write_recording(self._recording(), path)
            return
        if path.suffix.lower() == ".html":
            from treadle.profiling.report import write_report as write
        else:
            from treadle.profiling.trace import write_trace as write
        with replacing(path) as draft:
            write(self._recording(), draft)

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

    def _follow_device(self, owner: HasDevice) -> None:
        self._recorder.owner = weakref.ref(owner)

    def _recording(self) -> Recording:
        """The version is looked up only now, since that reads files."""
        origin = self._origin._replace(version=self._origin.version or version("treadle"))
        return Recording(origin, self._records())

    def _records(self) -> list[FrameRecord]:
        """Returns a copy, since another thread may be adding frames."""
        return list(self._recorder.records)


class _Recorder:
    def __init__(self, frames: int, wants_stages: bool) -> None:
        self.wants_stages = wants_stages
        self.records: deque[FrameRecord] = deque(maxlen=frames)
        self.stopped = False
        self.owner: Callable[[], HasDevice | None] = lambda: None
        self._descriptions: dict[str, str] = {}

    def task_started(self, name: str) -> None:
        """Does nothing: the frame records its tasks' times itself."""

    task_ended = task_started

    def frame_ended(self, frame: Frame) -> None:
        if not self.stopped:
            self.records.append(
                FrameRecord(frame, self.records[-1] if self.records else None, self._device())
            )

    def _device(self) -> str:
        if (owner := self.owner()) is None:
            return ""
        if (name := owner.device.name) not in self._descriptions:
            self._descriptions[name] = describe_in_use(owner.device)
        return self._descriptions[name]


def _program() -> str:
    path = Path(next(iter(sys.argv), ""))
    return path.parent.name if path.name == "__main__.py" else path.name
