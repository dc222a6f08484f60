import itertools
import pickle
import weakref

import numpy as np
import pytest

from support.cloth import grid_quads
from support.meshes import real_mesh
from treadle import MeshError
from treadle.geometry.fields import DistanceField, WindField

CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
HALF_SIDES = np.array([0.5, 0.3, 0.2])
BOX = CUBE * HALF_SIDES
CALM = np.zeros((2, 2, 2, 3))


def places(field):
    axes = map(np.linspace, field.low.astype(float), field.high.astype(float), field.values.shape)
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1)


def cell_of(field):
    return (field.high - field.low) / (np.array(field.values.shape) - 1)


def box_distance(points):
    beyond = np.abs(points) - HALF_SIDES
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0)


def globe(side=40):
    """Of radius 1, with an unwelded seam and with faces of no area at its poles."""
    around, down = np.meshgrid(np.linspace(0, 2 * np.pi, side), np.linspace(0, np.pi, side))
    points = np.stack([np.cos(around) * np.sin(down), np.cos(down), np.sin(around) * np.sin(down)], -1)
    return points.reshape(-1, 3), grid_quads(side, side)


def brute_force_distance(point, corners):
    spans, offsets = np.roll(corners, -1, axis=1) - corners, point - corners
    shares = np.clip(np.vecdot(offsets, spans) / np.vecdot(spans, spans), 0, 1)
    to_edges = np.linalg.norm(offsets - shares[..., None] * spans, axis=-1)
    normals = np.cross(spans[:, 0], spans[:, 1])
    above = (np.vecdot(np.cross(spans, offsets), normals[:, None]) > 0).all(axis=1)
    to_planes = np.abs(np.vecdot(offsets[:, 0], normals)) / np.linalg.norm(normals, axis=1)
    return to_planes[above].min(initial=to_edges.min())


def brute_force_winding(point, corners):
    rays = corners - point
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    cosines = np.vecdot(rays, np.roll(rays, 1, axis=1)).sum(axis=1)
    return np.arctan2(np.linalg.det(rays), 1 + cosines).sum() / (2 * np.pi)


@pytest.mark.parametrize(
    ("vertices", "faces"),
    [
        pytest.param(BOX, QUADS, id="quads"),
        pytest.param(BOX, QUADS[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3), id="triangles"),
        pytest.param(BOX, QUADS[:, ::-1], id="inside out"),
        pytest.param(BOX[QUADS].reshape(-1, 3), np.arange(24).reshape(6, 4), id="seams"),
        pytest.param(BOX, [*QUADS.tolist(), (0, 0, 0), (0, 1, 1)], id="faces of no area"),
        pytest.param([*BOX, (50, 0, 0)], QUADS, id="unused vertex"),
    ],
)
def test_a_box_has_its_closed_form(vertices, faces):
    field = DistanceField.from_mesh(vertices, faces, resolution=37)
    np.testing.assert_allclose(field.values, box_distance(places(field)), atol=1e-6)


@pytest.mark.parametrize("resolution", [16, 21, 96])
def test_cubic_cells_surround_the_mesh_with_a_margin(resolution):
    field = DistanceField.from_mesh(BOX + 2, QUADS, resolution=resolution)
    cell = cell_of(field)
    assert field.values.shape[0] == resolution
    np.testing.assert_allclose(cell, cell[0], rtol=1e-5)
    margins = np.array([2 - HALF_SIDES - field.low, field.high - 2 - HALF_SIDES])
    least = max(0.1, 3 * cell[0])
    assert least - 1e-5 < margins.min() <= margins.max() < least + cell[0]


def test_a_globe_with_holes_keeps_its_inside():
    vertices, quads = globe()
    field = DistanceField.from_mesh(vertices, np.delete(quads, np.s_[::37], axis=0), resolution=48)
    expected = np.linalg.norm(places(field), axis=-1) - 1
    clear = np.abs(expected) > 0.05
    np.testing.assert_allclose(field.values[clear], expected[clear], atol=0.04)


def test_overlapping_parts_are_one_solid():
    shift = np.array([0.3, 0.1, 0.05])
    field = DistanceField.from_mesh([*BOX, *(BOX + shift)], [*QUADS, *(QUADS + 8)], resolution=40)
    expected = np.minimum(box_distance(places(field)), box_distance(places(field) - shift))
    np.testing.assert_allclose(field.values[expected > 0], expected[expected > 0], atol=1e-6)
    assert (field.values[expected < -1e-6] <= 0).all()


def test_a_cavity_is_outside():
    vertices, quads = globe()
    faces = [*quads, *(quads[:, ::-1] + len(vertices))]
    field = DistanceField.from_mesh([*vertices, *(vertices / 2)], faces, resolution=32)
    expected = np.abs(np.linalg.norm(places(field), axis=-1) - 0.75) - 0.25
    np.testing.assert_allclose(field.values, expected, atol=0.005)


@pytest.mark.parametrize("name", ["spot.obj", "mh_body.obj"])
def test_a_real_mesh_agrees_with_brute_force(name):
    field = DistanceField.load(real_mesh(name))
    corners = field.vertices[field.triangles].astype(float)
    points, values = places(field).reshape(-1, 3), field.values.ravel()
    random = np.random.default_rng(0)
    near = np.flatnonzero(np.abs(values) < cell_of(field)[0])
    for index in [*random.choice(len(values), 100), *random.choice(near, 100)]:
        sign = -1 if brute_force_winding(points[index], corners) > 0.5 else 1
        assert values[index] == pytest.approx(sign * brute_force_distance(points[index], corners), abs=1e-6)


