import numpy as np
import pytest

from support.tears import BALL
from support.touching import add_floor, add_hammock, add_loose_rope, ball, cube, run, top_speed
from treadle import Fabric, World


@pytest.fixture
def world(device):
    with World(device=device) as made:
        yield made


def height_over(cloth, points):
    """From the middle of its surface."""
    starts = points + (0, 1, 0)
    return cloth.cast_rays(starts, np.broadcast_to((0, -1, 0), starts.shape))["distance"] - 1


@pytest.mark.parametrize(("radius", "height", "fps"), [(0.01, 0.1, 60), (0.002, 2, 60), (0.015, 0.3, 30)])
def test_a_rope_comes_to_rest_on_a_sheet(world, radius, height, fps):
    sheet, rope = add_hammock(world), add_loose_rope(world, height, radius=radius)
    run(world, 3, fps)
    gaps = height_over(sheet, rope.positions)
    assert radius < gaps.min() < radius + 1.1 * sheet.thickness
    for _ in range(2 * fps):
        world.step(1 / fps)
        assert top_speed(rope) < 0.1


def test_a_rope_dents_a_sheet_in_its_local_frame(world):
    turned = {"origin": (50, 0, 0), "rotation": (0, np.sqrt(0.5), 0, np.sqrt(0.5))}
    bare, loaded = add_hammock(world), add_hammock(world, **turned)
    rope = world.add_rope(np.linspace((49.8, 0.05, 0.1), (50.2, 0.05, 0.1), 9), 0.02)
    run(world, 2)
    assert loaded.positions[:, 1].min() < bare.positions[:, 1].min() - 0.01
    assert 0.02 < height_over(loaded, rope.positions).min() < 0.026


@pytest.mark.parametrize(("density", "height"), [(30, 2.0), (1000, 0.3)])
def test_a_hammock_catches_a_soft_ball(world, density, height):
    hammock = add_hammock(world, 12)
    soft = world.add_soft_body(*ball(0.12, (0.02, height, 0.01)), density=density, resolution=3)
    run(world, 2.5)
    assert 0.08 < height_over(hammock, soft.centre_of_mass[None])[0] < 0.15
    assert abs(soft.velocity[1]) < 0.25


@pytest.mark.parametrize(
    ("radius", "friction", "stays"), [(0.004, 0.5, True), (0.06, 0.5, True), (0.06, 0, False)]
)
def test_friction_keeps_uneven_washing_on_its_line(world, radius, friction, stays):
    line = world.add_rope(np.linspace((-1, 0, 0), (1, 0, 0), 9), radius, pinned=[0, -1], friction=friction)
    washing = world.add_cloth(Fabric.grid(14, 14, 1.0), origin=(0, 0.1, 0.08))
    run(world, 3)
    assert (washing.world_positions[:, 1].max() > line.positions[:, 1].min()) == stays


