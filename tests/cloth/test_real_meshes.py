import numpy as np
import pytest

from support.cloth import distances, run
from support.meshes import real_mesh
from treadle import Fabric, World


@pytest.mark.parametrize(
    ("name", "options", "pieces"),
    [
        ("mh_long_skirt.obj", {"scale": 0.1}, 1),
        ("mh_blouse_skirt.obj", {"scale": 0.1}, 2),
        ("dedo_apron.obj", {}, 1),
        ("bullet_cloth_z_up.obj", {"up": "z"}, 1),
        ("kaykit_banner_triple.obj", {}, 7),
        ("bedroom_curtain.ply", {}, 1),
        ("kenney_flag.stl", {"up": "z"}, 2),
        ("kaykit_mage_cape.glb", {"mesh": "Mage_Cape"}, 1),
    ],
)
def test_every_piece_hangs(device, name, options, pieces):
    fabric = Fabric.load(real_mesh(name), pinned="top", **options)
    size = np.ptp(fabric.vertices, axis=0).max()
    assert fabric.report.pieces == pieces
    with World(device) as world:
        cloth = world.add_cloth(fabric, damping=2)
        run(world, 480)
        assert cloth.bounds[0, 1] > fabric.vertices[:, 1].max() - 1.1 * size
        assert np.abs(cloth.strain()).mean() < 0.01
        assert np.median(distances(cloth.velocities, 0)) < 0.005


def test_the_curtains_seams_stay_shut(device):
    path = real_mesh("bedroom_curtain.ply")
    assert Fabric.load(path, weld=False).report.pieces == 135
    fabric = Fabric.load(path, pinned="top")
    _, first, twins = np.unique(fabric.vertices, axis=0, return_index=True, return_inverse=True)
    with World(device, gravity=(0, -9.81, 3)) as world:
        curtain = world.add_cloth(fabric)
        run(world, 30)
        assert curtain.positions.shape == (2578, 3)
        assert len(first) == 2050
        assert np.array_equal(curtain.positions, curtain.positions[first[twins]])
        assert distances(curtain.positions, fabric.vertices).max() > 0.1


def test_the_skirt_keeps_the_files_order(device):
    path = real_mesh("mh_long_skirt.obj")
    in_file = [line.split()[1:] for line in path.read_text().splitlines() if line.startswith("v ")]
    with World(device) as world:
        skirt = world.add_cloth(Fabric.load(path, scale=0.1, pinned="top"))
        run(world, 1)
        assert skirt.positions.shape == (720, 3)
        assert distances(skirt.positions, 0.1 * np.array(in_file, float)).max() < 0.003


def test_the_aprons_flat_triangles_are_dropped():
    report = Fabric.load(real_mesh("dedo_apron.obj")).report
    assert (report.degenerate_faces, report.welded_vertices) == (32, 32)
