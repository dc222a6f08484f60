"""What can be checked of the GPU's kernels without a GPU."""

import numpy as np
import pytest

from treadle.cloth.launching.jobs import DEMANDS, Cloths
from treadle.cloth.launching.shapes import Capacity, block_shape, needs_team, team_shape
from treadle.cloth.layout import Residence
from treadle.cuda import compile_cubin
from treadle.cuda.compiler import compiler_version
from treadle.kernels import SOURCE_ROOT

H100 = Capacity(
    multiprocessors=132,
    team_blocks=132,
    resident_blocks={64: 16, 128: 8, 256: 4, 512: 2, 1024: 1},
    shared_bytes={blocks: 228 * 1024 // blocks - 1280 for blocks in range(1, 17)},
)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("source", sorted(SOURCE_ROOT.rglob("*.cu")), ids=lambda path: path.name)
def test_every_kernel_compiles(source, architecture, tmp_path, monkeypatch):
    pytest.importorskip("cuda.bindings", reason="NVRTC is not made for this platform")
    from treadle.device.gpu.sources import OPTIONS

    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path))
    effort = [] if architecture == "sm_90" else ["--Ofast-compile=max"]
    if effort and compiler_version() < (12, 9):
        pytest.skip("needs NVRTC 12.9")
    assert compile_cubin(source, architecture, [*OPTIONS, *effort]).startswith(b"\x7fELF")


def cloths(*particles, frequencies=300.0):
    demands = np.zeros(len(particles), DEMANDS)
    demands["record"], demands["particles"], demands["frequency"] = (
        range(len(particles)),
        particles,
        frequencies,
    )
    return Cloths.costliest_first(demands)


def test_the_costliest_cloth_goes_first():
    assert cloths(100, 300, 200, frequencies=[900, 100, 300]).demands["record"].tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    ("particles", "count", "block", "residence"),
    [
        (1024, 1, 512, Residence.EVERYTHING_LOCAL),
        (1024, 1024, 256, Residence.EVERYTHING_LOCAL),
        (64, 5000, 64, Residence.EVERYTHING_LOCAL),
        (10_000, 1, 1024, Residence.POSITIONS_LOCAL),
        (20_000, 200, 1024, Residence.NOTHING_LOCAL),
    ],
)
def test_the_block_and_the_shared_memory_suit_the_cloths(particles, count, block, residence):
    shape = block_shape(cloths(*[particles] * count), H100)
    assert (shape.block, set(shape.placement.residences)) == (block, {residence})


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_cloths_fits_the_device(seed):
    random = np.random.default_rng(seed)
    particles = [10**6, 4, *np.exp(random.uniform(2, 12, random.integers(1, 2000))).astype(int)]
    mix = cloths(*particles, frequencies=random.uniform(30, 3000, len(particles)))
    large = needs_team(mix, H100)
    teams = team_shape(mix.pick(large), H100)
    assert teams.placement.members.min() >= 1
    assert teams.placement.members.sum() <= H100.team_blocks
    assert teams.block in range(32, 1025, 32)
    assert block_shape(mix.pick(~large), H100).shared_bytes <= H100.shared_bytes[1]
