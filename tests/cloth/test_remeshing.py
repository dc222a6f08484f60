"""Simulation meshes from garments as they are drawn, and the nearest point of a mesh."""

import numpy as np
import pytest
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

import treadle
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.remeshing import simulation_mesh

TURN = 2 * np.pi


def patch(place, columns, rows):
    u, v = (each.ravel() for each in np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)))
    first = np.arange(columns * rows).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces = first + np.array([0, 1, columns + 1, 0, columns + 1, columns])
    return np.column_stack(np.broadcast_arrays(*place(u, v))).astype(float), faces.reshape(-1, 3)


def square(count, z=0.0, size=1.0):
    return patch(lambda u, v: (size * u, size * v, z), count, count)


def tube(radius, columns=33, rows=9, arc=TURN, pleats=0, depth=0.0):
    def place(u, v):
        out = radius + depth * np.sin(TURN * pleats * u)
        return out * np.sin(arc * u), v, out * np.cos(arc * u)

    return patch(place, columns, rows)


def together(*meshes):
    starts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    faces = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return np.concatenate([points for points, _ in meshes]), np.concatenate(faces)


def turned(mesh):
    return mesh[0], mesh[1][:, ::-1]


def cut(mesh, keeps):
    return mesh[0], mesh[1][keeps(*mesh[0][mesh[1]].mean(axis=1).T[:2])]


def edges_of(faces):
    return np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2)


def outline_of(faces):
    edges = set(map(tuple, edges_of(faces).tolist()))
    return np.array([edge for edge in sorted(edges) if edge[::-1] not in edges], int).reshape(-1, 2)


def count_connected(edges):
    graph = coo_matrix((np.ones(len(edges)), edges.T), (edges.max() + 1,) * 2)
    return len(np.unique(connected_components(graph)[1][edges]))


def vector_areas(points, faces):
    return np.cross(points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]]) / 2


def area_of(mesh):
    return np.linalg.norm(vector_areas(*mesh), axis=1).sum()


def radii_of(points):
    return np.hypot(points[:, 0], points[:, 2])


def faces_outwards(points, faces):
    return (np.vecdot(vector_areas(points, faces), points[faces].mean(axis=1) * (1, 0, 1)) > 0).all()


def remeshed(mesh, spacing, pieces=1, outlines=1, least_angle=20):
    points, faces = simulation_mesh(*mesh, spacing)
    edges = edges_of(faces)
    assert len(np.unique(edges, axis=0)) == len(edges), "it is manifold, and wound one way"
    assert len(np.unique(faces)) == len(points)
    assert count_connected(edges) == pieces
    outline = outline_of(faces)
    assert (count_connected(outline) if len(outline) else 0) == outlines
    spans = points[np.roll(faces, -1, axis=1)] - points[faces]
    lengths = np.linalg.norm(spans, axis=2, keepdims=True)
    assert np.median(lengths) == pytest.approx(spacing, rel=0.15) and lengths.max() < 1.6 * spacing
    cosines = -np.vecdot(spans / lengths, np.roll(spans / lengths, 1, axis=1))
    assert np.degrees(np.arccos(cosines.max())) > least_angle
    return points, faces


@pytest.mark.parametrize("count", [2, 7, 100])
def test_a_square_keeps_its_corners_and_its_side(count):
    points, faces = remeshed(square(count), 0.05)
    assert vector_areas(points, faces)[:, 2].min() > 0
    assert area_of((points, faces)) == pytest.approx(1)
    assert nearest_on_mesh(square(2)[0], points, faces)[2].max() < 1e-9


@pytest.mark.parametrize("scale", [2.0**-10, 2.0**10])
def test_the_result_is_the_same_in_any_unit(scale):
    points, faces = tube(0.2, arc=3)
    expected, found = (
        simulation_mesh(points, faces, 0.05),
        simulation_mesh(points * scale, faces, 0.05 * scale),
    )
    assert np.array_equal(found[0], expected[0] * scale) and np.array_equal(found[1], expected[1])


def test_a_soup_is_welded_and_wound_as_most_of_it_is():
    points, faces = tube(0.2)
    faces[::5] = faces[::5, ::-1]
    soup = points[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)
    assert faces_outwards(*remeshed(soup, 0.05, outlines=2))


