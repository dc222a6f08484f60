"""NVTX ranges for frames and tasks, which Nsight Systems shows above the kernels that they launch."""

from treadle.base.errors import TreadleError
from treadle.profiling.drawing.style import printable
from treadle.tasks import Frame
from treadle.tasks.interrupts import SafeLock

DOMAIN = "treadle"


class NvtxRanges:
    def __init__(self) -> None:
        try:
            import nvtx  # type: ignore[import-untyped]
        except ImportError as error:
            raise TreadleError("nvtx=True needs NVIDIA's nvtx package: pip install nvtx") from error
        self._nvtx = nvtx
        self._open_frame: list[object] = []  # A range's handle is None when no tool is listening.
        self._opening = SafeLock()

    def task_started(self, name: str) -> None:
        with self._opening:
            if not self._open_frame:
                # A start/end range, not push/pop as for tasks, because a frame can end on another thread.
                self._open_frame.append(self._nvtx.start_range("frame", domain=DOMAIN))
        self._nvtx.push_range(name if name.isprintable() else printable(name), domain=DOMAIN)

    def task_ended(self, name: str) -> None:
        self._nvtx.pop_range(domain=DOMAIN)

    def frame_ended(self, frame: Frame) -> None:
        if self._open_frame:
            self._nvtx.end_range(self._open_frame.pop())
