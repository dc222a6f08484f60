"""Shape casts, all hits along a ray, and what queries see. bench/casts_against_rapier.py has 10,000 more."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from treadle import (
    Box,
    Capsule,
    Compound,
    ConvexHull,
    Cylinder,
    HeightField,
    Plane,
    Sphere,
    TriangleMesh,
    World,
)
from treadle.rigid.gpu_queries import LEAST_RAYS

DOWN = (0, -1, 0)
SLAB = Box((4, 0.5, 4))
# Each reaches 0.5 m below its origin.
SOLIDS = [
    Sphere(0.5),
    Capsule(0.2, 0.3),
    Cylinder(0.3, 0.5),
    Box((0.2, 0.5, 0.3)),
    ConvexHull(np.vstack([np.eye(3), -np.eye(3)]) / 2),
    Compound([(Box(0.2), (0.4, 0, 0)), (Sphere(0.2), (-0.2, -0.3, 0))]),
]
# Each has its top 0.5 m above its origin.
FLOORS = [
    Plane(offset=-0.5),
    SLAB,
    Cylinder(4, 0.5),
    Compound([(Box((2, 0.5, 4)), (x, 0, 0)) for x in (-2, 2)]),
    TriangleMesh(SLAB.vertices, SLAB.triangles),
    HeightField(np.full((9, 9), 0.5)),
]
# A GPU answers the larger batch, and the host the smaller.
COUNTS = pytest.mark.parametrize("count", [3, 2 * LEAST_RAYS])
QUERIES = pytest.mark.parametrize("query", ["cast_rays", "cast_shapes", "cast_rays_through", "overlaps"])


@pytest.fixture
def world(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


def above(count):
    return np.insert(np.random.default_rng(0).uniform(-1, 1, (count, 2)), 1, 5, axis=1)


def ask(world, query, origins, **keywords):
    """Looks down from each origin, to 10 m below it."""
    if query == "overlaps":
        return world.overlaps(Capsule(0.01, 5), origins - np.array([0, 5, 0]), **keywords)
    shape = [Sphere(0.01)] * (query == "cast_shapes")
    return getattr(world, query)(*shape, origins, DOWN, 10, **keywords)


@COUNTS
@pytest.mark.parametrize("floor", FLOORS, ids=repr)
def test_each_shape_lands_on_each_floor(world, floor, count):
    body, origins = world.add_body(floor, kind="static"), above(count)
    for shape in SOLIDS:
        hits = world.cast_shapes(shape, origins, (1, -4, 0))
        assert (hits["body"] == body.id).all()
        assert hits["distance"] == pytest.approx(np.sqrt(17), abs=2e-4)
        assert hits["point"][:, 1] == pytest.approx(0.5, abs=1e-3)
        assert hits["normal"] == pytest.approx(np.tile((0, 1, 0), (count, 1)), abs=1e-2)
        assert np.abs(hits["point"] - origins - (1, 0, 0))[:, ::2].max() < 0.31
        assert (world.cast_shapes(shape, origins, (1, -4, 0), 4.1)["body"] == -1).all()


@COUNTS
def test_a_turned_cylinder_lands_on_its_rim(world, count):
    world.add_body(SLAB, kind="static")
    turns = Rotation.random(count, random_state=1)
    rise = np.abs(turns.apply((0, 1, 0))[:, 1])
    expected = 4.5 - 0.5 * rise - 0.3 * np.sqrt(1 - rise**2)
    for origins in above(count), (0, 5, 0):
        hits = world.cast_shapes(Cylinder(0.3, 0.5), origins, DOWN, rotations=turns.as_quat())
        assert hits["distance"] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("shape", SOLIDS, ids=repr)
def test_a_cast_ends_where_overlaps_finds_it_touching(world, shape):
    rng = np.random.default_rng(3)
    places = 3.0 * np.indices((3, 2, 3)).reshape(3, -1).T
    world.add_bodies(SOLIDS * 3, places, rotations=Rotation.random(18, random_state=2).as_quat())
    origins = rng.uniform(-3, 9, (100, 3)) * (1, 0, 1) + (0, 8, 0)
    directions = places[rng.integers(18, size=100)] + rng.normal(size=(100, 3)) * 0.3 - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    turns = Rotation.random(100, random_state=4).as_quat()
    hits = world.cast_shapes(shape, origins, directions, rotations=turns)
    met = hits["body"] >= 0
    assert met.sum() > 70
    ends = origins[met] + directions[met] * hits["distance"][met, None]
    touches = world.overlaps(shape, ends, turns[met], margin=0.01)
    assert touches["body"].tolist() == hits["body"][met].tolist()
    assert np.abs(touches["distance"]).max() < 5e-4


@pytest.mark.parametrize("shape", SOLIDS, ids=repr)
def test_a_shape_that_rests_on_a_floor_may_slide_or_rise_but_one_inside_hits_at_once(world, shape):
    world.add_body(SLAB, kind="static")
    hits = world.cast_shapes(shape, [(0, 1, 0)] * 3 + [(0, 0.8, 0)], [(1, 0, 0), (0, 1, 0), DOWN, (0, 1, 0)])
    assert hits["distance"] == pytest.approx([np.inf, np.inf, 0, 0], abs=1e-5)


@COUNTS
@pytest.mark.parametrize("floor", FLOORS, ids=repr)
def test_a_shape_slides_over_the_seams_of_a_floor_to_a_wall(world, floor, count):
    world.add_body(floor, kind="static")
    wall = world.add_body(Box((0.5, 0.6, 9)), (3.5, 0, 0), kind="static")
    for shape in SOLIDS:
        hits = world.cast_shapes(shape, above(count) - (0, 4, 0), (1, 0, 0.3))
        assert (hits["body"] == wall.id).all()
        assert hits["point"][:, 0] == pytest.approx(3, abs=1e-3)


@pytest.mark.parametrize("shape", SOLIDS[2:5], ids=repr)
def test_a_tenth_of_a_millimetre_tells_a_hit_from_a_miss(world, shape):
    edge_up = Rotation.from_euler("z", 45, degrees=True).as_quat()
    body = world.add_body(Box(0.5), rotation=edge_up, kind="static")
    origins = [(-3, np.sqrt(0.5) + 0.5 + gap, 0) for gap in (-1e-4, 1e-4)]
    assert world.cast_shapes(shape, origins, (1, 0, 0))["body"].tolist() == [body.id, -1]


@COUNTS
def test_a_ray_through_a_row_names_each_body_once_and_in_order(world, count):
    heights = [-3, 1, -7, -1, 3, -5]  # more than the first room holds
    bodies = world.add_bodies(FLOORS[1:] + [SLAB], [(0, y, 0) for y in heights], kind="static")
    hits = world.cast_rays_through(above(count), DOWN)
    assert hits["query"].tolist() == np.repeat(np.arange(count), 6).tolist()
    assert hits["body"].tolist() == bodies.ids[np.argsort(heights)[::-1]].tolist() * count
    assert hits["distance"] == pytest.approx(np.tile(1.5 + 2 * np.arange(6), count), abs=1e-5)
    assert len(world.cast_rays_through(above(count), DOWN, 4)) == 2 * count


@COUNTS
@QUERIES
def test_hits_name_the_child_of_a_compound(world, query, count):
    order = np.random.default_rng(5).permutation(20)
    pair = Compound([(Box(0.1), (0, 0, 0)), (Box(0.1), (0, 0, 1))])  # its parts have its number
    kinds = [Box(0.3), Sphere(0.3), Cylinder(0.3, 0.3), pair]
    world.add_body(Compound([(kinds[x % 4], (x, 0, 0)) for x in order]), (0, 0, 2), kind="static")
    aimed = np.arange(count) % 20
    origins = np.column_stack([order[aimed], np.full(count, 5), np.full(count, 2)])
    assert ask(world, query, origins, children=True)["child"].tolist() == aimed.tolist()
    assert "child" not in ask(world, query, origins).dtype.names


@COUNTS
@QUERIES
def test_a_query_skips_what_it_ignores_and_sensors_and_disabled_bodies(world, query, count):
    def seen(**keywords):
        return ask(world, query, above(count), **keywords)["body"].tolist()

    world.add_body(SLAB, (0, 4, 0), kind="static", enabled=False)
    sensor = world.add_body(SLAB, (0, 2, 0), kind="static", sensor=True)
    upper, lower = (world.add_body(SLAB, (0, y, 0), kind="static") for y in (0, -2))
    most = 1 if query in ("cast_rays", "cast_shapes") else 3
    assert seen() == [upper.id, lower.id][:most] * count
    assert seen(sensors=True) == [sensor.id, upper.id, lower.id][:most] * count
    assert seen(ignore=upper) == seen(ignore=upper.id) == [lower.id] * count
    each = np.resize([upper.id, lower.id], count)
    assert seen(ignore=each) == (upper.id + lower.id - each).tolist()
    assert seen(ignore=[world.body(number) for number in each]) == seen(ignore=each)


@COUNTS
def test_an_empty_world_is_missed(world, count):
    hits = world.cast_shapes(Sphere(1), above(count), DOWN, children=True)
    assert set(hits[["body", "distance", "child"]].tolist()) == {(-1, np.inf, -1)}
    assert len(world.cast_rays_through(above(count), DOWN)) == 0


@QUERIES
@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({"ignore": "player"}, TypeError),
        ({"ignore": 0.5}, TypeError),
        ({"ignore": [0, 1]}, ValueError),
        ({"ignore": -2}, ValueError),
        ({"ignore": 2**64 - 1}, ValueError),
        ({"sensors": "yes"}, TypeError),
        ({"children": None}, TypeError),
    ],
    ids=repr,
)
def test_bad_keywords_are_refused(world, query, keywords, error):
    with pytest.raises(error, match=next(iter(keywords))):
        ask(world, query, above(3), **keywords)


def test_bad_casts_are_refused(world):
    for shape in FLOORS[0], FLOORS[-1]:
        with pytest.raises(ValueError, match="shape must be"):
            world.cast_shapes(shape, (0, 0, 0), DOWN)
    with pytest.raises(ValueError, match="directions must not be zero"):
        world.cast_shapes(SLAB, (0, 0, 0), (0, 0, 0))
    for rotations in (0, 0, 0, 0), [(0, 0, 0, 1)] * 2:
        with pytest.raises(ValueError, match="rotations"):
            world.cast_shapes(SLAB, above(3), DOWN, rotations=rotations)
    with World("cpu") as other, pytest.raises(ValueError, match="another world"):
        world.cast_rays((0, 0, 0), DOWN, ignore=other.add_body(SLAB))
