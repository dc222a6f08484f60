"""A surface of several bodies acts as one."""

import numpy as np
import pytest

from support.cloth import run, turned
from support.levels import ALONE, TILINGS, centres_of, energies, lay_tiles, quad
from treadle import Box, Capsule, ConvexHull, Fabric, Sphere, TriangleMesh, World
from treadle.base.rotations import IDENTITY, compose, inverse, rotate

COUNT = 30
# Friction, restitution, and the top speed towards the floor.
MANNERS = {"slides": (0, 0, 0), "rubs": (0.2, 0, 0), "lands": (0, 0, 10), "bounces": (0, 0.6, 10)}


def lying(random):
    """Shapes of 4 cm to 1 m, with the heights and the rotations at which they lie flat."""
    made = []
    for index, size in enumerate(np.exp(random.uniform(np.log(0.02), np.log(0.5), COUNT))):
        shape, height = [
            (Sphere(size), size),
            (Box(size), size),
            (Box((size, size / 20, size)), size / 20),
            (ConvexHull(Box((size, size / 2, size)).vertices), size / 2),
            (Capsule(size / 2, size), size / 2),
        ][index % 5]
        heading = np.array(turned(random.uniform(0, 360) * (index % 2)))
        made.append((shape, height, compose(heading, np.array(turned(90 * isinstance(shape, Capsule), 0)))))
    return map(list, zip(*made, strict=True))


def paths(device, lay, manner, seed, turn=IDENTITY):
    """Positions and velocities in the ground's frame, which is turned along with gravity."""
    random, turn = np.random.default_rng(seed), np.array(turn, float)
    shapes, heights, rotations = lying(random)
    friction, restitution, falling = MANNERS[manner]
    speeds = np.exp(random.uniform(np.log(0.3), np.log(20), (COUNT, 1)))
    velocities = speeds * random.uniform((1, 0, -0.1), (1, 0, 0.1), (COUNT, 3))
    velocities[:, 1] = -falling * random.uniform(0.1, 1, COUNT)
    places = random.uniform((1, 0, -0.5), (2, 0.05 * falling, 0.5), (COUNT, 3)) + np.outer(heights, (0, 1, 0))
    with World(device, gravity=rotate(turn, np.array([0, -9.81, 0]))) as world:
        lay(world)
        bodies = world.add_bodies(
            shapes,
            rotate(turn, places),
            rotations=compose(turn, np.array(rotations)),
            velocities=rotate(turn, velocities),
            friction=friction,
            restitution=restitution,
            **ALONE,
        )
        seen = np.array([world.step(1 / 60) and (bodies.positions, bodies.velocities) for _ in range(30)])
    positions, velocities = rotate(inverse(turn), seen).swapaxes(0, 1)
    return positions, velocities / speeds


def assert_alike(path, expected):
    heights, expected_heights = path[0][..., 1], expected[0][..., 1]
    assert (np.abs(heights - expected_heights) < 0.002 + 0.01 * np.ptp(expected_heights, axis=0)).all()
    assert np.linalg.norm(path[1] - expected[1], axis=-1)[-1].max() < 0.05


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.parametrize(("seed", "tile"), [(0, 1.0), (1, 0.4)])
def test_tiles_are_as_smooth_as_a_plane(device, tiling, manner, seed, tile):
    tiled = paths(device, lambda world: lay_tiles(world, tiling, tile, 14, 3), manner, seed)
    assert_alike(tiled, paths(device, World.add_plane, manner, seed))


@pytest.mark.parametrize("manner", ["slides", "lands"])
@pytest.mark.parametrize(
    "turn", [turned(90, 0), turned(25, 2), (0.1, 0.7, -0.1, 0.7)], ids=["wall", "ramp", "askew"]
)
def test_so_are_tiles_that_face_any_way(device, turn, manner):
    tiled = paths(device, lambda world: lay_tiles(world, "mixed", 1, 14, 3, turn), manner, 2, turn)
    assert_alike(tiled, paths(device, World.add_plane, manner, 2))


def test_so_are_kinematic_tiles(device):
    tiled = paths(device, lambda world: lay_tiles(world, "boxes", 1, 14, 3, kind="kinematic"), "slides", 3)
    assert_alike(tiled, paths(device, World.add_plane, "slides", 3))


