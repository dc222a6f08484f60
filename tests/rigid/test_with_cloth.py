import numpy as np
import pytest

from support.cloth import distances, run, sheet_by_its_corners, spoil_velocities, turned
from treadle import Box, Capsule, ConvexHull, Fabric, Skin, Sphere, TriangleMesh, World
from treadle.base.rotations import inverse, rotate

SHEET = Fabric.grid(20, 20)
BLOCK = Box(0.25)


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def deepest(world, cloth):
    return -world.overlaps(Sphere(1e-4), cloth.world_positions, margin=1)["distance"].min()


@pytest.mark.parametrize(
    "shape",
    [
        Sphere(0.25),
        Capsule(0.15, 0.1),
        BLOCK,
        ConvexHull(BLOCK.vertices),
        TriangleMesh(BLOCK.vertices, BLOCK.triangles),
    ],
    ids=repr,
)
def test_cloth_drapes_over_a_body_and_lies_on_the_plane(world, shape):
    world.add_plane()
    world.add_body(shape, (30, 0.25, 0), rotation=turned(30))
    cloth = world.add_cloth(SHEET, origin=(30, 0.8, 0), rotation=turned(10), damping=2)
    run(world, 90)
    assert 0.45 < cloth.world_positions[:, 1].max() < 0.56
    assert cloth.world_positions[:, 1].min() < 0.25
    assert deepest(world, cloth) < 1e-3


def test_one_way_leaves_the_bodies_bit_identical(device):
    def thrown(with_cloth):
        with World(device) as world:
            world.add_plane(offset=1.2)
            balls = world.add_bodies(Sphere(0.12), [(0, 0, -1), (0.1, 0.1, -1.5)], velocities=(0, 1, 8))
            if with_cloth:
                curtain = world.add_cloth(Fabric.grid(20, 20, pinned="top", plane="xy"))
            pushed = max(world.step(1 / 60) and with_cloth and curtain.bounds[1, 2] for _ in range(40))
            return pushed, balls.positions.tobytes(), balls.rotations.tobytes()

    pushed, *paths = thrown(True)
    assert pushed > 0.3
    assert paths == list(thrown(False)[1:])


@pytest.mark.parametrize("steps", [[1 / 60], [0.016, 0.017], [1 / 30]])
@pytest.mark.parametrize(("mass", "height", "frequency"), [(1, 0.3, 900), (1, -0.1, 300), (0.01, 0.3, 300)])
def test_a_ball_comes_to_rest_in_a_hammock(world, mass, height, frequency, steps):
    grid = Fabric.grid(24, 24, size=(1.0, 1.6))
    ends = np.abs(grid.vertices[:, 2]) > 0.79
    slung = grid.vertices * (1, 1, 0.85) - np.outer(0.5 - np.abs(grid.vertices[:, 0]), (0, 0.3, 0))
    hammock = world.add_cloth(
        Fabric.grid(24, 24, size=(1.0, 1.6), pinned=ends),
        positions=slung,
        pushes_bodies=True,
        damping=3,
        frequency=frequency,
    )
    ball = world.add_body(
        Sphere(0.15), (0.03, height, 0.05), mass=mass, angular_damping=2, linear_damping=0.5
    )
    for _ in range(round(10 / sum(steps))):
        for dt in steps:
            world.step(dt)
    rested = ball.position
    assert np.linalg.norm(ball.velocity) < 0.02
    assert -0.6 < rested[1] < 0
    assert distances(hammock.positions, rested).min() == pytest.approx(0.155, abs=0.01)
    run(world, 30, steps[0])
    assert distances(ball.position, rested) < 0.005
    world.remove(hammock)
    run(world, 30)
    assert ball.position[1] < rested[1] - 1


@pytest.mark.parametrize(
    ("side", "shape", "mass"),
    [
        (16, Box(0.1), 1),
        (32, Box(0.1), 1),
        (16, Capsule(0.08, 0.1), 1),
        (32, Sphere(0.15), 1),
        (24, Box(0.1), 10),
    ],
    ids=repr,
)
def test_a_sheet_catches_a_body_many_times_its_weight(world, side, shape, mass):
    sheet = sheet_by_its_corners(world, side)
    body = world.add_body(shape, (0.02, 0.4, 0.01), mass=mass, sleep_speed=0)
    assert min(world.step(1 / 60) and body.position[1] for _ in range(300)) > -0.3
    assert sheet.bounds[0, 1] < body.position[1] - 0.05
    assert np.linalg.norm(body.velocity) < 0.02
    assert np.linalg.norm(body.angular_velocity) < 0.2


def test_a_body_at_rest_on_cloth_has_no_velocity(world):
    sheet_by_its_corners(world, 12).damping = 10
    body = world.add_body(Box(0.2), (0, 0.2, 0), mass=0.5, sleep_speed=0, linear_damping=3)
    run(world, 150)
    assert abs(body.velocity[1]) < 0.002


