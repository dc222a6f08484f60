"""Records what a world looks like as its frames end."""

from __future__ import annotations

import base64
import os
from collections import deque
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any, Self

from treadle.base.checks import as_count
from treadle.base.names import SuggestsNames
from treadle.files.outputs import check_output, replacing
from treadle.pictures.figure import figure_of
from treadle.pictures.framing import Lens
from treadle.pictures.shot import MOST_BYTES, Shot
from treadle.pictures.writing import GIF_PIXELS, SUFFIXES, write_film, write_shots
from treadle.tasks import Frame, Pipeline

MOST_FRAMES = 10**6


class Recording(SuggestsNames):
    """What a world looked like in its recent frames. `World.record()` starts one.

    It records until `stop()` or the end of its `with` block. It can still be saved after that, and after its
    world is closed. A notebook shows it as an animation.
    """

    __slots__ = ("_lens", "_recorder")

    def __init__(
        self, pipeline: Pipeline, shoot: Callable[[], Shot], lens: Lens, frames: int, every: int
    ) -> None:
        frames, every = as_count("frames", frames, 1, MOST_FRAMES), as_count("every", every, 1, MOST_FRAMES)
        self._lens, self._recorder = lens, _Recorder(pipeline, shoot, frames, every)
        pipeline._watch(self._recorder, needs_tasks=False)

    @property
    def frames(self) -> int:
        """How many it holds."""
        return len(self._recorder.shots)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the motion as .gif, .html, .glb, .gltf or .npz, or the last frame as .png or .obj."""
        check_output("path", Path(path), SUFFIXES)
        shots = self._shots()
        with replacing(Path(path)) as draft:
            write_shots(draft, shots, self._lens.size, self._lens.radius)

    def figure(self) -> Any:
        """A Plotly figure that can be turned and played. It needs the extra `notebook`."""
        return figure_of(self._shots(), self._lens)

    def stop(self) -> None:
        """A frame that is still running is left out. Calling it again does nothing."""
        source, self._recorder.source = self._recorder.source, None
        if source:
            source[0]._unwatch(self._recorder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Recording of {self.frames:,} frames{', stopped' * (not self._recorder.source)}>"

    def _repr_html_(self) -> str | None:
        if not self.frames:
            return None
        write_film(file := BytesIO(), self._shots(), self._lens._replace(pixel_count=GIF_PIXELS))
        encoded = base64.b64encode(file.getvalue()).decode()
        return f'<img alt="A recording" src="data:image/gif;base64,{encoded}">'

    def _shots(self) -> list[Shot]:
        """A copy, since another thread may be adding frames."""
        if not (kept := list(self._recorder.shots)):
            raise ValueError("the recording has no frames: step the world while it records")
        return [shot for shot, _ in kept]


class _Recorder:
    """It has a clock of its own, since a restore turns the world's back."""

    def __init__(self, pipeline: Pipeline, shoot: Callable[[], Shot], frames: int, every: int) -> None:
        self.source: tuple[Pipeline, Callable[[], Shot]] | None = pipeline, shoot
        self.shots: deque[tuple[Shot, int]] = deque()
        self._frames, self._every = frames, every
        self._count, self._time, self._bytes = 0, 0.0, 0

    def task_started(self, name: str) -> None:
        """Does nothing: only finished frames are drawn."""

    task_ended = task_started

    def frame_ended(self, frame: Frame) -> None:
        if (source := self.source) is None or not frame.dt:
            return
        self._count, self._time = self._count + 1, self._time + frame.dt
        if self._count % self._every == 0:
            shot = source[1]()._replace(time=self._time)
            self.shots.append((shot, size := shot.nbytes))
            self._bytes += size
            while len(self.shots) > self._frames or (self._bytes > MOST_BYTES and len(self.shots) > 1):
                self._bytes -= self.shots.popleft()[1]
