"""The debug geometry of bodies, against closed forms."""

from itertools import product

import numpy as np
import pytest

from support.cloth import run
from support.sketches import ends_of, has_points, lines_of, normals_of
from treadle import (
    Box,
    Capsule,
    Compound,
    ConvexHull,
    Cylinder,
    HeightField,
    Sphere,
    TriangleMesh,
    Wheel,
    World,
)
from treadle.base.rotations import inverse, rotate
from treadle.geometry.sketch import Colour

TURN = np.array([1, 2, 3, 4]) / np.sqrt(30)
PLACE = np.array([3.0, 2, -1])


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def from_capsule(points):
    return np.linalg.norm(points - points.clip((0, -0.5, 0), (0, 0.5, 0)), axis=1) - 0.2


@pytest.mark.parametrize(
    ("shape", "count", "distance"),
    [
        (Sphere(0.3), 72, lambda p: np.linalg.norm(p, axis=1) - 0.3),
        (Capsule(0.2, 0.5), 100, from_capsule),
        (Cylinder(0.2, 0.5), 52, lambda p: np.hypot(np.hypot(p[:, 0], p[:, 2]) - 0.2, np.abs(p[:, 1]) - 0.5)),
        (Box((1, 2, 3)), 12, lambda p: np.abs(p) - (1, 2, 3)),
        (ConvexHull([*np.eye(3), *-np.eye(3)]), 12, lambda p: np.abs(p).max(axis=1) - 1),
        (
            Compound([(Box(1), (2, 0, 0)), (Box(1), (-2, 0, 0))]),
            24,
            lambda p: np.abs(np.abs(p) - (2, 0, 0)) - 1,
        ),
    ],
)
def test_an_outline_lies_on_its_shape(world, shape, count, distance):
    world.add_body(shape, PLACE, rotation=TURN, centre_of_mass=(0.1, 0, 0))
    lines = lines_of(world.debug_geometry("shapes"), Colour.DYNAMIC)
    assert len(lines) == count
    assert np.abs(distance(rotate(inverse(TURN), lines.reshape(-1, 3) - PLACE))).max() < 1e-5


@pytest.mark.parametrize("as_mesh", [False, True])
def test_scenery_has_each_side_once_and_follows_edits(world, as_mesh):
    random = np.random.default_rng(0)
    field = HeightField(random.random((30, 40)), (0.5, 0.25), random.random((29, 39)) < 0.2)
    body = world.add_body(TriangleMesh(field.vertices, field.triangles) if as_mesh else field, kind="static")
    sides = {frozenset(pair) for a, b, c in field.triangles.tolist() for pair in ((a, b), (b, c), (c, a))}
    middles = field.vertices[[list(side) for side in sides]].mean(axis=1)
    for place in ((0, 0, 0), PLACE):
        body.position, body.rotation = place, TURN
        lines = world.debug_geometry("shapes").lines
        assert len(lines) == len(sides)
        assert has_points(lines.mean(axis=1), rotate(TURN, middles[::20]) + place)
    low, high = PLACE - 1, PLACE + 2
    inside = ((lines.min(axis=1) <= high) & (lines.max(axis=1) >= low)).all(axis=1)
    near = world.debug_geometry("shapes", region=(low, high)).lines
    assert 0.9 * inside.sum() <= len(near) <= inside.sum() < len(lines) / 4
    assert has_points(near, lines[((lines > low) & (lines < high)).all(axis=2)])
    body.shape = Box(1)
    assert len(world.debug_geometry("shapes").lines) == 12


def test_a_plane_is_a_grid_under_the_rest(world):
    world.add_plane((0, 1, 0), 2)
    world.add_body(Box(1), (50, 0, 0))
    grid = ends_of(world.debug_geometry("shapes"), Colour.STATIC)
    assert (grid[:, 1] != -2).sum() == 1  # the tip of its normal
    assert 45 < grid[:, 0].min() < 49 < 51 < grid[:, 0].max() < 55


