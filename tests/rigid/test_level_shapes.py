"""Compounds, cylinders, height fields and scales."""

import pickle
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.cloth import run
from treadle import (
    Box,
    Capsule,
    Compound,
    ConvexHull,
    Cylinder,
    Fabric,
    HeightField,
    Plane,
    Sphere,
    TriangleMesh,
    World,
)
from treadle.base.errors import MeshError

DOWN = (0, -1, 0)
ON_ITS_SIDE = Rotation.from_euler("x", 90, degrees=True).as_quat()
TILTED = Rotation.from_rotvec((0.3, 0.5, -0.7)).as_quat()
LEGS = [(x, 0.35, z) for x in (-0.4, 0.4) for z in (-0.4, 0.4)]
TABLE = Compound([(Box((0.5, 0.05, 0.5)), (0, 0.75, 0))] + [(Box((0.04, 0.35, 0.04)), at) for at in LEGS])
FLAT = HeightField(np.zeros((4, 4)))
# An L, as a prism. The notch is where x > 1 and y > 1.
OUTLINE = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
L_VERTICES = [(x, y, z) for z in (0, 1) for x, y in OUTLINE]
L_FACES = [(0, 3, 2, 1), (0, 5, 4, 3), (6, 7, 8, 9), (6, 9, 10, 11)]
L_FACES += [(i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6) for i in range(6)]


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def over(points, height=9):
    return np.insert(np.asarray(points, float), 1, height, axis=-1)


def test_a_dumbbell_has_the_inertia_of_its_closed_form_and_spins_by_it(world):
    ball, bar = 4 / 3 * np.pi * 0.2**3, np.pi * 0.05**2 * 0.6
    lying = Rotation.from_euler("z", 90, degrees=True).as_quat()
    shape = Compound(
        [(Sphere(0.2), (0.5, 0, 0)), (Cylinder(0.05, 0.3), (1, 0, 0), lying), (Sphere(0.2), (1.5, 0, 0))]
    )
    along = 2 * ball * 0.4 * 0.2**2 + bar * 0.05**2 / 2
    across = 2 * ball * (0.4 * 0.2**2 + 0.5**2) + bar * (0.05**2 / 4 + 0.6**2 / 12)
    assert shape.volume == pytest.approx(2 * ball + bar)
    assert shape.centre_of_mass == pytest.approx((1, 0, 0))
    assert shape.inertia * shape.volume == pytest.approx(np.diag([along, across, across]), abs=1e-9)
    world.gravity = (0, 0, 0)
    body = world.add_body(shape, density=1000, angular_damping=0, linear_damping=0)
    body.apply_impulse((0, 10, 0), (1.5, 0, 0))
    run(world, 5)
    assert body.angular_velocity == pytest.approx((0, 0, 10 * 0.5 / (1000 * across)), rel=1e-3, abs=1e-5)


def test_a_box_cut_into_turned_and_nested_parts_keeps_its_inertia():
    turn, whole = Rotation.from_quat(TILTED), Box((0.3, 0.2, 0.5))
    halves = Compound([(Box((0.1, 0.2, 0.5)), (-0.2, 0, 0)), (Box((0.2, 0.2, 0.5)), (0.1, 0, 0))])
    shape = Compound([(halves, (1, 2, 3), TILTED)])
    assert shape.centre_of_mass == pytest.approx((1, 2, 3))
    assert shape.inertia == pytest.approx(turn.as_matrix() @ whole.inertia @ turn.as_matrix().T)


@pytest.mark.parametrize("degrees", [5, 25])
@pytest.mark.parametrize(
    "ground",
    [
        Plane(),
        Box((20, 1, 20)),
        HeightField(np.zeros((41, 41))),
        Compound([(Box(0.5), (x, -0.5, z)) for x in range(8) for z in range(2)]),
    ],
    ids=repr,
)
def test_a_cylinder_rolls_down_a_slope_at_two_thirds_of_the_pull(world, ground, degrees):
    angle = np.radians(degrees)
    world.gravity = (9.81 * np.sin(angle), -9.81 * np.cos(angle), 0)
    world.add_body(ground, (0, -isinstance(ground, Box), 0), kind="static", friction=0.8)
    drum = world.add_body(
        Cylinder(0.3, 0.4),
        (0.1, 0.3, 0.2),
        rotation=ON_ITS_SIDE,
        friction=0.8,
        angular_damping=0,
        linear_damping=0,
    )
    run(world, 120)
    speed = 2 / 3 * 9.81 * np.sin(angle) * 2
    assert drum.velocity[0] == pytest.approx(speed, rel=0.02)
    assert drum.angular_velocity[2] == pytest.approx(-speed / 0.3, rel=0.02)
    assert drum.position[1:] == pytest.approx((0.3, 0.2), abs=0.005)


