"""Jumps of a skin's pose, and the substeps that a shaken skin takes."""

import pickle

import numpy as np
import pytest

from support.cloth import turned
from treadle import Fabric, Skin, World
from treadle.base.rotations import matrices_of

CAPE = Fabric.grid(8, 16, size=(0.4, 0.9), plane="xy", pinned="top")
COUNT = len(CAPE.vertices)
SKIN = Skin(np.zeros((COUNT, 1), int), np.ones((COUNT, 1)))
STILL_AIR = {"drag": 0, "damping": 0}  # which would feel the frame's own speed


def bones(*offsets, yaw=0):
    matrices = np.tile(np.eye(4), (len(offsets), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = matrices_of(np.array(turned(yaw, 1))), offsets
    return matrices


def swinging(world, **settings):
    """Two capes that swing alike."""
    capes = world.add_cloths(CAPE, 2, skin=SKIN, bones=bones((0, 0, 0)), **STILL_AIR, **settings)
    world.step(1 / 60)
    capes.velocities = (0, 0, 1)
    return capes


@pytest.mark.parametrize("rate", [30, 144])
@pytest.mark.parametrize("contact", ["particles", "surface"])
@pytest.mark.parametrize(("offset", "yaw"), [((4, 0, 0), 0), ((0, -0.5, 0.3), 170)])
def test_a_cloth_swings_on_through_a_cut_a_frame_behind(device, rate, contact, offset, yaw):
    with World(device) as world:
        cut, plain = swinging(world, cut_speed=5, contact=contact, collision_mask=0)
        for frame in range(rate // 3):
            cut.bones = jumped = bones(offset, yaw=yaw) if frame >= 3 else bones((0, 0, 0))
            world.step(1 / rate)
        back = (cut.positions - offset) @ jumped[0, :3, :3]
        assert np.abs(plain.positions - CAPE.vertices).max() > 0.15
        assert np.abs(back - plain.positions).max() < 0.03
        assert np.abs(cut.strain()).mean() < 0.01


def test_without_cut_speed_a_jump_is_felt(device):
    with World(device) as world:
        cape = swinging(world)[0]
        cape.bones = bones((0, 0, 2))
        world.step(1 / 60)
        assert np.abs(cape.velocities).max() > 50


def test_steady_speed_is_no_cut_and_a_burst_is_felt_a_frame_late(device):
    with World(device) as world:
        capes = world.add_cloths(CAPE, 2, skin=SKIN, bones=bones((0, 0, 0)), cut_speed=[0, 5])
        for frame in range(40):
            capes.bones = bones((0, 0, 8 * frame / 60))
            world.step(1 / 60)
        trailing = capes.bounds[:, 1, 2] - capes.bounds[:, 0, 2]
        assert trailing[0] > 0.6
        assert trailing[1] == pytest.approx(trailing[0], abs=0.1)


@pytest.mark.parametrize("contact", ["particles", "surface"])
def test_it_starts_on_its_own_side_of_a_limb_that_the_pose_has_moved_past_it(device, contact):
    limb = {"capsules": [[(-0.5, -0.2, -0.15, 0.08), (0.5, -0.2, -0.15, 0.08)]], "capsule_bones": [1]}
    skin = Skin(SKIN.bone_indices, SKIN.weights, **limb)
    pose = bones((3, 0, 0), (3, 0, 0.3))
    with World(device) as world:
        cape = world.add_cloth(CAPE, skin=skin, bones=pose, cut_speed=5, contact=contact)
        for _ in range(2):
            world.step(1 / 60)
            level = np.abs(cape.positions[:, 1] + 0.2) < 0.05
            assert level.any() and (cape.positions[level, 2] > 0.15).all()
            assert np.abs(cape.velocities).max() == 0
            world.step(1 / 60)
            cape.reset()


def test_positions_that_were_given_are_not_dressed_again(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cape, lying = (
            world.add_cloth(CAPE, skin=SKIN, bones=bones((0, 0, 0)), cut_speed=5),
            CAPE.vertices.copy(),
        )
        lying[:, 1:] = np.column_stack([np.full(COUNT, 0.45), 0.45 - lying[:, 1]])
        cape.positions = lying
        world.step(1 / 60)
        assert cape.positions == pytest.approx(lying, abs=1e-4)


def test_layers_that_share_probes_jump_as_one(device):
    probes = {"probes": [(0, 0.45, 0), (0, 0, 0)], "probe_bones": [0, 1]}
    with World(device) as world:
        layers = [
            world.add_cloth(
                Fabric.from_mesh(CAPE.vertices + (0, 0, 0.05 * bone), CAPE.triangles, pinned="top"),
                skin=Skin(SKIN.bone_indices + bone, SKIN.weights, **probes),
                bones=bones((0, 0, 0), (0, 0, 0)),
                contact="surface",
                cut_speed=5,
            )
            for bone in range(2)
        ]
        for frame in range(10):
            for layer in layers:
                layer.bones = bones(*[(0, 0, -4 * (frame // 3))] * 2)
            world.step(1 / 60)
            assert [layer.crossings for layer in layers] == [0, 0]
        assert layers[1].positions - layers[0].positions == pytest.approx(
            np.tile((0, 0, 0.05), (COUNT, 1)), abs=1e-3
        )


def shaken(world, capes, first, end, speed):
    strains = []
    for frame in range(first, end):
        capes.bones = bones((0, speed / 20 * np.sin(20 * frame / 60), 0))
        world.step(1 / 60)
        strains.append(np.abs(capes.strain()).mean(axis=1))
    return np.mean(strains, axis=0)


def test_only_a_shaken_skin_takes_more_substeps(device):
    with World(device) as world:
        capes = world.add_cloths(CAPE, 2, skin=SKIN, calm_speed=[0, 0.8], tethers=False)
        shaken(world, capes, 0, 30, 0.3)
        assert np.array_equal(*capes.positions)
        plain, paced = shaken(world, capes, 30, 90, 3)
        assert paced < 0.5 * plain


def test_a_pickle_from_just_after_a_cut_goes_on_alike(device):
    with World(device) as world:
        capes = swinging(world, cut_speed=5, calm_speed=0.8)
        shaken(world, capes, 0, 10, 3)
        capes.bones = bones((2, 0, 0))
        world.step(1 / 60)
        copy, copied = pickle.loads(pickle.dumps((world, capes)))
        with copy:
            assert np.array_equal(shaken(world, capes, 0, 10, 3), shaken(copy, copied, 0, 10, 3))


def test_a_bone_that_shrinks_to_nothing_is_no_cut(device):
    with World(device) as world:
        capes = swinging(world, cut_speed=5)
        for scale in (0, 0, 1, 1):
            capes.bones = bones((scale, 0, 0)) @ np.diag([scale, scale, scale, 1])
            world.step(1 / 60)
        assert np.isfinite(capes.positions).all() and not capes.failed.any()


@pytest.mark.parametrize(
    ("given", "message"),
    [({"probes": np.zeros((2, 3))}, "both"), ({"probes": np.zeros((3, 3)), "probe_bones": [0, 0]}, "shapes")],
)
def test_bad_probes_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        Skin(SKIN.bone_indices, SKIN.weights, **given)
