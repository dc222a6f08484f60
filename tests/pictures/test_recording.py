import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image, ImageSequence

from treadle import Box, Fabric, Sphere, World
from treadle.apps.cli import main
from treadle.files.meshes import read_mesh
from treadle.geometry.drawables import Drawables, Mesh, Role, Strands
from treadle.pictures import recording as recording_module
from treadle.pictures.framing import Lens
from treadle.pictures.pieces import Modeller
from treadle.pictures.shot import Shot
from treadle.pictures.studio import Studio
from treadle.pictures.writing import write_shots
from treadle.tasks import Solver

SAVED = sorted((Path(__file__).parent.parent / "world" / "saved").glob("*.treadle"))
BANNER = Fabric.grid(4, 4, plane="xy", pinned="top")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(world, frames):
    for _ in range(frames):
        world.step(1 / 60)


def coloured(picture):
    return np.ptp(np.asarray(picture.convert("RGB"), int), axis=2) > 45


@pytest.fixture
def changing(device):
    """Two frames of a cloth and a box, two with a ball as well, and two of the ball alone."""
    with World(device) as world, world.record(size=(96, 72)) as recording:
        first = world.add_cloth(BANNER, origin=(2, 0, 0)), world.add_body(Box(0.3))
        run(world, 2)
        ball = world.add_body(Sphere(0.3), (-1, 0, 0))
        run(world, 2)
        drape = first[0].world_positions
        for each in first:
            world.remove(each)
        run(world, 2)
        return recording, drape, ball.position


def test_arrays_have_gaps_where_things_came_and_went(changing):
    recording, drape, position = changing
    recording.save("a.npz")
    with np.load("a.npz") as saved:
        np.testing.assert_allclose(saved["times"], np.arange(1, 7) / 60)
        np.testing.assert_allclose(saved["mesh_0_positions"][3, 0], drape, atol=1e-6)
        assert np.isnan(saved["mesh_0_positions"][4:]).all()
        assert np.isfinite(saved["body_positions"][..., 0]).T.tolist() == [
            [1] * 4 + [0] * 2,
            [0] * 2 + [1] * 4,
        ]
        assert np.array_equal(saved["body_positions"][-1, 1], position)


def test_an_animation_plays_in_real_time_and_shows_what_each_frame_had(changing):
    changing[0].save("a.GIF")
    with Image.open("a.GIF") as film:
        frames = [(each.info["duration"], coloured(each).sum()) for each in ImageSequence.Iterator(film)]
    durations, areas = zip(*frames, strict=True)
    assert sum(durations) == 100
    assert areas[1] > areas[0] > areas[2] > 0
    assert "data:image/gif" in changing[0]._repr_html_()


def test_mesh_files_hold_the_last_frame_or_all_the_motion(changing):
    recording, _, position = changing
    for name in ("a.obj", "a.gltf", "a.glb"):
        recording.save(name)
    np.testing.assert_allclose(np.linalg.norm(read_mesh("a.obj").vertices - position, axis=1), 0.3, atol=1e-5)
    document = json.loads(Path("a.gltf").read_text(encoding="utf-8"))
    assert [node["scale"][0] for node in document["nodes"]] == [1, 1, 0]
    assert len(document["meshes"][0]["primitives"][0]["targets"]) == 6
    assert len(trimesh.load_scene("a.glb").geometry) == 3


def test_it_keeps_the_last_frames_within_its_limits(monkeypatch):
    with World("cpu") as world:
        world.add_cloths(BANNER, 100)
        last, sparse = world.record(3), world.record(every=4)
        with pytest.raises(ValueError, match="no frames"):
            last.save("a.gif")
        start = world.snapshot()
        run(world, 6)
        world.restore(start)
        world.step(0)
        run(world, 3)
        sparse.stop()
        run(world, 3)
        assert (last.frames, sparse.frames) == (3, 2)
        last.save("a.npz")
        monkeypatch.setattr(recording_module, "MOST_BYTES", 60_000)
        run(world, 1)
        assert last.frames == 2
    with np.load("a.npz") as saved:
        np.testing.assert_allclose(saved["times"], np.arange(10, 13) / 60)
    with pytest.raises(ValueError, match="must end in one of"):
        last.save("a.mp4")