def test_contacts_lie_on_both_surfaces_awake_and_asleep(world):
    world.add_plane()
    world.add_body(Box(0.5), (0, 0.5, 0))
    world.add_body(Sphere(0.25), (0, 1.25, 0))
    wanted = [(0, 1, 0), *product((-0.5, 0.5), [0], (-0.5, 0.5))]
    for frames, colour, sleepers in (5, Colour.CONTACT, 0), (120, Colour.RESTING_CONTACT, 12 + 72):
        run(world, frames)
        points, normals = normals_of(world.debug_geometry("contacts"), colour)
        assert len(points) == 5
        assert has_points(points, wanted, 3e-3)
        assert np.allclose(normals, (0, 1, 0), atol=1e-2)
        assert len(lines_of(world.debug_geometry("sleep"), Colour.ASLEEP)) == sleepers


def test_a_rolling_ball_touches_straight_below_its_centre(world):
    world.add_plane()
    ball = world.add_body(Sphere(0.2), (0, 0.2, 0), velocity=(4, 0, 0), angular_velocity=(0, 0, -20))
    run(world, 10)
    points, _ = normals_of(world.debug_geometry("contacts"), Colour.CONTACT)
    assert np.allclose(points, [ball.position * (1, 0, 1)], atol=3e-3)


def test_a_hinges_arc_ends_at_its_limits_and_its_needle_stops_there(world):
    door = world.add_body(Box(0.1), (1, 0, 0), centre_of_mass=(0.05, 0, 0))
    hinge = world.add_joint("hinge", door, None, anchor=(0, 0, 0), axis=(0, 0, 1), limits=(-0.5, 1.0))
    for frames, colour in (5, Colour.LIMIT), (60, Colour.AT_LIMIT):
        run(world, frames)
        geometry = world.debug_geometry("joints", size=0.5)
        arc = ends_of(geometry, colour)
        arc = arc[np.linalg.norm(arc, axis=1) > 0.5]
        angles = np.arctan2(arc[:, 1], arc[:, 0])
        assert np.allclose([angles.min(), angles.max()], [-0.5, 1], atol=1e-3)
        needle = 1.25 * np.array([np.cos(hinge.angle), np.sin(hinge.angle), 0])
        assert has_points(ends_of(geometry, Colour.JOINT), needle, 2e-3)
        assert len(geometry.triangles) == 24


def test_a_doors_arc_is_where_the_door_can_go(world):
    door = world.add_body(Box(0.1), (0, 0, 2), rotation=TURN)
    world.add_joint("hinge", door, None, anchor=(0, 0, 0), axis=(0, 1, 0), limits=(-0.1, np.pi / 2))
    assert has_points(ends_of(world.debug_geometry("joints", size=0.5), Colour.LIMIT), (1, 0, 0))


def test_a_sliders_rail_ends_where_it_stops(world):
    axis = np.array([0.6, 0.8, 0])
    body = world.add_body(Box(0.1), PLACE, rotation=TURN)
    world.add_joint("slider", body, None, axis=axis, limits=(-0.3, 0.7))
    run(world, 40)
    assert np.allclose(body.position, PLACE - 0.3 * axis, atol=2e-3)
    rail = lines_of(world.debug_geometry("joints"), Colour.AT_LIMIT)[0]
    assert np.allclose(rail, [body.position, PLACE + 0.7 * axis], atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "options", "stop"),
    [
        ("cone", {"swing_limit": 0.6}, 0.6),
        ("six_axis", {"across": (0, 0, -1), "limits": {"swing_x": (-0.2, 0.5), "swing_y": (-0.1, 0.1)}}, 0.5),
        ("six_axis", {"across": (0, 1, 0), "limits": {"swing_x": (-0.1, 0.1), "swing_y": (-0.4, 0.2)}}, 0.4),
    ],
)
def test_a_limb_comes_to_rest_on_the_rim_of_its_swing(world, kind, options, stop):
    limb = world.add_body(Box(0.1), (1, 0, 0))
    world.add_joint(kind, limb, None, anchor=(0, 0, 0), axis=(1, 0, 0), **options)
    run(world, 60)
    assert np.allclose(limb.position, (np.cos(stop), -np.sin(stop), 0), atol=1e-2)
    assert has_points(ends_of(world.debug_geometry("joints", size=0.5), Colour.AT_LIMIT), limb.position, 1e-2)


