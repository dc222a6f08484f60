"""Baked files pass the Khronos validator, and three.js plays back what was simulated."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from support.armatures import FORMS
from support.meshes import real_mesh
from support.node import packed_by_gltfpack, posed_by_three_js, run_node
from support.rigged import cape_mesh, humanoid, skirt_mesh
from treadle import Bake, ClosedError, Fabric, Rig, World
from treadle.files.gltf.accessors import read_numbers, view_bytes
from treadle.files.gltf.document import Document

DT = 1 / 60
# The parent is deliberate: three.js culls a skinned mesh by its node's place.
EXPECTED_WARNINGS = {"NODE_SKINNED_MESH_NON_ROOT"}


def check_valid(*paths, also=()):
    for messages in json.loads(run_node("validate.js", *paths)):
        assert [each for each in messages if each["code"] not in {*EXPECTED_WARNINGS, *also}] == []


def in_world(item, points):
    return Rotation.from_quat(item.rotation).apply(points.astype(float)) + item.origin


def drawn(character, worn):
    """Each mesh in the world, in the file's order."""
    body = [mesh for name, mesh in character.rig.meshes.items() if name not in worn]
    return [in_world(character, mesh.posed(character.bones)) for mesh in body] + [
        in_world(garment, garment.render_positions) for garment in character.garments
    ]


def playback_error(*runs):
    """Each run is a path, and for each time the expected meshes."""
    jobs = [(path, [[(0, seconds, 1.0)] for seconds in expected]) for path, expected in runs]
    errors = []
    for (_, expected), played in zip(runs, posed_by_three_js(jobs), strict=True):
        for meshes, by_node in zip(expected.values(), played, strict=True):
            for mesh, node in zip(meshes, sorted(by_node), strict=True):
                # Each of a mesh's primitives has all of its vertices.
                errors.append(np.abs(by_node[node].reshape(-1, *mesh.shape) - mesh).max())
    return np.max(errors)


def play(world, hero, worn, path, clip="Run", frames=8):
    """It runs along a curve."""
    bake, expected = Bake(hero), {}
    for frame in range(frames):
        hero.pose(clip, 3 * frame * DT)
        hero.origin, hero.rotation = (1, 0, 0.05 * frame), Rotation.from_euler("y", 0.1 * frame).as_quat()
        world.step(DT)
        bake.record(100 + frame * DT)
        expected[frame * DT] = drawn(hero, worn)
    bake.save(path)
    return path, expected


def png(colour):
    Image.new("RGB", (2, 2), colour).save(content := io.BytesIO(), "png")
    return content.getvalue()


def textured(folder):
    """The cape has an embedded texture, and one beside the file that uses a second set of UVs."""
    file = humanoid(cape="hung", skirt="skinned", colours=True)
    (folder / "glow.png").write_bytes(png("blue"))
    file.add("images", uri="unused.png")
    images = (
        file.add("images", bufferView=file.view(png("red")), mimeType="image/png"),
        file.add("images", uri="glow.png"),
    )
    sampler = file.add("samplers", wrapS=33071)
    glow, base = (file.add("textures", source=image, sampler=sampler) for image in images[::-1])
    cape, attributes = file.json["materials"][1], file.json["meshes"][1]["primitives"][0]["attributes"]
    attributes["TEXCOORD_1"] = file.accessor(cape_mesh()[2] / 2)
    cape["pbrMetallicRoughness"]["baseColorTexture"] = {"index": base}
    cape["extensions"] = {
        "KHR_materials_sheen": {
            "sheenColorFactor": [1, 1, 1],
            "sheenColorTexture": {"index": glow, "texCoord": 1},
        }
    }
    file.json["extensionsUsed"] = ["KHR_materials_sheen"]
    return file


def primitives_of(document, name):
    (mesh,) = (mesh for mesh in document.all("meshes") if mesh["name"] == name)
    return mesh["primitives"]


def image_of(document, reference):
    image = document.item("images", document.item("textures", reference["index"])["source"])
    return bytes(view_bytes(document, image["bufferView"]))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    return Rig.load(textured(folder).write(folder / "hero.glb"))


