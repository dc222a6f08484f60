"""Nothing presses cloth through a mesh or a thin solid."""

import numpy as np
import pytest

from support.cloth import run
from treadle import Box, Compound, ConvexHull, Fabric, Skeleton, TriangleMesh, World
from treadle.apps.scenes import figure

CONTACTS = pytest.mark.parametrize("contact", ["particles", "surface"])
SHEET = Fabric.grid(11, 11, size=(0.6, 0.6))
SLABS = ["quad", "tiles", "box", "hull", "compound"]


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def slab(kind, random):
    """A shape that lies at y = 0, and how far up its top is."""
    if kind in ("quad", "tiles"):
        side = 2 if kind == "quad" else 15
        grid = Fabric.grid(side, side)
        faces = random.permuted(grid.triangles, axis=1)  # of mixed winding
        return TriangleMesh(grid.vertices, faces).scaled((6, 1, 8)), 0
    box = Box((4, 0.01, 4))
    if kind == "compound":
        return Compound([(Box((1, 0.01, 2)), (x, 0, 0)) for x in (-1, 1)]), 0.01
    return ConvexHull(box.vertices) if kind == "hull" else box, 0.01


def tilt(angle):
    """About z, as a quaternion and as rows of the turned axes."""
    sine, cosine = np.sin(angle), np.cos(angle)
    axes = np.array([(cosine, sine, 0), (-sine, cosine, 0), (0, 0, 1)])
    return (0, 0, np.sin(angle / 2), np.cos(angle / 2)), axes


@CONTACTS
@pytest.mark.parametrize("angle", [0, 0.4, np.pi / 2, np.pi], ids=["floor", "ramp", "wall", "ceiling"])
@pytest.mark.parametrize("kind", SLABS)
def test_a_capsule_does_not_press_cloth_through(world, kind, angle, contact):
    random = np.random.default_rng([SLABS.index(kind), int(10 * angle)])
    (shape, top), (rotation, axes), place = slab(kind, random), tilt(angle), random.uniform(-2, 2, 3)
    world.gravity = -9.8 * axes[1]
    world.add_body(shape, place, rotation=rotation, kind="static")
    place = place + top * axes[1]
    cloth = world.add_cloth(SHEET, origin=place + 0.02 * axes[1], rotation=rotation, contact=contact)
    radius, (x, z) = random.uniform(0.1, 0.2), random.uniform(-0.1, 0.1, 2)
    for sunk in np.interp(range(24), [0, 8, 14, 23], [-0.1, 0.7 * radius, 0.7 * radius, -0.1]):
        cloth.capsules = [[(x + end, radius - sunk - 0.02, z, radius) for end in (-0.2, 0.2)]]
        run(world, 1)
        assert ((cloth.world_positions - place) @ axes[1]).min() > 0


@CONTACTS
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["quad", "tiles", "box"])
def test_a_crate_lands_on_cloth(world, kind, seed, contact):
    random = np.random.default_rng(seed)
    shape, top = slab(kind, random)
    world.add_body(shape, (0, -top, 0), kind="static")
    cloth = world.add_cloth(SHEET, origin=(0, 0.02, 0), contact=contact)
    turn = np.append(random.uniform(-0.2, 0.2, 3), 1)
    crate = world.add_body(Box(0.15), (0, 0.5, 0), rotation=turn / np.linalg.norm(turn), mass=50)
    for _ in range(50):
        run(world, 1)
        assert cloth.world_positions[:, 1].min() > 0
    assert crate.position[1] == pytest.approx(0.15, abs=0.03)


@CONTACTS
def test_a_ball_presses_cloth_into_a_groove(world, contact):
    points = [(x, abs(x), z) for x in (-1, 0, 1) for z in (-1, 1)]
    world.add_body(TriangleMesh(points, [(0, 1, 3, 2), (2, 3, 5, 4)]))
    cloth = world.add_cloth(SHEET, origin=(0, 0.32, 0), contact=contact)
    for y in np.linspace(0.6, 0.1, 40):
        cloth.spheres = [(0.01, y, 0, 0.15)]
        run(world, 1)
        x, height, _ = cloth.world_positions.T
        assert (height > abs(x)).all()


@CONTACTS
def test_a_rising_floor_carries_cloth_into_a_collider(world, contact):
    lift = world.add_body(slab("quad", np.random.default_rng(0))[0], kind="kinematic", velocity=(0, 0.5, 0))
    cloth = world.add_cloth(SHEET, origin=(0, 0.02, 0), spheres=[(0, 0.35, 0, 0.3)], contact=contact)
    run(world, 25)
    assert lift.position[1] > 0.2
    assert cloth.world_positions[:, 1].min() > lift.position[1]


@CONTACTS
def test_cloths_keep_to_either_side_of_a_deck(world, contact):
    world.add_body(slab("tiles", np.random.default_rng(0))[0])
    world.add_plane(offset=0.1)
    cloths = world.add_cloths(SHEET, 2, origin=[(0, 0.02, 0), (0, -0.02, 0)], contact=contact)
    run(world, 30)
    over, under = cloths.world_positions[..., 1]
    assert over == pytest.approx(0.01, abs=0.009)
    assert under == pytest.approx(-0.095, abs=0.005)


@pytest.mark.parametrize(("depth", "is_through"), [(0.15, False), (0.6, True)])
def test_a_floor_prevails_over_limits_unless_they_are_far_beyond_it(world, depth, is_through):
    world.add_body(slab("quad", np.random.default_rng(0))[0])
    cloth = world.add_cloth(SHEET, origin=(0, 0.02, 0))
    for y in np.linspace(0, depth, 20):
        cloth.motion_constraints = np.c_[SHEET.vertices - (0, y, 0), np.full(len(SHEET.vertices), 0.05)]
        run(world, 1)
    assert ((cloth.world_positions[:, 1] < 0) == is_through).all()


@pytest.mark.parametrize(("kind", "rate", "seed"), [("box", 47, 0), ("tiles", 60, 1), ("quad", 144, 2)])
def test_a_ragdoll_falls_on_its_cape(world, kind, rate, seed):
    """The cape's frame stops dead, and at 47 or 144 Hz within a substep."""
    velocity = np.random.default_rng(seed).uniform(-1.5, 1.5, 3)
    shape, top = slab(kind, np.random.default_rng(seed))
    world.add_body(shape, (0, -top, 0), kind="static")
    skeleton = Skeleton(
        figure.PARENTS, figure.POINTS, capsules=figure.CAPSULES, capsule_bones=figure.CAPSULE_BONES
    )
    doll = world.add_ragdoll(
        skeleton, (0, 0.9, 0), rotation=(-0.7071, 0, 0, 0.7071), velocity=velocity, mass=70, collision_group=2
    )
    fabric, skin = figure.cape()
    cape = world.add_cloth(
        fabric,
        skin=skin,
        origin=doll.position,
        bones=doll.bones_in(doll.position),
        collision_mask=1,
        thickness=0.012,
    )
    cape.reset()
    for _ in range(rate):
        cape.origin, cape.bones = doll.position, doll.bones_in(doll.position)
        world.step(1 / rate)
    assert 0 < cape.world_positions[32:, 1].min() < 0.02  # all but the collar, which is pinned
