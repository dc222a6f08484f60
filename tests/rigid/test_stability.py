from itertools import pairwise

import numpy as np
import pytest

from support.bins import count_outside, pour
from support.cloth import distances, run, turned
from treadle import Box, Capsule, ConvexHull, Fabric, Sphere, TreadleError, TriangleMesh, World
from treadle.apps import scenes
from treadle.base.rotations import rotate
from treadle.device.cpu.library import instruction_sets


def tower(half):
    return np.array([(0, (2 * row + 1) * half, 0) for row in range(20)])


def pyramid(half):
    return half * np.array(
        [(2.1 * (place + row / 2), 2 * row + 1, 0) for row in range(20) for place in range(20 - row)]
    )


@pytest.mark.parametrize(("build", "half"), [(tower, 0.5), (tower, 0.2), (pyramid, 0.5)])
@pytest.mark.parametrize("sleeps", [True, False])
def test_a_stack_stands_for_a_minute(device, build, half, sleeps):
    places = build(half)
    with World(device) as world:
        world.add_plane()
        boxes = world.add_bodies(Box(half), places, **{} if sleeps else {"sleep_speed": 0})
        run(world, 3600)
        assert distances(boxes.positions, places).max() < 0.1 * half
        assert boxes.asleep.tolist() == [sleeps] * len(boxes)
        assert np.abs(boxes.velocities).max() < 0.01


def test_a_box_rests_on_one_a_hundred_times_lighter(device):
    places = [(0, 0.5, 0), (0.1, 1.5, 0.05)]
    with World(device) as world:
        world.add_plane()
        boxes = world.add_bodies(Box(0.5), places, mass=[1, 100])
        run(world, 600)
        assert distances(boxes.positions, places).max() < 0.01
        assert boxes.asleep.all()


QUAD = TriangleMesh([(0, -2, -2), (0, 2, -2), (0, 2, 2), (0, -2, 2)], [(0, 1, 2, 3)])
CUBE = ConvexHull(Box(0.05).vertices)


@pytest.mark.parametrize(
    "wall", [Box((0.005, 2, 2)), ConvexHull(Box((0.005, 2, 2)).vertices), QUAD], ids=repr
)
@pytest.mark.parametrize("shape", [Sphere(0.05), Sphere(0.1), Box(0.05), Capsule(0.04, 0.05), CUBE], ids=repr)
def test_nothing_at_100_metres_a_second_passes_a_thin_wall(device, shape, wall):
    starts = np.column_stack([-np.linspace(2, 3.7, 9), np.linspace(-1, 1, 9), np.zeros(9)])
    with World(device, gravity=(0, 0, 0)) as world:
        world.add_body(wall, kind="static")
        shots = world.add_bodies(
            shape,
            starts,
            velocities=(100, 0, 0),
            rotations=[turned(11 * shot, shot % 3) for shot in range(9)],
            collision_mask=1,
            collision_group=2,
        )
        for _ in range(10):
            run(world, 1)
            assert shots.positions[:, 0].max() < 0
        assert shots.velocities[:, 0].max() < 50


@pytest.mark.parametrize(("kind", "options"), [("ball", {}), ("hinge", {"axis": (0, 0, 1)})])
def test_a_chain_of_thirty_links_holds(device, kind, options):
    with World(device) as world:
        links = world.add_bodies(
            Capsule(0.03, 0.07), [(0.2 * link + 0.1, 0, 0) for link in range(30)], rotations=turned(90, 2)
        )
        for place, (earlier, link) in enumerate(pairwise([None, *links])):
            world.add_joint(kind, link, earlier, anchor=(0.2 * place, 0, 0), **options)
        lowest = 0
        for _ in range(600):
            run(world, 1)
            arms = rotate(links.rotations, np.array([0, 0.1, 0]))
            gaps = distances(links.positions + arms, np.vstack([(0, 0, 0), (links.positions - arms)[:-1]]))
            assert gaps.max() < 0.02
            lowest = min(lowest, links.positions[-1, 1])
        assert -6.05 < lowest < -5.5


