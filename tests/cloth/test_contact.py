import numpy as np
import pytest

from support.cloth import distances, placed, run
from treadle import Fabric, World
from treadle.apps import scenes

FLOOR = [(0, 1, 0, 0)]


def slide(device, degrees, seconds):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    tilt = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    fabric = placed(Fabric.grid(8, 8, size=0.25), rotation=tilt)
    with World(device) as world:
        patch = world.add_cloth(
            fabric, **{**scenes.STRIPPED, "friction": 0.5}, planes=[(-sine, cosine, 0, 0)]
        )
        run(world, 60 * seconds)
        return distances(patch.positions, fabric.vertices)


def test_friction_sticks_below_the_slip_angle(device):
    assert slide(device, 20, 10).max() < 1e-3


def test_friction_slides_above_it(device):
    np.testing.assert_allclose(slide(device, 35, 1), 0.80, rtol=0.05)


@pytest.mark.parametrize(
    "collider",
    [
        {"spheres": [(0, 0.02, -0.5, 0.2)]},
        {"capsules": [[(-0.6, 0.02, -0.5, 0.1), (0.6, 0.02, -0.5, 0.05)]]},
        {"planes": [(0, 0, 1, 0.45)]},
    ],
    ids=lambda collider: next(iter(collider)),
)
def test_colliders_never_move_pins(device, collider):
    with World(device) as world:
        cape = world.add_cloth(scenes.cape_fabric(), **collider)
        run(world, 60)
        assert np.array_equal(cape.positions[:32], cape.fabric.vertices[:32])
        assert not cape.velocities[:32].any()
        assert np.isfinite(cape.positions).all()


def gaps_to_spheres(points, spheres):
    return (distances(points[:, None], spheres[:, :3]) - spheres[:, 3]).min(axis=1)


@pytest.mark.parametrize(
    "ends",
    [
        [(-0.4, -0.35, 0, 0.3), (0.5, -0.1, 0.1, 0.03)],
        [(0, -0.35, 0, 0.3), (0.05, -0.3, 0, 0.1)],
        [(0.05, -0.3, 0, 0.1), (0, -0.35, 0, 0.3)],
        [(0, -0.35, 0, 0.3), (0, -0.35, 0, 0.3)],
    ],
    ids=["tapered", "first swallows second", "second swallows first", "no length"],
)
def test_cloth_rests_on_the_hull_of_a_capsules_ends(device, ends):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(24, 24), capsules=[ends], thickness=0.01, friction=1, damping=4)
        run(world, 60)
        gaps = gaps_to_spheres(cloth.positions, np.linspace(*ends, 2000))
        assert gaps.min() == pytest.approx(0.01, abs=1e-5)
        assert np.count_nonzero(gaps < 0.0101) > 20


def test_every_one_of_many_spheres_acts(device):
    fabric = Fabric.grid(12, 12)
    heights = np.linspace(0.001, 0.01, 144)
    spheres = np.column_stack([fabric.vertices, np.full(144, 0.04)])
    spheres[:, 1] = heights - 0.04
    with World(device) as world:
        loose = {f"{kind}_stiffness": 0 for kind in ("stretch", "shear", "bend")}
        cloth = world.add_cloth(fabric, spheres=spheres, thickness=0, **loose)
        run(world, 10)
        np.testing.assert_allclose(cloth.positions[:, 1], heights, atol=1e-6)


