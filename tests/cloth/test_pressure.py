"""A closed cloth that holds a gas."""

import numpy as np
import pytest
import trimesh

from support.cloth import CALM, box_mesh, run
from support.tears import BALL, across, add_raft, rafted
from treadle import Box, Fabric, World
from treadle.apps.scenes.tearing import ball_mesh


@pytest.fixture
def world(device):
    with World(device) as world:
        world.add_plane()
        yield world


def volume_of(cloth):
    return abs(trimesh.Trimesh(cloth.positions, cloth.fabric.triangles, process=False).volume)


def seamed_ball():
    """Each triangle has vertices of its own, and half of them are wound the other way."""
    points, faces = ball_mesh(0.15, 2)
    faces = np.where(np.random.default_rng(0).random((len(faces), 1)) < 0.5, faces, faces[:, ::-1])
    return Fabric.from_mesh(points[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3))


@pytest.mark.parametrize(
    ("fabric", "pressure", "density"),
    [
        (BALL, 2000, 0.2),
        (BALL, 80_000, 2.7),
        (BALL, 900_000, 0.05),
        (Fabric.from_mesh(BALL.vertices, BALL.triangles[:, ::-1]), 2000, 0.2),
        (seamed_ball(), 2000, 0.2),
        (Fabric.from_mesh(BALL.vertices * (8, 9, 8), BALL.triangles), 500, 0.2),
    ],
)
def test_a_balloon_bounces_and_keeps_its_volume(world, fabric, pressure, density):
    low = fabric.vertices[:, 1].min()
    ball = world.add_cloth(fabric, pressure=pressure, areal_density=density, origin=(0, 0.5 - low, 0), **CALM)
    full, heights = ball.volume, []
    for _ in range(45):
        run(world, 1)
        heights.append(ball.world_positions[:, 1].min())
        assert ball.volume == pytest.approx(full, rel=0.01)
    assert min(heights) < 0.05 and 0.2 < max(heights[25:]) < 0.5


def test_volume_is_that_of_the_mesh_and_an_empty_ball_collapses(world):
    balls = world.add_cloths(BALL, 2, pressure=[1000, 0], origin=(0, 0.3, 0))
    run(world, 60)
    assert balls.volume == pytest.approx([volume_of(ball) for ball in balls], rel=1e-4)
    assert balls.volume[1] < 0.8 * balls.volume[0]
    assert world.add_cloth(Fabric.grid(3, 3)).volume == 0


def ring():
    mesh = trimesh.creation.torus(0.3, 0.1, 16, 8)
    return Fabric.from_mesh(mesh.vertices[:, [0, 2, 1]], mesh.faces)


def slab(half, spacing):
    return Fabric.from_mesh(*box_mesh(np.negative(half), half), spacing=spacing)


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (lambda: slab((0.2, 0.2, 0.2), 0.08), {}),
        (lambda: slab((0.2, 0.2, 0.2), 0.1), {"material": "cotton"}),
        (lambda: slab((0.3, 0.06, 0.2), 0.06), {}),
        (ring, {}),
        (lambda: Fabric.from_mesh(*ball_mesh(0.15, 4)), {}),
    ],
)
def test_any_shape_is_firm_and_keeps_its_volume(world, make, settings):
    fabric = make()
    height = np.ptp(fabric.vertices[:, 1])
    origin = 0, 0.1 + height / 2, 0
    bag = world.add_cloth(fabric, pressure=2000, origin=origin, pushes_bodies=True, **settings)
    full = bag.volume
    for frame in range(60):
        if frame == 30:
            top = bag.world_positions[:, 1].max()
            board = world.add_body(Box((0.45, 0.05, 0.45)), (0, top + 0.056, 0), mass=1, lock_rotation=True)
        run(world, 1)
        assert bag.volume == pytest.approx(full, rel=0.01)
    assert board.position[1] - 0.05 == pytest.approx(height, rel=0.12)


def test_a_load_squeezes_the_gas_by_boyles_law(world):
    bag = world.add_cloth(
        slab((0.2, 0.1, 0.2), 0.08), pressure=50_000, origin=(0, 0.105, 0), pushes_bodies=True
    )
    full = bag.volume
    world.add_body(Box((0.3, 0.05, 0.3)), (0, 0.26, 0), mass=80, lock_rotation=True)
    run(world, 40)
    most = 80 * 9.81 / 0.16 / (50_000 + 101_325)  # were the gas to bear it all
    assert 0.1 * most < 1 - bag.volume / full < most


@pytest.mark.parametrize(
    ("masses", "fps", "drop"),
    [((5, 5, 5), 60, 0), ((0.3, 10, 10), 60, 0), ((2, 5, 10), 30, 0), ((5, 5), 60, 0.5)],
)
def test_a_stack_settles_on_a_mattress(world, masses, fps, drop):
    world.add_cloth(slab((0.6, 0.1, 0.5), 0.1), pressure=3000, origin=(0, 0.106, 0), pushes_bodies=True)
    places = np.array([(0.01 * level, 0.292 + 0.161 * level, 0) for level in range(len(masses))])
    stack = world.add_bodies(Box((0.18, 0.08, 0.18)), places + (0, drop, 0), mass=masses)
    for _ in range(round(2.5 * fps)):
        world.step(1 / fps)
    assert stack.positions == pytest.approx(places, abs=0.05)
    assert np.abs(stack.velocities).max() < 0.06


