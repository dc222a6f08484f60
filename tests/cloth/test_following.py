import numpy as np
import pytest

from support.cloth import CALM, distances, run
from treadle import Fabric, Skin, World
from treadle.apps import scenes

HANGING = Fabric.grid(32, 32, plane="xy", pinned="top")
BANNER = Fabric.grid(6, 6, plane="xy", pinned="top")


@pytest.mark.parametrize("frames", [[1 / 60], [0.016, 0.017, 0.002]], ids=["even", "uneven"])
def test_pins_are_at_their_targets_after_every_step(device, frames):
    with World(device) as world:
        cape, seconds = world.add_cloth(HANGING), 0
        for dt in frames * 20:
            seconds += dt
            cape.pin_targets = HANGING.vertices[:32] + (10 * seconds, 0, 0)
            world.step(dt)
            assert distances(cape.positions[:32], cape.pin_targets).max() < 1e-5
        np.testing.assert_allclose(cape.velocities[:32, 0], 10, rtol=1e-3)


@pytest.mark.parametrize("frames", [0, 5])
@pytest.mark.parametrize("settings", [{}, {"tearable": True}, {"contact": "surface"}])
def test_pins_move_to_their_first_targets_as_to_any_others(device, frames, settings):
    with World(device, gravity=(0, 0, 0)) as world:
        capes = [world.add_cloth(HANGING, origin=(x, 0, 0), **settings) for x in (0, 5)]
        capes[1].pin_targets = HANGING.vertices
        run(world, frames)
        for cape in capes:
            cape.pin_targets = HANGING.vertices + (0, 0.01, 0)
        run(world, 1)
        np.testing.assert_allclose(capes[0].positions, capes[1].positions, atol=1e-4)
        assert distances(capes[0].positions, HANGING.vertices).max() < 0.012


def test_a_sprint_does_not_tear_the_cape(device):
    with World(device) as world:
        cape = world.add_cloth(HANGING, pin_targets=HANGING.vertices, **scenes.STRIPPED)
        run(world, 30)
        for seconds in np.arange(1, 40) / 60:
            ahead = 50 * min(seconds, 0.2) ** 2 + 20 * max(seconds - 0.2, 0)
            cape.pin_targets = HANGING.vertices + (0, 0, ahead)
            run(world, 1)
            assert distances(cape.positions[:32], cape.positions[32:64]).max() < 1.1 / 31
            assert cape.strain().max() < 0.3


def test_pins_can_be_changed_while_running(device):
    with World(device) as world:
        batch = world.add_cloths(BANNER, 3, damping=5)
        run(world, 5)
        batch[0].pinned, batch[1].pinned = None, [0]
        run(world, 120)
        assert batch.pinned.sum(axis=1).tolist() == [0, 1, 6]
        assert batch[0].bounds[1, 1] < -1
        assert batch[1].bounds[0, 1] == pytest.approx(0.5 - 2**0.5, abs=0.03)
        assert np.abs(batch[1].strain()).max() < 0.05
        assert distances(batch[2].positions, BANNER.vertices).max() < 0.01
        grabbed = batch[0].positions[35]
        batch[0].pinned = [35]
        run(world, 30)
        assert np.array_equal(batch[0].positions[35], grabbed)


def test_masses_decide_which_end_moves(device):
    fabric = Fabric.grid(2, 2)
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(fabric, rest_scale=0.5, damping=20, drag=0)
        cloth.masses = [3, 3, 1, 1]
        run(world, 60)
        assert (cloth.mass, cloth.masses.tolist()) == (pytest.approx(8), pytest.approx([3, 3, 1, 1]))
        assert distances(cloth.masses @ cloth.positions / 8, (0, 0, -0.25)) < 1e-4
        assert distances(*cloth.positions[[0, 2]]) == pytest.approx(0.5, abs=1e-3)


def spheres(centres, radius):
    return np.column_stack([centres, np.broadcast_to(radius, len(centres))])


@pytest.mark.parametrize(
    ("settings", "sag"),
    [
        ({}, 0.1),
        ({"motion_scale": 2}, 0.2),
        ({"motion_bias": -0.06}, 0.04),
        ({"motion_bias": -1}, 0),
        ({"motion_stiffness": 0.01}, 0.1 + 9.81 * 99 / 300**2),
    ],
)
def test_motion_constraints(device, settings, sag):
    fabric = Fabric.grid(3, 3)
    with World(device) as world:
        cloth = world.add_cloth(
            fabric, motion_constraints=spheres(fabric.vertices, 0.1), damping=8, **settings
        )
        run(world, 120)
        np.testing.assert_allclose(cloth.positions[:, 1], -sag, atol=3e-4)


