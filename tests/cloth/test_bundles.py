"""On the CPU, cloths of one fabric share a thread's SIMD lanes. That must change no result."""

import numpy as np
import pytest

from support.cloth import irregular, run
from treadle import Fabric, World
from treadle.cloth.launching.bundles import MOST_PARTICLES_TO_BUNDLE, bundle_sizes, by_fabric
from treadle.cloth.launching.cpu import team_sizes
from treadle.cloth.launching.jobs import DEMANDS, Cloths
from treadle.device.cpu.library import instruction_sets

FABRIC = irregular(7, pinned="back")
UNEVEN_FRAMES = [1 / 60, 1 / 47, 1 / 1000, 1 / 75, 0, 1 / 30] * 3


def colliders(index, frame=0):
    """Each cloth's are its own, and move. In every third capsule, one end swallows the other."""
    x = 0.03 * index + 0.02 * frame - 0.3
    far_end = (x + 0.3, -0.1, 0.3, 0.05) if index % 3 else (x, -0.15, 0.31, 0.02)
    return {
        "spheres": [(x, -0.25, 0, 0.2), (0.1, frame % 2 * 2.3 - 1.2, -x, 0.1)],
        "capsules": [[(x, -0.15, 0.3, 0.1), far_end]],
        "planes": [(0.01 * index, 1, 0.1, 0.3 - 0.005 * frame)],
    }


def plain(**settings):
    return {"drag": 0, **settings}


ODD_ONES = [
    {"damping_axes": (1, 9, 1)},
    {"friction": 0.1},
    {"thickness": 0.05},
    {"swept": False},
    {"tethers": False},
    {"tether_scale": 0.8},
    {"tether_stiffness": 0.1},
    {"frequency": 310},
    {"bend_stiffness": 0},
    {"enabled": False},
    {"pinned": [0]},
]
BATCHES = {
    "alike, with some left over": [plain()] * 13,
    "own stiffness": [plain(shear_stiffness=index / 10) for index in range(11)],
    "own frequency": [plain(frequency=100 + 40 * index) for index in range(8)],
    "both paths": [plain(), {"wind": (3, 0, 1), "iterations": 2}, {"angle_stiffness": 0.3}] * 4,
    "materials": [{"rest_scale": 0.9, "stretch_limit": 1.01}] * 6 + [{"rest_scale": 0.8}, {}],
    "self-collision": [{"self_collision_distance": 0.1}] * 5 + [plain()] * 3,
    **{f"one has {next(iter(odd))}": [plain(), plain(**odd), *[plain()] * 3] for odd in ODD_ONES},
}


def results(fabric, batch, indices, meddle, workers=0):
    with World("cpu", workers=workers) as world:
        cloths = {index: world.add_cloth(fabric) for index in indices}
        for index, cloth in cloths.items():
            for name, value in batch[index].items():
                setattr(cloth, name, value)
        for frame, dt in enumerate(UNEVEN_FRAMES):
            for index, cloth in cloths.items():
                for name, value in colliders(index, frame).items():
                    setattr(cloth, name, value)
                meddle(cloth, index, frame)
            world.step(dt)
        return [
            np.concatenate([cloth.positions, cloth.velocities, cloth.bounds]) for cloth in cloths.values()
        ]


def check_against_each_alone(monkeypatch, fabric, batch, meddle=lambda *_: None):
    monkeypatch.setenv("TREADLE_CPU_KERNELS", "scalar")  # it has no bundles
    expected = results(fabric, batch, range(len(batch)), meddle)
    for kernels in instruction_sets()[:-1]:
        monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
        assert np.array_equal(results(fabric, batch, range(len(batch)), meddle), expected)
    assert np.array_equal(results(fabric, batch, [1], meddle)[0], expected[1])


@pytest.mark.parametrize("copies", [1, 3])  # three are enough for the widest lanes
@pytest.mark.parametrize("name", BATCHES)
def test_cloths_of_one_fabric_each_move_as_they_would_alone(monkeypatch, name, copies):
    check_against_each_alone(monkeypatch, FABRIC, BATCHES[name] * copies)


def test_a_fabric_with_seams_and_its_own_stiffness(monkeypatch):
    vertices = np.concatenate([FABRIC.vertices, FABRIC.vertices])
    faces = FABRIC.triangles + len(FABRIC.vertices) * (np.arange(len(FABRIC.triangles)) % 2)[:, None]
    fabric = Fabric.from_mesh(vertices, faces, pinned="back", stiffness=np.linspace(0.2, 1, len(vertices)))
    assert fabric.report.welded_vertices
    check_against_each_alone(monkeypatch, fabric, [plain()] * 5 + [plain(shear_stiffness=0.9)])