def test_its_own_pressure_gives_it_no_momentum(device):
    """It starts dented."""
    random = np.random.default_rng(1)
    lumpy = Fabric.from_mesh(
        BALL.vertices * random.uniform(0.85, 1.1, (162, 1)) * (1.5, 1, 0.8), BALL.triangles
    )
    with World(device, gravity=(0, 0, 0)) as world:
        ball = world.add_cloth(lumpy, pressure=5000, **CALM)
        ball.positions = np.minimum(lumpy.vertices, (0.21, 0.15, 1))
        dented = ball.positions
        run(world, 2)
        assert np.abs(ball.positions - dented).max() > 0.01
        run(world, 28)
        shares = (ball.masses / ball.mass)[:, None]
        assert np.abs((shares * ball.velocities).sum(axis=0)).max() < 2e-3
        assert np.abs((shares * np.cross(ball.positions, ball.velocities)).sum(axis=0)).max() < 2e-3


@pytest.mark.parametrize(("mass", "is_jointed"), [(0.3, False), (5, False), (5, True)])
def test_a_balloon_bears_a_body_and_both_come_to_rest(world, mass, is_jointed):
    ball = world.add_cloth(BALL, pressure=10_000, origin=(0, 0.156, 0), pushes_bodies=True)
    board, full = world.add_body(Box((0.3, 0.05, 0.3)), (0, 0.4, 0), mass=mass), ball.volume
    if is_jointed:
        world.add_joint("slider", board, axis=(0, 1, 0))
    else:
        board.lock_rotation, board.lock_position = True, (True, False, True)
    run(world, 100)
    assert 0.3 < board.position[1] < 0.36 and abs(board.velocity[1]) < 0.05
    assert ball.volume == pytest.approx(full, rel=0.01)


def test_four_balloons_hold_up_a_board_with_a_crate_on_it(world):
    places = [(x, 0.156, z) for x in (-0.2, 0.2) for z in (-0.2, 0.2)]
    world.add_cloths(BALL, 4, pressure=2000, origin=places, pushes_bodies=True)
    board = world.add_body(Box((0.45, 0.05, 0.45)), (0, 0.362, 0), mass=4, lock_position=(True, False, True))
    crate = world.add_body(Box(0.1), (0, 0.513, 0), mass=6)
    for _ in range(90):
        run(world, 1)
        assert 0.31 < board.position[1] < 0.38 and 0.46 < crate.position[1] < 0.54
    assert np.abs(crate.velocity).max() < 0.02


def greatest_speed(world, bodies, seconds, fps=60):
    speeds = []
    for _ in range(round(seconds * fps)):
        world.step(1 / fps)
        speeds += [np.abs(body.velocity).max() for body in bodies]
    return max(speeds)


@pytest.mark.parametrize(
    ("settings", "fps"), [({"pressure": 5000}, 60), ({"pressure": 8e4, "areal_density": 2.7}, 30)]
)
def test_a_raft_settles_under_a_heavy_crate_off_its_centre(world, settings, fps):
    board, crate = add_raft(world, **settings)
    assert greatest_speed(world, (board, crate), 1, fps) < 0.8
    assert greatest_speed(world, (board, crate), 0.5, fps) < 0.12
    assert crate.position == pytest.approx((0.15, 0.455, 0.075), abs=0.04)


def test_a_raft_replays_bit_for_bit_from_a_snapshot(world):
    rafted(world)
    run(world, 3)
    snapshot, results = world.snapshot(), []
    for _ in range(2):
        run(world, 6)
        results.append([body.position.tobytes() for body in world.bodies])
        world.restore(snapshot)
    assert results[0] == results[1]


def add_mattress(world, x=0.0, half=0.6):
    return world.add_cloth(
        slab((half, 0.1, 0.4), 0.1), pressure=8000, origin=(x, 0.106, 0), pushes_bodies=True
    )


@pytest.mark.parametrize("beds", [[(0, 0.7)], [(-0.45, 0.4), (0.45, 0.4)], [(-0.45, 0.4)]])
def test_a_heavy_plank_rests_across_two_light_crates(world, beds):
    """They stand on one mattress, on two, or on one and the floor."""
    for bed in beds:
        add_mattress(world, *bed)
    halves = 0.08, 0.08 if sum(beds[-1]) > 0.5 else 0.186
    crates = [
        world.add_body(Box((0.15, half, 0.15)), (x, 0.372 - half, 0), mass=1)
        for x, half in zip((-0.45, 0.45), halves, strict=True)
    ]
    plank = world.add_body(Box((0.6, 0.02, 0.12)), (0, 0.393, 0), mass=15)
    run(world, 60)
    assert greatest_speed(world, (plank, *crates), 1) < 0.06
    assert plank.position == pytest.approx((0, 0.385, 0), abs=0.02)


