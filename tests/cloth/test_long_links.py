"""Long links are forced on small meshes at low frequencies here, which stretch as fine meshes do."""

import pickle

import numpy as np
import pytest

from support.cloth import CALM, distances, grid_quads, irregular, run, shuffled
from support.features import SETUPS
from treadle import Fabric, World
from treadle.apps import scenes
from treadle.cloth.constants import FINE_PARTICLES
from treadle.cloth.cooking.long_links import UNLIMITED, node_means
from treadle.cloth.launching import cpu
from treadle.device.cpu.library import instruction_sets

ALWAYS, NEVER = 0, 10**9
SIDE = 41
SQUARE = Fabric.grid(SIDE, SIDE)
QUADS = grid_quads(SIDE, SIDE)
X, _, Z = SQUARE.vertices.T.astype(float)
BANNER = Fabric.grid(SIDE, SIDE, plane="xy", pinned="top")


def with_hole():
    return Fabric.from_mesh(SQUARE.vertices, QUADS[(np.hypot(X, Z)[QUADS] > 0.2).all(axis=1)])


def in_two_pieces():
    vertices = np.vstack([SQUARE.vertices, SQUARE.vertices + (1.1, 0, 0)])
    return Fabric.from_mesh(vertices, np.vstack([QUADS, QUADS + SIDE**2]))


def welded_tube():
    return Fabric.from_mesh(np.column_stack([np.cos(2 * np.pi * X) / 6, np.sin(2 * np.pi * X) / 6, Z]), QUADS)


MESHES = {
    "grid": lambda: SQUARE,
    "shuffled": lambda: shuffled(SQUARE),
    "irregular": lambda: scenes.irregular_fabric(1700),
    "hole": with_hole,
    "pieces": in_two_pieces,
    "tube": welded_tube,
}


def pair(world, fabric, **settings):
    """A cloth without long links, and one with them."""
    return world.add_cloths(fabric, 2, long_link_threshold=[NEVER, ALWAYS], **settings)


def mean_strain(cloth):
    return np.abs(cloth.strain()).mean()


@pytest.mark.parametrize("mesh", MESHES)
def test_they_lessen_the_strain_of_any_mesh(device, mesh):
    fabric = MESHES[mesh]()
    with World(device, gravity=(0, 0, 9.81)) as world:
        pinned = fabric.vertices[:, 2] == -0.5
        plain, linked = pair(world, fabric, pinned=pinned, tethers=False, damping=8, drag=0, frequency=240)
        run(world, 90)
        assert mean_strain(linked) < 0.6 * mean_strain(plain)


@pytest.mark.parametrize("tethers", [False, True])
@pytest.mark.parametrize("pins", ["edges", "corners"])
@pytest.mark.parametrize("side", [30, 49])
def test_a_hammock_comes_to_rest_and_sleeps(device, side, pins, tethers):
    x, _, z = np.abs(Fabric.grid(side, side).vertices.T) == 0.5
    fabric = Fabric.grid(side, side, pinned=z if pins == "edges" else x & z)
    with World(device) as world:
        cloth = world.add_cloth(fabric, long_link_threshold=ALWAYS, tethers=tethers, drag=0, sleep_speed=1e-3)
        run(world, 1200)
        assert cloth.asleep


@pytest.mark.parametrize("mesh", MESHES)
def test_they_leave_the_rest_shape_alone(device, mesh):
    with World(device, gravity=(0, 0, 0)) as world:
        cloths = pair(world, MESHES[mesh](), **CALM)
        run(world, 5)
        assert np.array_equal(*cloths.positions)


@pytest.mark.parametrize("waves", [0, 3], ids=["arch", "pleats"])
def test_a_curved_cloth_can_be_laid_flat(device, waves):
    headings = np.sin(2 * np.pi * waves * X[:SIDE]) if waves else 5 * X[:SIDE]
    profile = np.cumsum([np.cos(headings), np.sin(headings)], axis=1) / (SIDE - 1)
    fabric = Fabric.from_mesh(np.column_stack([*np.tile(profile, SIDE), Z]), QUADS)
    with World(device, gravity=(0, 0, 0)) as world:
        cloths = pair(world, fabric, positions=SQUARE.vertices, bend_stiffness=0, shear_stiffness=1, **CALM)
        run(world, 5)
        assert np.array_equal(*cloths.positions)


def test_quads_shear_as_freely_as_before(device):
    sheared = np.column_stack([X + 0.6 * Z, 0 * X, 0.8 * Z])
    with World(device, gravity=(0, 0, 0)) as world:
        cloths = pair(world, SQUARE, positions=sheared, shear_stiffness=0, **CALM)
        run(world, 5)
        assert np.array_equal(*cloths.positions)


@pytest.mark.parametrize("settings", [{"stretch_stiffness": 0.5}, {"stretch_stiffness": 0}])
def test_soft_cloth_stays_soft(device, settings):
    with World(device) as world:
        cloths = pair(world, BANNER, tethers=False, **settings)
        run(world, 20)
        assert np.array_equal(*cloths.positions)


