"""Panda3D keeps global state, so the example runs in a process of its own."""

import io
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from support.node import packed_by_gltfpack
from support.rigged import cape_mesh, humanoid, vertex_normals
from treadle import Rig

EXAMPLE = Path(__file__).parents[2] / "examples" / "panda3d_scene"
# It saves a picture and what is in the Geoms after each count of frames, and then presses Space.
PLAY = f"""
import pickle, runpy, sys
import numpy as np
import treadle

def rows(path):
    data = path.node().get_geom(path.node().get_num_geoms() - 1).get_vertex_data()
    array = data.animate_vertices(True, core.Thread.get_current_thread()).get_array(0)
    return np.frombuffer(array.get_handle().get_data(), np.float32).reshape(data.get_num_rows(), -1)

sys.path.insert(0, {str(EXAMPLE)!r})
example = runpy.run_path({str(EXAMPLE / "__main__.py")!r})
core, moments = example["core"], []
with treadle.World("cpu") as world:
    app = example["Scene"](world, example["parse"](["--picture=unused", *sys.argv[1:]]))
    for index, frames in enumerate((42, 61)):
        for frame in range(frames):
            app.win.set_active(frame == frames - 1)
            app.task_mgr.step()
        app.win.save_screenshot(f"{{index}}.png")
        seen = dict(
            renderer=app.pipe.get_interface_name(),
            seconds=app.stepper.render_time,
            flag=rows(app.flags.drawn[2]),
            blended_flag=app.stepper.interpolate(app.flags.cloths, "render_vertices")[2],
        )
        if walker := app.walker:
            (drawn, cape), = walker.drawn_garments
            seen |= dict(
                body=rows(walker.root.get_child(0))[:, :3],
                cape=rows(drawn),
                blended_cape=app.stepper.interpolate(cape, "render_vertices"),
                drawn_frame=np.array(walker.root.get_mat()).T,
                frame=(cape.origin, cape.rotation),
            )
        moments.append(seen)
        app.messenger.send("space")
with open("moments.pickle", "wb") as file:
    pickle.dump(moments, file)
"""

pytestmark = pytest.mark.skipif(
    not (find_spec("panda3d") and find_spec("gltf")), reason="needs panda3d and panda3d-gltf"
)