def test_a_thousand_hulls_come_to_rest_in_a_bin(device):
    with World(device) as world:
        hulls, half_width = pour(world, 1000, hulls_only=True)
        for _ in range(40):
            run(world, 30)
            if hulls.asleep.all():
                break
        assert hulls.asleep.all()
        assert count_outside(hulls, half_width) == 0


@pytest.mark.parametrize("count", range(200, 224, 3))
def test_no_rock_of_a_smaller_heap_swings_for_ever(device, count):
    with World(device) as world:
        hulls, _ = pour(world, count, hulls_only=True)
        assert any(run(world, 30) or hulls.asleep.all() for _ in range(40))


def flagstone(random):
    """Its top and its bottom are slightly domed, so it lies on several faces at once."""
    x, z = random.uniform(-1, 1, (2, 16))
    y = np.tile([0.12, -0.12], 8) * (1 - random.uniform(0, 0.25) * (x * x + z * z))
    return ConvexHull(np.column_stack([0.4 * x, y + random.normal(0, 0.002, 16), 0.4 * z]))


def test_flagstones_stop_rocking_on_each_other(device):
    random, count = np.random.default_rng(0), 400
    shapes = [flagstone(random) for _ in range(100)]
    places = 2.0 * np.indices((20, 1, 20)).reshape(3, -1).T

    def lay(world, height, **settings):
        turns = [turned(degrees, 1) for degrees in random.uniform(0, 360, count)]
        chosen = [shapes[index] for index in random.integers(len(shapes), size=count)]
        return world.add_bodies(chosen, places + (0, height, 0), rotations=turns, **settings)

    with World(device) as world:
        world.add_plane()
        lay(world, 0.5, kind="static")
        stones = lay(world, 0.77)
        run(world, 540)
        assert stones.asleep.mean() >= 0.99


def floor(side=12, size=12.0):
    grid = Fabric.grid(side, side, size)
    corners = grid.vertices[grid.triangles].reshape(-1, 3)  # with a seam at every edge, and either winding
    faces = np.arange(len(corners)).reshape(-1, 3)
    faces[::3] = faces[::3, ::-1]
    return TriangleMesh(corners, faces)


@pytest.mark.parametrize(
    ("shape", "height"),
    [
        (Sphere(0.3), 0.3),
        (Box(0.3), 0.3),
        (Box((1, 0.1, 1)), 0.1),
        (Capsule(0.3, 0.4), 0.3),
        (ConvexHull(Box(0.3).vertices), 0.3),
    ],
    ids=repr,
)
def test_nothing_catches_on_the_inner_edges_of_a_floor(device, shape, height):
    with World(device) as world:
        world.add_body(floor(), friction=0)
        rotation = turned(90, 2) if isinstance(shape, Capsule) else turned(0)
        body = world.add_body(shape, (-4, height - 0.002, -1), rotation=rotation, velocity=(4, 0, 1.3))
        for _ in range(120):
            run(world, 1)
            assert body.velocity == pytest.approx((4, 0, 1.3), abs=0.01)
        assert np.abs(body.angular_velocity).max() < 0.02
        assert body.position[1] == pytest.approx(height, abs=1e-3)


@pytest.mark.parametrize("shape", [Sphere(0.3), Box(0.3), Capsule(0.2, 0.3)], ids=repr)
def test_the_ridges_of_a_mesh_are_solid(device, shape):
    block = Box(1)
    with World(device) as world:
        world.add_body(TriangleMesh(block.vertices, block.triangles), rotation=turned(45, 2))
        body = world.add_body(shape, (0.05, 2.5, 0))
        for _ in range(90):
            run(world, 1)
            (hit,) = world.overlaps(shape, body.position, body.rotation, margin=10)[:1]
            assert hit["distance"] > -0.01
        assert body.position[0] > 1


def test_one_body_can_carry_more_than_there_are_colours(device):
    places = [(0.3 * x - 1.5, 0.31, 0.3 * z - 1.5) for x in range(11) for z in range(11)]
    with World(device) as world:
        world.add_plane()
        world.add_body(Box((2, 0.1, 2)), (0, 0.1, 0))
        boxes = world.add_bodies(Box(0.1), places)
        run(world, 90)
        assert boxes.positions[:, 1] == pytest.approx(0.3, abs=1e-3)
        assert boxes.asleep.all()


