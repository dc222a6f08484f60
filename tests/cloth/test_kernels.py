"""What can be checked of the GPU's kernels without a GPU."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from support.structs import static_asserts
from treadle.base.limits import MAX_LENGTH
from treadle.base.structs import COPY_PIECE
from treadle.cloth import layout
from treadle.cloth.launching.jobs import DEMANDS, Cloths
from treadle.cloth.launching.shapes import Capacity, block_shape, needs_team, team_shape
from treadle.cloth.layout import Residence
from treadle.cuda import compile_cubin
from treadle.geometry import layout as meeting
from treadle.kernels import SOURCE_ROOT
from treadle.rigid import joint_layout
from treadle.rigid import layout as rigid_layout

STRUCTS = {
    name.title().replace("_", "").replace("Symmetric", "Symmetric<float>"): value
    for module in (layout, meeting, rigid_layout, joint_layout)
    for name, value in vars(module).items()
    if isinstance(value, np.dtype) and value.names
} | {"CopyPiece": COPY_PIECE}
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
    from treadle.device.gpu.solver_kernels import OPTIONS

    monkeypatch.setenv("TREADLE_CACHE_DIR", str(tmp_path))
    effort = [] if architecture == "sm_90" else ["--Ofast-compile=max"]
    assert compile_cubin(source, architecture, [*OPTIONS, *effort]).startswith(b"\x7fELF")


def test_numpy_and_cpp_agree_on_every_struct():
    facts = [f"sizeof(Row) == {layout.ROW_BYTES}", f"sizeof(Vec3<float>) == {layout.VEC3_BYTES}"]
    facts += [
        f"k{member.name.title().replace('_', '')} == {member.value}"
        for member in (
            *Residence,
            *layout.Command,
            *layout.View,
            *layout.DeviceInput,
            *meeting.ShapeKind,
            *rigid_layout.BodyKind,
            *joint_layout.JointKind,
        )
    ]
    constants = ("INFLUENCES", "ROWS_PER_BONE", "ROWS_PER_FIELD", "NO_STRETCH_LIMIT")
    facts += [f"k{name.title().replace('_', '')} == {getattr(layout, name)}" for name in constants]
    facts += [
        f"k{name.title().replace('_', '')} == {value}"
        for name, value in (vars(rigid_layout) | vars(joint_layout)).items()
        if type(value) is int and value >= 0
    ]
    facts.append(f"kMaxLength == {MAX_LENGTH}")
    source = '#include <cstddef>\n#include "core/copy_piece.h"\n#include "rigid/layout.h"\n'
    source += '#include "cloth/cpu/job.h"\nusing namespace treadle;\n'
    source += static_asserts(STRUCTS, facts)
    command = [
        "c++",
        "-std=c++17",
        "-fsyntax-only",
        f"-I{Path(__file__).parents[2] / 'kernels'}",
        "-xc++",
        "-",
    ]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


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
    assert (shape.block, set(shape.residences)) == (block, {residence})


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_cloths_fits_the_device(seed):
    random = np.random.default_rng(seed)
    particles = [10**6, 4, *np.exp(random.uniform(2, 12, random.integers(1, 2000))).astype(int)]
    mix = cloths(*particles, frequencies=random.uniform(30, 3000, len(particles)))
    large = needs_team(mix, H100)
    teams = team_shape(mix.pick(large), H100)
    assert teams.members.min() >= 1
    assert teams.members.sum() <= H100.team_blocks
    assert teams.block in range(32, 1025, 32)
    assert block_shape(mix.pick(~large), H100).shared_bytes <= H100.shared_bytes[1]