def test_the_camera_follows_a_subject_that_travels_far():
    with World("cpu", gravity=(0, 0, 0)) as world, world.record(size=(64, 48)) as recording:
        world.add_body(Sphere(0.1), velocity=(60, 0, 0))
        run(world, 10)
    recording.save("a.gif")
    with Image.open("a.gif") as film:
        assert all(coloured(each).mean() > 0.04 for each in ImageSequence.Iterator(film))


@pytest.mark.parametrize(("count", "radius"), [(3, 0.05), (10_000, 1e-5)])
def test_strands_show_whether_thick_or_thinner_than_a_pixel(count, radius):
    points = np.zeros((count, 31, 3), np.float32)
    points[..., 0], points[..., 1] = np.linspace(0, 1, count)[:, None], np.linspace(0, 1, 31)
    shot = Shot(Drawables(strands=[Strands("hair", points, radius)]))
    assert coloured(Studio([shot], Lens(100 * 100)).draw(0)).mean() > (0.12 if count == 3 else 0.45)


def test_the_pieces_of_a_cut_rope_keep_its_colour():
    with World("cpu") as world:
        ropes = [world.add_rope(np.linspace((0, 0, z), (1, 0, z), 8)) for z in range(2)]
        ropes[0].cut(3)
        first, second, other = (
            piece.sides.tolist() for piece in Modeller(1000).pieces(world._runtime.drawables())
        )
    assert first == second != other


@pytest.mark.parametrize("suffix", [".gif", ".png", ".obj", ".gltf", ".npz"])
def test_files_take_strands_and_a_mesh_that_tears(suffix):
    rope = np.float32([[(0, 0, 1), (0, 1, 1), (1, 1, 1)]])
    shots = [
        Shot(
            Drawables(
                [Mesh("soft", Role.MOVING, BANNER.vertices[None], triangles)],
                (),
                [Strands("rope", rope * (1 + time), 0.05)],
            ),
            time,
        )
        for time, triangles in enumerate([BANNER.triangles, BANNER.triangles, BANNER.triangles[6:]])
    ]
    write_shots(path := Path(f"a{suffix}"), shots, (64, 48))
    if suffix == ".npz":
        with np.load(path) as saved:
            assert [len(saved[f"mesh_{each}_triangles"]) for each in (0, 1)] == [18, 12]
            assert np.array_equal(saved["strands_0_positions"][2], 3 * rope)
    elif suffix == ".gltf":
        assert len(json.loads(path.read_text(encoding="utf-8"))["nodes"]) == 3
    elif suffix == ".obj":
        mesh = read_mesh(path)
        tube = trimesh.Trimesh(mesh.vertices, mesh.faces[12:])
        assert tube.is_watertight
        assert tube.volume == pytest.approx(6 * np.pi * 0.05**2, rel=0.2)
    else:
        with Image.open(path) as picture:
            assert coloured(picture).mean() > 0.01


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_released_file_runs_and_is_drawn(path):
    shutil.copy(path, "Level.TREADLE")
    assert main(["run", "Level.TREADLE", "--frames", "2", "--out", "a.gif"]) == 0
    with Image.open("a.gif") as picture:
        assert coloured(picture).mean() > 0.001


def test_a_saved_world_keeps_its_longest_step_and_names_a_solver_that_is_missing(capsys):
    class Water(Solver):
        def get_state(self):
            return {"level": np.ones(1)}

        def set_state(self, state):
            raise AssertionError

    with World("cpu", max_dt=0.01) as world:
        world.add_solver(Water("water"))
        ball = world.add_body(Sphere(1))
        world.save("a.treadle")
        run(world, 3)
        position = ball.position
    assert main(["run", "a.treadle", "--device", "cpu", "--frames", "3", "--out", "a.npz"]) == 0
    assert "'water', which is not run" in capsys.readouterr().err
    with np.load("a.npz") as saved:
        assert np.array_equal(saved["body_positions"][-1, 0], position)
    assert main(["graph", "a.treadle", "--frames", "3", "--out", "a.dot"]) == 0
    assert "rigid.kernel" in Path("a.dot").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run empty.treadle --out a.obj", "nothing to write"),
        ("run empty.treadle --scale 2", "not for a saved world"),
        ("graph empty.treadle --cloth Cape", "not for a saved world"),
        ("run text.treadle", "not a Treadle file"),
        ("graph absent.treadle", "absent.treadle"),
    ],
)
def test_a_bad_saved_world_gets_one_line(command, message, capsys):
    with World("cpu") as world:
        world.save("empty.treadle")
    Path("text.treadle").write_text("hello")
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