def run(folder, *arguments, status=0):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def write_figure(path):
    """Its cape has two materials: plain cyan above, and below a texture that is magenta only at its foot."""
    file, png = humanoid(), io.BytesIO()
    texels = np.uint8([(0, 0, 0)] * 3 + [(255, 0, 255)] * 5)[:, None].repeat(8, axis=1)
    Image.fromarray(texels).save(png, "png")
    image = file.add("images", bufferView=file.view(png.getvalue()), mimeType="image/png")
    sampler = file.add("samplers", wrapS=33071, wrapT=33071)
    texture = file.add("textures", source=image, sampler=sampler)
    points, triangles, uvs = cape_mesh()
    primitives = []
    for half, paint in zip(
        np.split(triangles, 2),
        ({"baseColorFactor": [0, 1, 1, 1]}, {"baseColorTexture": {"index": texture}}),
        strict=True,
    ):
        used, own = np.unique(half, return_inverse=True)
        primitives.append(
            file.primitive(
                own,
                POSITION=points[used] - (0, 1.25, 0),
                NORMAL=vertex_normals(points, triangles)[used],
                TEXCOORD_0=uvs[used],
                material=file.add("materials", pbrMetallicRoughness=paint),
            )
        )
    chest = [node["name"] for node in file.json["nodes"]].index("chest")
    file.node("Cape", chest, mesh=file.mesh(*primitives))
    return file.write(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panda3d")
    write_figure(folder / "figure.glb")
    return folder


@pytest.fixture(scope="module")
def moments(folder):
    run(folder, "-c", PLAY, "figure.glb", "--cloth", "Cape", "--clip", "Walk")
    seen = pickle.loads((folder / "moments.pickle").read_bytes())
    return [each | pixels(folder / f"{index}.png") for index, each in enumerate(seen)]


def pixels(path):
    """The row and the column of each that has a colour."""
    red, green, blue = np.asarray(Image.open(path).convert("RGB"), int).transpose(2, 0, 1)
    masks = {
        "red": (red > 3 * green) & (red > 3 * blue),
        "gold": (red > green) & (green > 3 * blue),
        "blue": (blue > 3 * red) & (blue > 1.5 * green),
        "cyan": (green > 100) & (blue > 100) & (red < 20),
        "magenta": (red > 100) & (blue > 100) & (green < 20),
        "skin": (np.abs(green / (red + 1) - 0.87) < 0.02) & (blue < green) & (blue > 0.8 * green),
    }
    return {name: np.argwhere(mask) for name, mask in masks.items()}


def test_with_no_file_it_draws_three_flags_with_no_display(tmp_path):
    assert run(tmp_path, EXAMPLE, "--picture", "flags.png").endswith("wrote flags.png\n")
    seen = pixels(tmp_path / "flags.png")
    assert min(len(seen[colour]) for colour in ("red", "gold", "blue")) > 3000
    assert len(seen["skin"]) < 50


def test_the_geom_follows_the_cloth_and_a_key_stops_the_wind(moments):
    windy, calm = moments
    down, right = calm["blue"].mean(axis=0) - windy["blue"].mean(axis=0)
    assert down > 10
    assert right < -10
    np.testing.assert_array_equal(calm["flag"], calm["blended_flag"])
    assert calm["seconds"] == pytest.approx(2.05, abs=0.05)
    assert calm["renderer"] == "TinyPanda"


def test_the_character_is_drawn_with_the_files_materials(moments):
    from_behind = moments[1]
    assert len(from_behind["skin"]) > 1000
    assert min(len(from_behind["cyan"]), len(from_behind["magenta"])) > 1000
    assert from_behind["magenta"][:, 0].mean() > from_behind["cyan"][:, 0].mean() + 20


def test_the_body_and_the_garment_show_the_same_moment(folder, moments):
    rig = Rig.load(folder / "figure.glb")
    body, cape = rig.meshes["Body"], rig.meshes["Cape"]
    collar = cape.vertices[:, 1] > 1.44
    for seen in moments:
        assert 0.1 < seen["seconds"] * 60 % 1 < 0.9, "it must fall between two steps"
        bones = rig.pose("Walk", seen["seconds"])
        np.testing.assert_allclose(seen["body"], body.posed(bones), atol=1e-5)
        np.testing.assert_array_equal(seen["cape"], seen["blended_cape"])
        gaps = np.linalg.norm(seen["cape"][:, :3] - cape.posed(bones), axis=1)
        assert gaps[collar].max() < 0.002
        assert gaps.max() > 0.03


def test_it_walks_forwards_and_takes_the_cloths_frame_along(moments):
    for seen in moments:
        (origin, rotation), drawn = seen["frame"], seen["drawn_frame"]
        np.testing.assert_allclose(drawn[:3, :3], Rotation.from_quat(rotation).as_matrix(), atol=1 / 60)
        ahead = (origin - drawn[:3, 3]) @ drawn[:3, :3]  # the last step ends after the moment that is drawn
        np.testing.assert_allclose(ahead, (0, 0, 1.5 * (-seen["seconds"] % (1 / 60))), atol=5e-4)
    assert np.linalg.norm(moments[1]["frame"][0] - moments[0]["frame"][0]) > 1


def test_an_unknown_mesh_is_refused_with_the_known_ones(folder):
    complaint = run(folder, EXAMPLE, "figure.glb", "--cloth", "Hat", "--picture", "none.png", status=1)
    assert complaint.endswith("it has Body, Cape\n")


def test_a_compressed_file_is_refused_with_the_cause(folder):
    packed = packed_by_gltfpack(folder / "figure.glb", folder / "packed.glb", "-cc", "-kn")
    complaint = run(folder, EXAMPLE, packed, "--cloth", "Cape", "--picture", "none.png", status=1)
    assert complaint.endswith("meshopt_compression: export it without compression\n")
