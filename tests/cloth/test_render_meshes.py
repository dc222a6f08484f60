"""A fabric drives a mesh other than its own."""

import pickle

import numpy as np
import pytest

from support.cloth import run
from treadle import Fabric, FormatError, RenderMesh, World
from treadle.base.rotations import rotate
from treadle.geometry.shading import smooth_normals

COARSE = Fabric.grid(24, 24, pinned="back")
TURNS = [(0, 0, 0, 1), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0.5, -0.5, 0.5, 0.5), (0.1, 0.7, -0.7, 0.1)]


def quilt(side=50):
    """Two rippled sides, which overhang the fabric."""
    sheet = Fabric.grid(side, side, 1.04)
    lift = np.outer(0.01 + 0.004 * np.sin(40 * sheet.vertices[:, 0]), (0, 1, 0))
    vertices = np.concatenate([sheet.vertices + lift, sheet.vertices - lift])
    faces = np.concatenate([sheet.triangles, sheet.triangles[:, ::-1] + side * side])
    return RenderMesh(vertices, faces, uvs=np.tile(sheet.uvs, (2, 1)))


QUILTED = COARSE.driving(quilt())


def download(array):
    return array if isinstance(array, np.ndarray) else array.numpy()


@pytest.mark.parametrize("turn", TURNS)
def test_rigid_motion_moves_the_render_mesh_rigidly(device, turn):
    mesh, turn, shift = QUILTED.render_mesh, np.array(turn, float), (3, -2, 1)
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(QUILTED)
        assert cloth.render_positions.shape == (5000, 3)
        assert np.abs(cloth.render_positions - mesh.vertices).max() < 1e-6
        cloth.positions = rotate(turn, COARSE.vertices) + shift
        for _ in range(2):  # as it was placed, and from a frame
            assert np.abs(cloth.render_positions - rotate(turn, mesh.vertices) - shift).max() < 1e-5
            assert cloth.render_normals == pytest.approx(rotate(turn, mesh.normals), abs=2e-4)
            assert cloth.render_tangents[:, :3] == pytest.approx(rotate(turn, mesh.tangents[:, :3]), abs=2e-4)
            assert np.array_equal(cloth.render_tangents[:, 3], mesh.tangents[:, 3])
            world.step(1 / 60)


@pytest.mark.parametrize("turns", [0.25, 0.9])
def test_a_rolled_cloth_keeps_its_thickness_and_shades_as_a_cylinder(device, turns):
    radius = 1 / (2 * np.pi * turns)

    def rolled(points):
        x, y, z = points.T
        return np.column_stack([(radius + y) * np.sin(x / radius), (radius + y) * np.cos(x / radius), z])

    mesh = QUILTED.render_mesh
    with World(device) as world:
        cloth = world.add_cloth(QUILTED, positions=rolled(COARSE.vertices))
        inside = np.abs(mesh.vertices[:, 0]) < 0.45
        sag = (1 / 23) ** 2 / (8 * radius)
        assert np.abs(cloth.render_positions - rolled(mesh.vertices))[inside].max() < sag + 3e-4
        truth = smooth_normals(rolled(mesh.vertices), mesh.triangles)
        assert np.vecdot(cloth.render_normals, truth)[inside].min() > 0.998
        assert np.abs(np.vecdot(cloth.render_normals, cloth.render_tangents[:, :3])).max() < 1e-5


def test_a_button_keeps_its_shape_on_stretched_cloth(device):
    corners = 0.01 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) + (0.1, 0.02, 0.2)
    faces = np.array([(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)]) + len(COARSE.vertices)
    mesh = RenderMesh(np.concatenate([COARSE.vertices, corners]), np.concatenate([COARSE.triangles, faces]))
    with World(device) as world:
        cloth = world.add_cloth(COARSE.driving(mesh), positions=COARSE.vertices * (2, 1, 1))
        assert cloth.render_positions[-4:] == pytest.approx(corners + (0.1, 0, 0), abs=1e-6)


def test_a_layer_keeps_to_its_own_sheet_where_another_is_nearer(device):
    sheet, fine = Fabric.grid(6, 6), Fabric.grid(31, 31)
    both = Fabric.from_mesh(
        np.concatenate([sheet.vertices, sheet.vertices + (0, 0.01, 0)]),
        np.concatenate([sheet.triangles, sheet.triangles + 36]),
    )
    bump = np.outer(0.008 * (np.linalg.norm(fine.vertices, axis=1) < 0.2), (0, 1, 0))
    fabric = both.driving(RenderMesh(fine.vertices + bump, fine.triangles))
    with World(device) as world:
        cloth = world.add_cloth(fabric, positions=both.vertices + np.outer(np.arange(72) >= 36, (0, 1, 0)))
        assert cloth.render_positions == pytest.approx(fine.vertices + bump, abs=1e-6)


