import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image, ImageSequence

from support.cloth import distances, run
from support.meshes import real_mesh
from support.pictures import colour_shares
from support.programs import words_for_a_missing_file
from treadle import DeviceError, Fabric, World
from treadle.apps import scenes
from treadle.apps.cli import main
from treadle.apps.cli.sources import BUILT_IN
from treadle.apps.scenes import showcase
from treadle.files.meshes import read_mesh

FLAG = """v 0 0 0\nv 1 0 0\nv 1 1 0.5\nv 0 1 0.5
vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvt 0.5 0.5
f 1/1 2/2 3/3\nf 1/5 3/3 4/4
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flag.obj").write_text(FLAG)


def treadle(command):
    try:
        return main(command.split() if isinstance(command, str) else [*map(str, command)])
    except SystemExit as exit:
        return exit.code


def test_a_scene_is_animated_and_its_graph_drawn(device, tmp_path, capsys):
    assert treadle(f"run cape --frames 12 --device {device} --out cape.GIF --graph frame.svg") == 0
    output = capsys.readouterr()
    assert re.fullmatch(rf"{device}\S*: [\d.]+ ms a frame, [\d.]+% mean strain", output.out.splitlines()[-1])
    assert output.err == ""
    assert "dispatcher.pre_launch" in (tmp_path / "frame.svg").read_text(encoding="utf-8")
    with Image.open("cape.GIF") as animation:
        pictures = [
            (each.info["duration"], each.convert("RGB").tobytes())
            for each in ImageSequence.Iterator(animation)
        ]
    assert sum(duration for duration, _ in pictures) == 200
    assert len({pixels for _, pixels in pictures}) == 6


def test_graph_draws_a_warm_frame_and_prints_its_critical_path(device, tmp_path, capsys):
    assert treadle(f"graph cape --frames 10 --device {device}") == 0
    heading, *path, wrote = capsys.readouterr().out.splitlines()
    assert re.match(rf"{device}\S*: a typical frame, number [5-9], took", heading)
    assert [line.split()[0] for line in path][1:3] == ["dispatcher.pre_launch", "cloth.kernel"]
    assert wrote == "wrote frame.svg"
    assert "critical path" in (tmp_path / "frame.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", ["graph flag.obj --pin left --out", "run cape --graph"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.png", b"PNG"), ("a.dot", b"digraph"), ("a.HTML", b'"index":2,'), ("a.json", b'"frame 2"')],
)
def test_a_frame_is_written_as_its_suffix_says(command, name, content, tmp_path):
    assert treadle(f"{command} {name} --frames 3") == 0
    assert content in (tmp_path / name).read_bytes()


def test_all_frames_are_what_the_library_gives(device):
    assert treadle(f"run cape --frames 7 --device {device} --out cape.npz") == 0
    with World(device) as world, np.load("cape.npz") as saved:
        cape = scenes.cape(world)
        run(world, 7)
        assert saved["positions"].shape == (7, 1024, 3)
        assert np.array_equal(saved["positions"][-1], cape.positions)
        assert np.array_equal(saved["triangles"], cape.fabric.triangles)


def test_a_picture_of_a_crowd_says_how_many_it_shows(capsys):
    assert treadle("run crowd --frames 1 --out crowd.png") == 0
    assert "wrote crowd.png (3 of 1,024 cloths)" in capsys.readouterr().out
    with Image.open("crowd.png") as picture:
        assert picture.width > picture.height


@pytest.mark.parametrize(
    ("scene", "expected"),
    [("flag", {"red", "blue"}), ("drape", {"red", "blue"}), ("character", {"red", "violet", "blue"})],
)
def test_a_picture_shows_every_cloth_and_what_it_meets(scene, expected):
    assert treadle(f"run {scene} --frames 2 --out scene.png") == 0
    with Image.open("scene.png") as picture:
        assert {name for name, share in colour_shares(picture).items() if share > 0.002} - {
            "gold"
        } == expected


@pytest.fixture
def small_pile(monkeypatch):
    monkeypatch.setitem(BUILT_IN, "pile", partial(scenes.pile, side=2))


def test_a_scene_with_no_cloth_is_reported_and_animated(small_pile, capsys):
    assert treadle("run pile --frames 4 --out pile.gif") == 0
    report, wrote, closing = capsys.readouterr().out.splitlines()
    assert (report, wrote) == ("pile: 9 bodies (8 dynamic, 1 static)", "wrote pile.gif")
    assert re.fullmatch(r"\S+: [\d.]+ ms a frame, 0 of 8 dynamic bodies asleep", closing)
    with Image.open("pile.gif") as animation:
        assert animation.n_frames == 2
        red, green, blue = np.asarray(animation.convert("RGB"), int).transpose(2, 0, 1)
    assert ((green > red + 20) & (green > blue + 40)).mean() > 0.02  # which a cloth's palette lacks


def test_all_frames_hold_the_bodies_poses_beside_the_cloth(device):
    assert treadle(f"run crates --frames 5 --device {device} --out crates.npz") == 0
    with World(device) as world, np.load("crates.npz") as saved:
        ball = showcase.crates(world)
        run(world, 5)
        row = ball.id - world.bodies[0].id
        assert saved["body_positions"].shape == (5, 39, 3)
        assert np.array_equal(saved["body_positions"][-1, row], ball.position)
        assert np.array_equal(saved["body_rotations"][-1, row], ball.rotation)
        assert np.array_equal(saved["positions"][-1], world.cloths[0].positions)


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_the_mesh_of_a_scene_with_no_cloth_is_its_posed_bodies(small_pile, suffix):
    assert treadle(f"run pile --frames 40 --out pile{suffix}") == 0
    mesh = read_mesh(f"pile{suffix}")
    assert (len(mesh.vertices), len(mesh.faces)) == (8 * 8, 8 * 12)
    assert np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6 == pytest.approx(8, rel=1e-4)
    assert mesh.vertices[:, 1].max() == pytest.approx(2, abs=0.02)


def test_cloth_and_bodies_have_a_lane_each_between_the_same_gates(tmp_path):
    assert treadle("graph hammock --frames 3 --out frame.dot") == 0
    source = (tmp_path / "frame.dot").read_text(encoding="utf-8")
    names = dict(re.findall(r'(task\d+) \[label="?([\w.]+)', source))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(task\d+) -> (task\d+)", source)}
    for solver in ("cloth", "rigid"):
        assert re.search(rf"subgraph cluster_\d+ {{[^}}]*label={solver}\b", source)
        assert ("dispatcher.pre_launch", f"{solver}.kernel") in edges
        assert (f"{solver}.kernel", "dispatcher.post_launch") in edges


def test_a_file_of_one_fabric_says_that_there_are_more(capsys):
    assert treadle("run character --frames 1 --out cape.npz") == 0
    assert "wrote cape.npz (the first of 2 fabrics)" in capsys.readouterr().out


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
@pytest.mark.parametrize("source", ["flag.obj", "mh_long_skirt.obj"])
def test_a_mesh_comes_back_in_order_with_its_uvs(source, suffix):
    path = source if source == "flag.obj" else real_mesh(source)
    assert treadle(["run", path, "--scale", 0.1, "--frames", 1, "--out", f"out{suffix}"]) == 0
    before, after = read_mesh(path), read_mesh(f"out{suffix}")
    count = len(before.vertices)
    assert suffix == ".glb" or len(after.vertices) == count
    assert 0 < distances(after.vertices[:count], 0.1 * before.vertices).max() < 0.003
    assert distances(after.vertices[after.faces], 0.1 * before.vertices[before.faces]).max() < 0.003
    corner_uvs = after.uvs[after.faces] if after.corner_uvs is None else after.corner_uvs
    np.testing.assert_allclose(corner_uvs, before.corner_uvs, atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "pinned"), [("", [2, 3]), ("--pin LEFT", [0, 3]), ("--up z --pin front", [0, 1])]
)
def test_a_mesh_hangs_by_the_side_asked_for(flags, pinned):
    assert treadle(f"run flag.obj {flags} --frames 20 --out flag.npz") == 0
    rest = Fabric.load("flag.obj", up="z" if "--up" in flags else "y").vertices
    with np.load("flag.npz") as saved:
        assert np.flatnonzero(distances(saved["positions"][-1], rest) == 0).tolist() == pinned


def test_an_unpinned_mesh_lands_on_a_floor():
    assert treadle("run flag.obj --pin none --out flag.npz") == 0
    with np.load("flag.npz") as saved:
        np.testing.assert_allclose(saved["positions"][-1, :, 1], -0.25, atol=0.01)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: COMMAND"),
        ("run cloak", "neither a file nor one of the scenes flag, drape, character, cape"),
        ("run absent.obj", f"absent.obj: {words_for_a_missing_file()}"),
        ("run cape --frames 0", "--frames must be between"),
        ("run cape --frames many", "--frames"),
        ("run cape --device tpu", "device must be"),
        ("run cape --device cuda:99", "cannot use device 'cuda:99'"),
        ("run cape --scale 2", "--scale is for a mesh file"),
        ("run cape --out cape.mp4", "--out must end in one of"),
        ("run cape --out absent/cape.gif", "absent does not exist"),
        ("run cape --graph frame.pdf", "--graph must end in one of"),
        ("run cape --out a.png --graph a.png", "--graph would overwrite --out"),
        ("run flag.obj --out flag.obj", "--out would overwrite the input"),
        ("run flag.obj --scale nan", "scale must be finite"),
        ("run flag.obj --pin middle", "--pin"),
        ("run flag.obj --mesh Cape", "no mesh named 'Cape'"),
        ("graph cloak", "neither a file nor one of the scenes"),
        ("graph cape --frames 0", "--frames must be between"),
        ("graph cape --out frame.pdf", "--out must end in one of .svg, .png, .dot, .html, .json"),
        ("graph cape --up z", "--up is for a mesh file"),
        ("view cloak", "neither a file nor one of the scenes"),
    ],
)
def test_bad_input_gets_one_line(command, message, tmp_path, capsys):
    assert treadle(command) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["flag.obj"]


@pytest.mark.parametrize(("failure", "status"), [(OSError("disk full"), 2), (KeyboardInterrupt(), 130)])
def test_a_write_that_fails_leaves_the_old_file(failure, status, tmp_path, monkeypatch, capsys):
    def fail(file, *arguments):
        file.write("v 0")
        raise failure

    monkeypatch.setattr(np, "savetxt", fail)
    assert treadle("run cape --frames 1 --out flag.obj") == status
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == [FLAG]


def test_info_says_why_the_gpu_is_not_used(monkeypatch, capsys):
    def refuse(ordinal):
        raise DeviceError("no driver")

    monkeypatch.setattr("treadle.device.gpu.device.find_device", refuse)
    assert treadle("info") == 0
    assert capsys.readouterr().out.splitlines()[-2:] == ["gpu:  not usable: no driver", "auto: cpu"]


@pytest.mark.gpu
def test_info_names_the_gpu(capsys):
    assert treadle("info") == 0
    assert re.search(r"gpu: .* sm_\d+.*\nauto: cuda:0", capsys.readouterr().out)


def test_python_m_treadle():
    result = subprocess.run([sys.executable, "-m", "treadle", "--version"], capture_output=True, text=True)
    assert re.fullmatch(r"treadle \d+\.\d+\.\d+\n", result.stdout)


def test_a_cloth_that_tears_is_recorded_by_its_corners(tmp_path):
    assert treadle("run tear --frames 24 --device cpu --out tear.npz") == 0
    saved = np.load(tmp_path / "tear.npz")
    corners = saved["positions"][:, saved["triangles"]]
    assert corners.shape == (24, 2 * 39 * 39, 3, 3) and saved["uvs"].shape == (6 * 39 * 39, 2)
    assert (
        len(np.unique(saved["positions"][-1], axis=0)) > len(np.unique(saved["positions"][0], axis=0)) == 1600
    )
    assert np.linalg.norm(corners[-1] - np.roll(corners[-1], 1, axis=1), axis=2).max() < 0.07
    assert treadle("run tear --frames 2 --device cpu --out tear.glb") == 0