@pytest.fixture
def world():
    with World("cpu") as world:
        yield world


@pytest.fixture
def flag(world):
    return world.add_cloth(Fabric.grid(4, 4, pinned="back"))


def test_a_dressed_character_plays_back(rig, device, tmp_path):
    with World(device) as world:
        hero = world.add_character(rig, ["Skirt", "Cape"])
        path, expected = play(world, hero, ["Skirt", "Cape"], tmp_path / "run.glb")
        normals = hero.garments[1].render_normals
    check_valid(path)
    assert playback_error((path, expected)) < 1e-5
    document = Document(path)
    (cape,) = primitives_of(document, "Cape")
    parts = (
        read_numbers(document, each["NORMAL"], "", 3) for each in (cape["attributes"], cape["targets"][-1])
    )
    assert np.allclose(sum(parts), normals, atol=1e-6)
    again = Rig.load(path)
    assert again.clips == {"Bake": pytest.approx(7 * DT)}
    assert again.names[1:] == rig.names
    assert np.array_equal(again.parents[1:], rig.parents + 1)


def test_materials_textures_and_uvs_are_kept(rig, world, tmp_path):
    path, _ = play(world, world.add_character(rig, ["Cape"]), ["Cape"], tmp_path / "run.GLTF", frames=2)
    check_valid(path)
    document = Document(path)
    (cape,) = primitives_of(document, "Cape")
    material = document.item("materials", cape["material"])
    assert [each["name"] for each in document.all("materials")] == ["Body", "Skirt", "Cape"]
    assert image_of(document, material["pbrMetallicRoughness"]["baseColorTexture"]) == png("red")
    assert image_of(document, material["extensions"]["KHR_materials_sheen"]["sheenColorTexture"]) == png(
        "blue"
    )
    for name, uvs in {"TEXCOORD_0": cape_mesh()[2], "TEXCOORD_1": cape_mesh()[2] / 2}.items():
        assert np.allclose(read_numbers(document, cape["attributes"][name], "", 2), uvs, atol=1e-6)
    assert "COLOR_0" in cape["attributes"]
    assert [each.name for each in tmp_path.iterdir()] == ["run.GLTF"]


def test_a_missing_image_is_left_out_with_a_warning(world, tmp_path):
    hero = world.add_character(Rig.load(textured(tmp_path).write(tmp_path / "hero.glb")), ["Cape"])
    (tmp_path / "glow.png").unlink()
    with pytest.warns(UserWarning, match=r"glow\.png is missing"):
        path, _ = play(world, hero, ["Cape"], tmp_path / "run.glb", frames=1)
    check_valid(path)
    assert len(Document(path).all("images")) == 1


def test_a_compressed_files_textures_stay_in_place(world, tmp_path):
    file = textured(tmp_path)
    file.json["images"][0]["uri"] = "glow.png"
    file.json["meshes"][1]["primitives"][0]["attributes"]["TEXCOORD_0"] = file.accessor(
        cape_mesh()[2] * 3 + 1
    )
    packed = packed_by_gltfpack(file.write(tmp_path / "hero.glb"), tmp_path / "packed.glb", "-cc", "-kn")
    rig = Rig.load(packed)
    (name,) = (name for name, mesh in rig.meshes.items() if len(mesh.vertices) == len(cape_mesh()[0]))
    path, expected = play(world, world.add_character(rig, [name]), [name], tmp_path / "run.glb", frames=2)
    check_valid(path)
    assert playback_error((path, expected)) < 1e-5
    document = Document(path)
    (cape,) = primitives_of(document, name)
    texture = document.item("materials", cape["material"])["pbrMetallicRoughness"]["baseColorTexture"]
    transform = texture.get("extensions", {}).get("KHR_texture_transform", {})
    uvs = read_numbers(document, cape["attributes"]["TEXCOORD_0"], "", 2)
    uvs = uvs * transform.get("scale", 1) + transform.get("offset", 0)
    assert np.allclose([uvs.min(), uvs.max()], [1, 4], atol=1e-2)