def test_a_sheet_bears_its_load_while_it_is_lifted(world):
    sheet = sheet_by_its_corners(world, 24)
    crane = world.add_body(Sphere(0.01), (0, 2, 0), kind="kinematic")
    sheet.pin_to(crane)
    body = world.add_body(Box(0.1), (0.02, 0.12, 0.01), mass=5)
    for frame in range(150):
        crane.velocity = np.clip(frame / 30 - 1, 0, 1) * np.array([1, 2, 0])
        run(world, 1)
    assert distances(body.position, crane.position - (0, 2.1, 0)) < 0.15


@pytest.mark.parametrize("by", ["pin_targets", "bones"])
def test_a_sheet_bears_its_load_while_its_pins_are_raised(world, by):
    sheet = sheet_by_its_corners(world, 24)
    if by == "bones":
        sheet.skin = Skin(np.zeros((576, 1), int), np.ones((576, 1)))
    body = world.add_body(Box(0.12), (0, 0.14, 0), mass=3)
    lift = np.eye(4)
    for frame in range(200):
        lift[1, 3] = max(frame - 60, 0) / 120
        setattr(sheet, by, [lift] if by == "bones" else sheet.fabric.vertices + lift[:3, 3])
        run(world, 1)
    assert 0 < body.position[1] - lift[1, 3] < 0.07


@pytest.mark.parametrize(("shape", "mass"), [(Sphere(0.1), 0.01), (Sphere(0.1), 1), (BLOCK, 5)], ids=repr)
def test_a_parachute_falls_at_the_speed_where_drag_meets_the_weight(world, shape, mass):
    canopy = world.add_cloth(Fabric.grid(16, 16, 2.0), pushes_bodies=True, damping=0)
    load = world.add_body(shape, (0, -1, 0), mass=mass)
    canopy.pin_to(load, [0, 15, 240, 255])
    run(world, 240)
    drag_at_unit_speed = 0.5 * canopy.air_density * canopy.drag * 4
    assert -load.velocity[1] == pytest.approx(
        np.sqrt((mass + canopy.mass) * 9.81 / drag_at_unit_speed), rel=0.1
    )


@pytest.mark.parametrize(("mass", "error"), [(2, 0.02), (0.2, 0.25)])
def test_a_force_tows_a_body_and_its_banner_as_one_mass(world, mass, error):
    world.gravity = (0, 0, 0)
    banner = world.add_cloth(Fabric.grid(12, 12, pinned="back"), pushes_bodies=True, damping=0, drag=0)
    rod = world.add_body(Box((0.5, 0.02, 0.02)), (0, 0, -0.55), mass=mass)
    banner.pin_to(rod)
    for _ in range(60):
        rod.apply_force((0, 0, -(mass + banner.mass)))
        run(world, 1)
    assert rod.velocity[2] == pytest.approx(-1, rel=error)


def test_a_cloth_that_fails_pushes_no_body(world):
    world.gravity = (0, 0, 0)
    cloth, body = world.add_cloth(SHEET, pushes_bodies=True), world.add_body(Box(0.1), (0, -0.2, 0))
    cloth.pin_to(body, [70])
    run(world, 2)
    spoil_velocities(world, cloth)
    with pytest.warns(RuntimeWarning, match="non-finite"):
        run(world, 5)
    assert body.position == pytest.approx((0, -0.2, 0), abs=1e-4)


def test_a_body_stays_finite_under_any_pull(world):
    cloth, body = world.add_cloth(SHEET, pushes_bodies=True), world.add_body(Box(0.1), (0, -0.2, 0))
    cloth.pin_to(body, [70])
    cloth.positions = np.random.default_rng(0).uniform(-1e8, 1e8, (400, 3))
    run(world, 30)
    assert np.isfinite([*body.position, *body.rotation]).all()


@pytest.mark.parametrize(("mass", "load"), [(0.2, 0.01), (5, 1)])
def test_a_sheet_and_its_load_hang_still_from_a_body_on_a_joint(world, mass, load):
    frame = world.add_body(Box((0.5, 0.02, 0.5)), (0, 1, 0), mass=mass)
    world.add_joint("ball", frame, anchor=(0, 2, 0))
    sheet_by_its_corners(world, 24).pin_to(frame)
    body = world.add_body(Box(0.1), (0.02, 0.12, 0), mass=load)
    run(world, 150)
    assert distances(frame.position, (0, 1, 0)) < 0.05
    assert distances(body.position, (0, 0, 0)) < 0.2


@pytest.mark.parametrize(("mass", "kept"), [(1, 0.5), (10, 0.85), (100, 0.95)])
def test_a_fast_ball_brushes_a_curtain_aside(world, mass, kept):
    world.add_cloth(Fabric.grid(20, 20, pinned="top", plane="xy"), pushes_bodies=True)
    ball = world.add_body(Sphere(0.15), (0.02, -0.1, -0.3), mass=mass, velocity=(0, 0, 8), gravity_scale=0)
    run(world, 40)
    assert 8 * kept < ball.velocity[2] < 8


def test_free_cloth_bears_no_weight(world):
    cloth = world.add_cloth(SHEET, pushes_bodies=True, mass=0.5, damping=0, drag=0)
    ball = world.add_body(Sphere(0.2), (0, 0.3, 0), mass=1, velocity=(0, -3, 0))
    run(world, 30)
    momentum = ball.velocity[1] + 0.5 * cloth.velocities[:, 1].mean()
    assert momentum == pytest.approx(-3 - 1.5 * 9.81 / 2, rel=0.02)


