"""A launch that is the same in every frame, but for its FrameInput."""

from typing import Any

import numpy as np

from treadle.cloth.layout import FRAME_INPUT
from treadle.cuda import Kernel, Stream


class FrameLaunch:
    def __init__(self, kernel: Kernel, stream: Stream, table: Any, **shape: Any) -> None:
        self._launch = kernel.prepare(stream, table, np.zeros((), FRAME_INPUT), **shape)
        self._frame = self._launch.argument(1).reshape(1).view(np.uint8).data

    def __call__(self, frame: bytes) -> None:
        self._frame[:] = frame
        self._launch()
