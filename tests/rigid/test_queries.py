"""Ray casts and overlaps, as game code uses them. test_distances.py has the convex pairs' accuracy."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull as Qhull
from scipy.spatial.transform import Rotation

from treadle import Box, Capsule, ConvexHull, Sphere, TriangleMesh, World
from treadle.base.errors import ClosedError

DT = 1 / 60
DOWN = (0, -1, 0)
AXES = np.concatenate([np.eye(3), -np.eye(3)])
SOLIDS = {
    "sphere": (Sphere(0.5), (0.5, 0.5, 0.5)),
    "capsule": (Capsule(0.25, 0.5), (0.25, 0.75, 0.25)),
    "box": (Box((0.25, 0.5, 1)), (0.25, 0.5, 1)),
    "hull": (ConvexHull(Box((1, 0.25, 0.5)).vertices), (1, 0.25, 0.5)),
}


@pytest.fixture
def world(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def terrain(side=8, pitch=1.0, roughness=0.0):
    x, z = pitch * (np.indices((side + 1, side + 1)).reshape(2, -1) - side / 2)
    corners = np.arange((side + 1) ** 2).reshape(side + 1, -1)[:-1, :-1].reshape(-1, 1)
    heights = roughness * np.random.default_rng(0).uniform(-1, 1, len(x))
    return TriangleMesh(np.column_stack([x, heights, z]), corners + np.array([0, 1, side + 2, side + 1]))


def rays_at_triangles(corners, origins, directions):
    """Solves for where each ray meets each triangle's plane, and keeps the nearest within its triangle."""
    systems = np.zeros((len(origins), len(corners), 3, 3))
    systems[..., 1:], systems[..., 0] = (corners[:, 1:] - corners[:, :1]).mT, -directions[:, None]
    along, u, v = np.moveaxis(
        np.linalg.solve(systems, (origins[:, None] - corners[:, 0])[..., None])[..., 0], 2, 0
    )
    along[(along < 0) | (u < 0) | (v < 0) | (u + v > 1)] = np.inf
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))[
        along.argmin(axis=1)
    ]
    return along.min(axis=1), normals * -np.sign((normals * directions).sum(axis=1, keepdims=True))


def rays_at_round(shape, origins, directions):
    """Marches each ray by its distance from the surface, which can never take it past a hit."""
    half, along = getattr(shape, "half_height", 0), np.zeros(len(origins))
    for _ in range(300):
        points = origins + along[:, None] * directions
        arms = points - np.clip(points, (0, -half, 0), (0, half, 0))
        gaps = np.linalg.norm(arms, axis=1) - shape.radius
        along = np.minimum(along + gaps, 100)
    return np.where((gaps < 1e-3) & (along > 0), along, np.inf), unit(arms)


def rays_at_body(body, origins, directions):
    turn, shape = Rotation.from_quat(body.rotation), body.shape
    origins, directions = turn.inv().apply(origins - body.position), turn.inv().apply(directions)
    if isinstance(shape, Sphere | Capsule):
        distances, normals = rays_at_round(shape, origins, directions)
    else:
        distances, normals = rays_at_triangles(shape.vertices[shape.triangles], origins, directions)
    return distances, turn.apply(normals)


@pytest.mark.parametrize("kind", SOLIDS)
def test_rays_along_the_axes(world, kind):
    shape, extents = SOLIDS[kind]
    centre, reaches = np.array([1, 2, 3]), np.tile(extents, 2)
    body = world.add_body(shape, centre)
    hits = world.cast_rays(centre + 4 * AXES, -7 * AXES)
    assert (hits["body"] == body.id).all()
    np.testing.assert_allclose(hits["distance"], 4 - reaches, atol=1e-6)
    np.testing.assert_allclose(hits["point"], centre + reaches[:, None] * AXES, atol=1e-6)
    np.testing.assert_allclose(hits["normal"], AXES, atol=1e-6)
    for origins, directions in [(4 * AXES, AXES), (4 * AXES + 1.01 * np.roll(AXES, 1, axis=1), -AXES)]:
        misses = world.cast_rays(centre + origins, directions)
        assert (misses["body"] == -1).all() and np.isposinf(misses["distance"]).all()


@pytest.mark.parametrize("kind", SOLIDS)
def test_a_ray_leaves_a_solid_unnoticed(world, kind):
    world.add_body(SOLIDS[kind][0])
    ground = world.add_plane(offset=3)
    hits = world.cast_rays([(0, 0, 0), (0.1, 0.2, 0)], DOWN)
    assert (hits["body"] == ground.id).all()
    np.testing.assert_allclose(hits["distance"], [3, 3.2], atol=1e-6)