def test_cylinders_stand_in_a_stack_and_fall_asleep(world):
    world.add_plane()
    starts = np.array([(0.02 * level, 0.2 + 0.4 * level, 0) for level in range(5)])
    stack = world.add_bodies(Cylinder(0.3, 0.2), starts)
    run(world, 120)
    assert stack.positions == pytest.approx(starts, abs=0.005)
    assert stack.asleep.all()


def test_a_table_stands_on_its_legs_and_its_contacts_name_them(world):
    world.add_plane()
    table = world.add_body(TABLE, (0, 0.05, 0), mass=20, sleep_speed=0)
    ball = world.add_body(Sphere(0.2), (0, 0.2, 0))
    run(world, 60)
    assert table.position == pytest.approx((0, 0, 0), abs=0.002)
    assert ball.position == pytest.approx((0, 0.2, 0), abs=0.002)
    contacts = table.contacts
    assert set(contacts["child_a"].tolist()) == {1, 2, 3, 4}
    # Feet on one flat floor share a point, which is their centre of pressure.
    assert contacts["point"] == pytest.approx(np.zeros((len(contacts), 3)), abs=0.002)
    assert contacts["force"].sum() == pytest.approx(20 * 9.81, rel=0.02)


def test_a_height_field_is_hit_as_the_mesh_of_its_triangles_is(world):
    rng = np.random.default_rng(0)
    field = HeightField(rng.uniform(-0.5, 0.5, (12, 19)), (0.5, 0.8), rng.random((11, 18)) < 0.2)
    body = world.add_body(field, (1, 0, 2), rotation=TILTED, kind="static")
    origins = rng.normal(size=(400, 3)) * 6
    directions = rng.uniform(-3, 3, (400, 3)) + body.position - origins
    found = world.cast_rays(origins, directions), world.cast_shapes(Sphere(0.1), origins, directions)
    body.shape = TriangleMesh(field.vertices, field.triangles)
    assert 100 < (found[0]["body"] >= 0).sum() < 390
    assert found[0]["distance"] == pytest.approx(world.cast_rays(origins, directions)["distance"], abs=1e-4)
    assert found[1]["distance"] == pytest.approx(
        world.cast_shapes(Sphere(0.1), origins, directions)["distance"], abs=1e-3
    )


def test_rows_of_a_height_field_run_along_z_and_columns_along_x(world):
    world.add_body(HeightField(np.add.outer(np.arange(3), 0.1 * np.arange(5)), (1, 2)), kind="static")
    places = np.array([(-1.9, -1.9), (1.5, 0.2), (0.3, 1.7)])
    expected = 0.1 * (places[:, 0] + 2) + (places[:, 1] + 2) / 2
    assert world.cast_rays(over(places), DOWN)["point"][:, 1] == pytest.approx(expected, abs=1e-5)


def test_a_ball_falls_through_a_hole_and_a_sleeper_through_one_that_is_dug(world):
    ground = world.add_body(FLAT.edited(0, 2, holes=[[True]]), kind="static")
    falling, resting = (world.add_body(Sphere(0.2), (x, 0.3, -1)) for x in (1, -1))
    run(world, 90)
    assert falling.position[1] < -5
    assert resting.position[1] == pytest.approx(0.2, abs=0.002)
    assert resting.asleep
    ground.shape = ground.shape.edited(0, 0, holes=[[True]])
    run(world, 40)
    assert resting.position[1] < -1