def test_a_saved_worlds_character_bakes_with_plain_materials(rig, world, tmp_path):
    points, triangles, _ = skirt_mesh()
    world.add_character(rig, [Fabric.from_mesh(points * (1.1, 1, 1.1), triangles), "Cape"])
    world.save(tmp_path / "saved.world")
    with World.load(tmp_path / "saved.world", "cpu") as loaded:
        run = play(loaded, loaded.characters[0], ["Cape"], tmp_path / "run.glb", frames=3)
    check_valid(run[0])
    assert playback_error(run) < 1e-5
    assert [each["name"] for each in Document(run[0]).all("materials")] == ["Body", "Cloth"]


def test_batches_and_plain_cloths_play_back_and_blend_between_frames(rig, device, tmp_path):
    with World(device) as world:
        crowd = world.add_characters(rig, ["Cape"], 2, origin=[(0, 0, 0), (2, 0, 0)])
        flags = world.add_cloths(Fabric.grid(4, 3, pinned="back"), 2, origin=[(0, 3, 0), (0, 3, 2)])
        sheet = world.add_cloth(Fabric.from_mesh(*cape_mesh()[:2], pinned="top", spacing=0.2))
        bake, expected = Bake([*world.characters, *world.cloths]), {}
        for frame in range(3):
            crowd.pose(["Walk", "Jump"], 0.1 * frame)
            crowd.garments[0].origin = flags.origin = crowd.origin + (0, 0.02, 0)
            world.step(DT)
            bake.record(frame)
            cloths = [in_world(each, each.render_positions) for each in (*flags, sheet)]
            expected[frame] = [mesh for each in crowd for mesh in drawn(each, ["Cape"])] + cloths
        alone = Bake(flags[1])
        for frame in range(2):
            world.step(DT)
            alone.record(frame)
            cloths.append(in_world(flags[1], flags[1].render_positions))
    paths = tmp_path / "all.glb", tmp_path / "one.glb"
    bake.save(paths[0])
    alone.save(paths[1])
    check_valid(*paths)
    assert (
        playback_error((paths[0], expected), (paths[1], {0.25: [0.75 * cloths[-2] + 0.25 * cloths[-1]]}))
        < 1e-5
    )


def test_a_garment_that_was_moved_alone_keeps_its_own_place(rig, world, tmp_path):
    hero = world.add_character(rig, ["Skirt", "Cape"])
    hero.garments[1].teleport((0, 0, -1))
    world.step(DT)
    (bake := Bake(hero)).record(0)
    bake.save(tmp_path / "run.glb")
    assert playback_error((tmp_path / "run.glb", {0: drawn(hero, ["Skirt", "Cape"])})) < 1e-5


def test_bones_that_shear_mirror_or_vanish_play_back(rig, world, tmp_path):
    hero, random = world.add_character(rig, ["Cape"]), np.random.default_rng(1)
    bake, expected = Bake(hero), {}
    for frame in range(4):
        bones = rig.pose("Walk", 0.2 * frame).copy()
        bones[rig.names.index("thigh.L"), :3] += random.uniform(-0.3, 0.3, (3, 4))
        bones[rig.names.index("thigh.R"), 0] *= -1
        bones[rig.names.index("upper_arm.L"), :3, :3] *= frame % 2
        bones[rig.names.index("upper_arm.R"), 1, :3] *= frame % 2
        hero.bones = bones
        world.step(DT)
        bake.record(frame)
        expected[frame] = drawn(hero, ["Cape"])
    bake.save(tmp_path / "run.glb")
    check_valid(tmp_path / "run.glb")
    assert playback_error((tmp_path / "run.glb", expected)) < 2e-5