@pytest.mark.parametrize("back", ["the same", "other diagonals", "a lining"])
def test_back_faces_are_dropped(back):
    front = tube(0.3, 9, arc=3)
    behind = {
        "the same": turned(front),
        "other diagonals": (front[0].reshape(9, 9, 3)[::-1].reshape(-1, 3), front[1]),
        "a lining": turned(tube(0.298, 9, 12, arc=3)),
    }[back]
    made = remeshed(together(front, behind), 0.05)
    assert area_of(made) == pytest.approx(area_of(front), rel=0.01) and faces_outwards(*made)


@pytest.mark.parametrize("columns", [7, 50])
@pytest.mark.parametrize("thickness", [0.002, 0.03])
@pytest.mark.parametrize("kind", ["cape", "cape with an open top", "skirt", "inside out"])
def test_a_thick_garment_becomes_its_outer_side(kind, thickness, columns):
    arc = TURN if kind == "skirt" else 3
    outer, inner = (tube(radius, columns, columns, arc) for radius in (0.3, 0.3 - thickness))
    points, faces = together(turned(inner), outer)
    rim = outline_of(outer[1])
    heights = outer[0][rim, 1]
    if kind == "skirt":
        rim = rim[heights[:, 0] == heights[:, 1]]
    elif kind == "cape with an open top":
        rim = rim[heights.min(axis=1) < 1]
    (a, b), count = rim.T, len(inner[0])
    shell = points, np.concatenate([faces, np.c_[b + count, a + count, a], np.c_[b + count, a, b]])
    made = remeshed(turned(shell) if kind == "inside out" else shell, 0.05, outlines=1 + (kind == "skirt"))
    assert area_of(made) == pytest.approx(area_of(outer), rel=0.02) and faces_outwards(*made)
    assert nearest_on_mesh(made[0], *outer)[2].max() < 1e-6


@pytest.mark.parametrize("rows", [41, 101, 201])
def test_a_thick_garment_keeps_a_strap_as_thick_as_it_is_wide(rows):
    points, faces = tube(0.15, 41, rows)
    middles = points[faces].mean(axis=1)
    faces = faces[(middles[:, 0] > 0) | ((middles[:, 1] > 0.5) & (middles[:, 1] < 0.5 + 1 / (rows - 1)))]
    (a, b), count = outline_of(faces).T, len(points)
    points, both = together((points, faces), turned((tube(0.142, 41, rows)[0], faces)))
    shell = np.concatenate([both, np.c_[b, a, a + count], np.c_[b, a + count, b + count]])
    made = simulation_mesh(points, shell, 0.03)
    assert count_connected(edges_of(made[1])) == 1
    assert area_of(made) == pytest.approx(area_of((points, faces)), rel=0.05)
    assert nearest_on_mesh(points[np.unique(faces)], *made)[2].max() < 0.015


def test_a_sleeve_stays_a_tube():
    points, _ = remeshed(tube(0.04), 0.04, outlines=2)
    assert radii_of(points) == pytest.approx(0.04, rel=0.1)


def test_a_cord_that_is_thinner_than_the_spacing_keeps_its_length():
    points, faces = simulation_mesh(*tube(0.008, 13, 30), 0.05)
    assert np.ptp(points[:, 1]) > 0.98 and count_connected(edges_of(faces)) == 1


@pytest.mark.parametrize("depth", [0.07, 0.2])
def test_a_pillow_stays_closed(depth):
    def place(u, v):
        out = 0.3 * np.sin(np.pi * v)
        return out * np.sin(TURN * u), -depth / 2 * np.cos(np.pi * v), out * np.cos(TURN * u)

    pillow = patch(place, 33, 21)
    assert area_of(remeshed(pillow, 0.03, outlines=0)) == pytest.approx(area_of(pillow), rel=0.05)


def test_buttons_are_left_out_unless_there_is_nothing_else():
    button = square(3, z=0.01, size=0.03)
    points, _ = remeshed(together(button, square(5)), 0.02)
    assert not points[:, 2].any()
    assert area_of(simulation_mesh(*button, 0.5)) == pytest.approx(area_of(button))


def test_holes_are_kept_and_pinholes_closed():
    mesh = cut(
        square(101), lambda x, y: (np.hypot(x - 0.3, y - 0.3) > 0.2) & (np.hypot(x - 0.8, y - 0.8) > 0.008)
    )
    assert area_of(remeshed(mesh, 0.05, outlines=2)) == pytest.approx(area_of(mesh), rel=0.01)


