"""Far cloth fades to plain skinning, and back."""

import pickle

import numpy as np
import pytest

from support.limbs import curtain, limb, shifted, skin_of
from treadle import Fabric, Sphere, World

DT, NEAR, FAR = 1 / 60, (0, 0, 3), (0, 0, 30)
SHELF = Fabric.grid(10, 10, size=(0.6, 0.6), pinned="back")  # its skin is far from how it hangs
KINDS = {
    "particles": {},
    "surface": {"contact": "surface"},
    "material": {"material": "cotton", "frequency": 240},
    "uneven substeps": {"frequency": 200},
}


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def play(world, cloth, frames):
    """Moves bone 0 on. Returns the positions, velocities and detail after each frame."""
    seen = []
    for _ in range(frames):
        cloth.bones = shifted((cloth.bones[..., 0, 3].max(initial=0) + 0.005, 0, 0), (0, 0, 0))
        world.step(DT)
        seen.append((cloth.positions, cloth.velocities, cloth.detail))
    return [np.array(each) for each in zip(*seen, strict=True)]


def add(world, fabric=SHELF, **settings):
    return world.add_cloth(
        fabric, **{"skin": skin_of(fabric), "detail_distance": 10, "damping": 4} | settings
    )


def is_skinned(cloth):
    return np.allclose(cloth.positions, cloth.fabric.vertices + cloth.bones[0, :3, 3], atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_it_fades_and_returns_with_no_pop(world, kind):
    cloth = add(world, **KINDS[kind])
    play(world, cloth, 90)
    assert cloth.detail == 1
    world.viewpoint = FAR
    going = play(world, cloth, 65)
    assert cloth.detail == 0 and is_skinned(cloth)
    assert np.allclose(cloth.velocities, (going[0][-1] - going[0][-2]) / DT, atol=1e-4)
    world.viewpoint = NEAR
    positions, velocities, detail = map(np.concatenate, zip(going, play(world, cloth, 90), strict=True))
    assert cloth.detail == 1 and cloth.bounds[0, 1] < -0.5
    assert np.abs(np.diff(detail)).max() < 1.01 * DT
    # The hem goes 0.85 m each way, and the cloth folds on the way up.
    kinks, jolts = np.abs(np.diff(positions, 2, axis=0)), np.abs(np.diff(velocities, axis=0))
    assert kinks.max() < 0.02 and jolts.max() < 1
    for end in (slice(0, 3), slice(56, 70)):
        assert kinks[end].max() < 0.003 and jolts[end].max() < 0.1


def test_a_camera_that_cuts_to_and_fro_makes_no_pop(world):
    cloth, positions = add(world), []
    play(world, cloth, 90)
    for frames, viewpoint in zip((35, 1, 1, 9, 40, 2, 20, 5), (FAR, NEAR, FAR, None) * 2, strict=True):
        world.viewpoint = viewpoint
        positions.extend(play(world, cloth, frames)[0])
    assert np.abs(np.diff(positions, 2, axis=0)).max() < 0.01


def test_a_skin_that_lies_in_a_collider_comes_out_gradually(world):
    world.viewpoint = FAR
    cloth = add(world, spheres=[(0, -0.1, 0.1, 0.2)])
    play(world, cloth, 1)
    world.viewpoint = NEAR
    assert np.abs(np.diff(play(world, cloth, 60)[0], axis=0)).max() < 0.03


@pytest.mark.parametrize("contact", ["particles", "surface"])
def test_a_faded_cloth_touches_nothing(world, contact):
    world.viewpoint, world.cloth_collision_distance = FAR, 0.03
    ball = world.add_body(Sphere(0.05), (0, 0.1, 0))
    world.colliders.spheres = [(0, 0, 0, 0.1)]
    cloth = add(world, skin=skin_of(SHELF, body=limb()), contact=contact, pushes_bodies=True)
    other = world.add_cloth(Fabric.grid(4, 4, size=(0.1, 0.1)), origin=(0.2, 0.05, 0), contact=contact)
    for _ in range(30):
        play(world, cloth, 1)
        assert is_skinned(cloth)
    assert ball.position[1] < -0.5 and other.world_bounds[1, 1] < -0.1


def test_it_starts_faded_when_added_reset_or_teleported_far_away(world):
    world.viewpoint = (0, 0, 0)
    cloths = world.add_cloths(SHELF, 3, skin=skin_of(SHELF), detail_distance=10, origin=[FAR, NEAR, NEAR])
    play(world, cloths, 10)
    assert cloths.detail.tolist() == [0, 1, 1]
    cloths[0].teleport(NEAR), cloths[1].teleport(FAR)
    cloths[2].origin = FAR
    cloths[2].reset()
    play(world, cloths, 1)
    assert cloths.detail.tolist() == [1, 0, 0]
    assert is_skinned(cloths[1]) and is_skinned(cloths[2]) and not cloths.velocities[1:].any()


def test_distance_is_to_where_the_bones_have_put_it(world):
    world.viewpoint = (1e9, 0, 30)
    cloths = world.add_cloths(SHELF, 2, skin=skin_of(SHELF), detail_distance=10, origin=(1e9, 0, 0))
    cloths.bones = [shifted((0, 0, 0)), shifted(FAR)]
    world.step(DT)
    assert cloths.detail.tolist() == [0, 1]


def test_only_skinned_cloth_with_a_distance_fades(world):
    world.viewpoint = FAR
    held = add(world)
    held.pin_to(world.add_body(Sphere(0.01), (0, 1, 0), kind="kinematic"))
    cloths = held, add(world, skin=None), world.add_cloth(SHELF, skin=skin_of(SHELF))
    world.step(DT)
    assert [cloth.detail for cloth in cloths] == [1, 1, 1]


def test_a_moving_frame_gives_no_jolt_on_the_way_back(world):
    fabric = curtain(8)
    cloth = add(world, fabric, drag=0)
    for frame in range(100):
        cloth.origin = (0, 0, frame / 6)
        world.viewpoint = cloth.origin + (FAR if frame < 20 else NEAR)
        world.step(DT)
        assert np.abs(cloth.positions[:, 2]).max() < 1e-3
    assert cloth.detail == 1


@pytest.mark.parametrize("contact", ["particles", "surface"])
def test_a_sleeper_wakes_to_fade_but_not_for_a_camera_that_moves(world, contact):
    cloth = add(world, sleep_speed=0.01, sleep_count=1, contact=contact)
    world.step(DT)
    cloth.sleep()
    for frame in range(4):
        world.viewpoint = (frame, 0, 0)
        world.step(DT)
        assert cloth.asleep
    world.viewpoint = FAR
    for _ in range(80):
        world.step(DT)
    assert cloth.detail == 0 and cloth.asleep and np.array_equal(cloth.positions, SHELF.vertices)
    world.viewpoint = NEAR
    world.step(DT)
    assert cloth.detail > 0 and not cloth.asleep


def test_a_disabled_cloth_stands_still(world):
    cloth = add(world)
    before = play(world, cloth, 5)[0][-1]
    cloth.enabled, world.viewpoint = False, FAR
    play(world, cloth, 5)
    assert cloth.detail == 1 and np.array_equal(cloth.positions, before)


def test_cloths_that_share_lanes_or_a_team_fade_as_they_do_alone(device):
    def faded(fabric, count):
        with World(device) as world:
            origins = [NEAR, FAR] * count
            cloths = world.add_cloths(fabric, 2 * count, skin=skin_of(fabric), origin=origins, frequency=60)
            cloths.detail_distance, world.viewpoint = 10, NEAR
            play(world, cloths, 2)
            assert is_skinned(cloths[1])
            world.viewpoint = FAR
            positions, _, detail = play(world, cloths, 3)
            assert np.allclose(detail[-1, :2], [0.95, 0.05])
            return positions[-1, :2]

    assert np.array_equal(faded(SHELF, 1), faded(SHELF, 10))
    large = Fabric.grid(121, 121, pinned="back")
    assert np.array_equal(faded(large, 1), faded(large, 3))


@pytest.mark.parametrize("frames", [20, 70])
def test_snapshots_and_files_keep_a_fade(world, frames):
    cloth = add(world, frequency=200)
    play(world, cloth, 5)
    world.viewpoint = FAR
    play(world, cloth, frames)
    snapshot, pickled = world.snapshot(), pickle.dumps(world)

    def later(world):
        assert world.viewpoint.tolist() == list(FAR)
        first = play(world, world.cloths[0], 3)
        world.viewpoint = None
        return b"".join(each.tobytes() for each in first + play(world, world.cloths[0], 5))

    wanted = later(world)
    world.restore(snapshot)
    with pickle.loads(pickled) as copy:
        assert later(world) == later(copy) == wanted


@pytest.mark.parametrize("bad", [1.0, (0, 0), (0, 0, np.nan), "here"])
def test_a_bad_viewpoint_changes_nothing(world, bad):
    assert world.viewpoint is None
    world.viewpoint = NEAR
    with pytest.raises((TypeError, ValueError), match="viewpoint"):
        world.viewpoint = bad
    assert world.viewpoint.tolist() == list(NEAR)


def test_a_pose_that_is_given_before_the_first_frame_is_where_it_starts(world):
    fabric = curtain(8)
    cloth = world.add_cloth(fabric, skin=skin_of(fabric, body=limb(at=(0, 0, 0.1))))
    assert np.array_equal(cloth.positions, fabric.vertices)
    cloth.bones, cloth.origin = shifted((2, 1, -3), (2, 1, -3)), (50, 0, 0)
    world.step(DT)
    assert np.abs(cloth.positions - fabric.vertices - (2, 1, -3)).max() < 0.005
    assert np.abs(cloth.velocities).max() < 0.2