def test_the_spot_has_its_volume():
    field = DistanceField.load(real_mesh("spot.obj"))
    assert (field.values < 0).sum() * cell_of(field).prod() == pytest.approx(0.718, rel=0.005)


def test_loading_scales_and_turns_upright(tmp_path):
    path = tmp_path / "box.obj"
    lines = [f"v {x} {-z} {y}" for x, y, z in 100 * BOX] + [f"f {a} {b} {c} {d}" for a, b, c, d in QUADS + 1]
    path.write_text("\n".join(lines))
    field = DistanceField.load(path, scale=0.01, up="z", resolution=20)
    assert (field.values.shape[0], field.triangles.shape) == (20, (12, 3))
    np.testing.assert_allclose(field.vertices, BOX, atol=1e-7)
    np.testing.assert_allclose(field.values, box_distance(places(field)), atol=1e-6)


def test_a_file_that_encloses_nothing_is_named(tmp_path):
    path = tmp_path / "sheet.obj"
    path.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    with pytest.raises(MeshError, match=r"sheet\.obj: the mesh encloses nothing"):
        DistanceField.load(path)


@pytest.mark.parametrize(
    ("vertices", "faces", "resolution", "error", "message"),
    [
        (BOX, QUADS[:1], 33, MeshError, "encloses nothing"),
        (BOX, [(0, 1, 7, 6)], 33, MeshError, "encloses nothing"),
        (BOX, [(0, 1, 7, 6), (6, 7, 1, 0)], 33, MeshError, "encloses nothing"),
        (BOX * 0, QUADS, 33, MeshError, "0 m across"),
        (BOX + 2e6, QUADS, 96, MeshError, "too far from the origin"),
        (BOX, [], 33, MeshError, "no faces"),
        (BOX, QUADS + 1, 33, ValueError, "out of range"),
        (BOX * np.nan, QUADS, 33, ValueError, "finite"),
        (BOX, QUADS, 15, ValueError, "resolution must be between 16 and 512"),
        (BOX, QUADS, 513, ValueError, "resolution must be between 16 and 512"),
        (BOX, QUADS, 32.0, TypeError, "whole number"),
    ],
)
def test_a_bad_solid_is_refused(vertices, faces, resolution, error, message):
    with pytest.raises(error, match=message):
        DistanceField.from_mesh(vertices, faces, resolution=resolution)


def test_a_distance_field_has_no_constructor():
    with pytest.raises(TypeError, match="from_mesh"):
        DistanceField(BOX, QUADS)


def test_wind_keeps_a_contiguous_copy():
    velocities = np.asfortranarray(np.arange(72, dtype=np.float32).reshape(2, 3, 4, 3))
    field = WindField(velocities, (0, 1, 2), (3, 4, 5))
    velocities[:] = 0
    assert field.values.ravel().tolist() == list(range(72))
    assert field.values.flags.c_contiguous
    assert (field.low.tolist(), field.high.tolist()) == ([0, 1, 2], [3, 4, 5])
    assert repr(field) == "<WindField of 2 x 3 x 4 samples>"


@pytest.mark.parametrize(
    ("velocities", "high", "error", "message"),
    [
        (CALM[0], (1, 1, 1), ValueError, r"shape \(nx, ny, nz, 3\)"),
        (CALM[..., :2], (1, 1, 1), ValueError, r"shape \(nx, ny, nz, 3\)"),
        (CALM[:1], (1, 1, 1), ValueError, "2 to 512 samples"),
        (np.broadcast_to(0.0, (513, 513, 513, 3)), (1, 1, 1), ValueError, "2 to 512 samples"),
        (CALM + np.inf, (1, 1, 1), ValueError, "finite"),
        ("breeze", (1, 1, 1), TypeError, "velocities must be"),
        (CALM, (1, 0, 1), ValueError, "high must be above low"),
        (CALM, 1, ValueError, r"high must have shape \(3,\)"),
    ],
)
def test_bad_wind_is_refused(velocities, high, error, message):
    with pytest.raises(error, match=message):
        WindField(velocities, (0, 0, 0), high)


@pytest.mark.parametrize(
    ("make", "extras"),
    [
        (lambda: WindField(CALM + 1, (0, 0, 0), (1, 2, 3)), []),
        (lambda: DistanceField.from_mesh(BOX, QUADS, resolution=16), ["vertices", "triangles"]),
    ],
)
def test_a_field_is_an_immutable_key_that_pickles(make, extras):
    field = make()
    twin = pickle.loads(pickle.dumps(field))
    assert len(weakref.WeakSet([field, twin, field])) == 2
    assert field.values.dtype == field.low.dtype == field.high.dtype == np.float32
    for name in ["values", "low", "high", *extras]:
        np.testing.assert_array_equal(getattr(twin, name), getattr(field, name), strict=True)
        assert not getattr(field, name).flags.writeable
        assert not getattr(twin, name).flags.writeable
        with pytest.raises(AttributeError):
            setattr(field, name, None)