def test_every_form_of_rig_plays_back(world, tmp_path):
    runs = []
    for number, make in enumerate(FORMS.values()):
        rig = Rig.load(make().write(tmp_path / "rig.glb"))
        points = np.vstack([mesh.vertices for mesh in rig.meshes.values()])
        grid = Fabric.grid(3, 3, 0.3 * np.ptp(points, axis=0).max(), pinned="back")
        patch = Fabric.from_mesh(grid.vertices + points[0], grid.triangles, pinned="back")
        hero = world.add_character(rig, [patch], body=list(rig.meshes), collider="body")
        runs.append(play(world, hero, [], tmp_path / f"{number}.glb", clip=1, frames=3))
        world.clear()
    check_valid(*(path for path, _ in runs))
    assert playback_error(*runs) < 5e-5


def test_a_full_turn_has_no_leap_between_quaternions(rig, world, tmp_path):
    path, _ = play(world, world.add_character(rig, ["Cape"]), ["Cape"], tmp_path / "run.glb", "Spin", 30)
    document = Document(path)
    (animation,) = document.all("animations")
    turns = [each["sampler"] for each in animation["channels"] if each["target"]["path"] == "rotation"]
    assert len(turns) == 2  # the root's and the hips'
    for sampler in turns:
        keys = read_numbers(document, animation["samplers"][sampler]["output"], "", 4)
        assert (keys[1:] * keys[:-1]).sum(axis=1).min() > 0.9


def test_the_mage_plays_back(world, tmp_path):
    hero = world.add_character(Rig.load(real_mesh("kaykit_mage_cape.glb")), ["Mage_Cape"])
    run = play(world, hero, ["Mage_Cape"], tmp_path / "mage.glb", "Running_A", 4)
    check_valid(run[0])
    assert playback_error(run) < 5e-5


def test_the_longest_bake_is_small_and_refuses_one_more_frame(flag, tmp_path):
    bake = Bake(flag)
    for frame in range(bake.max_frames):
        bake.record(frame * DT)
    with pytest.raises(ValueError, match="at most 900 frames"):
        bake.record(100)
    bake.save(tmp_path / "long.glb")
    check_valid(tmp_path / "long.glb")
    assert bake.frames == 900
    assert (tmp_path / "long.glb").stat().st_size < 900 * (16 * 24 + 700)


def test_large_batches_hold_fewer_frames(world, monkeypatch):
    crowd = world.add_cloths(Fabric.grid(32, 32), 64)
    assert Bake(crowd).max_frames == 2**30 // (64 * (1024 * 24 + 700))
    monkeypatch.setattr("treadle.characters.baking.bake.MAX_BAKED_BYTES", 2**20)
    with pytest.raises(ValueError, match="which is 0 of these frames"):
        Bake(crowd)


def test_bad_input_changes_nothing(world, flag, tmp_path):
    for items in (world, "flag", None, [flag, flag.fabric]):
        with pytest.raises(TypeError, match="items must be characters"):
            Bake(items)
    with pytest.raises(ValueError, match="at least one"):
        Bake(world.characters)
    other = world.add_cloth(flag.fabric)
    bake = Bake([flag, other])
    with pytest.raises(ValueError, match="nothing to save"):
        bake.save(tmp_path / "a.glb")
    for seconds in (5, 6, 6):
        bake.record(seconds)
    for seconds, words in ((5.5, "go back"), (np.nan, "seconds"), ("7", "seconds")):
        with pytest.raises((ValueError, TypeError), match=words):
            bake.record(seconds)
    world.remove(other)
    with pytest.raises(ClosedError):
        bake.record(7)
    for name, words in (("a.obj", "must end in"), ("none/a.glb", "does not exist")):
        with pytest.raises(ValueError, match=words):
            bake.save(tmp_path / name)
    bake.save(tmp_path / "a.glb")
    assert [len(mesh["primitives"][0]["targets"]) for mesh in Document(tmp_path / "a.glb").all("meshes")] == [
        2,
        2,
    ]


def test_a_write_that_fails_leaves_the_old_file(flag, tmp_path, monkeypatch):
    def fill_the_disk(writer, path):
        path.write_bytes(b"glTF")
        raise OSError("no space left")

    (path := tmp_path / "a.glb").write_bytes(b"old")
    (bake := Bake(flag)).record(0)
    monkeypatch.setattr("treadle.files.gltf.writing.Writer.write", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        bake.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
