import numpy as np
import pytest

from support.cloth import run
from treadle import Fabric, HeightField, World

CONTACTS = pytest.mark.parametrize("contact", ["particles", "surface"])
SHEET = Fabric.grid(13, 13, size=(0.6, 0.6))


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def terrain(kind, seed):
    random = np.random.default_rng(seed)
    if kind == "flat":
        return HeightField(np.zeros((9, 9)), 2.0)
    if kind == "slope":
        return HeightField(np.add.outer(*random.uniform(-0.2, 0.2, (2, 1)) * np.arange(-4, 5)), (0.7, 1.1))
    return HeightField(random.uniform(-0.04, 0.04, (25, 21)), (0.2, 0.25))


def heights_over(world, points):
    """Over the only body."""
    hits = world.cast_rays(points + (0, 5, 0), (0, -1, 0))
    assert (hits["body"] >= 0).all()
    return points[:, 1] - hits["point"][:, 1]


@CONTACTS
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["flat", "slope", "rough"])
def test_cloth_that_was_pressed_into_terrain_comes_back_out(world, kind, seed, contact):
    random = np.random.default_rng(seed)
    turn, place = random.uniform(0, np.pi), random.uniform(-0.3, 0.3, 3)
    world.add_body(terrain(kind, seed), place, rotation=(0, np.sin(turn), 0, np.cos(turn)), kind="static")
    cloth = world.add_cloth(SHEET, origin=place + (0, 0.15, 0), damping=3, friction=1, contact=contact)
    run(world, 15)
    # These hold half of it 12 cm down, whatever it touches.
    points, is_held = cloth.positions.copy(), SHEET.vertices[:, 0] > 0
    cloth.motion_constraints = np.c_[points - (0, 0.12, 0), np.where(is_held, 0, 10)]
    run(world, 10)
    assert heights_over(world, cloth.world_positions)[is_held].max() < -0.02
    cloth.motion_constraints = np.c_[points, np.full(len(points), 10)]
    run(world, 30)
    assert heights_over(world, cloth.world_positions).min() > 0


@CONTACTS
def test_cloth_falls_down_a_hole_and_stays_in_the_cave(world, contact):
    holes = np.pad([[True]], 2)
    world.add_body(HeightField(np.zeros((6, 6)), holes=holes), kind="static")
    world.add_plane(offset=0.5)
    cloths = world.add_cloths(SHEET, 2, origin=[(0, 0.2, 0), (1.5, -0.4, 0)], contact=contact)
    run(world, 60)
    assert cloths.world_positions[..., 1] == pytest.approx(-0.5, abs=0.03)


@CONTACTS
@pytest.mark.parametrize("holes", [None, [[False, False, True]] * 2], ids=["border", "hole"])
def test_cloth_hangs_over_an_edge(world, holes, contact):
    field = HeightField(np.zeros((3, 4)), holes=holes)
    edge = 0.5 if holes else 1.5
    world.add_body(field, (-edge, 0, 0), kind="static")
    fabric = Fabric.grid(21, 9, size=(1, 0.4), pinned="left")
    cloth = world.add_cloth(fabric, origin=(0.1, 0.03, 0), damping=3, contact=contact)
    run(world, 150)
    x, y, _ = cloth.world_positions.T
    assert y.min() < -0.5
    assert x[y < -0.01].min() > -0.03
    assert np.abs(cloth.velocities).max() < 0.1