def test_a_narrow_strap_still_joins_its_panels():
    mesh = cut(square(101), lambda x, y: (y < 0.4) | (y > 0.7) | (np.abs(x - 0.305) < 0.005))
    assert area_of(remeshed(mesh, 0.06, least_angle=15)) == pytest.approx(area_of(mesh), rel=0.01)


def test_a_flap_sewn_to_the_middle_of_a_panel_stays_on():
    remeshed(together(square(11), patch(lambda u, v: (0.2 + 0.6 * u, 0.5, v / 2), 7, 3)), 0.05, outlines=2)


@pytest.mark.parametrize(("pleats", "depth"), [(100, 0.008), (60, 0.025)])
def test_fine_pleats_are_smoothed(pleats, depth):
    made = remeshed(tube(0.25, 12 * pleats + 1, 5, pleats=pleats, depth=depth), 0.05, outlines=2)
    assert radii_of(made[0]).std() < depth / 4 and faces_outwards(*made)


def test_wide_pleats_are_kept():
    skirt = tube(0.25, 241, pleats=10, depth=0.03)
    assert nearest_on_mesh(skirt[0], *remeshed(skirt, 0.03, outlines=2))[2].max() < 0.01


def test_close_layers_stay_apart():
    points, _ = remeshed(together(square(40), square(30, z=2.0**-10)), 0.1, pieces=2, outlines=2)
    assert np.unique(points[:, 2].round(9)) == pytest.approx([0, 2.0**-10], abs=1e-8)


def test_a_remeshed_cape_hangs_without_stretching(device):
    points, faces = simulation_mesh(*tube(0.3, 5, 3, arc=3), 0.05)
    with treadle.World(device) as world:
        cloth = world.add_cloth(treadle.Fabric.from_mesh(points, faces, pinned=points[:, 1] > 0.99))
        for _ in range(60):
            world.step(1 / 60)
        now, before = (
            np.linalg.norm(np.diff(each[edges_of(faces)], axis=1), axis=2)
            for each in (cloth.positions, points)
        )
    assert np.abs(now / before - 1).mean() < 0.01


@pytest.mark.parametrize("seed", range(12))
def test_a_tangle_gives_a_manifold_mesh(seed):
    random = np.random.default_rng(seed)
    count = random.integers(5, 40)
    points = random.integers(0, 4, (count, 3)) / 3 if seed % 2 else random.random((count, 3))
    points, faces = simulation_mesh(points, random.integers(0, count, (150, 3)), random.uniform(0.1, 1))
    assert len(faces) and np.isfinite(points).all()
    assert len(np.unique(edges_of(faces), axis=0)) == faces.size


@pytest.mark.parametrize(
    ("mesh", "spacing", "error", "message"),
    [
        (square(2), 1e-5, treadle.MeshError, "use a larger spacing"),
        (([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)]), 0.1, treadle.MeshError, "any area"),
        ((square(2)[0], [(0, 0, 1)]), 0.1, treadle.MeshError, "any area"),
        (square(2), 0, ValueError, "spacing"),
        (square(2), np.nan, ValueError, "spacing"),
    ],
)
def test_what_cannot_be_meshed_is_refused(mesh, spacing, error, message):
    with pytest.raises(error, match=message):
        simulation_mesh(*mesh, spacing)


@pytest.mark.parametrize("count", [1, 8, 9, 200])
def test_the_nearest_point_is_the_nearest_of_any_triangle(count):
    random = np.random.default_rng(count)
    vertices, points = random.normal(size=(60, 3)), 2 * random.normal(size=(40, 3))
    faces = random.integers(0, 60, (count, 3))  # some have no area
    found, weights, distances = nearest_on_mesh(points, vertices, faces)
    feet = (weights[..., None] * vertices[faces[found]]).sum(axis=1)
    assert weights.min() >= 0 and weights.sum(axis=1) == pytest.approx(1)
    assert np.linalg.norm(points - feet, axis=1) == pytest.approx(distances)
    # A point of a convex set is the nearest if no corner lies ahead of it.
    assert np.vecdot(vertices[faces[found]] - feet[:, None], (points - feet)[:, None]).max() < 1e-9
    each = [nearest_on_mesh(points, vertices, [face])[2] for face in faces]
    assert distances == pytest.approx(np.min(each, axis=0))