def test_rays_at_a_plane(world):
    normal = np.array([0.6, 0.8, 0])
    slope = world.add_plane(normal, -0.8)
    hits = world.cast_rays([(0, 5, 0), (0, 5, 1e5), (-400, 305, 0)], DOWN)
    assert (hits["body"] == slope.id).all()
    np.testing.assert_allclose(hits["distance"], 4, atol=1e-4)
    np.testing.assert_allclose(hits["normal"], [normal] * 3, atol=1e-6)
    assert (world.cast_rays((0, 5, 0), [(0, 1, 0), (0, 0, 1)])["body"] == -1).all()
    assert (world.cast_rays((0, -5, 0), [(0, 1, 0), DOWN])["body"] == -1).all()


def test_a_mesh_stops_rays_from_both_sides_out_to_its_rim(world):
    world.add_body(terrain(), kind="static")
    spots = np.array([(0.3, 0, 0.6), (-4, 0, 0.5), (4, 0, 0.5), (4, 0, 4), (-4, 0, -4)])
    for up in (AXES[1], AXES[4]):
        hits = world.cast_rays(spots + 2 * up, -up)
        np.testing.assert_allclose(hits["distance"], 2, atol=1e-6)
        np.testing.assert_allclose(hits["normal"], [up] * len(spots), atol=1e-6)
    assert world.cast_rays((4.001, 2, 0.5), DOWN)["body"] == -1


@pytest.mark.parametrize("lean", [0, 1e-9, 0.3])
@pytest.mark.parametrize("height", [2, 1000])
def test_no_ray_slips_through_the_edges_and_corners_of_a_mesh(world, lean, height):
    mesh = terrain(16, pitch=0.1, roughness=0.02)
    world.add_body(mesh, kind="static")
    corners = mesh.vertices[mesh.triangles]
    targets = np.concatenate([corners, (corners + np.roll(corners, 1, axis=1)) / 2]).reshape(-1, 3)
    targets = targets[np.abs(targets).max(axis=1) < 0.79]
    directions = unit(DOWN + lean * np.random.default_rng(1).uniform(-1, 1, targets.shape))
    hits = world.cast_rays(targets - height * directions, directions)
    np.testing.assert_allclose(hits["distance"], height, rtol=1e-6)


def test_a_distant_ray_finds_the_right_small_triangle(world):
    mesh = terrain(16, pitch=0.1, roughness=0.02)
    world.add_body(mesh, kind="static")
    corners = mesh.vertices[mesh.triangles]
    direction = unit(np.array([0.4, -1, 0.3]))
    hits = world.cast_rays(corners.mean(axis=1) - 1000 * direction, direction)
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    np.testing.assert_allclose(hits["normal"], normals, atol=1e-5)


def test_a_batch_of_rays_agrees_with_brute_force(world):
    random = np.random.default_rng(2)
    shapes = [shape for shape, _ in SOLIDS.values()] + [ConvexHull(0.5 * random.normal(size=(20, 3)))]
    batch = world.add_bodies(
        shapes * 4, random.uniform(-3, 3, (20, 3)), rotations=random.normal(size=(20, 4))
    )
    level = world.add_body(terrain(6, roughness=0.4), (0, -2, 0), rotation=(0.1, 0.3, 0, 1), kind="static")
    origins = 9 * unit(random.normal(size=(600, 3)))
    directions = unit(random.uniform(-3, 3, origins.shape) - origins)
    bodies = [*batch, level]
    distances, normals = map(
        np.array, zip(*(rays_at_body(body, origins, directions) for body in bodies), strict=True)
    )
    first, is_hit = distances.argmin(axis=0), np.isfinite(distances).any(axis=0)
    assert 200 < is_hit.sum() < 550

    hits = world.cast_rays(origins, directions)
    ids = np.array([body.id for body in bodies])
    np.testing.assert_array_equal(hits["body"], np.where(is_hit, ids[first], -1))
    # A glancing hit magnifies float32's 1e-6 m at this range.
    np.testing.assert_allclose(hits["distance"], distances.min(axis=0), atol=1e-4)
    np.testing.assert_allclose(hits["normal"][is_hit], normals[first, np.arange(600)][is_hit], atol=2e-4)
    ends = origins[is_hit] + hits["distance"][is_hit, None] * directions[is_hit]
    np.testing.assert_allclose(hits["point"][is_hit], ends, atol=1e-5)


def test_masks_choose_among_collision_groups(world):
    balls = world.add_bodies(Sphere(0.5), [(0, 4, 0), (0, 2, 0), (0, 0, 0)], collision_group=[1, 2, 1 << 31])
    for mask, expected in [(3, [0, 1]), (2, [1]), (1 << 31, [2]), (4, []), (0, [])]:
        ids = list(balls.ids[expected])
        assert world.cast_rays((0, 9, 0), DOWN, mask=mask)["body"] == [*ids, -1][0]
        assert list(world.overlaps(Box(5), (0, 0, 0), mask=mask)["body"]) == ids


