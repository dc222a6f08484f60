"""Times a queue's launches by stage, with a tiny kernel behind each that reads the GPU's clock."""

from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.layout import LEDGER, LEDGER_ENTRIES, TRANSFER_STAGE, WAITING_STAGE
from treadle.cuda import Buffer, Context, Kernel, Module, PreparedLaunch, Stream
from treadle.cuda.compiler import package_image
from treadle.device.gpu.sources import STAMP_SOURCE, timed_sources

STAMP = "stamp"
NEW_FRAME = -1


class TimedKernels:
    """The second builds of the files that take laps. Each has its own stamp, which gathers those."""

    def __init__(self, context: Context) -> None:
        sources = [STAMP_SOURCE, *timed_sources()]
        with ThreadPoolExecutor() as pool:
            images = list(pool.map(package_image, sources, repeat(context.architecture)))
        plain, *others = (
            Module(context, image, each.path.name) for each, image in zip(sources, images, strict=True)
        )
        self.stamp = plain.kernel(STAMP)
        self.with_stamps: dict[str, tuple[Kernel, Kernel]] = {
            name: (module.kernel(name), module.kernel(STAMP))
            for module in others
            for name in module.kernel_names
        }


class CudaTimer:
    """The ledger is on the device, and a frame's last stamp copies it to the host."""

    def __init__(self, kernels: TimedKernels, stream: Stream) -> None:
        self.kernels, self._stream = kernels, stream
        self._ledger = Buffer(stream.context, LEDGER.itemsize)
        self._copy = Buffer(stream.context, LEDGER.itemsize, "mapped")
        self._copied = self._copy.view(np.int64).view(LEDGER)
        self.open = self.stamp(NEW_FRAME, forgets_counts=True)
        self.reopen = self.stamp(WAITING_STAGE, forgets_counts=True)
        self.note_wait, self.note_transfer = self.stamp(WAITING_STAGE), self.stamp(TRANSFER_STAGE)
        self.close = self.stamp(WAITING_STAGE, copy=self._copy.address)

    def stamp(
        self, stage: int, kernel: Kernel | None = None, forgets_counts: bool = False, copy: int = 0
    ) -> PreparedLaunch:
        """A launch that gives `stage` the time since the last."""
        arguments = (
            np.uint64(self._ledger.address),
            np.uint64(copy),
            np.int32(stage),
            np.int32(forgets_counts),
        )
        return (kernel or self.kernels.stamp).prepare(
            self._stream, *arguments, blocks=1, block=LEDGER_ENTRIES
        )

    def read(self) -> NDArray[Any]:
        return self._copied.reshape(())