def test_a_soft_band_stays_soft(device):
    in_band = np.abs(BANNER.vertices[:, 1]) < 0.06
    fabric = Fabric.grid(SIDE, SIDE, plane="xy", pinned="top", stiffness=np.where(in_band, 0.05, 1))
    with World(device) as world:
        cloths = pair(world, fabric, tethers=False, damping=8, drag=0)
        run(world, 120)
        plain, linked = np.ptp(cloths.positions[:, in_band, 1], axis=1) - 0.1
        assert linked == pytest.approx(plain, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({"rest_scale": 1.2}, 1.2),
        ({"stretch_stiffness": 0, "stretch_limit": 1.2}, 1.2),
        ({"iterations": 4}, 1),
    ],
)
def test_they_hold_at_the_length_that_the_settings_give(device, settings, length):
    settings = {"shear_stiffness": 0, "bend_stiffness": 0, "frequency": 180, **settings}
    with World(device) as world:
        cloths = pair(world, BANNER, tethers=False, damping=8, drag=0, **settings)
        run(world, 120)
        plain, linked = np.ptp(cloths.positions[..., 1], axis=1) - length
        assert 0 < linked < 0.6 * plain


def test_they_keep_momentum_and_add_no_energy(device):
    fabric = scenes.irregular_fabric(1700)
    velocities = 3 * fabric.vertices + np.cross((0, 4, 1), fabric.vertices)
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(fabric, pinned=[], velocities=velocities, long_link_threshold=ALWAYS, **CALM)
        shares, energies = cloth.masses / cloth.mass, []
        for _ in range(20):
            energies.append(shares @ distances(cloth.velocities, 0) ** 2)
            run(world, 10)
        assert distances(shares @ cloth.velocities, shares @ velocities) < 1e-3
        assert (np.diff(energies) < 0).all()


def test_by_default_only_a_fine_mesh_with_few_substeps_has_them(device):
    side = int(FINE_PARTICLES**0.5)
    for columns, frequency, has_them in [(side, 60, False), (side + 2, 300, True), (side + 2, 360, False)]:
        with World(device) as world:
            fabric = Fabric.grid(columns, side, plane="xy", pinned="top")
            settings = {"frequency": frequency, "tethers": False, "velocities": (0, -2, 0), **CALM}
            default = world.add_cloth(fabric, **settings)
            cloths = pair(world, fabric, **settings)
            run(world, 2)
            assert not np.array_equal(*cloths.positions)
            assert np.array_equal(default.positions, cloths.positions[int(has_them)])


def test_they_can_be_switched_and_are_saved(device):
    with World(device) as world:
        cloths = pair(world, BANNER, tethers=False, **CALM)
        run(world, 5)
        first = cloths.positions
        cloths.long_link_threshold = [ALWAYS, NEVER]
        cloths.reset()
        run(world, 2)
        with pickle.loads(pickle.dumps(world)) as copy:
            run(copy, 3)
            assert not np.array_equal(*first)
            assert np.array_equal(copy.cloths[0].positions[::-1], first)


def test_no_link_spans_a_hole():
    cooked = with_hole()._cooked
    parts = cooked.long_links
    means = node_means(cooked.points, parts["followed"])
    middles = (means.repeat(np.diff(parts["link_starts"]), axis=0) + means[parts["links"]["other"]]) / 2
    assert (parts["links"]["lengths"][:, 0] < UNLIMITED).all()
    assert distances(middles, 0).min() > 0.17


@pytest.mark.parametrize("stiffness", [0, 1])
def test_a_mesh_with_no_room_for_one_has_none(device, stiffness):
    with World(device) as world:
        cloths = pair(world, Fabric.grid(2, 2, pinned=[0], stiffness=np.full(4, stiffness)))
        run(world, 5)
        assert np.array_equal(*cloths.positions)


@pytest.mark.parametrize("name", ["led_by_pins", "carried", "pushing_bodies"])
def test_lanes_and_threads_change_no_bit(monkeypatch, name):
    fabric = irregular(25, pinned="back")

    def positions(threshold=ALWAYS, workers=0):
        with World("cpu", workers=workers) as world:
            cloth = SETUPS[name](world, fabric)
            cloth.long_link_threshold, cloth.tethers, cloth.frequency = threshold, False, 120
            cloth.velocities = 9 * fabric.vertices
            run(world, 15)
            return cloth.positions

    expected = positions()
    assert not np.array_equal(positions(NEVER), expected)
    for kernels in instruction_sets()[1:]:
        monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
        assert np.array_equal(positions(), expected), kernels
    monkeypatch.setattr(cpu, "LEAST_PARTICLES_PER_THREAD", 16)
    assert np.array_equal(positions(workers=2), expected)
