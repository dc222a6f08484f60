import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances, run
from support.wardrobe import dress, play, results, seamed, settings
from treadle import Box, Fabric, FormatError, World
from treadle.apps import scenes

SAVED = Path(__file__).with_name("saved")
SAVED_AT = 18  # frames of the wardrobe


@pytest.fixture(scope="module")
def file_bytes():
    return (SAVED / "version_1.treadle").read_bytes()


@pytest.mark.parametrize("moment", [0, 4, SAVED_AT])
def test_a_loaded_world_goes_on_bit_for_bit(device, moment, tmp_path):
    with World(device, max_dt=0.05, gravity=(0, -8, 0.1)) as world:
        dress(world)
        play(world, 0, moment)
        world.save(tmp_path / "Spiel ü.treadle")
        with World.load(str(tmp_path / "Spiel ü.treadle"), device) as loaded:
            assert (settings(loaded), results(loaded), loaded.max_dt) == (
                settings(world),
                results(world),
                0.05,
            )
            assert loaded.cloths[0].fabric is loaded.cloths[3].fabric
            for each in (world, loaded):
                play(each, moment, 26)
            assert results(loaded) == results(world)


def test_a_version_1_world_opens_whole(device):
    """The files in saved/ stand for those that users have. They are never written again."""
    expected = np.load(SAVED / "version_1_results.npz")
    with World.load(SAVED / "version_1.treadle", device) as world, World("cpu") as rebuilt:
        dress(rebuilt)
        play(rebuilt, 0, SAVED_AT)
        for loaded, fresh in zip(settings(world), settings(rebuilt), strict=True):
            assert json.loads(json.dumps(loaded), parse_float=np.float32) == json.loads(
                json.dumps(fresh), parse_float=np.float32
            )
        for place, cloth in enumerate(world.cloths):
            assert distances(cloth.positions, expected[f"saved_{place}"]).max() < 1e-6
        play(world, SAVED_AT, SAVED_AT + 2)
        for place, cloth in enumerate(world.cloths):
            assert distances(cloth.world_positions, expected[f"later_{place}"]).max() < 1e-3


@pytest.mark.gpu
def test_a_file_from_the_gpu_opens_on_the_cpu(tmp_path):
    with World("cuda") as world:
        dress(world)
        play(world, 0, 9)
        world.save(tmp_path / "world")
        with World.load(tmp_path / "world", "cpu") as loaded:
            for each in (world, loaded):
                play(each, 9, 11)
            for ours, theirs in zip(loaded.cloths, world.cloths, strict=True):
                assert distances(ours.positions, theirs.positions).max() < 1e-3


def test_options_of_load_come_before_the_files():
    with World.load(SAVED / "version_1.treadle", "cpu", max_dt=0.02, gravity=(0, 0, 1), workers=0) as world:
        assert (world.max_dt, *world.gravity) == (0.02, 0, 0, 1)


@pytest.mark.parametrize("path", [None, SAVED / "version_1.fabric"])
def test_a_saved_fabric_needs_no_cooking(path, tmp_path, monkeypatch):
    fabric = seamed()
    if path is None:
        fabric.save(path := tmp_path / "SEAMED.FABRIC")
    monkeypatch.delattr("treadle.cloth.fabric.cook")
    loaded = Fabric.load(path)
    for name in ("vertices", "triangles", "pinned", "uvs", "corner_uvs", "area"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(fabric, name), strict=True)
    assert loaded.report == fabric.report
    with World("cpu") as world:
        cloths = [world.add_cloth(each, angle_stiffness=0.2) for each in (fabric, loaded)]
        run(world, 10)
        assert np.array_equal(*(cloth.positions for cloth in cloths))