def test_a_ray_ends_at_max_distance(world):
    ball = world.add_body(Sphere(1))
    for reach, expected in [(0, -1), (3.999, -1), (4.001, ball.id), (np.inf, ball.id)]:
        assert world.cast_rays((0, 5, 0), (0, -100, 0), reach)["body"] == expected


@pytest.mark.parametrize("kind", SOLIDS)
@pytest.mark.parametrize("ground", ["plane", "mesh"])
def test_overlaps_with_level_ground(world, kind, ground):
    shape, (_, half_height, _) = SOLIDS[kind]
    body = world.add_plane() if ground == "plane" else world.add_body(terrain(), kind="static")
    gaps = np.array([0.2, 0.05, 0, -0.05, -0.2])
    for x, z in [(0, 0), (0.3, 0.6)]:
        hits = world.overlaps(shape, [(x, half_height + gap, z) for gap in gaps], margin=0.1)
        assert list(hits["query"]) == [1, 2, 3, 4] and (hits["body"] == body.id).all()
        np.testing.assert_allclose(hits["distance"], gaps[1:], atol=1e-6)
        np.testing.assert_allclose(hits["point"][:, 1], gaps[1:], atol=1e-6)
        np.testing.assert_allclose(hits["normal"], [AXES[1]] * 4, atol=1e-5)


@pytest.mark.parametrize(
    "shape", [SOLIDS["box"][0], ConvexHull(np.random.default_rng(3).normal(size=(9, 3)) / 2)]
)
def test_distances_to_rough_ground_agree_with_its_nearest_triangle(world, shape):
    mesh, random = terrain(3, roughness=0.3), np.random.default_rng(4)
    world.add_body(mesh, kind="static")
    positions, rotations = random.uniform((-2, -1, -2), (2, 1, 2), (8, 3)), random.normal(size=(8, 4))
    expected = []
    for position, rotation in zip(positions, rotations, strict=True):
        corners = Rotation.from_quat(rotation).apply(shape.vertices.copy()) + position
        differences = [(corners[:, None] - each).reshape(-1, 3) for each in mesh.vertices[mesh.triangles]]
        expected.append(min(Qhull(each).equations[:, 3].max() for each in differences))
    expected, found = np.array(expected), world.overlaps(shape, positions, rotations, margin=5)["distance"]
    # The highest plane of the difference is the depth of an overlap, but only a floor under a distance.
    assert (expected < 0).sum() >= 3
    np.testing.assert_allclose(found[expected < 0], expected[expected < 0], atol=1e-4)
    assert (found >= expected - 1e-4).all()


def test_a_ball_centred_on_the_seam_of_a_wall_is_sent_out_of_the_wall(world):
    world.add_body(
        TriangleMesh([(0, -1, -1), (0, 1, -1), (0, 1, 1), (0, -1, 1)], [(0, 1, 2, 3)]), kind="static"
    )
    hits = world.overlaps(Sphere(0.25), [(0, 0, 0), (0, 0.3, 0.3), (0, 0.3, -0.3)])
    np.testing.assert_allclose(hits["distance"], -0.25, atol=1e-6)
    np.testing.assert_allclose(np.abs(hits["normal"]), [AXES[0]] * 3, atol=1e-6)


@pytest.mark.parametrize("small", [Box(0.1), ConvexHull(Box(0.1).vertices), Capsule(0.05, 0.05)])
@pytest.mark.parametrize("gap", [-0.02, 0, 0.02])
def test_the_point_is_where_a_wide_query_meets_a_small_body(world, small, gap):
    world.add_body(small, (1, 0, 2))
    (hit,) = world.overlaps(Box((5, 0.5, 5)), (0, 0.6 + gap, 0), margin=0.1)
    assert hit["point"][1] == pytest.approx(0.1 + gap, abs=1e-6)
    np.testing.assert_allclose(hit["point"][[0, 2]], (1, 2), atol=0.101)


def test_a_query_gets_all_of_very_many_hits_in_order(world):
    balls = world.add_bodies(Sphere(0.1), np.indices((10, 10, 10)).reshape(3, -1).T)
    hits = world.overlaps(Box(10), [(5, 5, 5), (50, 0, 0), (-5.5, 5, 5)])
    np.testing.assert_array_equal(hits["query"], [0] * 1000 + [2] * 500)
    np.testing.assert_array_equal(hits["body"], [*balls.ids, *balls.ids[:500]])
    assert list(world.overlaps(Sphere(0.1), (0, 0, 0))["body"]) == [balls.ids[0]]