@pytest.mark.parametrize("size", [(2, 2), (7, 10), (24, 33)])
def test_an_edited_field_is_hit_as_a_new_one_is_and_leaves_the_old_one(world, size):
    rng = np.random.default_rng(1)
    heights, holes = np.zeros(size), np.zeros(np.subtract(size, 1), bool)
    field = first = HeightField(heights)
    body = world.add_body(field, kind="static")
    origins = rng.normal(size=(500, 3)) * max(size)
    directions = rng.uniform(-0.5, 0.5, (500, 3)) * (size[1], 6, size[0]) - origins
    for _ in range(12):
        row, column = rng.integers(size)
        patch = heights[row : row + rng.integers(1, 4), column : column + rng.integers(1, 4)]
        patch[:] = rng.uniform(-4, 4, patch.shape)
        cells = holes[row : row + 2, column : column + 2]
        cells[:] = (rng.random(cells.shape) < 0.3) & (holes.size > 1)
        body.shape = field = field.edited(row, column, patch, cells)
        edited = world.cast_rays(origins, directions)
        body.shape = new = HeightField(heights, holes=holes)
        assert edited["distance"].tolist() == world.cast_rays(origins, directions)["distance"].tolist()
        assert np.array_equal(field._geometry.boxes, new._geometry.boxes)
    assert np.isfinite(edited["distance"]).any()
    assert not first.heights.any()


@pytest.mark.parametrize(
    ("shape", "scale"),
    [
        (Sphere(0.5), 2),
        (Capsule(0.3, 0.4), 0.5),
        (Cylinder(0.4, 0.3), (2, 0.5, 2)),
        (Box((0.2, 0.4, 0.6)), (3, 1, 0.5)),
        (ConvexHull(np.vstack([np.eye(3), -np.eye(3)])), (0.5, 1, 2)),
        (TriangleMesh(L_VERTICES, L_FACES), (0.5, 1, 2)),
        (HeightField(np.eye(3)), (0.5, 1.5, 2)),
        (Plane((1, 2, 0), 0.3), (0.5, 1, 2)),
        (TABLE, (2, 1, 0.5)),
        (
            Compound([(Box(0.3), (0.2, 0, 0), TILTED), (Cylinder(0.2, 0.5), (0, 0.3, 0), ON_ITS_SIDE)]),
            (2, 2, 0.5),
        ),
    ],
    ids=repr,
)
def test_a_scaled_shape_is_hit_at_the_scaled_points(world, shape, scale):
    rng = np.random.default_rng(2)
    origins = rng.normal(size=(100, 3)) * 5
    directions = rng.uniform(-0.6, 0.6, (100, 3)) - origins
    body = world.add_body(shape, kind="static")
    before = world.cast_rays(origins, directions)
    body.shape = scaled = shape.scaled(scale)
    after, met = world.cast_rays(origins * scale, directions * scale), before["body"] >= 0
    assert met.sum() > 5
    assert after["body"].tolist() == before["body"].tolist()
    assert after["point"][met] == pytest.approx(before["point"][met] * scale, abs=1e-3)
    assert scaled.volume == pytest.approx(shape.volume * np.broadcast_to(scale, 3).prod())


