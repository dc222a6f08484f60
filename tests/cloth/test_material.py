import numpy as np
import pytest

from support.cloth import LIMP, distances, grid_quads, run
from treadle import Fabric, World

STRIP = Fabric.grid(2, 8, size=(0.1, 1), plane="xy", pinned="top")


def hung(device, fabric=STRIP, gravity=-9.81, **settings):
    with World(device, gravity=(0, gravity, 0)) as world:
        cloth = world.add_cloth(fabric, **{"tethers": False, "damping": 8, **settings})
        run(world, 180)
        return cloth.positions


def length(positions):
    return distances(positions[:2].mean(axis=0), positions[-2:].mean(axis=0))


def test_limits_bound_a_soft_edge(device):
    assert length(hung(device, **LIMP, stretch_limit=1.2)) == pytest.approx(1.2, abs=0.01)
    squeezed = Fabric.grid(2, 2, plane="xy", pinned="top")
    assert length(hung(device, squeezed, gravity=9.81, **LIMP, compression_limit=0.7)) == pytest.approx(
        0.7, abs=0.01
    )


def test_stiffness_by_vertex_softens_only_its_own_edges(device):
    stiffness = np.where(np.arange(16) < 10, 1, 0.005)
    fabric = Fabric.grid(2, 8, size=(0.1, 1), plane="xy", pinned="top", stiffness=stiffness)
    edges = -np.diff(hung(device, fabric, bend_stiffness=0, shear_stiffness=0)[::2, 1]) * 7
    np.testing.assert_allclose(edges[:4], 1, atol=0.02)
    assert edges[4:].min() > 1.05


def test_iterations_stiffen_rigid_cloth_but_keep_a_springs_strength(device):
    long = Fabric.grid(2, 40, size=(0.03, 1), plane="xy", pinned="top")
    assert length(hung(device, long, iterations=4)) - 1 < 0.4 * (length(hung(device, long)) - 1)
    soft = {**LIMP, "stretch_stiffness": 0.02}
    assert length(hung(device, iterations=4, **soft)) == pytest.approx(length(hung(device, **soft)), abs=0.01)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"tether_scale": 1.3}, 1.3),
        ({"rest_scale": 0.5}, 0.5),
        ({"tether_stiffness": 0.002}, 1 + 9.81 * 499 / 300**2),
    ],
)
@pytest.mark.parametrize("drag", [0, 1], ids=["plain", "full"])
def test_tethers_can_be_scaled_and_softened(device, settings, expected, drag):
    positions = hung(device, tethers=True, drag=drag, **LIMP, **settings)
    assert length(positions) == pytest.approx(expected, abs=2e-3)


def folded(degrees, **options):
    """A strip with a crease across its middle."""
    along = np.repeat(np.linspace(-0.2, 0.2, 9), 3)
    bent = np.radians(degrees) * (along > 0)
    vertices = np.column_stack([np.tile([0, 0.05, 0.1], 9), along * np.sin(bent), along * np.cos(bent)])
    return Fabric.from_mesh(vertices, grid_quads(3, 9), **options)


@pytest.mark.parametrize("degrees", [100, -100])
def test_angle_stiffness_returns_cloth_to_its_crease(device, degrees):
    fabric, flat = folded(degrees, pinned=range(9)), folded(0).vertices
    settings = {"gravity": 0, "positions": flat, "bend_stiffness": 0}
    assert distances(hung(device, fabric, angle_stiffness=0.5, **settings), fabric.vertices).max() < 0.01
    assert distances(hung(device, fabric, **settings), flat).max() < 1e-3


def test_tethers_run_along_the_surface_so_folded_cloth_can_unfold(device):
    positions = hung(device, folded(170, pinned=range(3)), tethers=True, bend_stiffness=0, damping=4)
    assert distances(positions[1], positions[-2]) == pytest.approx(0.4, abs=0.005)