def height_at(world, x):
    """Of whatever is on top there, which a ray and an overlap must agree on."""
    by_ray = 100 - float(world.cast_rays((x, 100, 0), DOWN)["distance"])
    gaps = world.overlaps(Box((0.1, 1, 0.1)), (x, 10, 0), margin=20)
    above = gaps[gaps["normal"][:, 1] > 0.99999]
    assert 9 - above["distance"].min(initial=np.inf) == pytest.approx(by_ray, abs=1e-4)
    return pytest.approx(by_ray, abs=1e-4)


@pytest.mark.parametrize("steps", [0, 1, 2])
def test_queries_see_edits_at_once(world, steps):
    box = world.add_body(Box((0.5, 1, 2)))
    for _ in range(steps):
        world.step(DT)
    assert height_at(world, 0) == 1
    box.position = (5, 1, 0)
    assert (height_at(world, 0), height_at(world, 5)) == (-np.inf, 2)
    box.rotation = (1, 0, 0, 1)
    assert height_at(world, 5) == 3
    many = world.add_bodies(Box(0.5), [(10 + 2 * index, 2, 0) for index in range(300)])
    assert (height_at(world, 5), height_at(world, 608)) == (3, 2.5)
    world.remove(box)
    assert (height_at(world, 5), height_at(world, 10)) == (-np.inf, 2.5)
    many.collision_group = 0
    assert height_at(world, 10) == -np.inf


def test_queries_during_a_frame_see_the_last_finished_one(world):
    world.add_body(Box(0.5), velocity=(0, 6, 0))
    seen = []
    world.add_task("look", lambda frame: seen.append(height_at(world, 0)), before="rigid.end_frame")
    for finished in range(3):
        world.step(DT)
        assert seen[finished] == 0.5 + 0.1 * finished
        assert height_at(world, 0) == 0.6 + 0.1 * finished


def test_an_empty_world_has_nothing_to_find(world):
    for _ in ("never had a body", "has lost its last"):
        hits = world.cast_rays([(0, 5, 0), (0, 6, 0)], DOWN)
        assert list(hits["body"]) == [-1, -1] and np.isposinf(hits["distance"]).all()
        assert len(world.overlaps(Sphere(9), (0, 0, 0))) == 0
        body = world.add_body(Box(1))
        world.step(DT)
        world.remove(body)


def test_results_take_their_shape_from_the_arguments(world):
    world.add_body(Box(1))
    assert world.cast_rays((0, 5, 0), DOWN).shape == ()
    assert world.cast_rays((0, 5, 0), [DOWN]).shape == (1,)
    assert world.cast_rays(np.zeros((0, 3)), DOWN).shape == (0,)
    assert world.overlaps(Box(1), np.zeros((0, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        (lambda world: world.cast_rays((0, 0, 0), (0, 0, 0)), ValueError, "directions"),
        (lambda world: world.cast_rays((0, np.nan, 0), DOWN), ValueError, "origins"),
        (lambda world: world.cast_rays((0, 0, 0), (0, np.inf, 0)), ValueError, "directions"),
        (lambda world: world.cast_rays((0, 0), DOWN), ValueError, "origins"),
        (lambda world: world.cast_rays(np.zeros((2, 3)), np.ones((3, 3))), ValueError, "directions"),
        (lambda world: world.cast_rays("here", DOWN), TypeError, "origins"),
        (lambda world: world.cast_rays((0, 0, 0), DOWN, -1), ValueError, "max_distance"),
        (lambda world: world.cast_rays((0, 0, 0), DOWN, np.nan), ValueError, "max_distance"),
        (lambda world: world.cast_rays((0, 0, 0), DOWN, mask=1 << 32), ValueError, "mask"),
        (lambda world: world.overlaps("ball", (0, 0, 0)), TypeError, "shape"),
        (lambda world: world.overlaps(terrain(), (0, 0, 0)), ValueError, "shape"),
        (lambda world: world.overlaps(Box(1), (0, np.inf, 0)), ValueError, "positions"),
        (lambda world: world.overlaps(Box(1), (0, 0, 0), (0, 0, 0, 0)), ValueError, "rotations"),
        (lambda world: world.overlaps(Box(1), (0, 0, 0), margin=-1), ValueError, "margin"),
    ],
)
def test_a_bad_argument_is_named(query, error, words):
    with World("cpu") as world, pytest.raises(error, match=words):
        query(world)


def test_a_closed_world_refuses_queries(world):
    world.add_body(Box(1))
    world.close()
    with pytest.raises(ClosedError):
        world.cast_rays((0, 5, 0), DOWN)
    with pytest.raises(ClosedError):
        world.overlaps(Box(1), (0, 0, 0))