def test_bodies_that_start_inside_each_other_part_gently(device):
    with World(device, gravity=(0, 0, 0)) as world:
        bodies = world.add_bodies([Box(0.5), Sphere(0.5), CUBE, Capsule(0.3, 0.3)], np.zeros((4, 3)))
        run(world, 120)
        for body in bodies:
            hits = world.overlaps(body.shape, body.position, body.rotation)
            assert (hits["distance"][hits["body"] != body.id] > -0.01).all()
        assert np.linalg.norm(bodies.velocities, axis=1).max() < 3


@pytest.mark.parametrize("unit", [0.01, 100])
def test_a_scene_in_other_units_behaves_alike(device, unit):
    def tumble(scale):
        with World(device, gravity=(0, -9.81 * scale, 0)) as world:
            world.add_plane()
            box = world.add_body(
                Box(0.5 * scale), (0, 2 * scale, 0), rotation=turned(25, 2), sleep_speed=0.02 * scale
            )
            run(world, 180)
            assert box.asleep
            return box.position / scale

    assert tumble(unit) == pytest.approx(tumble(1), abs=2e-3)


def poured(device, workers, monkeypatch=None, kernels=None):
    if kernels:
        monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
    with World(device, workers=workers) as world:
        bodies, _ = pour(world, 2100, restitution=np.arange(2100) % 3 * 0.2)
        events = [world.step(0.03) and world.contact_events.began.tobytes() for _ in range(25)]
        assert any(events)
        return bodies.positions.tobytes(), bodies.rotations.tobytes(), events


def test_results_repeat_bit_for_bit(device, monkeypatch):
    assert poured(device, 2) == poured(device, 0, monkeypatch, "scalar")


@pytest.mark.parametrize("kernels", instruction_sets()[1:-1])
def test_narrower_lanes_give_the_same_bits(monkeypatch, kernels):
    assert poured("cpu", 2) == poured("cpu", 2, monkeypatch, kernels)


def test_a_frame_that_lacks_room_is_run_again_and_loses_nothing(device, monkeypatch):
    def huddle():
        with World(device) as world:
            world.add_plane()
            balls = world.add_bodies(Sphere(0.5), np.indices((5, 5, 5)).reshape(3, -1).T + 0.6)
            began = sum(world.step(0.05) and len(world.contact_events.began) for _ in range(10))
            return balls.positions.tobytes(), began, world._rigid.simulation._workspace.room

    *cramped, room = huddle()
    monkeypatch.setattr("treadle.rigid.frames.PAIRS_PER_BODY", 40)
    assert cramped == list(huddle()[:2])
    assert 1000 < room < 40 * 125


def test_making_room_for_more_bodies_keeps_the_contacts_and_their_events(device):
    def settle(newcomers):
        with World(device) as world:
            world.add_plane()
            boxes = world.add_bodies(Box((0.5, 0.5, 0.5)), tower(0.5)[:5])
            world.step(1 / 60)
            if newcomers:
                world.add_bodies(Sphere(0.1), [(10 + index, 100, 0) for index in range(newcomers)])
                world.cast_rays([(0, 50, 0)], [(0, -1, 0)])  # makes the room before the events are read
            began = [len(world.contact_events.began)]
            began += [world.step(1 / 60) and len(world.contact_events.began) for _ in range(10)]
            return boxes.positions.tobytes(), began

    positions, began = settle(500)
    assert (positions, began) == settle(0)
    assert began[0] > 0 and sum(began) == 5


def test_far_too_many_pairs_are_reported(device):
    with World(device) as world:
        heap = world.add_bodies(Sphere(1), np.zeros((2000, 3)))
        with pytest.raises(TreadleError, match="many put in one place"):
            run(world, 1)
        heap.positions = np.arange(6000).reshape(-1, 3)
        run(world, 1)
        assert heap.velocities[:, 1] == pytest.approx(-9.81 / 60)


def test_the_pile_settles_to_its_height(device):
    with World(device) as world:
        pile = scenes.pile(world, 16 if device == "cuda" else 6)
        run(world, 300)
        assert pile.positions[:, 1].max() == pytest.approx(round(len(pile) ** (1 / 3)) - 0.5, abs=0.02)