def test_a_particle_at_the_very_centre_of_a_sphere_gets_out(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(Fabric.grid(3, 3), spheres=[(0, 0, 0, 0.1)], thickness=0)
        world.step(1 / 300)
        np.testing.assert_allclose(cloth.positions[4], (0, 0.1, 0), atol=1e-6)


def test_cloth_that_starts_inside_is_not_shot_out(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(4, 4), planes=[(0, 2, 0, -1)], thickness=0)
        run(world, 10)
        np.testing.assert_allclose(cloth.positions[:, 1], 0.5, atol=1e-6)


@pytest.mark.parametrize(("friction", "carried"), [(0.0, 0.0), (5.0, 0.1)])
def test_friction_carries_cloth_along_with_a_collider(device, friction, carried):
    belt = np.array([[(-5, -2, 0, 2), (5, -2, 0, 2)]], float)
    with World(device) as world:
        patch = world.add_cloth(
            Fabric.grid(4, 4, size=0.05), capsules=belt, friction=friction, damping=0, drag=0
        )
        run(world, 1)
        for _ in range(20):
            belt[..., 0] += 0.005
            patch.capsules = belt
            run(world, 1)
        assert patch.positions[:, 0].mean() == pytest.approx(carried, abs=2e-3)


@pytest.mark.parametrize("pause", [None, 0.0, 1e-4], ids=["at once", "after dt = 0", "after no substep"])
def test_a_new_collider_value_is_reached_over_the_next_frame(device, pause):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), planes=FLOOR, thickness=0, damping=0, drag=0)
        run(world, 1)
        cloth.planes = [(0, 1, 0, -0.05)]
        if pause is not None:
            world.step(pause)
            assert not cloth.positions[:, 1].any()
        world.step(1 / 60 - (pause or 0))
        np.testing.assert_allclose(cloth.positions[:, 1], 0.05, rtol=1e-5)
        np.testing.assert_allclose(cloth.velocities[:, 1], 0.05 * 60, rtol=1e-4)


def test_a_target_once_reached_stays(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), planes=FLOOR, thickness=0)
        run(world, 1)
        cloth.planes = [(0, 1, 0, -0.01)]
        run(world, 60)
        np.testing.assert_allclose(cloth.positions[:, 1], 0.01, atol=1e-6)
        np.testing.assert_allclose(cloth.velocities, 0, atol=1e-4)


def test_a_plane_may_turn_right_round(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(4, 4), planes=[(1, 0, 0, 5)], frequency=120)
        run(world, 1)
        cloth.planes = [(-1, 0, 0, 5)]
        run(world, 2)
        np.testing.assert_allclose(cloth.positions[:, 0], cloth.fabric.vertices[:, 0], atol=1e-5)


def test_colliders_can_be_taken_away(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), planes=FLOOR)
        run(world, 10)
        assert cloth.bounds[0, 1] > 0
        cloth.planes = []
        run(world, 10)
        assert cloth.planes.shape == (0, 4)
        assert cloth.bounds[1, 1] < -0.1


@pytest.mark.parametrize(
    ("frames", "frequency"),
    [([0.016, 0.017, 0.017], 300), ([1 / 240], 300), ([0.016, 0.017], 120), ([0.004], 100)],
)
def test_a_steady_collider_stays_steady_under_uneven_frames(device, frames, frequency):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), planes=FLOOR, thickness=0, frequency=frequency)
        world.step(1 / frequency)
        height = 0
        for dt in frames * 30:
            height += 5 * dt
            cloth.planes = [(0, 1, 0, -height)]
            world.step(dt)
            assert cloth.velocities[0, 1] < 5.001
        assert cloth.velocities[0, 1] == pytest.approx(5, abs=1e-3)


@pytest.mark.parametrize("frames_before", [0, 1], ids=["not yet started", "disabled"])
def test_colliders_that_moved_while_cloth_was_not_running_do_not_fling_it(device, frames_before):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), planes=[(0, 1, 0, 10)], thickness=0)
        run(world, frames_before)
        cloth.enabled, cloth.planes = False, [(0, 1, 0, -0.05)]
        run(world, frames_before)
        cloth.enabled = True
        run(world, 3)
        np.testing.assert_allclose(cloth.positions[:, 1], 0.05, atol=1e-6)


def test_a_pending_target_outlasts_a_change_elsewhere_in_the_batch(device):
    with World(device, gravity=(0, 0, 0)) as world:
        batch = world.add_cloths(Fabric.grid(2, 2), 2, planes=FLOOR, thickness=0, damping=0, drag=0)
        run(world, 1)
        batch[0].planes = [(0, 1, 0, -0.05)]
        world.step(0.002)
        batch[1].planes = FLOOR * 3
        world.step(0.018)
        np.testing.assert_allclose(batch[0].velocities[:, 1], 0.05 / 0.02, rtol=1e-4)