@pytest.mark.parametrize(
    ("shape", "rotation", "kind", "top"),
    [
        (Cylinder(0.3, 0.25), (0, 0, 0, 1), "dynamic", 0.5),
        (Cylinder(0.25, 0.4), ON_ITS_SIDE, "static", 0.5),
        (
            Compound([(Box((0.3, 0.05, 0.3)), (0, 0.2, 0)), (Cylinder(0.25, 0.2), (0, -0.05, 0))]),
            (0, 0, 0, 1),
            "dynamic",
            0.5,
        ),
        (HeightField(np.pad(np.full((3, 3), 0.25), 3), 0.25), (0, 0, 0, 1), "static", 0.5),
    ],
    ids=["cylinder", "lying cylinder", "compound", "height field"],
)
@pytest.mark.parametrize("contact", ["particles", "surface"])
def test_cloth_rests_on_each_shape(world, shape, rotation, kind, top, contact):
    world.add_plane()
    world.add_body(shape, (0, 0.25, 0), rotation=rotation, kind=kind)
    cloth = world.add_cloth(Fabric.grid(17, 17), origin=(0, 0.6, 0), damping=3, contact=contact)
    run(world, 70)
    points = cloth.world_positions
    assert top < points[len(points) // 2, 1] < top + 0.03
    assert points[:, 1].min() < top - 0.1
    assert world.overlaps(Sphere(1e-4), points, margin=1)["distance"].min() > 0
    if isinstance(shape, HeightField):  # which has no inside
        assert (world.cast_rays(over(points[:, ::2]), DOWN)["point"][:, 1] < points[:, 1]).all()


def test_a_concave_mesh_keeps_its_notch(world, tmp_path):
    pytest.importorskip("coacd")
    lines = [f"v {x} {y} {z}" for x, y, z in L_VERTICES] + [
        f"f {a + 1} {b + 1} {c + 1} {d + 1}" for a, b, c, d in L_FACES
    ]
    (tmp_path / "l.obj").write_text("\n".join(lines))
    shape = Compound.load(tmp_path / "l.obj", scale=0.5, max_hulls=4)
    assert 2 <= len(shape.children) <= 4
    assert shape.volume == pytest.approx(3 / 8, rel=0.05)
    world.add_body(shape, kind="static")
    assert world.cast_rays(over([(0.25, 0.25), (0.6, 0.25)]), DOWN)["point"][:, 1] == pytest.approx(
        (1, 0.5), abs=0.03
    )


def test_decomposing_names_the_extra_that_it_lacks(monkeypatch):
    monkeypatch.setitem(sys.modules, "coacd", None)
    with pytest.raises(ImportError, match=r"treadle\[concave\]"):
        Compound.decompose(L_VERTICES, L_FACES)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Cylinder(0, 1), ValueError, "radius"),
        (lambda: Cylinder(1, np.nan), ValueError, "half_height"),
        (lambda: Compound([]), ValueError, "at least one"),
        (lambda: Compound(Box(1)), TypeError, "children"),
        (lambda: Compound([Box(1)]), TypeError, r"children\[0\]"),
        (lambda: Compound([(FLAT, (0, 0, 0))]), ValueError, "no volume"),
        (lambda: Compound([(Box(1), (0, 0))]), ValueError, "position"),
        (lambda: Compound([(Box(1), (0, 0, 0), (0, 0, 0, 0))]), ValueError, "zero length"),
        (lambda: Compound.decompose(L_VERTICES, L_FACES[:2]), MeshError, "flat|volume"),
        (lambda: Compound.decompose(L_VERTICES, L_FACES, max_hulls=0), ValueError, "max_hulls"),
        (lambda: Compound.decompose(L_VERTICES, L_FACES, tolerance=0), ValueError, "tolerance"),
        (lambda: HeightField([1, 2, 3]), ValueError, "heights"),
        (lambda: HeightField([[0, np.inf], [0, 0]]), ValueError, "heights"),
        (lambda: HeightField(np.eye(3), (1, 1, 1)), ValueError, "spacing"),
        (lambda: HeightField(np.eye(3), holes=np.eye(3, dtype=bool)), ValueError, "holes"),
        (lambda: HeightField(np.eye(2), holes=[[True]]), ValueError, "at least one cell"),
        (lambda: FLAT.edited(4, 0, [[1]]), ValueError, "row"),
        (lambda: FLAT.edited(3, 3, np.eye(2)), ValueError, "rectangle"),
        (lambda: Box(1).scaled(-1), ValueError, "scale"),
        (lambda: Box(1).scaled((1, 2)), ValueError, "scale"),
        (lambda: Sphere(1).scaled((1, 2, 1)), ValueError, "round"),
        (lambda: Cylinder(1, 1).scaled((2, 1, 1)), ValueError, "round"),
        (lambda: Compound([(Cylinder(1, 1), (0, 0, 0), TILTED)]).scaled((1, 2, 1)), ValueError, "shear"),
    ],
)
def test_bad_shapes_are_refused(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_a_height_field_cannot_be_dynamic(world):
    with pytest.raises(ValueError, match="dynamic"):
        world.add_body(FLAT, kind="dynamic")
    assert not world.bodies


def test_the_deepest_compound_is_saved_pickled_and_scaled(tmp_path):
    shape = Box(1)
    for _ in range(64):
        shape = Compound([(shape, (0, 0, 0))])
    with pytest.raises(ValueError, match="nest at most 64 deep"):
        Compound([(shape, (0, 0, 0))])
    with World("cpu") as world:
        world.add_body(shape.scaled(2))
        world.save(tmp_path / "deep")
        with World.load(tmp_path / "deep", "cpu") as loaded, pickle.loads(pickle.dumps(world)) as twin:
            assert loaded.bodies[0].shape.volume == twin.bodies[0].shape.volume == 64


def test_a_scale_takes_no_child_out_of_range():
    with pytest.raises(ValueError, match="scaled position"):
        Compound([(Box(1e-3), (1e5, 0, 0))]).scaled(1e5)
