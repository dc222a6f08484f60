"""The files that a world needs on a GPU, and compiling them ahead of its first load."""

import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import repeat

import numpy as np

from treadle.base.checks import as_choice
from treadle.cuda import Context, Limits
from treadle.cuda.cache import SHIPPED
from treadle.cuda.compiler import Source, compile_image, compiler_version
from treadle.cuda.limits import SHARED_MEMORY, SharedMemory
from treadle.kernels import SOURCE_ROOT
from treadle.parallel.scan_plan import scan_source
from treadle.parallel.sort_plan import sort_source

OPTIONS = (
    "--use_fast_math",  # division and square roots to 2 ulp
    "--fmad=false",  # only the source fuses operations, so that the plan never changes a result
    "--device-as-default-execution-space",  # NVRTC 13.0 takes a generic lambda for host code otherwise
)
COPY_SOURCE = Source(SOURCE_ROOT / "core" / "cuda" / "copy.cu")
TIMED_OPTIONS = (*OPTIONS, "-DTREADLE_TIMED")
STAMP_SOURCE = Source(SOURCE_ROOT / "core" / "cuda" / "stamp.cu", TIMED_OPTIONS)
SORT_KEYS = np.uint32, np.uint64
PLAYERS_ARCHITECTURES = ("sm_75", "sm_86", "sm_89", "sm_120")  # GTX 16 and RTX 20, RTX 30, 40 and 50


def sources_by_folder() -> dict[str, list[Source]]:
    """Each solver's."""
    sources: dict[str, list[Source]] = {}
    for path in sorted(SOURCE_ROOT.glob("*/cuda/*.cu")):
        sources.setdefault(path.parent.parent.name, []).append(Source(path, OPTIONS))
    del sources["core"], sources["parallel"]
    return sources


def timed_sources() -> list[Source]:
    """The solvers' files that take laps or count, as a profile needs them."""
    paths = [source.path for sources in sources_by_folder().values() for source in sources]
    return [Source(path, TIMED_OPTIONS) for path in paths if b'"core/cuda/stamp.cuh"' in path.read_bytes()]


def world_sources(limits: Limits | SharedMemory) -> list[Source]:
    """With the copy, the sorts and the scan that the solvers may use."""
    own = [source for sources in sources_by_folder().values() for source in sources]
    return [*own, COPY_SOURCE, *(sort_source(keys, limits) for keys in SORT_KEYS), scan_source()]


def compile_kernels(architectures: Iterable[str] | None = None, *, ship: bool = False) -> list[str]:
    """Compiles the GPU's kernels now, so that no `World` waits for that. Returns their architectures.

    They go into the user's cache, and are for this machine's GPU unless `architectures`, such as "sm_86",
    are given. With `ship` they go into the installed package, in place of any shipped before, and are by
    default for every GeForce from the GTX 16 to the RTX 50. That needs no GPU.
    """
    if isinstance(architectures, str):
        raise TypeError("architectures must be a sequence of names, not one string")
    cards: dict[str, Limits | SharedMemory]
    if architectures is None and not ship:
        with closing(Context()) as context:
            cards = {context.architecture: context.limits}
    else:
        names = PLAYERS_ARCHITECTURES if architectures is None else architectures
        cards = {name: SHARED_MEMORY[as_choice("architecture", name, SHARED_MEMORY)] for name in names}
    compiler_version()  # without NVRTC, what was shipped stays
    if ship and SHIPPED.exists():
        shutil.rmtree(SHIPPED)
    with ThreadPoolExecutor() as pool:
        compile_one = partial(compile_image, ship=ship)
        for name, limits in cards.items():
            list(pool.map(compile_one, world_sources(limits), repeat(name)))
    return list(cards)