@pytest.mark.parametrize(
    ("name", "lift", "radius"), [("motion_constraints", 0.1, 0.1), ("separation_constraints", -0.1, 0.1)]
)
def test_limits_are_blended_across_the_substeps(device, name, lift, radius):
    fabric = Fabric.grid(3, 3)
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(fabric, **{name: spheres(fabric.vertices + (0, lift, 0), radius)}, **CALM)
        run(world, 1)
        setattr(cloth, name, spheres(fabric.vertices + (0, lift + 0.05, 0), radius))
        run(world, 1)
        np.testing.assert_allclose(cloth.positions[:, 1], 0.05, atol=1e-5)
        np.testing.assert_allclose(cloth.velocities[:, 1], 3, atol=1e-2)


def bones_at(seconds):
    """One that slides, and one that turns about y."""
    cosine, sine = np.cos(3 * seconds), np.sin(3 * seconds)
    bones = np.array([np.eye(4), [[cosine, 0, sine, 0], [0, 1, 0, 0], [-sine, 0, cosine, 0], [0, 0, 0, 1]]])
    bones[0, :3, 3] = (seconds, 0.2, 0)
    return bones


WEIGHTS = np.column_stack([BANNER.vertices[:, 0] + 0.5, 0.5 - BANNER.vertices[:, 0]])
INDICES = np.tile([0, 1], (36, 1))


def skinned(bones):
    return np.einsum("nb,bij,nj->ni", WEIGHTS, bones, np.column_stack([BANNER.vertices, np.ones(36)]))[:, :3]


def test_a_skin_drives_pins_and_travel_limits_for_a_batch(device):
    travel = np.repeat(np.linspace(0.1, 0, 6), 6) * np.tile([1, 1, 1, 1, 1, 0], 6)
    with World(device) as world:
        batch = world.add_cloths(
            BANNER, 2, skin=Skin(INDICES, 3 * WEIGHTS, travel=travel), bones=bones_at(0.1)
        )
        np.testing.assert_allclose(batch.positions[1], skinned(bones_at(0.1)), atol=1e-6)
        used = 0
        for seconds in np.arange(7, 40) / 60:
            bones = np.array([bones_at(seconds), bones_at(0.2 - seconds)])
            batch.bones = bones
            run(world, 1)
            away = distances(batch.positions, [skinned(each) for each in bones])
            assert (away <= travel * ~BANNER.pinned + 1e-5).all()
            used = max(used, away.max())
        assert used > 0.05
        batch.reset()
        np.testing.assert_allclose(batch.positions[0], skinned(bones[0]), atol=1e-6)


def test_a_backstop_holds_on_one_side_only(device):
    fabric = Fabric.grid(4, 4)  # it faces up
    skin = Skin(np.zeros((16, 1), int), np.ones((16, 1)), backstop=0.07)
    with World(device) as world:
        upright = world.add_cloth(fabric, skin=skin)
        inverted = world.add_cloth(fabric, skin=skin, bones=[np.diag([1, -1, -1, 1])])
        run(world, 30)
        np.testing.assert_allclose(upright.positions[:, 1], -0.07, atol=1e-4)
        assert inverted.bounds[1, 1] < -0.2


def test_a_skins_capsules_act_as_the_same_capsules_set_by_hand(device):
    skin = Skin(
        np.full((36, 1), 2),
        np.ones((36, 1)),
        capsules=[[(-0.5, -0.4, 0.1, 0.15), (0.4, -0.3, 0.3, 0.2)]],
        capsule_bones=[[0, 1]],
    )
    own = [[(0, 0, -0.1, 0.15), (0.1, 0, -0.1, 0.15)]]
    with World(device) as world:
        by_skin, by_hand, without = (world.add_cloth(BANNER, capsules=own) for _ in range(3))
        by_skin.skin = skin
        for seconds in np.arange(20) / 60:
            by_skin.bones = [*bones_at(seconds), np.eye(4)]
            by_hand.capsules = [*own, *skin.posed_capsules(by_skin.bones)]
            run(world, 1)
        assert distances(by_skin.positions, by_hand.positions).max() < 1e-3
        assert distances(by_skin.positions, without.positions).max() > 0.05


def test_tethers_follow_pins_that_a_motion_constraint_left_elsewhere(device):
    with World(device) as world:
        cloth = world.add_cloth(BANNER, drag=0, motion_constraints=spheres(BANNER.vertices + (3, 0, 0), 0))
        run(world, 2)
        cloth.motion_constraints = None
        run(world, 20)
        assert distances(cloth.positions, BANNER.vertices + (3, 0, 0)).max() < 0.01


@pytest.mark.parametrize(("radius", "caught"), [(1.0, True), (0.01, False)])
def test_a_backstop_is_only_as_wide_as_its_radius(device, radius, caught):
    fabric = Fabric.grid(2, 2)
    skin = Skin(np.zeros((4, 1), int), np.ones((4, 1)), backstop=0.1, backstop_radius=radius)
    with World(device) as world:
        cloth = world.add_cloth(fabric, skin=skin, positions=fabric.vertices + (0.05, 0, 0))
        run(world, 20)
        assert (cloth.bounds[0, 1] > -0.11) == caught
