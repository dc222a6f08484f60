"""What can be checked of the kernels without a GPU."""

from types import SimpleNamespace

import pytest

from support.structs import OFFSETOF, static_asserts
from treadle.cuda import compile_cubin
from treadle.parallel import layout
from treadle.parallel.sort_plan import DEFAULT_BLOCK, choose_tile

pytest.importorskip("cuda.bindings", reason="NVRTC is not made for this platform")

SHARED_KIB = {"sm_75": (64, 64, 0), "sm_90": (228, 227, 1)}  # on a multiprocessor, for a block, reserved


def compiles(folder, source, checks="", architecture="sm_90", **defines):
    path = folder / "check.cu"
    path.write_text(f'#include "parallel/cuda/{source}"\n{OFFSETOF}{checks}')
    options = [
        "--device-as-default-execution-space",
        *(f"-D{name}={value}" for name, value in defines.items()),
    ]
    return compile_cubin(path, architecture, options).startswith(b"\x7fELF")


@pytest.fixture(autouse=True)
def no_lasting_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path))


def test_the_scan_of_vectors_compiles(tmp_path):
    assert compiles(tmp_path, "scan.cu", BLOCK=96, ROUNDS=8, COUNTERS=16)


@pytest.mark.parametrize("architecture", SHARED_KIB)
@pytest.mark.parametrize(
    ("key", "width", "block"),
    [("Uint32Key", 4, 256), ("Float32Key", 4, DEFAULT_BLOCK), ("Uint64Key", 8, 1024)],
)
def test_the_sorts_tile_fits_and_matches(tmp_path, architecture, key, width, block):
    whole, most, reserved = (1024 * size for size in SHARED_KIB[architecture])
    limits = SimpleNamespace(
        shared_bytes_per_multiprocessor=whole,
        shared_bytes_per_block=most,
        reserved_shared_bytes_per_block=reserved,
    )
    tile = choose_tile(block, width, limits)
    assert tile.items >= 1
    assert tile.resident * (tile.shared_bytes + reserved) <= whole
    checks = static_asserts(
        {"SortLaunch": layout.SORT_LAUNCH}, [f"sizeof(TileMemory) == {tile.shared_bytes}"]
    )
    assert compiles(
        tmp_path,
        "sort.cu",
        checks,
        architecture,
        BLOCK=block,
        ITEMS=tile.items,
        RESIDENT=tile.resident,
        KEY=key,
    )
