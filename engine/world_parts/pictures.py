"""Pictures and recordings of a world. What draws them is imported on first use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from numpy.typing import ArrayLike

from treadle.core.runtime import Runtime
from treadle.files.outputs import check_output, replacing
from treadle.world_parts.debugging import WorldDebugging

if TYPE_CHECKING:
    from PIL.Image import Image

    from treadle.pictures.framing import Lens
    from treadle.pictures.recording import Recording
    from treadle.pictures.shot import Shot


class ViewOptions(TypedDict, total=False):
    size: tuple[int, int] | None
    eye: ArrayLike | Callable[[], ArrayLike] | None
    target: ArrayLike | Callable[[], ArrayLike] | None
    radius: float | None
    debug: str | Iterable[str] | bool


class WorldPictures(WorldDebugging):
    __slots__ = ()

    _runtime: Runtime

    def picture(self, path: str | os.PathLike[str] | None = None, **view: Unpack[ViewOptions]) -> Image:
        """Draws the last finished frame as a Pillow image, and with a `path` saves it as .png or .jpg.

        The camera frames what moves, unless `eye`, `target` or the `radius` to show around it are given.
        `size` is the width and height in pixels. `debug` names kinds of debug geometry to draw over it.
        """
        from treadle.pictures.studio import Studio

        if path is not None:
            check_output("path", Path(path), (".png", ".jpg", ".jpeg"))
        shoot, lens = self._camera(view)
        image = Studio([shoot()], lens).draw(0)
        if path is not None:
            with replacing(Path(path)) as draft:
                image.save(draft)
        return image

    def figure(self, **view: Unpack[ViewOptions]) -> Any:
        """The same as a Plotly figure, which can be turned. It needs the extra `notebook`."""
        from treadle.pictures.figure import figure_of

        shoot, lens = self._camera(view)
        return figure_of([shoot()], lens)

    def record(self, frames: int = 1800, *, every: int = 1, **view: Unpack[ViewOptions]) -> Recording:
        """Records one frame in `every` until it is stopped, and keeps the last `frames`, within 1 GiB.

        `view` is as for `picture`. `eye` and `target` may be functions, which are called for each frame.
        """
        from treadle.pictures.recording import Recording

        self._runtime.check_open()
        shoot, lens = self._camera(view)
        return Recording(self._runtime.pipeline, shoot, lens, frames, every)

    def _repr_png_(self) -> bytes | None:
        if self._runtime.closed:
            return None
        self.picture().save(file := BytesIO(), "PNG")
        return file.getvalue()

    def _camera(self, options: ViewOptions) -> tuple[Callable[[], Shot], Lens]:
        from treadle.pictures.shot import Shot
        from treadle.pictures.view import View

        view = View(options, list(ViewOptions.__annotations__))

        def shoot() -> Shot:
            eye, target = view.eye_and_target()
            with self._runtime.lock:
                debug = self.debug_geometry(*view.kinds) if view.kinds else None
                return Shot(self._runtime.drawables(), 0.0, eye, target, debug)

        return shoot, view.lens