def test_two_way_contact_keeps_momentum(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(SHEET, pushes_bodies=True, mass=0.5, damping=0, drag=0)
        ball = world.add_body(Sphere(0.2), (0, 0.4, 0), mass=1, velocity=(0, -2, 0))
        run(world, 40)
        assert ball.velocity[1] > -1.7
        assert ball.velocity[1] + 0.5 * cloth.velocities[:, 1].mean() == pytest.approx(-2, rel=0.02)


def test_pins_follow_their_bodies(world):
    flag = world.add_cloth(
        Fabric.grid(10, 10, plane="xy", pinned="left"), origin=(1, 2, 3), rotation=turned(40)
    )
    pole = world.add_body(
        Box(0.02), (0.5, 1, 3), kind="kinematic", velocity=(1, 0, 0), angular_velocity=(0, 1, 0)
    )
    kite = world.add_body(Sphere(0.01), flag.world_positions[9], kind="kinematic", velocity=(1, 0, 0))
    arms = flag.world_positions[::10] - pole.position
    flag.pin_to(pole)
    flag.pin_to(kite, [9])
    for _ in range(30):
        run(world, 1)
        assert (
            distances(rotate(inverse(pole.rotation), flag.world_positions[::10] - pole.position), arms).max()
            < 1e-4
        )
        assert distances(flag.world_positions[9], kite.position) < 1e-4
    left = flag.positions[flag.pinned]
    world.remove(pole)
    world.add_body(Sphere(0.1), (9, 9, 9))  # in its slot
    flag.pin_to(None, [9])
    run(world, 5)
    assert np.array_equal(flag.positions[flag.pinned], left)


@pytest.mark.parametrize("pushes", [False, True])
def test_a_weight_hangs_from_cloth_that_pushes(world, pushes):
    strip = world.add_cloth(Fabric.grid(8, 8, 0.5, plane="xy", pinned="top"), pushes_bodies=pushes, damping=3)
    weight = world.add_body(Box((0.25, 0.02, 0.02)), (0, -0.28, 0), mass=0.2)
    strip.pin_to(weight, "bottom")
    run(world, 120)
    assert (
        (weight.position[1] > -0.31 and abs(weight.velocity[1]) < 0.02)
        if pushes
        else weight.position[1] < -10
    )


def test_sleeping_cloth_wakes_for_a_moving_or_a_removed_body(world):
    world.add_plane()
    table = world.add_body(Box((0.6, 0.1, 0.6)), (0, 0.1, 0))
    cloth = world.add_cloth(SHEET, origin=(0, 0.21, 0), sleep_speed=0.02, damping=4)
    for change, height in (
        (lambda: table.apply_impulse((0, 3 * table.mass, 0)), 0.4),
        (lambda: world.remove(table), 0.005),
    ):
        run(world, 180)
        assert cloth.asleep
        change()
        run(world, 20)
        assert cloth.world_positions[:, 1].mean() == pytest.approx(height, abs=0.3 * (height > 0.1) + 0.01)
        assert not cloth.asleep


def test_layers_hold_for_cloth_and_a_large_one_finds_its_few_among_many(world):
    places = np.column_stack([np.arange(5000) - 4500, np.full(5000, -0.3), np.zeros(5000)])
    world.add_bodies(Box((0.5, 0.2, 0.6)), places, kind="static", collision_group=2)
    small = world.add_cloths(SHEET, 2, origin=[(-3, 0, 0), (3, 0, 0)], collision_mask=[1, 2])
    large = world.add_cloth(Fabric.grid(130, 130, 0.8), drag=0)
    run(world, 15)
    assert small.bounds[:, 1, 1].tolist() == [pytest.approx(-0.27, abs=0.05), pytest.approx(-0.095, abs=0.01)]
    assert large.bounds[:, 1] == pytest.approx(-0.095, abs=0.003)


def test_both_solvers_pass_the_same_gates_on_their_own_streams(world):
    world.add_cloth(SHEET)
    world.add_body(BLOCK)
    run(world, 2)
    graph = world.frame_graph()
    assert set(graph.successors("dispatcher.pre_launch")) == {"cloth.kernel", "rigid.kernel"}
    assert set(graph.successors("dispatcher.post_launch")) == {"cloth.end_frame", "rigid.end_frame"}
    assert graph.nodes["rigid.kernel"]["stream"] == f"{world.device} rigid"


def test_a_bad_pinning_is_refused():
    with World("cpu") as world, World("cpu") as other:
        cloth, body = world.add_cloth(SHEET), world.add_body(BLOCK)
        with pytest.raises(ValueError, match="vertices must name some"):
            cloth.pin_to(body)
        with pytest.raises(ValueError, match="another world"):
            cloth.pin_to(other.add_body(BLOCK), "left")
        with pytest.raises(TypeError, match="one Body"):
            cloth.pin_to(world.add_bodies(BLOCK, np.eye(3)), "left")
        assert not cloth.pinned.any()
