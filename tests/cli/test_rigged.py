import numpy as np
import pytest
from PIL import Image

from support.pictures import colour_shares
from support.rigged import cape_mesh, humanoid, write_rigged
from treadle import Fabric, RenderMesh, Rig, World
from treadle.apps.cli import main
from treadle.apps.cli.rigs import character_builder
from treadle.files.gltf.document import Document
from treadle.files.meshes import read_mesh
from treadle.pictures.thinning import Thinner


@pytest.fixture(autouse=True)
def hero(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_rigged(tmp_path / "hero.glb", cape="hung", skirt="skinned")


def treadle(command):
    return main(command.split())


def test_a_character_is_drawn_in_its_garments(device):
    assert treadle(f"run hero.glb --cloth Cape --clip Run --frames 5 --device {device} --out a.png") == 0
    with Image.open("a.png") as picture:
        shares = colour_shares(picture)
    assert min(shares["red"], shares["blue"]) > 0.02


def test_the_posed_body_and_the_render_meshes_are_staged_in_layer_order(hero):
    with World("cpu") as world:
        character = character_builder(hero, ["SkirtMesh", "Cape"], "Walk")(world)
        for _ in range(6):
            world.step(0.05)
        drawables, rig = world._runtime.drawables(), character.rig
        *cloths, body = drawables.meshes
        assert [garment.layer for garment in character.garments] == [0, 1]
        for mesh, garment, name in zip(cloths, character.garments, ["Skirt", "Cape"], strict=True):
            assert np.array_equal(mesh.positions[0], garment.render_positions)
            assert np.array_equal(mesh.triangles, rig.meshes[name].triangles)
        played = 6 * min(0.05, world.max_dt)
    assert np.allclose(body.positions[0], rig.meshes["Body"].posed(rig.pose("Walk", played)), atol=1e-5)
    assert not any(each.capsules.size for each in drawables.colliders)


@pytest.mark.parametrize("name", ["a.glb", "a.gltf"])
def test_a_character_is_baked(name, capsys):
    assert treadle(f"run hero.glb --cloth Cape --clip Run --frames 7 --out {name}") == 0
    assert f"wrote {name} (animated: 7 frames at 60 a second)" in capsys.readouterr().out
    baked = Rig.load(name)
    assert (list(baked.meshes), baked.clips) == (["Body", "Skirt", "Cape"], {"Bake": pytest.approx(0.1)})


def test_a_mesh_alone_is_baked_only_as_gltf_and_a_long_run_is_thinned(tmp_path, capsys):
    assert treadle("run hero.glb --mesh Cape --frames 2 --out a.glb") == 0
    assert not Document(tmp_path / "a.glb").all("animations")
    assert treadle("run hero.glb --mesh Cape --frames 901 --out a.gltf") == 0
    assert "451 frames at 30 a second" in capsys.readouterr().out
    assert len(Document(tmp_path / "a.gltf").all("meshes")[0]["primitives"][0]["targets"]) == 451


def test_a_fabrics_own_render_mesh_is_drawn_and_written(tmp_path):
    points, triangles, _ = cape_mesh(12, 12)
    Fabric.from_mesh(*cape_mesh()[:2], pinned="top").driving(RenderMesh(points, triangles)).save("a.fabric")
    assert treadle("run a.fabric --frames 2 --out a.obj") == 0
    assert np.array_equal(read_mesh(tmp_path / "a.obj").faces, triangles)
    with World("cpu") as world:
        world.add_cloths(Fabric.load("a.fabric"), 2)
        (whole,), (thinned,) = (
            Thinner(most).all_thinned(world._runtime.drawables()).meshes for most in (1000, 40)
        )
        assert np.array_equal(whole.normals, world.cloths[0].render_normals)
    assert 20 < thinned.positions.shape[1] < 80


@pytest.mark.parametrize("count", [0, 1])
def test_a_file_with_no_choice_of_clips_needs_no_name(count, tmp_path):
    file = humanoid(cape="hung")
    del file.json["animations"][count:]
    with World("cpu") as world:
        character = character_builder(file.write(tmp_path / "one.glb"), ["Cape"], None)(world)
        world.step(1 / 60)
        assert np.allclose(character.bones, np.eye(4), atol=1e-6) == (count == 0)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run hero.glb", "--cloth, or a mesh to hang alone with --mesh. Its meshes are Body, Cape, Skirt"),
        ("run hero.glb --cloth", "it has Body, Cape, Skirt"),
        ("view hero.glb --clip Run", "it has Body, Cape, Skirt"),
        ("run hero.glb --cloth cape --clip Run", "not 'cape': it has Body, Cape, Skirt"),
        ("view hero.glb --cloth Cape", "it has Idle, Walk, Run, Spin, Jump"),
        ("graph hero.glb --cloth Cape --clip Fly", "not 'Fly': it has Idle, Walk"),
        ("run hero.glb --cloth Cape --cloth CapeMesh --clip Run", "names Cape twice"),
        ("run hero.glb --cloth Cape --clip Run --pin top", "--pin is for a mesh alone"),
        ("run hero.glb --cloth Cape --clip Run --out hero.glb", "would overwrite the input"),
        ("run absent.glb --cloth Cape", "absent.glb"),
        ("run cape --cloth Cape", "--cloth is for a rigged file"),
        ("run batch --frames 900 --out a.gltf", "fit in a baked file: give --frames"),
    ],
)
def test_bad_input_gets_one_line_with_the_choices(command, words, tmp_path, capsys):
    assert treadle(command) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert [each.name for each in tmp_path.iterdir()] == ["hero.glb"]