def test_a_cloth_and_a_rope_stay_on_soft_bodies(world):
    add_floor(world)
    blocks = world.add_soft_bodies(*cube(0.2), [(0, 0.2, 0), (2, 0.2, 0)], resolution=3, density=200)
    cloth = world.add_cloth(Fabric.grid(13, 13, 0.7), origin=(0, 0.7, 0))
    rope = world.add_rope(np.linspace((1.7, 0.7, 0), (2.3, 0.7, 0.05), 13))
    run(world, 1.5)
    tops = blocks.bounds[:, 1, 1]
    assert cloth.world_positions[13 * 13 // 2] == pytest.approx((0, tops[0] + 0.005, 0), abs=0.015)
    assert rope.positions[6] == pytest.approx((2, tops[1] + 0.01, 0.025), abs=0.015)


def test_a_stack_of_soft_bodies_stands(world):
    add_floor(world)
    offsets = [(0.01 * (level % 2), 0.1 + 0.21 * level, 0) for level in range(3)]
    stack = world.add_soft_bodies(*cube(0.1), offsets, resolution=3, youngs_modulus=5e5)
    run(world, 3)
    assert stack.asleep.all()
    assert stack.centre_of_mass == pytest.approx(
        np.array(offsets) * (1, 0, 1) + [[0, y, 0] for y in (0.1, 0.3, 0.5)], abs=0.015
    )


def test_a_heap_of_soft_bodies_falls_asleep(world):
    add_floor(world)
    offsets = [(-0.12, 0.1, 0), (0.12, 0.1, 0.02), (0, 0.31, 0), (0.03, 0.52, 0.03)]
    heap = world.add_soft_bodies(*cube(0.1), offsets, resolution=3)
    run(world, 4)
    assert heap.asleep.all()
    assert heap.centre_of_mass[-1, 1] > 0.45


def test_a_cloth_lies_smoothly_on_a_soft_ball(world):
    """The ball's hide has thin faces that are turned inwards."""
    add_floor(world)
    soft = world.add_soft_body(*ball(0.2, (0, 0.2, 0)), resolution=4)
    cloth = world.add_cloth(Fabric.grid(16, 16, 0.7), origin=(0, 0.45, 0))
    run(world, 1.5)
    for _ in range(15):
        world.step(1 / 60)
        assert top_speed(cloth) < 0.8
    assert np.linalg.norm(cloth.world_positions - soft.centre_of_mass, axis=1).min() > 0.19


@pytest.mark.parametrize("fps", [30, 60])
def test_a_heavy_ball_sleeps_in_a_hammock_and_hardly_stretches_it(world, fps):
    hammock = add_hammock(world)
    soft = world.add_soft_body(*ball(0.12, (0.02, 0.17, 0.01)), resolution=3)
    run(world, 3.5, fps)
    assert soft.asleep and top_speed(hammock) < 0.02
    sides = np.linalg.norm(np.diff(hammock.positions.reshape(14, 14, 3), axis=0), axis=-1)
    assert sides.max() < 1.03 / 13


@pytest.mark.parametrize("rates", [(144, 144), (57, 63), (45, 90)])
def test_loads_sleep_at_the_same_height_whatever_the_frames(world, rates):
    add_hammock(world, 10)
    soft = world.add_soft_body(*ball(0.12, (0.02, 0.13, 0.01)), resolution=3)
    add_floor(world).position = 0, -1, 0
    heap = world.add_soft_bodies(*cube(0.1), [(2, -0.9, 0), (2.02, -0.69, 0.03)], resolution=2)
    random, seconds = np.random.default_rng(0), 0.0
    while seconds < 8 and not (soft.asleep and heap.asleep.all()):
        world.step(dt := 1 / random.uniform(*rates))
        seconds += dt
    assert seconds < 8 and soft.centre_of_mass[1] == pytest.approx(-0.197, abs=0.008)


@pytest.mark.parametrize("fps", [30, 60])
def test_a_balloon_on_a_string_keeps_its_volume_and_turns_upright(world, fps):
    balloon = world.add_cloth(BALL, pressure=2000, gravity_scale=-1)
    knot, full = BALL.vertices[:, 0].argmax(), balloon.volume
    string = world.add_rope(np.linspace((0.15, 0, 0), (0.15, -1, 0), 8), 0.002, pinned=[-1])
    string.attach(balloon, [0], vertices=knot)
    for _ in range(2 * fps):
        world.step(1 / fps)
        assert balloon.volume == pytest.approx(full, rel=0.005)
    assert balloon.positions[:, 1].mean() > balloon.positions[knot, 1] + 0.1


def add_framed_sheet(world, side):
    rim = np.abs(Fabric.grid(side, side, 2.0).vertices).max(axis=1) > 0.99
    return world.add_cloth(Fabric.grid(side, side, 2.0, pinned=rim))


@pytest.mark.parametrize(("side", "speed"), [(4, 0), (4, 10), (8, 20)])
def test_a_sheet_that_is_coarser_than_a_soft_ball_does_not_draw_it_in(world, side, speed):
    sheet = add_framed_sheet(world, side)
    soft = world.add_soft_body(*ball(0.11, (0.1, 0.15, 0.2)), density=80, resolution=3)
    soft.velocities = 0, -speed, 0
    run(world, 0.6)
    heights = height_over(sheet, soft.positions * (1, 0, 1)) + soft.positions[:, 1]
    assert heights.min() > 0 and np.ptp(heights) == pytest.approx(0.22, abs=0.03)


@pytest.mark.parametrize("side", [4, 16])
def test_a_thin_mat_lies_on_a_sheet_uncrushed(world, side):
    sheet, (points, faces) = add_framed_sheet(world, side), cube(1)
    mat = world.add_soft_body(points * (0.25, 0.02, 0.2) + (0, 0.1, 0), faces, density=300, resolution=5)
    run(world, 1)
    assert np.sort(height_over(sheet, mat.positions)) == pytest.approx([0.005] * 4 + [0.045] * 4, abs=0.004)


def test_a_mattress_bears_a_soft_body(world):
    add_floor(world)
    points, faces = cube(1)
    skin = Fabric.from_mesh(points * (0.4, 0.1, 0.3), faces, spacing=0.1)
    mattress = world.add_cloth(skin, pressure=3000, origin=(0, 0.106, 0))
    full = mattress.volume
    block = world.add_soft_body(*cube(0.12, (0, 0.34, 0)), resolution=3, density=100)
    run(world, 2)
    assert block.centre_of_mass[1] == pytest.approx(0.33, abs=0.01)
    assert mattress.volume == pytest.approx(full, rel=0.01) and top_speed(block) < 0.05


def test_a_profile_has_the_stages_of_a_meeting(world):
    add_hammock(world), add_loose_rope(world, 0.015)
    with world.profile(stages=True) as profile:
        run(world, 0.1)
    nodes = [profile.graph().nodes[f"{name}.kernel"] for name in ("cloth", "ropes")]
    for stage in ("meeting hand-over", "meeting search", "meeting substeps"):
        assert sum(node["stages"].get(stage, 0) for node in nodes) > 0
    assert max(node["counts"].get("meeting points", 0) for node in nodes) == 14 * 14 + 13


def test_soft_bodies_keep_their_momentum(world):
    world.gravity = 0, 0, 0
    pair = world.add_soft_bodies(*cube(0.1), [(0, 0, 0), (0.4, 0.03, 0)], resolution=3, density=[100, 1000])
    pair[0].velocities = 6, 0, 0
    run(world, 0.3)
    assert pair.mass @ pair.velocity == pytest.approx((6 * pair.mass[0], 0, 0), abs=0.05)
    assert pair.velocity[0, 0] < pair.velocity[1, 0]


def test_what_is_masked_or_apart_moves_as_if_it_were_alone(device):
    results = []
    for has_sheet in (False, True):
        with World(device=device) as world:
            if has_sheet:
                add_hammock(world, collision_group=2)
            masked = add_loose_rope(world, collision_mask=1, touch_ropes=has_sheet)
            apart = add_loose_rope(world, -1, touch_ropes=has_sheet)
            run(world, 0.5)
            results.append((masked.positions.tobytes(), apart.positions.tobytes()))
            assert (world._runtime.site.coupling.meeting is not None) == has_sheet
    assert results[0] == results[1]


def test_a_sleeping_sheet_wakes_and_a_sleeping_rope_falls_when_it_goes(world):
    sheet = add_hammock(world, sleep_speed=0.1)
    run(world, 3)
    assert sheet.asleep
    rope = add_loose_rope(world, sleep_speed=0.1)
    run(world, 0.3)
    assert not sheet.asleep
    run(world, 4)
    assert sheet.asleep
    assert rope.asleep
    assert height_over(sheet, rope.positions).min() > 0.01
    world.remove(sheet)
    run(world, 0.5)
    assert rope.positions[:, 1].max() < -1