@pytest.mark.parametrize("cloths", [5, 16])
def test_colours_of_fewer_links_than_are_in_flight(monkeypatch, cloths):
    check_against_each_alone(monkeypatch, Fabric.grid(2, 2, pinned=[0]), [plain()] * cloths)


@pytest.mark.parametrize("drag", [0, 1])
def test_each_keeps_its_own_commands_sleep_and_clock(monkeypatch, drag):
    """A pause leaves a cloth's substeps out of step with the others'."""

    def meddle(cloth, index, frame):
        if frame == index:
            cloth.sleep() if index % 2 else cloth.reset()
        if index in (2, 5):
            cloth.enabled = frame != index + 2
        if (index, frame) == (1, 9):
            cloth.velocities = (0, 5, 1)
        if index > 6:
            cloth.planes = []

    check_against_each_alone(monkeypatch, FABRIC, [{"drag": drag}] * 12, meddle)


@pytest.mark.parametrize("kernels", instruction_sets())
@pytest.mark.parametrize("drag", [0, 1])
def test_a_lane_that_fails_and_one_that_sleeps_harm_no_other(monkeypatch, kernels, drag):
    monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
    with World("cpu", workers=0) as world, World("cpu", workers=0) as healthy:
        batch = world.add_cloths(FABRIC, 7, drag=drag, **colliders(0))
        twin = healthy.add_cloth(FABRIC, drag=drag, **colliders(0))
        run(world, 2)
        before, outputs = batch[0].positions, world._cloth.simulation.group(batch._identity).outputs
        batch[0].sleep()
        world._runtime.device.write(
            outputs.memory, np.float32([np.nan]), outputs.offset("velocities", 0, 6) + 240
        )
        with pytest.warns(RuntimeWarning, match="non-finite"):
            run(world, 1)
        run(world, 5)
        run(healthy, 8)
        assert batch.failed.tolist() == [False] * 6 + [True]
        assert (batch.positions[[0, 6]] == before).all()
        assert (batch.positions[1:6] == twin.positions).all()


@pytest.mark.parametrize("workers", [2, 3])
def test_bundles_beside_a_team(workers):
    def positions(workers):
        with World("cpu", workers=workers) as world:
            batches = [world.add_cloths(FABRIC, 30, drag=0), world.add_cloths(large, 1)]
            batches.append(world.add_cloths(Fabric.grid(3, 4, pinned=[0]), 9))
            run(world, 3)
            return np.concatenate([batch.positions.ravel() for batch in batches])

    large = Fabric.grid(112, 112, pinned="back")
    assert np.array_equal(positions(workers), positions(0))


def cloths_of(counts, particles=1024):
    demands = np.zeros(sum(counts), DEMANDS)
    demands["fabric"] = np.random.default_rng(0).permutation(np.repeat(range(len(counts)), counts))
    demands["particles"], demands["frequency"] = particles, 300
    return by_fabric(Cloths(demands))


@pytest.mark.parametrize(
    ("counts", "threads", "expected"),
    [
        ([64], 2, [8] * 8),
        ([11], 1, [8, 1, 1, 1]),
        ([24], 2, [8, 8, 4, 4]),
        ([12], 4, [1] * 12),
        ([8, 8, 8], 2, [8, 8, 4, 4]),
        ([3, 5], 1, [1, 1, 1, 5]),
    ],
)
def test_bundles_leave_every_thread_its_share(counts, threads, expected):
    sizes = bundle_sizes(cloths_of(counts), threads, 8)
    assert sizes[sizes > 0].tolist() == expected


@pytest.mark.parametrize(("cloths", "expected"), [(20, [16, 4]), (19, [16, 1, 1, 1]), (9, [9])])
def test_sixteen_lanes_bundle_as_few_cloths_as_eight_do(cloths, expected):
    sizes = bundle_sizes(cloths_of([cloths]), 1, 16)
    assert sizes[sizes > 0].tolist() == expected


def test_no_cloth_that_may_be_bundled_has_a_team():
    assert team_sizes(cloths_of([1], MOST_PARTICLES_TO_BUNDLE), 64) == 1
