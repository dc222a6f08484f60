"""Characters in a world: posing, batches, removal and saving."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from support.rigged import write_rigged
from treadle import Character, ClosedError, Fabric, FixedStep, Rig, World

OUTFIT = [("Skirt", {"contact": "particles"}), ("Cape", {"contact": "particles"})]


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return Rig.load(write_rigged(tmp_path_factory.mktemp("rig") / "hero.glb", cape="hung", skirt="skinned"))


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def play(world, character, first, end, clip="Run"):
    for frame in range(first, end):
        character.pose(clip, frame / 60)
        world.step(1 / 60)
    return [garment.render_vertices.tobytes() for garment in character.garments]


def test_it_starts_dressed_in_the_pose_that_it_is_first_given(world, rig):
    hero = world.add_character(rig, ["Cape"])
    hero.bones = bones = rig.pose("Spin", rig.clips["Spin"] / 2)
    world.step(1 / 60)
    (cape,) = hero.garments
    assert np.abs(cape.render_positions - rig.meshes["Cape"].posed(bones)).max() < 0.02
    assert np.abs(cape.velocities).max() < 1


def test_bones_origin_and_rotation_reach_every_garment(world, rig):
    hero = world.add_character(rig, OUTFIT, origin=(1, 2, 3), wind=(0, 0, -2))
    assert np.array_equal(hero.bones, np.tile(np.eye(4), (len(rig.names), 1, 1)))
    hero.bones, hero.rotation = rig.pose("Walk", 0.3), (0, 1, 0, 0)
    assert world.characters == [hero] and world.cloths == hero.garments and hero.rig is rig
    for garment, name in zip(hero.garments, ("Skirt", "Cape"), strict=True):
        assert np.array_equal(garment.bones, rig.pose("Walk", 0.3))
        assert (*garment.origin, *garment.rotation, *garment.wind) == (1, 2, 3, 0, 1, 0, 0, 0, 0, -2)
        assert np.array_equal(garment.fabric.render_mesh.vertices, rig.meshes[name].vertices)


def test_posing_on_the_device_gives_the_rigs_bones(world, rig):
    crowd, seconds = world.add_characters(rig, OUTFIT, 5), np.linspace(-1, 3, 5)
    layers = [("Run", seconds, np.linspace(0, 1, 5)), (["Walk", "Idle", "Jump", "Spin", "Run"], 0.2, 0.5)]
    for frame in range(4):
        crowd.blend(layers, loop=frame % 2 == 0)
        wanted = rig.blend(layers, loop=frame % 2 == 0)
        if frame == 2:
            crowd[3].pose("Jump", 0.4)
            wanted[3] = rig.pose("Jump", 0.4)
        world.step(1 / 60)
        for garment in crowd.garments:
            assert garment.bones == pytest.approx(wanted, abs=1e-5)
            pins = garment.fabric.pinned
            skinned = garment.skin[3]._posed(garment.fabric.vertices, wanted[3])
            assert garment.positions[3, pins] == pytest.approx(skinned[pins], abs=1e-4)
    crowd.pose("Idle", 0.5)
    assert crowd.bones == pytest.approx(np.tile(rig.pose("Idle", 0.5), (5, 1, 1, 1)), abs=1e-5)


def test_posing_during_a_frame_is_for_the_next(world, rig):
    hero, twin = (world.add_character(rig, ["Cape"]) for _ in range(2))
    hero.pose("Run", 0)
    for frame in range(6):
        twin.pose("Run", frame / 60)
        running = world.simulate(1 / 60)
        hero.pose("Run", (frame + 1) / 60)
        running.wait()
    assert np.array_equal(hero.garments[0].positions, twin.garments[0].positions)


@pytest.mark.parametrize("elapsed", [1 / 144, 1 / 25])
def test_a_fixed_step_draws_it_where_its_garments_are(rig, elapsed):
    with World("cpu") as world:
        hero, stepper = world.add_character(rig, ["Cape"]), FixedStep(world)
        (cape,) = hero.garments

        def walk(seconds):
            hero.origin = (0, 0, 2 * seconds)
            hero.pose("Run", seconds)

        for frame in range(20):
            stepper.advance(elapsed, walk)
            origin, bones = (stepper.interpolate(hero, name) for name in ("origin", "bones"))
            pins = stepper.interpolate(cape)[cape.fabric.pinned]
            if frame > 5:
                assert origin[2] == pytest.approx(2 * stepper.render_time)
                skinned = cape.skin._posed(cape.fabric.vertices, bones)[cape.fabric.pinned]
                assert pins == pytest.approx(skinned + origin, abs=1e-4)


def test_a_teleport_and_a_reset_act_on_all_garments(world, rig):
    hero = world.add_character(rig, OUTFIT)
    play(world, hero, 0, 10)
    hero.teleport((500, 0, 0))
    hero.reset()
    fresh = world.add_character(rig, OUTFIT, bones=hero.bones)
    world.step(1 / 60)
    for garment, other in zip(hero.garments, fresh.garments, strict=True):
        assert garment.world_positions[:, 0] == pytest.approx(500, abs=1)
        assert garment.positions == pytest.approx(other.positions, abs=1e-4)


def test_snapshots_files_and_pickles_replay_bit_for_bit(world, rig, tmp_path):
    world.add_cloth(Fabric.grid(3, 3))
    crowd = world.add_characters(rig, OUTFIT, 2, origin=[(0, 0, 0), (3, 0, 0)])
    play(world, crowd, 0, 5)
    snapshot, pickled = world.snapshot(), pickle.dumps((world, crowd, crowd[1]))
    world.save(tmp_path / "crowd.treadle")
    expected = play(world, crowd, 5, 10)
    world.remove(crowd)
    world.restore(snapshot)
    assert play(world, crowd, 5, 10) == expected
    with World.load(tmp_path / "crowd.treadle", world.device) as loaded:
        assert play(loaded, loaded.characters[0], 5, 10) == expected
    copy, copied, member = pickle.loads(pickled)
    with copy:
        assert play(copy, copied, 5, 10) == expected
        assert isinstance(member, Character) and member == copied[1]


def test_a_saved_version_6_character_opens_whole(device):
    saved = Path(__file__).parents[1] / "world" / "saved"
    expected = np.load(saved / "version_6_character_results.npz")
    with World.load(saved / "version_6_character.treadle", device) as world:
        (hero,) = world.characters
        assert hero.rig.pose("Walk", 0.3) == pytest.approx(expected["pose"], abs=1e-5)
        assert hero.bones.tobytes() == expected["bones"].tobytes()
        for index, garment in enumerate(hero.garments):
            assert garment.render_vertices == pytest.approx(expected[f"drawn_{index}"], abs=1e-4)
            assert garment.cut_speed > 0 and garment.skin.probes is not None
        play(world, hero, 10, 15)
        assert all(np.abs(garment.strain()).mean() < 0.02 for garment in hero.garments)


@pytest.mark.gpu
def test_it_migrates_with_the_pose_that_the_gpu_gave_it(rig):
    with World("cuda") as world:
        hero = world.add_character(rig, OUTFIT)
        play(world, hero, 0, 5)
        drawn = hero.garments[1].render_vertices
        for device in ("cpu", "cuda"):
            world.migrate(device)
            assert hero.bones == pytest.approx(rig.pose("Run", 4 / 60), abs=1e-5)
            assert hero.garments[1].render_vertices == pytest.approx(drawn, abs=1e-4)
        play(world, hero, 5, 8)
        assert hero.bones == pytest.approx(rig.pose("Run", 7 / 60), abs=1e-5)


def test_it_lasts_as_long_as_any_garment(world, rig, tmp_path):
    hero = world.add_character(rig, OUTFIT)
    skirt, cape = hero.garments
    world.remove(skirt)
    play(world, hero, 0, 2)
    world.save(tmp_path / "hero.treadle")
    with World.load(tmp_path / "hero.treadle", "cpu") as loaded:
        assert len(loaded.characters[0].garments) == 1
    assert hero.garments == [cape]
    world.remove(cape)
    assert world.characters == []
    with pytest.raises(ClosedError, match="this character was removed"):
        hero.pose("Run", 0)


def test_a_warning_about_layers_points_at_the_callers_line(world, rig):
    with pytest.warns(UserWarning, match="from the inside out") as caught:
        world.add_character(rig, OUTFIT[::-1])
    assert caught[0].filename == __file__


def test_a_ragdoll_of_its_rig_takes_it_to_the_ground(world, rig):
    world.add_plane()
    hero, ragdoll = world.add_character(rig, ["Cape"]), world.add_ragdoll(rig, velocity=(0, 0, 2))
    for _ in range(120):
        hero.bones = ragdoll.bones
        world.step(1 / 60)
    low, high = hero.garments[0].bounds[:, 1]
    assert -0.05 < low < high < 0.7


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda world, rig: world.add_character(rig, []), ValueError, "at least one"),
        (lambda world, rig: world.add_character("hero.glb", ["Cape"]), TypeError, "must be a Rig"),
        (
            lambda world, rig: world.add_character(rig, ["Skirt", ("Cape", {"friction": -1})]),
            ValueError,
            "friction",
        ),
        (
            lambda world, rig: world.add_character(rig, [("Cape", {"origin": (1, 0, 0)})]),
            TypeError,
            "character's",
        ),
        (lambda world, rig: world.add_characters(rig, ["Cape"], 0), ValueError, "count"),
        (lambda world, rig: world.remove(world.characters[0][0]), ValueError, "cannot leave its batch"),
        (lambda world, rig: world.characters[0].pose("Run", [0, 1, 2]), ValueError, "each of 2 characters"),
        (lambda world, rig: world.characters[0].pose("Fly", 0), ValueError, "no clip 'Fly'"),
        (
            lambda world, rig: setattr(world.characters[0], "bones", np.eye(4)[None]),
            ValueError,
            "each of the rig's",
        ),
        (
            lambda world, rig: setattr(world.characters[0], "bones", np.nan * rig.pose(0, 0)),
            ValueError,
            "bones",
        ),
        (lambda world, rig: world.characters[0].teleport(rotation=(0, 0, 0, 0)), ValueError, "rotation"),
    ],
)
def test_a_bad_call_changes_nothing(rig, call, error, message):
    with World("cpu") as world:
        crowd = world.add_characters(rig, OUTFIT, 2, bones=rig.pose("Walk", 0.2))
        with pytest.raises(error, match=message):
            call(world, rig)
        assert world.characters == [crowd] and world.cloths == crowd.garments
        assert all(np.array_equal(each.bones[1], rig.pose("Walk", 0.2)) for each in crowd.garments)