def test_without_one_a_cloth_draws_its_own_mesh_with_tangents(device):
    with World(device) as world:
        cloth = world.add_cloth(COARSE)
        assert cloth.render_tangents == pytest.approx(np.tile((1, 0, 0, 1), (576, 1)), abs=1e-5)
        run(world, 10)
        assert np.array_equal(cloth.render_positions, cloth.positions)
        assert np.vecdot(cloth.render_normals, cloth.normals).min() > 0.999


def test_a_seam_of_uvs_is_split(device, tmp_path):
    path = tmp_path / "seam.obj"
    path.write_text(
        "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt .5 .5\nf 1/1 2/2 3/3\nf 1/4 3/3 4/1\n"
    )
    fabric = Fabric.load(path)
    mesh = fabric.render_mesh
    assert np.array_equal(mesh.uvs[mesh.triangles], fabric.corner_uvs)
    with World(device) as world:
        cloth = world.add_cloth(fabric)
        run(world, 3)
        assert np.array_equal(cloth.render_positions[mesh.triangles], cloth.positions[fabric.triangles])
    respaced = Fabric.load(path, spacing=0.1, pinned=[2, 3])
    assert np.array_equal(respaced.render_mesh.vertices, mesh.vertices)
    assert np.array_equal(respaced.pinned, respaced.vertices[:, 1] > 0.999)


def test_batches_members_and_device_arrays_agree(device):
    with World(device) as world:
        batch = world.add_cloths(QUILTED, 3, wind=[(0, 0, 0), (0, 0, 4), (4, 0, 0)])
        for _ in range(4):
            world.step(1 / 30)
            last, whole = batch[2].render_vertices, batch.render_vertices
            assert np.array_equal(last, whole[2])
            assert np.array_equal(download(batch.device_array("render_vertices")), whole)
            assert np.array_equal(download(batch[1].device_array("render_vertices")), whole[1])
        assert not np.array_equal(whole[0], whole[2])
        snapshot = world.snapshot()
        run(world, 2)
        batch.device_array("render_vertices")
        world.restore(snapshot)
        assert np.array_equal(download(batch.device_array("render_vertices")), whole)


def test_it_is_saved_and_pickled_with_its_fabric(device, tmp_path):
    QUILTED.save(tmp_path / "quilt.fabric")
    with World(device) as world:
        copies = QUILTED, Fabric.load(tmp_path / "quilt.fabric"), pickle.loads(pickle.dumps(QUILTED))
        cloths = [world.add_cloth(fabric) for fabric in copies]
        run(world, 5)
        world.save(tmp_path / "quilt.treadle")
        with World.load(tmp_path / "quilt.treadle", device) as loaded:
            for cloth in (*cloths, *loaded.cloths):
                assert np.array_equal(cloth.render_vertices, cloths[0].render_vertices)
                assert np.array_equal(cloth.fabric.render_mesh.uvs, QUILTED.render_mesh.uvs)


def test_a_saved_binding_outside_its_fabric_is_refused(tmp_path):
    broken = COARSE.driving(quilt(4))
    broken._binding.particles[0, 0] = 576
    broken.save(tmp_path / "broken.fabric")
    with pytest.raises(FormatError, match="particles"):
        Fabric.load(tmp_path / "broken.fabric")


@pytest.mark.parametrize("side", [3, 120])
def test_a_spacing_refines_or_simplifies_and_keeps_pins_and_stiffness(side):
    drawn = Fabric.grid(side, side, plane="xy")
    x, y, _ = drawn.vertices.T
    fabric = Fabric.from_mesh(
        drawn.vertices, drawn.triangles, pinned=y > 0.499, stiffness=x + 0.5, spacing=0.05
    )
    a, b, _ = fabric.vertices[fabric.triangles.T]
    assert np.linalg.norm(a - b, axis=1).mean() == pytest.approx(0.05, rel=0.15)
    assert fabric.area == pytest.approx(1, rel=1e-3)
    assert np.array_equal(fabric.pinned, fabric.vertices[:, 1] > 0.499)
    assert np.ptp(fabric._cooked.link_stiffness) > 0.8
    assert np.array_equal(fabric.render_mesh.vertices, drawn.vertices)


def test_a_collapsed_cloth_draws_finite_vertices(device):
    with World(device) as world:
        assert np.isfinite(world.add_cloth(QUILTED, positions=0 * COARSE.vertices).render_vertices).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: COARSE.driving(COARSE), TypeError, "must be a RenderMesh"),
        (lambda: RenderMesh(np.eye(3), [(0, 1, 3)]), ValueError, "faces"),
        (
            lambda: RenderMesh(np.eye(3), [(0, 1, 2)], normals=np.eye(2)),
            ValueError,
            "normals must have shape",
        ),
        (
            lambda: RenderMesh(np.eye(3), [(0, 1, 2)], tangents=np.eye(3)),
            ValueError,
            "tangents must have shape",
        ),
        (lambda: Fabric.from_mesh(np.eye(3), [(0, 1, 2)], spacing=0), ValueError, "spacing"),
        (lambda: Fabric.from_mesh(np.eye(3), [(0, 1, 2)], spacing=0.1, weld=False), ValueError, "welded"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