def test_a_rope_shows_its_length_and_a_broken_joint_both_its_ends(world):
    weight, lost = world.add_bodies(Box(0.1), [(0, -1, 0), (2, 0, 0)], mass=10)
    rope = world.add_joint("distance", weight, None, other_anchor=(0, 0, 0), limits=(0, 3))
    world.add_joint("fixed", lost, None, break_force=1)
    run(world, 10)
    assert has_points(lines_of(world.debug_geometry(only=rope), Colour.LIMIT).mean(axis=1), (0, -3, 0))
    assert not len(lines_of(world.debug_geometry(only=rope), Colour.BROKEN))
    broken = lines_of(world.debug_geometry(only=lost), Colour.BROKEN).mean(axis=1)
    assert has_points(broken, [lost.position, (2, 0, 0)])


def test_a_sensor_fills_while_something_is_inside(world):
    world.add_body(Box(0.5), kind="static", sensor=True)
    world.add_body(Sphere(0.1), (0, 1, 0))
    for frames, colour, triangles in (2, Colour.SENSOR, 0), (25, Colour.OCCUPIED, 12), (20, Colour.SENSOR, 0):
        run(world, frames)
        geometry = world.debug_geometry("sensors")
        assert (len(lines_of(geometry, colour)), len(geometry.lines), len(geometry.triangles)) == (
            12,
            12,
            triangles,
        )


def test_wheels_and_controllers_stand_on_the_ground(world):
    world.add_plane()
    wheels = [Wheel((x, -0.3, z), 0.35, steers=z > 0) for x, z in product((-0.8, 0.8), (-1.3, 1.3))]
    car = world.add_vehicle(world.add_body(Box((0.8, 0.2, 2)), (0, 0.6, 0), mass=1000), wheels, steering=0.5)
    player = world.add_controller(0.3, 1.8, (5, 0, 0))
    run(world, 15)
    geometry = world.debug_geometry(only=car)
    rims = lines_of(geometry, Colour.DRIVEN).reshape(4, -1, 2, 3)[:, :-1, 0] - car.wheel_positions[:, None]
    local = rotate(inverse(car.wheel_rotations)[:, None], rims)
    assert np.allclose(np.hypot(local[..., 1], local[..., 2]), 0.35, atol=1e-5)
    assert has_points(normals_of(geometry, Colour.CONTACT)[0], car.wheel_positions * (1, 0, 1), 5e-3)
    geometry = world.debug_geometry(only=player)
    assert np.ptp(ends_of(geometry, Colour.DRIVEN)[:, 1]) == pytest.approx(player.height, abs=1e-5)
    assert has_points(normals_of(geometry, Colour.CONTACT)[0], (5, 0, 0), 1e-2)


def test_bodies_are_drawn_where_they_are_as_others_come_and_go(world):
    first = world.add_body(Box(0.5), (0, 9, 0))
    run(world, 10)
    sizes = np.linspace(0.1, 0.4, 300)
    crowd = world.add_bodies([Box(size) for size in sizes], np.outer(np.arange(300), (1, 0, 0)))
    crowd[7].enabled = False
    assert np.allclose(world.debug_geometry("shapes", only=first).lines.mean(axis=(0, 1)), first.position)
    corners = world.debug_geometry("shapes", only=crowd).lines.reshape(299, 24, 3)
    assert np.allclose(corners[..., 1].max(axis=1), np.delete(sizes, 7))
    assert len(world.debug_geometry("shapes", only=[crowd[3], crowd[4]]).lines) == 24
    assert len(world.debug_geometry("shapes", region=((9.5, -1, -1), (12.5, 1, 1))).lines) == 36
    world.remove(crowd)
    world.add_body(Sphere(1))
    assert len(world.debug_geometry().lines) == 12 + 72
    assert not len(world.debug_geometry(only=crowd).lines)
