import numpy as np
import pytest

from treadle import Box, Fabric, Sphere, Wheel, World
from treadle.apps.scenes import showcase
from treadle.core.handle import handle_drawn_as

FLOOR = [(0, 1, 0, 0.01)]


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def drag(world, item, start, way, dt=1 / 60, hold=1.0):
    """Moves the hand in half a second, and holds it there. Returns the grip, and how far short it falls."""
    start = np.array(start, float)
    grip = item._grip(start)
    for frame in range(round((0.5 + hold) / dt)):
        target = start + np.multiply(way, min((frame + 1) * dt / 0.5, 1))
        held = grip.pull(target, dt)
        world.step(dt)
    return grip, np.linalg.norm(held - target)


@pytest.mark.parametrize(("size", "dt"), [(0.1, 1 / 60), (1, 1 / 30), (1, 1 / 120), (10, 1 / 60)])
def test_a_loose_cloth_is_lifted_whole(world, size, dt):
    cloth = world.add_cloth(Fabric.grid(16, 16, size=size), planes=FLOOR)
    _, short = drag(world, cloth, (0.2 * size, 0, 0.4 * size), (0, 1.5 * size, 0), dt, hold=2)
    assert short < 0.03 * size
    assert cloth.bounds[0, 1] > 0.3 * size
    assert cloth.strain().max() < 0.2


@pytest.mark.parametrize("dt", [1 / 30, 1 / 120])
@pytest.mark.parametrize("contact", ["particles", "surface"])
def test_a_cloth_is_not_pulled_through_the_floor(world, dt, contact):
    cloth = world.add_cloth(Fabric.grid(10, 10), planes=FLOOR, contact=contact)
    drag(world, cloth, (0.2, 0, 0.4), (1, -2, 0), dt)
    assert cloth.bounds[0, 1] > -0.015
    assert np.abs(cloth.velocities).max() < 3


def test_a_cloth_keeps_its_pins_and_its_settings(world):
    fabric = Fabric.grid(12, 12, plane="xy", pinned="top")
    targets = fabric.vertices[fabric.pinned] + np.float32([0, 0, 0.01])
    spheres = np.c_[fabric.vertices, np.full(144, 5)]
    cloth = world.add_cloth(fabric, pin_targets=targets, motion_constraints=spheres, motion_stiffness=0.7)
    before = cloth.motion_constraints, cloth.motion_stiffness, cloth.pinned, cloth.pin_targets
    grip, _ = drag(world, cloth, (0, -0.5, 0), (0, 0, 500))
    assert cloth.bounds[1, 2] == pytest.approx(1, abs=0.05)
    assert cloth.strain().max() < 0.1
    np.testing.assert_allclose(cloth.positions[fabric.pinned], targets, atol=1e-6)
    grip.release()
    np.testing.assert_equal(
        (cloth.motion_constraints, cloth.motion_stiffness, cloth.pinned, cloth.pin_targets), before
    )


def test_one_sleeping_cloth_of_a_batch_is_dragged_in_its_own_frame(world):
    origins = np.array([(1e7, 0, 0), (1e7, 0, 3)])
    batch = world.add_cloths(Fabric.grid(8, 8), 2, planes=FLOOR, origin=origins, rotation=(0, 1, 0, 1))
    batch.sleep()
    world.step(1 / 60)
    grip, short = drag(world, batch[1], origins[1] + (0.5, 0, 0.5), (1, 0.5, 0))
    assert short < 0.02
    assert batch.asleep.tolist() == [True, False]
    grip.release()
    assert not batch[1].motion_constraints.size


@pytest.mark.parametrize(("mass", "half"), [(0.01, 0.05), (1e5, 1)])
def test_a_sleeping_body_of_any_mass_is_lifted_and_dropped(world, mass, half):
    world.add_plane()
    body = world.add_body(Box(half), (0, half, 0), mass=mass, angular_damping=0.25)
    for _ in range(45):
        world.step(1 / 60)
    assert body.asleep
    grip, short = drag(world, body, (half, 2 * half, half), (1, 4, 0))
    assert short < 0.05
    grip.release()
    assert (world.joints, body.angular_damping) == ([], 0.25)
    for _ in range(20):
        world.step(1 / 60)
    assert body.velocity[1] < -2


def test_a_body_stops_at_a_thin_wall(world):
    world.add_body(Box((0.01, 5, 5)), (1, 0, 0), kind="static")
    body = world.add_body(Sphere(0.1))
    drag(world, body, (0, 0, 0), (50, 0, 0))
    assert body.position[0] == pytest.approx(0.89, abs=0.01)


def test_a_body_is_thrown_at_the_hands_speed(world):
    body = world.add_body(Sphere(0.1))
    drag(world, body, (0, 0, 0), (3, 0, 0), hold=0)[0].release()
    world.step(1 / 60)
    assert body.velocity[0] == pytest.approx(6, rel=0.1)


def test_a_light_body_lifts_what_is_joined_to_it(world):
    world.add_plane()
    chain = world.add_bodies(Sphere(0.1), [(0.25 * i, 0.1, 0) for i in range(4)], mass=[0.5, 3, 20, 40])
    joints = [
        world.add_joint("ball", chain[i], chain[i + 1], anchor=(0.25 * i + 0.12, 0.1, 0)) for i in range(3)
    ]
    grip, short = drag(world, chain[0], (0, 0.2, 0), (0, 3, 0))
    assert short < 0.15
    assert max(np.abs(joint.coordinates[:3]).max() for joint in joints) < 0.005
    grip.release()
    assert world.joints == joints


def test_what_cannot_move_gives_no_grip(world):
    items = [world.add_body(Box(1), kind=kind) for kind in ("static", "kinematic")]
    items += [
        world.add_cloth(Fabric.grid(2, 2), **each) for each in ({"enabled": False}, {"pinned": [0, 1, 2, 3]})
    ]
    assert [item._grip(np.zeros(3)) for item in items] == [None] * 4


@pytest.mark.parametrize("seed", [1, 10, 15])
def test_a_cape_that_is_yanked_at_its_wearer_recovers(world, seed):
    showcase.character(world)
    cape = world.cloths[0]
    world.step(1 / 60)
    start = cape.world_positions[-3] - cape.origin
    grip, worst = cape._grip(start + cape.origin), 0
    for way in np.random.default_rng(seed).normal(0, 2, (6, 3)).repeat(10, axis=0):
        grip.pull(cape.origin + start + way, 1 / 60)
        world.step(1 / 60)
        worst = max(worst, np.abs(cape.velocities).max())
    grip.release()
    for _ in range(30):
        world.step(1 / 60)
    assert worst < 40
    assert cape.strain().max() < 0.3


def test_all_that_moves_in_a_drawing_leads_back_to_its_handle(world):
    cloths = world.add_cloths(Fabric.grid(2, 2), 2)
    chassis = world.add_body(Box(1))
    world.add_vehicle(chassis, [Wheel((x, -1, z), 0.3) for x in (-1, 1) for z in (-1, 1)])
    drawn = world._runtime.drawables(live=True)
    assert handle_drawn_as(world._runtime, drawn.meshes[0].key, 1) == cloths[1]
    assert [handle_drawn_as(world._runtime, each.key, int(each.ids[0])) for each in drawn.instances] == [
        chassis
    ] * 5
