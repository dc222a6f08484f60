"""The tree behind queries follows frames and edits. No answer may depend on how it came to be."""

import numpy as np
import pytest

from treadle import Box, Capsule, ConvexHull, Sphere, World
from treadle.rigid import simulation

DT = 1 / 60
DOWN = (0, -1, 0)
OFF_CENTRE = ConvexHull(Box((0.2, 0.3, 0.1)).vertices + (1, 0, 0))
SHAPES = [Box((0.9, 0.1, 0.2)), Sphere(0.3), Capsule(0.1, 0.6), OFF_CENTRE]
PROBE = Sphere(1.5)


@pytest.fixture
def world(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


def scatter(world, random, count):
    motion = {name: 9 * random.normal(size=(count, 3)) for name in ("velocities", "angular_velocities")}
    places = random.uniform(-6, 6, (count, 3))
    return world.add_bodies(SHAPES * (count // 4), places, collision_mask=0, **motion)


def answers(world, points, directions):
    return world.cast_rays(points, directions), world.overlaps(PROBE, points)


def test_a_tree_that_has_followed_a_game_answers_as_a_new_one(world):
    random, found = np.random.default_rng(0), 0
    bodies, extras = scatter(world, random, 400), []
    world.add_plane(offset=7)
    edits = [
        lambda: world.step(DT),
        lambda: setattr(bodies[random.integers(400)], "position", random.uniform(-6, 6, 3)),
        lambda: setattr(bodies[random.integers(400)], "rotation", random.normal(size=4)),
        lambda: setattr(bodies[random.integers(400)], "kind", "static"),
        lambda: setattr(bodies, "positions", random.uniform(-6, 6, (400, 3))),
        lambda: extras.append(scatter(world, random, 8)),
        lambda: extras and world.remove(extras.pop(0)),
    ]
    with World(world.device) as fresh:
        for _ in range(150):
            edits[random.integers(len(edits))]()
            queries = random.uniform(-6, 6, (20, 3)), random.normal(size=(20, 3))
            fresh.restore(world.snapshot())
            for own, expected in zip(answers(world, *queries), answers(fresh, *queries), strict=True):
                assert own.tobytes() == expected.tobytes()
                found += np.count_nonzero(own["body"] >= 0)
    assert found > 5000


def test_a_large_batch_agrees_with_single_queries(world):
    random = np.random.default_rng(1)
    bodies = scatter(world, random, 200)
    for _ in range(2):
        world.step(DT)
        points, directions = random.uniform(-6, 6, (300, 3)), random.normal(size=(300, 3))
        world.cast_rays(points, directions)
        bodies[5].position = points[0]
        rays, overlaps = answers(world, points, directions)
        singles = [answers(world, *query) for query in zip(points, directions, strict=True)]
        assert bodies[5].id in singles[0][1]["body"] and (rays["body"] >= 0).sum() > 30
        for batch, each in (
            (rays, np.array([one for one, _ in singles])),
            (overlaps, np.concatenate([one for _, one in singles])),
        ):
            np.testing.assert_array_equal(batch["body"], each["body"])
            np.testing.assert_allclose(batch["distance"], each["distance"], atol=1e-3)


@pytest.mark.parametrize("count", [1, 200])
def test_of_bodies_at_one_distance_a_ray_names_the_oldest(world, count):
    gone = world.add_body(Box(1))
    oldest = world.add_body(Box((3, 1, 3)), kind="static")
    world.remove(gone)
    for half in (0.5, 2, 9):
        world.add_body(Box((half, 1, half)), kind="static")
    assert (world.cast_rays([(0, 5, 0)] * count, DOWN)["body"] == oldest.id).all()


@pytest.mark.parametrize("count", [1, 200])
def test_bodies_that_are_added_during_a_frame_are_found_at_once(world, count):
    world.add_body(Box(0.5), velocity=(0, 6, 0))
    seen = []

    def add_and_look(frame):
        added = world.add_bodies(Box(0.5), [(2 + 2 * index, 0, 0) for index in range(100)])
        seen.append((world.cast_rays([(200, 5, 0)] * count, DOWN)["body"] == added.ids[-1]).all())

    world.add_task("look", add_and_look, after="rigid.kernel", before="rigid.end_frame")
    world.step(DT)
    assert seen == [True]


def test_a_world_that_is_too_large_for_the_host_sees_edits_too(world, monkeypatch):
    monkeypatch.setattr(simulation, "MOST_SLOTS_FOR_HOST", 0)
    box = world.add_body(Box(0.5), velocity=(0, 6, 0))
    world.step(DT)
    assert world.cast_rays((0, 5, 0), DOWN)["distance"] == pytest.approx(4.4)
    box.position = (0, 2, 0)
    assert world.cast_rays((0, 5, 0), DOWN)["distance"] == pytest.approx(2.5)
    assert list(world.overlaps(PROBE, (0, 2, 0))["body"]) == [box.id]


def test_results_are_read_only_and_outlast_later_queries(world):
    world.add_body(Box(1))
    ray, near = answers(world, (0, 2, 0), DOWN)
    answers(world, (0, 1.5, 0), DOWN)
    assert (ray["distance"], *near["distance"]) == pytest.approx((1, -0.5))
    assert not ray.flags.writeable and not near.flags.writeable
