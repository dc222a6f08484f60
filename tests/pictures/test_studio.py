import numpy as np
import pytest

from treadle import Fabric, TreadleError
from treadle.pictures.shot import Shot
from treadle.pictures.studio import Studio
from treadle.pictures.surfaces import simplified

BANNER = Fabric.grid(3, 3, plane="xy")


def shares(capsules=(), triangles=BANNER.triangles, scale=1.0):
    """How much of the picture shows the cloth's front (red), its back (gold) and colliders (blue)."""
    shot = Shot(BANNER.vertices[None] * np.float32(scale), np.float32(capsules).reshape(1, -1, 2, 4) * scale)
    picture = Studio([shot], triangles, 200 * 200, None).draw(shot)
    red, green, blue = np.asarray(picture, float).transpose(2, 0, 1)
    warm = red > 1.5 * blue
    return (
        (warm & (green < 1.3 * blue + 20)).mean(),
        (warm & (green > 2 * blue)).mean(),
        (blue > 2 * red).mean(),
    )


def test_the_two_sides_differ():
    front, back, _ = shares()
    assert front > 0.3 > 0.005 > back
    front, back, _ = shares(triangles=BANNER.triangles[:, ::-1])
    assert back > 0.3 > 0.005 > front


@pytest.mark.parametrize(
    "ends", [[(0, 0, 1, 1)] * 2, [(-1, 0, 1, 1), (1, 1, 0.5, 0.5)]], ids=["sphere", "capsule"]
)
def test_a_collider_that_touches_the_cloth_shows_on_its_own_side_only(ends):
    in_front = np.multiply(ends, 0.1)
    assert shares(in_front)[2] > 0.01
    assert shares(in_front * (1, 1, -1, 1))[2] == 0


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_every_scale_looks_the_same(scale):
    assert shares(scale=scale) == pytest.approx(shares(), abs=0.005)


def test_cloth_that_is_not_finite_is_refused():
    with pytest.raises(TreadleError, match="not finite"):
        shares(scale=np.nan)


def test_a_fine_mesh_is_thinned_but_keeps_its_area():
    fabric = Fabric.grid(200, 200)
    kept, triangles = simplified(fabric.vertices, fabric.triangles, 2500)
    assert len(kept) < 3000
    assert Fabric.from_mesh(fabric.vertices[kept], triangles).area == pytest.approx(1, abs=0.03)
