import numpy as np
import pytest

from support.cloth import CALM, distances, run, turned
from treadle import Fabric, World
from treadle.apps import scenes

DOT = Fabric.grid(2, 2, size=1e-3)


def test_a_teleport_is_not_felt_and_reset_gives_the_rest_pose(device):
    with World(device) as world:
        cape, twin = (world.add_cloth(scenes.cape_fabric()) for _ in range(2))
        run(world, 10)
        cape.teleport((100, 0, 0), turned(180))
        run(world, 30)
        assert distances(cape.positions, twin.positions).max() < 1e-3
        np.testing.assert_allclose(
            cape.world_positions, cape.positions * (-1, 1, -1) + (100, 0, 0), atol=1e-4
        )
        cape.reset()
        assert np.array_equal(cape.positions, cape.fabric.vertices)
        assert not cape.velocities.any()
        fresh = world.add_cloth(cape.fabric)
        run(world, 5)
        assert distances(cape.positions, fresh.positions).max() < 1e-5


def test_a_far_origin_changes_nothing(device):
    with World(device) as world:
        near, far = (
            world.add_cloth(scenes.cape_fabric(), origin=(place,) * 3, **scenes.CAPE) for place in (0, 1e4)
        )
        run(world, 60)
        assert distances(near.positions, far.positions).max() < 1e-3


@pytest.mark.parametrize("keep_velocity", [True, False])
def test_a_teleport_keeps_or_clears_the_frames_velocity(device, keep_velocity):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(DOT, **CALM)
        for frame in range(3):
            cloth.origin = (frame / 60, 0, 0)
            run(world, 1)
        cloth.teleport((0, 0, 50), turned(90), keep_velocity=keep_velocity)
        run(world, 1)
        np.testing.assert_allclose(cloth.velocities, [(-1, 0, 0)] * 4, atol=1e-4)
        run(world, 1)  # the frame stands still, which is a jolt only if it was moving
        np.testing.assert_allclose(cloth.velocities[:, 0], 0 if keep_velocity else -1, atol=1e-4)


def swung(device, move, **settings):
    """A free speck 1 m from the origin of a frame that starts to move."""
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(DOT, positions=DOT.vertices + (1, 0, 0), **{**CALM, **settings})
        for frame in range(31):
            move(cloth, frame / 60)
            run(world, 1)
        return cloth.positions.mean(axis=0), cloth.world_positions.mean(axis=0)


def slide(cloth, seconds):
    cloth.origin = np.multiply((1, 0, 2), seconds**2)


def spin(cloth, seconds):
    cloth.rotation = turned(360 * seconds**2)


@pytest.mark.parametrize("move", [slide, spin])
def test_with_full_inertia_free_cloth_stays_where_it_is_in_the_world(device, move):
    # A change of velocity is spread over its frame, which lags by half a frame: 5 cm at the final 6 m/s.
    assert distances(swung(device, move)[1], (1, 0, 0)) < 0.06


def test_linear_inertia_is_a_share_on_each_axis(device):
    full, part = swung(device, slide)[0], swung(device, slide, linear_inertia=(0.5, 1, 0))[0]
    np.testing.assert_allclose(part - (1, 0, 0), (full - (1, 0, 0)) * (0.5, 1, 0), atol=1e-4)


def test_the_two_turning_inertias(device):
    assert distances(swung(device, spin, angular_inertia=0, centrifugal_inertia=0)[0], (1, 0, 0)) < 1e-5
    flung = swung(device, spin, angular_inertia=0)[0]
    assert flung[0] > 1.1
    assert swung(device, spin, centrifugal_inertia=0)[0][2] > 1


def test_the_frames_drags_pull_against_its_motion(device):
    still = {"linear_inertia": 0, "angular_inertia": 0, "centrifugal_inertia": 0}
    dragged = swung(device, slide, linear_drag=3, **still)[0]
    np.testing.assert_allclose(dragged - (1, 0, 0), np.multiply((1, 0, 2), -(0.5**3)), rtol=0.03, atol=1e-5)
    assert swung(device, spin, angular_drag=1, **still)[0][2] == pytest.approx(
        2 * np.pi * 0.5**3 / 3, rel=0.05
    )


