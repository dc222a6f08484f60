"""The engine's own kernels."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from treadle.cuda import Context, Kernel, Module, Stream, compile_cubin

OPTIONS = (
    "--use_fast_math",  # division and square roots to 2 ulp
    "--fmad=false",  # only the source fuses operations, so that the plan never changes a result
    "--device-as-default-execution-space",  # NVRTC 13.0 takes a generic lambda for host code otherwise
)


def load_kernels(context: Context, sources: Sequence[Path], *plans: Callable[[], Any]) -> dict[str, Kernel]:
    """All of a solver's at once, with those of its `plans`, so that no feature compiles in a running game."""
    with ThreadPoolExecutor() as pool:
        made = [pool.submit(plan) for plan in plans]
        images = pool.map(lambda source: compile_cubin(source, context.architecture, OPTIONS), sources)
        modules = [Module(context, image, source.name) for source, image in zip(sources, images, strict=True)]
    for plan in made:
        plan.result().close()
    return {name: module.kernel(name) for module in modules for name in module.kernel_names}


class StructLaunch:
    """A launch that is the same every time, but for the bytes of its one struct of type `dtype`."""

    def __init__(
        self,
        kernel: Kernel,
        stream: Stream,
        dtype: np.dtype[np.void],
        before: Sequence[Any] = (),
        after: Sequence[Any] = (),
        **shape: Any,
    ) -> None:
        self._launch = kernel.prepare(stream, *before, np.zeros((), dtype), *after, **shape)
        self._struct = self._launch.argument(len(before)).reshape(1).view(np.uint8).data

    def __call__(self, struct: bytes) -> None:
        self._struct[:] = struct
        self._launch()