def test_a_cooked_fabric_has_its_own_suffix_and_takes_no_options(tmp_path):
    with pytest.raises(ValueError, match=r"must end in one of \.fabric"):
        seamed().save(tmp_path / "cape.obj")
    with pytest.raises(ValueError, match="cooked already"):
        Fabric.load(SAVED / "version_1.fabric", pinned="top")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(*arguments, **options):
        raise OSError("No space left on device")

    with World("cpu") as world:
        scenes.cape(world)
        world.save(path := tmp_path / "world.treadle")
        old = path.read_bytes()
        run(world, 1)
        with pytest.raises(ValueError, match="does not exist"):
            world.save(tmp_path / "missing" / "world.treadle")
        monkeypatch.setattr(np, "save", disk_full)
        with pytest.raises(OSError, match="No space"):
            world.save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def refusal(tmp_path, content):
    (tmp_path / "bad.treadle").write_bytes(content)
    with pytest.raises(FormatError, match=r"bad\.treadle") as failure:
        World.load(tmp_path / "bad.treadle", "cpu")
    return str(failure.value)


def rewritten(content, change=lambda manifest: None, **arrays):
    """With right checksums. `arrays` are lists of the keys that lead to an array, and its replacement."""
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(members["treadle.json"])
    change(manifest)
    for *keys, replace in arrays.values():
        node = manifest["content"]["cloth"]
        for key in keys:
            node = node[key]
        np.save(file := io.BytesIO(), replace(np.load(io.BytesIO(members[node["$array"]]))))
        members[node["$array"]] = file.getvalue()
    with zipfile.ZipFile(result := io.BytesIO(), "w") as target:
        for name, data in {**members, "treadle.json": json.dumps(manifest)}.items():
            target.writestr(name, data)
    return result.getvalue()


def test_a_setting_that_a_file_lacks_has_its_default(tmp_path):
    def forget(manifest):
        content = manifest["content"]
        del content["cloth"]["groups"][0]["settings"]["thickness"], content["environment"]["wind"]
        del content["cloth"]["world"]["settings"]["cloth_collision_iterations"]
        del content["rigid"]["bodies"]["sleep_speed"], content["rigid"]["joints"]["axes.speed"]

    with World("cpu") as world:
        world.wind, world.cloth_collision_iterations = (1, 0, 0), 3
        world.add_cloths(Fabric.grid(2, 2), 2, thickness=0.5, friction=0.25)
        door = world.add_body(Box(1), sleep_speed=1, friction=0.25)
        world.add_joint("hinge", door, anchor=(0, 0, 0), axis=(0, 1, 0), motor_speed=2, max_motor_torque=5)
        world.save(path := tmp_path / "world.treadle")
    path.write_bytes(rewritten(path.read_bytes(), forget))
    with World.load(path, "cpu") as world:
        (cloths,), (door,), (hinge,) = world.cloths, world.bodies, world.joints
        assert (*world.wind, world.cloth_collision_iterations) == (0, 0, 0, 8)
        assert (*cloths.thickness, *cloths.friction) == (0.005, 0.005, 0.25, 0.25)
        assert (door.sleep_speed, door.friction) == (pytest.approx(0.02), 0.25)
        assert (hinge.motor_speed, hinge.max_motor_torque) == (0, 5)


@pytest.mark.parametrize("dt", [5e-324, 1e-300, 1e-40, 1e-20, 1e-11])
def test_a_world_is_sound_and_saves_after_the_shortest_step(device, dt, tmp_path):
    with World(device) as world:
        world.add_plane()
        world.add_cloth(Fabric.grid(4, 4), origin=(0, 2, 0))
        crate = world.add_body(Box(0.5), (0, 0.499, 0))
        world.add_joint("hinge", world.add_body(Box(0.1), (3, 1, 0)), anchor=(2, 1, 0), axis=(0, 0, 1))
        run(world, 3), run(world, 1, dt)
        world.save(tmp_path / "world.treadle")
        with World.load(tmp_path / "world.treadle", device) as loaded:
            for each in (world, loaded):
                run(each, 3)
                assert not any(item.failed for item in each.cloths + each.bodies)
            assert np.array_equal(loaded.bodies[1].position, crate.position)
            assert crate.position[1] == pytest.approx(0.5, abs=0.002)


def test_a_version_4_world_opens_whole(device):
    expected = np.load(SAVED / "version_4_results.npz")
    with World.load(SAVED / "version_4.treadle", device) as world:
        assert (*world.gravity, *world.wind) == (0, -8, 0, 3, 0, 1)
        # That release passed the ball's load to the pins, where now the links carry it. So the two part
        # ways, by a small share of the way that the ball goes.
        fall = distances(expected["later"][-1], expected["saved"][-1])
        for moment, tolerance in (("saved", 1e-6), ("later", 0.3 * fall)):
            places = np.vstack([item.positions for item in world.cloths + world.bodies])
            assert distances(places, expected[moment]).max() < tolerance
            run(world, 5)


