import numpy as np
import pytest

from support.cloth import distances, grid_quads
from support.meshes import real_mesh
from treadle import Fabric
from treadle.cloth.cooking.native import nearest_pins

SIDE = 61
JITTERS = [0.0, 0.25]
PINS = {
    "corner": [0],
    "middle": [SIDE * SIDE // 2],
    "corners": [0, SIDE - 1],
    "row": range(SIDE),
    "scattered": range(17, SIDE * SIDE, 331),
}


def sheet(jitter=0.0, side=SIDE):
    """A unit square. Jitter also mixes its diagonals and windings, and spares every tenth grid line."""
    random = np.random.default_rng(0)
    steps = np.stack(np.meshgrid(np.arange(side), np.arange(side)), -1).reshape(-1, 2)
    places = (steps + (steps % 10 != 0) * random.uniform(-jitter, jitter, steps.shape)) / (side - 1)
    quads = grid_quads(side, side)
    quads = np.where(random.random((len(quads), 1)) < 2 * jitter, np.roll(quads, 1, axis=1), quads)
    triangles = quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
    triangles = np.where(random.random((len(triangles), 1)) < jitter, triangles[:, ::-1], triangles)
    return np.column_stack([places, np.zeros(len(places))]), triangles


def march(points, triangles, pins):
    return nearest_pins(points, triangles, np.isin(np.arange(len(points)), pins))


def to_nearest(points, pins):
    return np.min([distances(points, points[pin]) for pin in pins], axis=0)


def assert_between(lengths, expected, shortest, longest):
    ratios = lengths[expected > 0] / expected[expected > 0]
    assert shortest <= ratios.min()
    assert ratios.max() <= longest


@pytest.mark.parametrize("pins", PINS.values(), ids=PINS)
@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("shear", [0, 1], ids=["square", "obtuse"])
def test_paths_on_a_flat_sheet_are_straight(pins, jitter, shear):
    points, triangles = sheet(jitter)
    points[:, 0] += shear * points[:, 1]
    anchors, lengths = march(points, triangles, pins)
    assert anchors[pins].tolist() == list(pins)
    assert np.isclose(lengths, distances(points, points[anchors]), rtol=1e-5, atol=0).mean() > 0.995
    assert_between(lengths, to_nearest(points, pins), 1 - 1e-12, 1.12 if shear else 1.01)


@pytest.mark.parametrize("pins", PINS.values(), ids=PINS)
@pytest.mark.parametrize("jitter", JITTERS)
def test_slivers_make_paths_only_a_little_long(pins, jitter):
    points, triangles = sheet(jitter)
    points[:, 0] += 3 * points[:, 1]
    anchors, lengths = march(points, triangles, pins)
    assert_between(lengths, distances(points, points[anchors]), 1 - 1e-12, 1.04)
    assert lengths.sum() < 1.02 * to_nearest(points, pins).sum()


@pytest.mark.parametrize("pins", PINS.values(), ids=PINS)
@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("shape", ["rolled", "pleated"])
def test_bending_a_sheet_changes_no_length(pins, jitter, shape):
    flat, triangles = sheet(jitter)
    x, y, _ = flat.T
    rolled = [np.cos(6 * x) / 6, y, np.sin(6 * x) / 6]
    pleated = [0.6 * x, y, 0.8 * np.abs(x % (1 / 3) - 1 / 6)]
    points = np.column_stack(rolled if shape == "rolled" else pleated).astype(np.float32).astype(float)
    anchors, lengths = march(points, triangles, pins)
    assert_between(lengths, distances(flat, flat[anchors]), 0.998, 1.01)
    assert_between(lengths, to_nearest(flat, pins), 0.998, 1.01)


@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("pins", [[10], range(25), [10, SIDE - 1], [10, 45 * SIDE - 1]], ids=str)
def test_paths_go_round_a_slit(jitter, pins):
    points, triangles = sheet(jitter)
    on_slit = np.flatnonzero((points[:, 0] == 0.5) & (points[:, 1] < 0.5))
    far_side = np.arange(len(points))
    far_side[on_slit] = len(points) + np.arange(len(on_slit))
    beyond = points[triangles, 0].mean(axis=1) > 0.5
    triangles[beyond] = far_side[triangles[beyond]]
    sides = np.append(points[:, 0] > 0.5, [True] * len(on_slit))
    points, tip = np.vstack([points, points[on_slit]]), np.array([0.5, 0.5, 0])
    anchors, lengths = march(points, triangles, pins)
    starts = points[anchors]
    passes_below_tip = (np.cross(tip - starts, points - starts)[:, 2] < 0) == sides
    hidden = (sides != sides[anchors]) & passes_below_tip
    expected = np.where(hidden, distances(starts, tip) + distances(points, tip), distances(points, starts))
    assert_between(lengths, expected, 0.998, 1.005)


@pytest.mark.parametrize("jitter", JITTERS)
@pytest.mark.parametrize("pins", [[30], range(SIDE)], ids=["one", "row"])
def test_paths_go_round_a_hole(jitter, pins):
    points, triangles = sheet(jitter)
    in_hole = (np.abs(points[triangles, :2].mean(axis=1) - 0.5) < 1 / 6).all(axis=1)
    anchors, lengths = march(points, triangles[~in_hole], pins)
    behind = (np.abs(points[:, 0] - 0.5) < 1 / 6) & (points[:, 1] > 2 / 3 - 1e-9)
    ends, starts = points[behind], points[anchors[behind]]
    ways = []
    for x in (1 / 3, 2 / 3):
        near, far = np.array([x, 1 / 3, 0]), np.array([x, 2 / 3, 0])
        ways.append(distances(starts, near) + 1 / 3 + distances(ends, far))
    assert_between(lengths[behind], np.min(ways, axis=0), 0.999, 1.005)


@pytest.mark.parametrize("jitter", JITTERS)
def test_paths_on_a_dome_are_great_circles(jitter):
    points, triangles = sheet(jitter)
    points -= (0.5, 0.5, 0.3)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    for pins in PINS.values():
        anchors, lengths = march(points, triangles, pins)
        assert_between(lengths, 2 * np.arcsin(distances(points, points[anchors]) / 2), 0.999, 1.01)


def test_paths_cross_an_edge_of_three_sheets():
    flat, triangles = sheet()
    upper = np.flatnonzero(flat[:, 1] > 0.5)
    fin = np.arange(len(flat))
    fin[upper] = len(flat) + np.arange(len(upper))
    points = np.vstack([flat, flat[upper][:, [0, 2, 1]] + (0, 0.5, -0.5)])
    triangles = np.vstack([triangles, fin[triangles[np.isin(triangles, upper).any(axis=1)]]])
    expected = distances(np.vstack([flat, flat[upper]]), flat[0])
    assert_between(march(points, triangles, [0])[1], expected, 0.9999, 1.02)


def test_a_piece_without_a_pin_has_no_anchor():
    corners = np.eye(3)
    points = np.vstack([corners, corners + 0.01, np.zeros((2, 3))])
    anchors, lengths = march(points, np.array([(0, 1, 2), (3, 4, 5)]), [1, 7])
    assert anchors.tolist() == [1, 1, 1, -1, -1, -1, -1, 7]
    assert lengths == pytest.approx([2**0.5, 0, 2**0.5, np.inf, np.inf, np.inf, np.inf, 0])


@pytest.mark.parametrize("seed", range(20))
def test_a_tangle_with_collapsed_triangles_ends_with_finite_lengths(seed):
    random = np.random.default_rng(seed)
    points = random.integers(0, 3, (100, 3)).astype(float)
    triangles = np.vstack([sheet(side=10)[1], random.integers(0, 100, (5 * seed, 3)), [(4, 4, 5), (6, 6, 6)]])
    anchors, lengths = march(points, triangles, [0, 57])
    assert set(anchors) == {0, 57}
    assert np.isfinite(lengths).all()
    assert (lengths >= distances(points, points[anchors]) - 1e-12).all()


@pytest.mark.parametrize("name", ["mh_long_skirt.obj", "dedo_apron.obj", "spot.obj"])
def test_real_paths_lie_between_the_chord_and_the_edges(name):
    fabric = Fabric.load(real_mesh(name))
    points, triangles = fabric.vertices.astype(float), fabric.triangles
    pin = triangles[0, 0]
    starts, ends = np.vstack([triangles[:, [k, k - j]] for k in range(3) for j in (1, 2)]).T
    spans = distances(points[starts], points[ends])
    by_edges = np.where(np.arange(len(points)) == pin, 0, np.inf)
    while (by_edges[starts] + spans < by_edges[ends]).any():
        np.minimum.at(by_edges, ends, by_edges[starts] + spans)
    anchors, lengths = march(points, triangles, [pin])
    np.testing.assert_array_equal(anchors == pin, np.isfinite(by_edges))
    assert (lengths >= distances(points, points[pin]) - 1e-12).all()
    assert (lengths <= by_edges + 1e-9).all()
    assert lengths[anchors == pin].sum() < 0.98 * by_edges[anchors == pin].sum()
