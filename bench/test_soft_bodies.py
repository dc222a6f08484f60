"""What soft bodies cost, with sleeping off. A time only counts if they keep their shape."""

import numpy as np
import pytest

from harness.peers import rapier_world
from harness.recording import open_world, record_frames, record_times
from support.soft import ball, block
from treadle import Box, World
from treadle.apps.scenes.measuring import STANDARD_FRAMES, Frames, stepper, time_in_turns

pytestmark = pytest.mark.benchmark(group="soft bodies")

TETRAHEDRA_IN_CELL = 5  # the fewest that fill a cube, on the same nodes
MOST_MS = 3


@pytest.mark.parametrize("resolution", [28, 47])
def test_a_large_body_under_a_crate(benchmark, device, resolution):
    """As many nodes as 100,000 tetrahedra, and then 100,000 cells."""
    with open_world(device) as world:
        world.add_plane()
        body = world.add_soft_body(*block(1, (0, 0.5, 0), 32), resolution=resolution, sleep_speed=0)
        world.add_body(Box(0.2), (0, 1.25, 0), mass=50)
        milliseconds = record_frames(
            benchmark, stepper(world), STANDARD_FRAMES if device != "cpu" else Frames(10, 20)
        )
        benchmark.extra_info.update(cells=body.cell_count, tetrahedra=TETRAHEDRA_IN_CELL * body.cell_count)
        assert 0.9 < body.bounds[1, 1] < 1
    assert device == "cpu" or resolution > 28 or milliseconds <= MOST_MS


@pytest.mark.parametrize("count", [1, 16, 256])
def test_a_batch_of_balls(benchmark, device, count):
    with open_world(device) as world:
        world.add_plane()
        offsets = [(index % 16, 0.3, index // 16) for index in range(count)]
        balls = world.add_soft_bodies(*ball(0.2), offsets, sleep_speed=0)
        record_frames(benchmark, stepper(world), Frames(30, 60))
        assert np.abs(balls.centre_of_mass[:, 1] - 0.19).max() < 0.02


@pytest.mark.parametrize(
    ("cells", "modulus", "solver"),
    [(6, 1e5, "CONSTRAINTS"), (10, 1e5, "CONSTRAINTS"), (6, 1e6, "CONSTRAINTS"), (6, 1e6, "FEM")],
)
def test_one_thread_beside_rapier(benchmark, cells, modulus, solver):
    """A cube on the ground, with the same nodes and material. Its sag is given as a share of a bar's."""
    rapier = pytest.importorskip("rapier3d")
    side = 0.5
    theirs = rapier_world((0, -9.81, 0))
    theirs.add_collider(rapier.Collider.halfspace((0, 1, 0)))
    cube = rapier.SoftBody.cuboid((0, side / 2, 0), (side / 2,) * 3, *(cells + 1,) * 3)
    cube = cube.material(rapier.SoftBodyMaterial(young_modulus=modulus, poisson_ratio=0)).mass(1000 * side**3)
    cube = cube.cell_model(rapier.SoftBodyCellModel.COROTATIONAL).solver(
        getattr(rapier.SoftBodySolver, solver)
    )
    handle = theirs.add_soft_body(cube.can_sleep(False))
    with World("cpu", workers=0) as world:
        world.add_plane()
        material = {"youngs_modulus": modulus, "poissons_ratio": 0, "sleep_speed": 0}
        body = world.add_soft_body(*block(side, (0, side / 2, 0), cells), resolution=cells, **material)
        seconds = time_in_turns({"ours": stepper(world), "rapier3d": theirs.step}, Frames(40, 30))
        positions = {"ours": body.positions, "rapier3d": theirs.soft_bodies[handle].particle_positions}
    record_times(benchmark, seconds["ours"])
    sags = {
        name: (side - np.ptp(each[:, 1])) / (9810 * side**2 / (2 * modulus))
        for name, each in positions.items()
    }
    speed_up = float(np.median(seconds["rapier3d"]) / np.median(seconds["ours"]))
    benchmark.extra_info.update(
        speed_up=speed_up, **{f"{name}_sag": float(sag) for name, sag in sags.items()}
    )
    assert speed_up > 1 and abs(sags["ours"] - 1) < 0.05
