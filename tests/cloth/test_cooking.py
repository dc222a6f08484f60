import itertools

import numpy as np
import pytest

from support.cloth import distances, grid_quads, irregular, placed
from treadle import Fabric

SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], float)


def links(fabric, kind):
    cooked = fabric._cooked
    return {frozenset(pair) for pair in cooked.links.pairs[cooked.links.span(kind)].tolist()}


def grid_links(columns, rows, steps):
    places = {(i, j): j * columns + i for j in range(rows) for i in range(columns)}
    return {
        frozenset((index, places[i + di, j + dj]))
        for (i, j), index in places.items()
        for di, dj in steps
        if (i + di, j + dj) in places
    }


def fan(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    vertices = [(0, 0, 0), *np.column_stack([np.cos(angles), np.zeros(count), np.sin(angles)])]
    return Fabric.from_mesh(vertices, [(0, 1 + i, 1 + (i + 1) % count) for i in range(count)])


def test_a_grid_has_the_documented_layout():
    fabric = Fabric.grid(4, 3, size=(3, 2))
    assert fabric.vertices.tolist() == [[i - 1.5, 0, j - 1] for j in range(3) for i in range(4)]
    assert fabric.triangles[:2].tolist() == [[0, 4, 1], [1, 4, 5]]
    assert fabric.uvs[[0, -1]].tolist() == [[0, 1], [1, 0]]
    assert fabric.area == pytest.approx(6)
    assert (fabric._cooked.pinning.rest[:, 3] == 1).all()


@pytest.mark.parametrize(("plane", "first"), [("xy", [-0.5, 0.5, 0]), ("yz", [0, 0.5, -0.5])])
def test_an_upright_grid_starts_at_its_top(plane, first):
    assert Fabric.grid(3, 3, plane=plane).vertices[0].tolist() == first


@pytest.mark.parametrize("source", ["grid", "quads", "triangles", "mixed"])
def test_a_grid_cooks_alike_from_any_kind_of_faces(source):
    grid = Fabric.grid(7, 5, size=(1, 2))
    quads, triangles = grid_quads(7, 5), grid.triangles
    faces = {"quads": quads, "triangles": triangles, "mixed": quads[:9].tolist() + triangles[18:].tolist()}
    fabric = grid if source == "grid" else Fabric.from_mesh(grid.vertices, faces[source])
    assert links(fabric, "stretch") == grid_links(7, 5, [(1, 0), (0, 1)])
    assert links(fabric, "shear") == grid_links(7, 5, [(1, 1), (-1, 1)])
    assert links(fabric, "bend") == grid_links(7, 5, [(2, 0), (0, 2)])
    assert fabric.triangles.tolist() == triangles.tolist()


def test_a_grid_takes_twelve_colours():
    assert Fabric.grid(32, 32, pinned="back").report.colours == 12


def test_equilateral_triangles_bend_across_their_shared_edge():
    fabric = Fabric.from_mesh([(0, 0, 0), (1, 0, 0), (0.5, 0.87, 0), (0.5, -0.87, 0)], [(0, 1, 2), (1, 0, 3)])
    assert (fabric.report.stretch, fabric.report.shear) == (5, 0)
    assert links(fabric, "bend") == {frozenset((2, 3))}


def test_three_faces_may_share_an_edge():
    fabric = Fabric.from_mesh([*SQUARE, (0, 0, 1)], [(0, 2, 1), (0, 2, 3), (0, 2, 4)])
    assert (fabric.report.stretch, fabric.report.shear, fabric.report.bend) == (7, 0, 2)


@pytest.mark.parametrize("make", [lambda: irregular(20, pinned="back"), lambda: fan(200)])
def test_no_colour_uses_a_particle_twice_and_no_link_repeats(make):
    fabric = make()
    coloured = fabric._cooked.links
    for begin, end in itertools.pairwise(coloured.colour_starts):
        assert len(np.unique(coloured.pairs[begin:end])) == 2 * (end - begin) > 0
    assert (
        len(np.unique(np.sort(coloured.pairs), axis=0)) == len(coloured.pairs) == coloured.colour_starts[-1]
    )
    ends = fabric.vertices[coloured.pairs]
    np.testing.assert_allclose(fabric._cooked.rest_lengths, distances(ends[:, 0], ends[:, 1]), rtol=1e-6)


def test_links_are_ordered_to_avoid_bank_conflicts():
    def conflicts(pairs):
        """The extra turns that groups of eight threads take over shared memory."""
        groups = [
            pairs[start : start + 8, side] % 8 for start in range(0, len(pairs), 8) for side in range(2)
        ]
        return sum(np.bincount(group).max() - 1 for group in groups)

    coloured = Fabric.grid(32, 32)._cooked.links
    colours = np.split(coloured.pairs, coloured.colour_starts[1:-1])
    in_index_order = [np.unique(np.sort(pairs), axis=0) for pairs in colours]
    assert sum(map(conflicts, colours)) < sum(map(conflicts, in_index_order)) / 2


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_soup_of_triangles_is_welded_despite_rounding(scale):
    grid = Fabric.grid(20, 20)
    soup = grid.vertices[grid.triangles].reshape(-1, 3)
    soup = scale * (soup + np.random.default_rng(0).uniform(-1e-6, 1e-6, soup.shape))
    faces = np.arange(len(soup)).reshape(-1, 3)
    report = Fabric.from_mesh(soup, faces).report
    assert (report.particles, report.pieces, report.welded_vertices) == (400, 1, len(soup) - 400)
    assert (report.stretch, report.shear, report.bend) == (760, 722, 720)
    apart = Fabric.from_mesh(soup, faces, weld=False).report
    assert (apart.particles, apart.pieces, apart.welded_vertices) == (len(soup), len(faces), 0)


def test_the_edges_of_a_fine_mesh_are_not_welded():
    assert placed(Fabric.grid(200_000, 2, size=(1, 5e-6))).report.welded_vertices == 0


def test_useless_faces_and_vertices_are_reported():
    vertices = [*SQUARE, (2, 0, 0), (9, 9, 9), (1, 0, 0)]
    faces = [(0, 1, 2), (0, 0, 1), (0, 1, 4), (2, 1, 0), (0, 2, 3), (0, 6, 2), (1, 6, 2)]
    fabric = Fabric.from_mesh(vertices, faces, pinned=[6])
    report = fabric.report
    assert fabric.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert (report.degenerate_faces, report.duplicate_faces) == (3, 2)
    assert (report.welded_vertices, report.unused_vertices, report.pieces) == (1, 2, 1)
    assert np.flatnonzero(fabric.pinned).tolist() == [1, 6]
    assert "3 degenerate faces dropped, 2 duplicate faces dropped" in str(report)


def test_mass_follows_area():
    fabric = Fabric.from_mesh([(0, 0, 0), (1, 0, 0), (0, 1, 0), (-3, 0, 0)], [(0, 1, 2), (0, 2, 3)])
    masses = 1 / fabric._cooked.pinning.rest[:, 3]
    np.testing.assert_allclose(masses / masses[1], [4, 1, 4, 3], rtol=1e-6)


def test_each_particle_is_tethered_to_its_nearest_pin():
    pins = [0, 7, 19, 230]
    bumpy = irregular(20)
    flat = np.clip(bumpy.vertices * (1.06, 0, 1.06), -0.5, 0.5)  # and convex, so that paths are straight
    fabric = Fabric.from_mesh(flat, bumpy.triangles, pinned=pins)
    nearest = distances(fabric.vertices[:, None], fabric.vertices[pins]).min(axis=1)
    free = ~fabric.pinned
    np.testing.assert_allclose(fabric._cooked.pinning.tether_lengths[free], nearest[free], rtol=1e-5)
    assert fabric.report.tethers == 396


def two_squares(**options):
    return Fabric.from_mesh([*SQUARE, *(SQUARE - (0, 1.1, 0))], [(0, 1, 2, 3), (4, 5, 6, 7)], **options)


def test_a_pin_does_not_tether_another_piece():
    assert two_squares(pinned=[0]).report.tethers == 3


def test_a_side_pins_every_piece():
    assert np.flatnonzero(two_squares(pinned="top").pinned).tolist() == [2, 3, 6, 7]


@pytest.mark.parametrize(
    ("plane", "side", "expected"),
    [
        ("xy", "top", np.s_[0]),
        ("xy", "Bottom", np.s_[-1]),
        ("xy", "left", np.s_[:, 0]),
        ("xz", "right", np.s_[:, -1]),
        ("xz", "front", np.s_[-1]),
        ("xz", "back", np.s_[0]),
        ("xz", "top", np.s_[0]),
    ],
)
def test_a_side_of_a_grid_is_one_row(plane, side, expected):
    mask = np.zeros((120, 120), bool)
    mask[expected] = True
    assert np.array_equal(Fabric.grid(120, 120, plane=plane, pinned=side).pinned, mask.ravel())


def test_an_uneven_edge_is_pinned_whole():
    grid = Fabric.grid(30, 30, plane="xy")
    vertices = grid.vertices + np.sin(9 * grid.vertices[:, :1]) * (0, 0.03, 0)
    assert np.flatnonzero(Fabric.from_mesh(vertices, grid.triangles, pinned="top").pinned).tolist() == [
        *range(30)
    ]


@pytest.mark.parametrize(
    "pinned", [[0, 1], range(2), {0, 1}, iter((0, 1)), np.array([1, 0, 1], np.uint8), np.arange(9) < 2]
)
def test_pins_come_as_indices_or_a_mask(pinned):
    assert np.flatnonzero(Fabric.grid(3, 3, pinned=pinned).pinned).tolist() == [0, 1]


def test_a_fabric_cannot_be_changed():
    vertices = SQUARE.copy()
    fabric = Fabric.from_mesh(vertices, [(0, 1, 2, 3)], uvs=vertices[:, :2])
    vertices += 1
    assert fabric.vertices.tolist() == SQUARE.tolist()
    assert fabric.uvs.tolist() == SQUARE[:, :2].tolist()
    for array in (fabric.vertices, fabric.triangles, fabric.pinned, fabric.uvs):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        fabric.vertices = vertices


def test_loading_scales_and_stands_up_a_mesh(tmp_path):
    path = tmp_path / "flag.obj"
    path.write_text("v 0 0 0\nv 10 0 0\nv 10 5 20\nf 1 2 3\n")
    fabric = Fabric.load(path, scale=0.1, up="z", pinned="top")
    assert fabric.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [1, 2, -0.5]]
    assert fabric.pinned.tolist() == [False, False, True]


@pytest.mark.parametrize("order", [[3, 2, 1, 0], [1, 2, 3, 0], [0, 3, 2, 1]])
def test_a_repeated_quad_is_dropped_however_it_is_wound(order):
    quads = grid_quads(4, 4)
    fabric = Fabric.from_mesh(Fabric.grid(4, 4).vertices, np.vstack([quads, quads[:, order]]))
    assert (fabric.report.duplicate_faces, fabric.report.shear) == (18, 18)
    assert fabric.area == pytest.approx(1)


@pytest.mark.parametrize("start", range(4))
def test_a_concave_quad_is_split_on_its_inside(start):
    dart = [(0, 0, 0), (1, 0, -1), (0.8, 0, 0), (1, 0, 1)]
    assert Fabric.from_mesh(dart, [np.roll(range(4), start)]).area == pytest.approx(0.8)