def test_damping_does_not_change_the_lean_in_an_accelerating_frame(device):
    with World(device) as world:
        fabric = Fabric.grid(4, 4, size=0.2, plane="xy", pinned="top")
        cloth = world.add_cloth(fabric, damping=12, drag=0)
        for frame in range(300):
            cloth.origin = (0, 0, -2 * (frame / 60) ** 2)
            run(world, 1)
        _, down, forwards = cloth.positions[12:].mean(axis=0) - cloth.positions[:4].mean(axis=0)
        assert forwards / -down == pytest.approx(4 / 9.81, rel=0.003)


def test_gravity_turns_with_the_frame_and_can_be_scaled_added_to_and_damped_by_axis(device):
    with World(device) as world:
        on_its_side = world.add_cloth(DOT, rotation=turned(90, axis=2), gravity_scale=0.5, **CALM)
        pushed = world.add_cloth(DOT, accelerations=[(1, 9.81, 2)] * 4, **CALM)
        sticky = world.add_cloth(
            DOT, gravity_scale=0, velocities=(1, 1, 1), drag=0, damping=2, damping_axes=(1, 0, 2)
        )
        run(world, 30)
        np.testing.assert_allclose(on_its_side.velocities, [(-9.81 / 4, 0, 0)] * 4, atol=2e-3)
        np.testing.assert_allclose(pushed.velocities, [(0.5, 0, 1)] * 4, atol=2e-3)
        np.testing.assert_allclose(sticky.velocities, [np.exp([-1, 0, -2])] * 4, atol=2e-3)


def test_positions_and_velocities_can_be_replaced_while_running(device):
    with World(device) as world:
        batch = world.add_cloths(scenes.cape_fabric(8), 3, **CALM)
        run(world, 10)
        batch[2].positions, batch[2].velocities = batch[0].fabric.vertices + (5, 0, 0), (0, 0, 0)
        assert batch.positions[2, 0, 0] == 4.5
        assert np.array_equal(batch.positions[0], batch.positions[1])
        fresh = world.add_cloth(batch.fabric, **CALM)
        run(world, 10)
        assert distances(batch[2].positions - (5, 0, 0), fresh.positions).max() < 1e-3


@pytest.mark.parametrize("side", [9, 150])
def test_normals_and_world_space_results(device, side):
    with World(device) as world:
        batch = world.add_cloths(
            scenes.cape_fabric(side), 2, origin=[(1, 2, 3), (4, 5, 6)], rotation=turned(90)
        )
        for frames in (0, 20):
            run(world, frames)
            positions, triangles = batch[1].positions.astype(float), batch.fabric.triangles
            a, b, c = positions[triangles].transpose(1, 0, 2)
            normals = np.zeros_like(positions)
            np.add.at(normals, triangles, np.cross(b - a, c - a)[:, None])
            in_world = positions[:, ::-1] * (1, 1, -1) + (4, 5, 6)
            np.testing.assert_allclose(batch[1].normals, normals / distances(normals, 0)[:, None], atol=1e-5)
            np.testing.assert_allclose(batch.world_positions[1], in_world, atol=1e-5)
            np.testing.assert_allclose(
                batch.world_bounds[1], [in_world.min(axis=0), in_world.max(axis=0)], atol=1e-5
            )


def test_moving_a_disabled_cloth_gives_no_jolt_when_it_resumes(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(DOT, **CALM)
        for enabled, place in ((True, 0), (False, 0), (False, 50), (True, 50.1), (True, 50.2)):
            cloth.enabled, cloth.origin = enabled, (place, 0, 0)
            run(world, 1)
        assert np.abs(cloth.velocities).max() < 1e-3


def test_a_frames_motion_is_felt_even_if_it_comes_between_substeps(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(DOT, frequency=250, **CALM)
        for step in range(80):
            cloth.origin = (0.1 * (step > 9), 0, 0)
            world.step(0.001)
        assert distances(cloth.world_positions, DOT.vertices).max() < 1e-3


def test_first_positions_can_be_read_during_the_first_frame(device):
    with World(device) as world:
        cloth = world.add_cloth(DOT, positions=DOT.vertices + 5)
        world.simulate(1 / 60)
        assert np.array_equal(cloth.positions, DOT.vertices + 5)