@pytest.mark.parametrize("removed", ["ball", "sheet"])
@pytest.mark.parametrize(("version", "ball", "frames"), [(2, 6, 2), (4, 0, 5)])
def test_a_saved_ball_and_the_sheet_under_it_each_go_on_as_they_did(device, version, ball, frames, removed):
    """Only the way that one bears the other has changed since. The results are from 079ea1a."""
    expected = np.load(SAVED / "unloaded_results.npz")[f"version_{version}_without_{removed}"]
    with World.load(SAVED / f"version_{version}.treadle", device) as world:
        items = {"ball": world.bodies[ball], "sheet": world.cloths[0]}
        world.remove(items.pop(removed))
        run(world, frames)
        assert distances(items.popitem()[1].positions, expected).max() < 1e-4


def test_a_file_that_is_not_a_world_says_what_it_is(tmp_path, file_bytes):
    np.savez(other := io.BytesIO(), positions=np.zeros(3))
    assert refusal(tmp_path, b"").endswith("is empty")
    assert refusal(tmp_path, b"v 0 0 0\n").endswith("is not a Treadle file")
    assert refusal(tmp_path, other.getvalue()).endswith("is not a Treadle file")
    assert refusal(tmp_path, (SAVED / "version_1.fabric").read_bytes()).endswith(
        "holds a fabric, not a world"
    )
    newer = rewritten(file_bytes, lambda manifest: manifest.update(version=99, content=None))
    assert "version 99, and this Treadle reads up to" in refusal(tmp_path, newer)
    with pytest.raises(FileNotFoundError):
        World.load(tmp_path / "missing.treadle")


def test_a_truncated_or_altered_file_is_refused(tmp_path, file_bytes):
    for length in np.linspace(2, len(file_bytes) - 1, 20, dtype=int):
        assert "truncated or damaged" in refusal(tmp_path, file_bytes[:length])
    assert "truncated or damaged" in refusal(tmp_path, file_bytes.replace(b"\n", b"\r\n"))
    at = file_bytes.index(b"\x93NUMPY") + 130
    assert "CRC" in refusal(tmp_path, file_bytes[:at] + bytes([file_bytes[at] ^ 1]) + file_bytes[at + 1 :])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (["fabrics", 0, "links", lambda links: links + 1000], "links"),
        (["fabrics", 0, "colour_starts", lambda starts: starts[::-1]], "out of order"),
        (["fabrics", 0, "pinning", "anchors", lambda anchors: anchors[1:]], "anchors has the shape"),
        (["groups", 0, "motion", "status.carry", lambda carry: carry + 1e9], "carry"),
        (["groups", 0, "motion", "positions", lambda rows: rows.astype(object)], "allow_pickle"),
        (["groups", 1, "tracks", "bones", "counts", lambda counts: counts // 2], "bones has the wrong"),
        (
            ["groups", 3, "tracks", "convexes", "targets", lambda rows: rows * np.float32(2)],
            "convexes do not",
        ),
        (["groups", 3, "tracks", "fields", "counts", lambda counts: counts[::-1]], "fields do not"),
        (["groups", 3, "settings", "frequency", lambda values: -values], "frequency"),
    ],
)
def test_a_file_cannot_lead_a_kernel_astray(tmp_path, file_bytes, array, message):
    assert message in refusal(tmp_path, rewritten(file_bytes, array=array))


def test_a_version_5_world_opens_whole(device):
    """Two cloths are asleep on tables, and the second one's table has just been removed."""
    expected = np.load(SAVED / "version_5_results.npz")
    with World.load(SAVED / "version_5.treadle", device) as world:
        assert distances(world.cloths[0].positions, expected["saved"]).max() < 1e-6
        run(world, 20)
        assert distances(world.cloths[0].positions, expected["later"]).max() < 1e-3
        assert world.cloths[0].asleep.tolist() == [True, False]