@pytest.mark.parametrize("tiling", ["boxes", "meshes"])
@pytest.mark.parametrize(("radius", "speed"), [(0.021, 2), (0.11, 3), (0.11, 15)])
def test_a_ball_rolls_over_tiles_of_any_friction(device, tiling, radius, speed):
    with World(device) as world:
        tiles = lay_tiles(world, tiling, 1, 32, 1.5)
        tiles.friction = np.random.default_rng(0).uniform(0.2, 1, len(tiles))
        ball = world.add_body(
            Sphere(radius),
            (0.63, radius, 0.1),
            velocity=(speed, 0, 0),
            angular_velocity=(0, 0, -speed / radius),
        )
        assert max(world.step(1 / 60) and ball.position[1] for _ in range(120)) < radius + 1e-4
        assert ball.velocity[0] == pytest.approx(speed, rel=0.002)


SLOPE = np.radians(15)
WEDGE = [(x, max(x - 3, 0) * np.tan(SLOPE) * up, z) for x, up in ((3, 0), (15, 0), (15, 1)) for z in (-3, 3)]


def add_ramp(world, kind):
    """Its foot is along x = 3."""
    if kind == "slab":
        turn = np.array(turned(15, 2))
        world.add_body(
            Box((6, 0.1, 3)), (3, 0, 0) + rotate(turn, np.array([6, -0.1, 0])), rotation=turn, kind="static"
        )
    else:
        world.add_body(
            ConvexHull(WEDGE) if kind == "wedge" else TriangleMesh(WEDGE, [(0, 1, 5, 4)]), kind="static"
        )


@pytest.mark.parametrize("kind", ["slab", "wedge", "mesh"])
@pytest.mark.parametrize("seed", [0, 1])
def test_nothing_catches_on_the_foot_of_a_separate_ramp(device, kind, seed):
    def planes(world):
        normal = np.array([-np.sin(SLOPE), np.cos(SLOPE), 0])
        return world.add_plane(), world.add_plane(normal, -3 * normal[0])

    built = paths(
        device, lambda world: (lay_tiles(world, "boxes", 1, 3, 3), add_ramp(world, kind)), "slides", seed
    )
    expected = paths(device, planes, "slides", seed)
    assert (expected[0][-1, :, 0] > 3).sum() > 5
    assert built[1][-1, :, 0] == pytest.approx(expected[1][-1, :, 0], abs=0.05)


@pytest.mark.parametrize("shape", [Box(0.1), Box((0.3, 0.1, 0.2))], ids=repr)
@pytest.mark.parametrize("speed", [0.5, 10])
def test_a_real_step_still_stops_a_box(device, shape, speed):
    with World(device) as world:
        lay_tiles(world, "boxes", 1, 3, 1, friction=0)
        world.add_body(Box((1, 0.1, 1)), (2, -0.09, 0), kind="static", friction=0)
        box = world.add_body(shape, (0.6, 0.1, 0), velocity=(speed, 0, 0))
        speeds = [world.step(1 / 60) and box.velocity[0] for _ in range(60)]
        assert min(speeds) < 0.7 * speed


def test_a_box_tips_off_the_edge_of_a_tiled_floor(device):
    with World(device) as world:
        lay_tiles(world, "boxes", 0.2, 2, 1)
        box = world.add_body(Box((0.4, 0.05, 0.4)), (2.05, 0.05, 0))
        run(world, 90)
        assert box.position[1] < -1


@pytest.mark.parametrize("tiling", ["boxes", "meshes"])
def test_each_tile_has_its_own_events(device, tiling):
    with World(device) as world:
        tiles = lay_tiles(world, tiling, 1, 6, 0.5, friction=0)
        box = world.add_body(Box(0.2), (1, 0.5, 0), mass=1)
        began = np.concatenate([world.step(1 / 60) and world.contact_events.began for _ in range(60)])
        assert began["b"].tolist() == tiles.ids[:2].tolist()
        assert began["impulse"].sum() == pytest.approx(np.sqrt(2 * 9.81 * 0.3), rel=0.1)
        assert began["point"][:, 1] == pytest.approx(0, abs=1e-3)
        assert box.asleep
        box.velocity = (3.5, 0, 0)
        events = [world.step(1 / 60) and world.contact_events for _ in range(60)]
        began, ended = (np.concatenate(arrays)["b"].tolist() for arrays in zip(*events, strict=True))
        assert (began, ended) == (tiles.ids[2:5].tolist(), tiles.ids[:4].tolist())