@pytest.mark.parametrize("fps", [30, 144])
def test_a_thin_light_board_catches_a_crate_and_stays_when_that_is_removed(world, fps):
    add_mattress(world)
    board = world.add_body(Box((0.5, 0.02, 0.35)), (0, 0.233, 0), mass=1)
    crate = world.add_body(Box(0.1), (0.1, 0.66, 0), mass=10)
    assert greatest_speed(world, (board, crate), 1.5, fps) < 4
    assert crate.position == pytest.approx((0.1, 0.35, 0), abs=0.05)
    world.remove(crate)
    greatest_speed(world, [board], 1, fps)
    assert board.position == pytest.approx((0, 0.23, 0), abs=0.05)


def test_a_wide_load_squeezes_the_gas_no_more_than_its_energy_could(world):
    mattress = add_mattress(world)
    full, volumes = mattress.volume, []
    world.add_body(Box((0.5, 0.05, 0.35)), (0, 0.56, 0), mass=20)
    for _ in range(100):
        world.step(1 / 240)
        volumes.append(mattress.volume)
    most = np.sqrt(2 * 20 * 9.81 * 0.33 / (109_325 * full))
    assert 0.4 * most < 1 - min(volumes) / full < most


def test_a_balloon_falls_asleep(world):
    ball = world.add_cloth(BALL, pressure=1000, origin=(0, 0.16, 0), sleep_speed=0.03, damping=3)
    run(world, 260)
    assert ball.asleep


def test_more_pressure_gives_way_less(world):
    places = np.array([(0, 0.156, 0), (1, 0.156, 0)])
    world.add_cloths(BALL, 2, pressure=[1000, 20_000], origin=places, pushes_bodies=True)
    boards = world.add_bodies(Box((0.3, 0.05, 0.3)), places + (0, 0.21, 0), mass=10, lock_rotation=True)
    run(world, 45)
    soft, hard = 0.36 - boards.positions[:, 1]
    assert 0 < 2 * hard < soft


@pytest.mark.parametrize("settings", [{"material": "denim"}, {"contact": "surface"}, {"frequency": 600}])
def test_it_holds_its_gas_with_other_features(world, settings):
    ball = world.add_cloth(BALL, pressure=500, origin=(0, 0.2, 0), **settings)
    full = ball.volume
    run(world, 30)
    assert ball.volume == pytest.approx(full, rel=0.01)
    assert np.ptp(ball.positions[:, 1]) > 0.27


@pytest.mark.parametrize("by", ["a cut", "pumping"])
def test_a_balloon_bursts_and_reset_fills_it_again(world, by):
    balls = world.add_cloths(BALL, 2, pressure=1000, origin=[(0, 0.16, 0), (2, 0.16, 0)], tear_strain=0.3)
    full = balls.volume[0]
    run(world, 10)
    assert balls.topology_version.tolist() == [0, 0]
    if by == "a cut":
        balls[0].cut(*across(0.2, -0.2, -0.13))
    else:
        balls[0].pressure = 10_000
    run(world, 2)
    assert balls.volume == pytest.approx([0, full], rel=0.01)
    assert balls[0].vertex_count > 162 + 15 and np.ptp(balls[0].positions[:, 0]) > 0.32
    run(world, 70)
    assert balls[0].world_positions[:, 1].max() < 0.2
    balls.pressure = 1000
    balls.reset()
    run(world, 20)
    assert balls.volume == pytest.approx([full, full], rel=0.01)


def test_pressure_needs_one_closed_piece_with_room_inside(world):
    points, faces = ball_mesh(0.1, 1)
    fin = np.vstack([faces, [(*faces[0, :2], len(points)), (*faces[0, :2], len(points) + 1)]])
    fin = np.vstack([fin, [(end, len(points), len(points) + 1) for end in faces[0, :2]]])
    refused = {
        "is open: 8 edges": Fabric.grid(3, 3),
        "is open: 3 edges": Fabric.from_mesh(points, faces[1:]),
        "in 2 pieces": Fabric.from_mesh([*points, *points + 1], [*faces, *faces + len(points)]),
        "more than two faces": Fabric.from_mesh([*points, (1, 0, 0), (0, 1, 1)], fin),
        "is flat": Fabric.from_mesh(points * (1, 2e-4, 1), faces, weld=False),
    }
    for message, fabric in refused.items():
        with pytest.raises(ValueError, match=message):
            world.add_cloth(fabric, pressure=100)
    sheet = world.add_cloth(Fabric.grid(3, 3))
    with pytest.raises(ValueError, match="closed fabric"):
        sheet.pressure = 100
    assert (len(world.cloths), sheet.pressure, sheet.frequency) == (1, 0, 300)