@pytest.mark.parametrize("removed", [0, 1])
def test_a_sleeper_on_two_tiles_wakes_when_either_goes(device, removed):
    with World(device) as world:
        tiles = [world.add_body(quad(0.5), (x, 0, 0)) for x in (-0.5, 0.5)]
        box = world.add_body(Box((0.3, 0.05, 0.3)), (0.2 * removed - 0.1, 0.05, 0))
        run(world, 60)
        assert box.asleep
        world.remove(tiles[removed])
        run(world, 60)
        assert box.position[1] < -0.5


def add_profile(world, kind, xs, ys):
    """A smooth track along x through those points: one mesh, or a hull for each stretch."""
    corners = np.array([(x, y, z) for x, y in zip(xs, ys, strict=True) for z in (-3, 3)])
    quads = 2 * np.arange(len(xs) - 1)[:, None] + (0, 1, 3, 2)
    if kind == "mesh":
        return world.add_body(TriangleMesh(corners, quads), friction=0)
    hulls = [ConvexHull(np.vstack([corners[quad], corners[quad] - (0, 1, 0)])) for quad in quads]
    return world.add_bodies(hulls, np.zeros((len(hulls), 3)), kind="static", friction=0)


def slide_from(world, x, y, slope, speeds, seed):
    """Smooth bodies that lie on a slope there, and move along it."""
    random, turn = np.random.default_rng(seed), np.array(turned(slope, 2))
    shapes, heights, rotations = lying(random)
    places = random.uniform((-0.1, 0, -1), (0.1, 0, 1), (COUNT, 3)) + np.outer(heights, (0, 1, 0))
    return world.add_bodies(
        shapes,
        (x, y, 0) + rotate(turn, places),
        rotations=compose(turn, np.array(rotations)),
        velocities=rotate(turn, np.outer(random.uniform(*speeds, COUNT), (1, 0, 0))),
        friction=0,
        **ALONE,
    )


@pytest.mark.parametrize("kind", ["mesh", "hulls"])
@pytest.mark.parametrize("bend", [1, 5, 20, 80])
@pytest.mark.parametrize("slope", [0, 10])
def test_nothing_catches_on_a_crest(device, kind, bend, slope):
    before, after = np.radians([slope, slope - bend])
    with World(device) as world:
        add_profile(world, kind, [-3, 0, 12 * np.cos(after)], [-3 * np.tan(before), 0, 12 * np.sin(after)])
        bodies = slide_from(world, -1, -np.tan(before), slope, (3, 12), bend)
        start = energies(bodies)
        speeds = bodies.velocities[:, 0]
        path = np.array(
            [world.step(1 / 60) and (bodies.positions[:, 0], energies(bodies)) for _ in range(40)]
        )
    places, left = path.swapaxes(0, 1)
    assert (places[-1] > 0.5).all()
    # Further on they land, which does take energy.
    assert (np.where(places < 0.5, start - left, 0) < 0.05 * speeds**2).all()


@pytest.mark.parametrize("kind", ["mesh", "hulls"])
@pytest.mark.parametrize("facets", [32, 64, 200])
def test_nor_in_a_half_pipe(device, kind, facets):
    radius, angles = 5, np.linspace(-1.3, 1.3, facets + 1)
    with World(device) as world:
        add_profile(world, kind, radius * np.sin(angles), radius * (1 - np.cos(angles)))
        place = (radius - 0.06) * np.array([-np.sin(1), -np.cos(1)]) + (0, radius)
        bodies = slide_from(world, *place, -np.degrees(1), (0, 0.1), facets)
        start = centres_of(bodies)[:, 1]
        path = np.array([world.step(1 / 60) and centres_of(bodies) for _ in range(160)])
    assert (np.where(path[..., 0] > 0, path[..., 1], 0).max(axis=0) > 0.8 * start).all()


@pytest.mark.parametrize("cells", [20, 80])
def test_nor_on_gentle_terrain(device, cells):
    grid = Fabric.grid(cells + 1, cells + 1, 20)
    x, _, z = grid.vertices.T
    with World(device) as world:
        world.add_body(
            TriangleMesh(np.column_stack([x, 0.05 * np.sin(x) * np.cos(z), z]), grid.triangles), friction=0
        )
        bodies = slide_from(world, -8, 0.06, 0, (4, 10), cells)
        speeds = bodies.velocities[:, 0]
        run(world, 90)
        assert (bodies.velocities[:, 0] > 0.8 * speeds).all()
