"""The debug geometry of cloth, against closed forms."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from support.cloth import run
from support.sketches import ends_of, has_points, lines_of, normals_of
from treadle import Box, DistanceField, Fabric, Skin, Sphere, World
from treadle.base.rotations import inverse, matrices_of, rotate
from treadle.geometry.sketch import Colour

TURN = np.array([1, 2, 3, 4]) / np.sqrt(30)
YAW = np.array([0, 0.6, 0, 0.8])
PLACE = np.array([3.0, 2, -1])
CUBE = Box(0.25)
SHEET = Fabric.grid(9, 9)
HUNG = Fabric.grid(9, 9, pinned="back")


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def from_cone(points):
    """From the nearest of many spheres along a tapered capsule."""
    balls = np.linspace((-0.3, 0, 0, 0.25), (0.3, 0, 0, 0.1), 2000)
    return (np.linalg.norm(points[:, None] - balls[:, :3], axis=2) - balls[:, 3]).min(axis=1)


def from_cube(points):
    return np.abs(points).max(axis=1) - 0.25


COLLIDERS = {
    "spheres": ([(0, 0, 0, 0.25)], lambda points: np.linalg.norm(points, axis=1) - 0.25),
    "capsules": ([[(-0.3, 0, 0, 0.25), (0.3, 0, 0, 0.1)]], from_cone),
    "planes": ([(0, 1, 0, -0.25)], lambda points: points[:, 1] - 0.25),
    "convexes": ([np.c_[np.r_[np.eye(3), -np.eye(3)], np.full(6, -0.25)]], from_cube),
    "triangles": (CUBE.vertices[CUBE.triangles], from_cube),
    "fields": ([DistanceField.from_mesh(CUBE.vertices, CUBE.triangles, resolution=32)], from_cube),
}


@pytest.mark.parametrize("kind", COLLIDERS)
def test_a_collider_is_drawn_in_its_cloths_moving_frame(world, kind):
    value, distance = COLLIDERS[kind]
    cloths = world.add_cloths(SHEET, 3)
    setattr(cloths[1], kind, value)
    run(world, 1)
    cloths[1].teleport(PLACE, TURN)
    run(world, 1)
    ends = rotate(inverse(TURN), ends_of(world.debug_geometry("colliders"), Colour.COLLIDER) - PLACE)
    assert len(ends) >= 24
    assert (np.abs(distance(ends)) > 1e-4).sum() == (kind == "planes")  # the tip of its normal
    assert not len(world.debug_geometry("colliders", only=cloths[2]).lines)
    if kind == "convexes":
        assert np.allclose(np.linalg.norm(ends[::2] - ends[1::2], axis=1), 0.5, atol=1e-5)


@pytest.mark.parametrize(("kind", "is_shared"), list(product(COLLIDERS, (False, True))))
def test_contacts_lie_on_the_collider_under_the_particles_that_touch(world, kind, is_shared):
    value, distance = COLLIDERS[kind]
    cloth = world.add_cloth(SHEET, origin=PLACE * (not is_shared), rotation=YAW)
    cloth.positions = SHEET.vertices * (1, 0, 1) + (0, 0.27, 0)
    setattr(world.colliders if is_shared else cloth, kind, value)
    assert not len(world.debug_geometry("contacts").lines)
    run(world, 15)
    points, normals = normals_of(world.debug_geometry("contacts"), Colour.CONTACT)
    assert has_points(cloth.world_positions, points + cloth.thickness * normals, 0.01)
    particles = cloth.world_positions if is_shared else cloth.positions
    assert len(points) >= (distance(particles) < 1.1 * cloth.thickness).sum() > 0
    if not is_shared:
        points, normals = rotate(inverse(YAW), points - PLACE), rotate(inverse(YAW), normals)
    # A field rounds its edges off. Cloth keeps clear of a convex's planes, which go on past its edges.
    assert np.abs(distance(points)).max() < {"fields": 1e-2, "convexes": cloth.thickness}.get(kind, 1e-4)
    assert distance(points + 0.01 * normals).min() > 0
    assert bool(len(lines_of(world.debug_geometry("colliders"), Colour.SHARED_COLLIDER))) == is_shared


def test_cloth_touches_the_bodies_that_its_layers_allow_and_sleeps_there(world):
    floor = world.add_body(Box((2, 0.5, 2)), (0, -0.52, 0), kind="static")
    cloth = world.add_cloth(SHEET, sleep_speed=0.05)
    run(world, 10)
    points, normals = normals_of(world.debug_geometry("contacts"), Colour.CONTACT)
    assert np.allclose(points, cloth.world_positions * (1, 0, 1) - (0, 0.02, 0), atol=1e-4)
    assert np.allclose(normals, (0, 1, 0), atol=1e-3)
    assert not len(world.debug_geometry("sleep").lines)
    run(world, 60)
    assert len(lines_of(world.debug_geometry("sleep"), Colour.ASLEEP)) == 2 * 8 * 9
    assert len(lines_of(world.debug_geometry("contacts"), Colour.RESTING_CONTACT)) == 81
    floor.collision_mask = 2
    assert not len(world.debug_geometry("contacts").lines)


def test_a_surface_touches_the_one_that_it_lies_on(world):
    world.colliders.planes = [(0, 1, 0, 0.005)]
    world.add_cloth(SHEET, contact="surface")
    upper = world.add_cloth(
        SHEET, contact="surface", positions=0.5 * SHEET.vertices + (0, 0.03, 0), rest_scale=0.5
    )
    run(world, 15)
    points, normals = normals_of(world.debug_geometry("contacts", only=upper), Colour.CONTACT)
    assert len(points) == 81
    assert np.allclose(normals, (0, 1, 0), atol=0.05)


def test_pins_on_a_body_lead_to_it(world):
    body = world.add_body(Sphere(0.05), (0, 1, 0), kind="kinematic", velocity=(1, 0, 0))
    cloth = world.add_cloths(HUNG, 2)[1]
    cloth.pin_to(body, [80])
    run(world, 5)
    geometry = world.debug_geometry("pins", only=cloth)
    assert np.allclose(
        lines_of(geometry, Colour.PIN).mean(axis=1)[::3], cloth.world_positions[HUNG.pinned], atol=1e-6
    )
    assert np.allclose(
        lines_of(geometry, Colour.ANCHORED_PIN)[-1], [cloth.world_positions[80], body.position]
    )


def test_a_skins_colliders_and_limits_follow_its_bones(world):
    mesh = SimpleNamespace(
        vertices=CUBE.vertices + 2,
        triangles=CUBE.triangles,
        bone_indices=[[0, 1]] * 8,
        weights=[[0.5, 0.5]] * 8,
    )
    ends = np.array([(0, 2, 0, 0.1), (0, 3, 0, 0.1)])
    skin = Skin(
        [[1]] * 81, [[1]] * 81, travel=0.05, backstop=0.2, capsules=[ends], capsule_bones=[1], body=mesh
    )
    bones = np.array([np.eye(4)] * 2)
    bones[1, :3, :3], bones[1, :3, 3] = matrices_of(TURN), (0, 1, 0)
    cloth = world.add_cloth(HUNG, skin=skin, bones=bones, origin=PLACE, rotation=YAW, motion_scale=0.5)
    run(world, 10)

    def posed(points, share=1):
        return rotate(YAW, share * (rotate(TURN, points) + (0, 1, 0)) + (1 - share) * points) + PLACE

    colliders = ends_of(world.debug_geometry("colliders"), Colour.SKIN_COLLIDER)
    assert has_points(colliders, posed(np.array([(0, 1.9, 0), (0, 3.1, 0)])))
    assert has_points(colliders, posed(mesh.vertices, 0.5))
    geometry = world.debug_geometry("travel")
    leashes = lines_of(geometry, Colour.AT_LIMIT)
    lengths = np.linalg.norm(leashes[:, 1] - leashes[:, 0], axis=1)
    assert lengths.max() == pytest.approx(0.025, abs=1e-4)
    assert lengths.min() > 0.0245
    assert has_points(posed(HUNG.vertices), leashes[:, 0])
    assert has_points(cloth.world_positions, leashes[:, 1])
    assert has_points(ends_of(geometry, Colour.BACKSTOP), posed(HUNG.vertices - (0, 0.2, 0)))


def test_cloth_touches_its_skins_body(world):
    mesh = SimpleNamespace(
        vertices=CUBE.vertices, triangles=CUBE.triangles, bone_indices=[[1]] * 8, weights=[[1]] * 8
    )
    bones = np.array([np.eye(4)] * 2)
    bones[1, 1, 3] = -0.27
    world.add_cloth(SHEET, skin=Skin([[0]] * 81, [[1]] * 81, body=mesh), bones=bones)
    run(world, 15)
    points, _ = normals_of(world.debug_geometry("contacts"), Colour.CONTACT)
    assert len(points) >= 8
    assert np.abs(from_cube(points + np.array([0, 0.27, 0]))).max() < 1e-4


def test_the_worlds_open_convex_is_drawn_around_the_cloth(world):
    world.add_cloth(SHEET, origin=(0, 0, 40))
    world.colliders.convexes = [[(1, 1, 0, 0), (-1, 1, 0, 0)]]
    ends = ends_of(world.debug_geometry("colliders"), Colour.SHARED_COLLIDER)
    assert 38 < ends[:, 2].min() < 39.5 < 40.5 < ends[:, 2].max() < 42


def test_constraints_are_drawn_as_the_spheres_that_hold_the_particles(world):
    held = world.add_cloth(SHEET, motion_constraints=np.c_[SHEET.vertices, np.full(81, 0.03)], origin=PLACE)
    kept_out = world.add_cloth(SHEET, separation_constraints=np.c_[SHEET.vertices - (0, 1, 0), np.ones(81)])
    run(world, 10)
    leashes = lines_of(world.debug_geometry("travel", only=held), Colour.AT_LIMIT)
    assert np.allclose(leashes, (SHEET.vertices + PLACE)[:, None] - [(0, 0, 0), (0, 0.03, 0)], atol=1e-3)
    geometry = world.debug_geometry("travel", only=kept_out)
    assert ends_of(geometry, Colour.BACKSTOP)[:, 1].min() == pytest.approx(-2)
    assert len(normals_of(geometry, Colour.AT_LIMIT)[0]) == 81


def test_strain_runs_from_blue_through_green_to_red(world):
    cloth = world.add_cloth(SHEET, rotation=TURN)
    assert len(lines_of(world.debug_geometry("strain"), Colour.UNSTRAINED)) == 2 * 8 * 9
    cloth.positions = SHEET.vertices * (1.2, 1, 0.8)
    for colour, length in (Colour.STRETCHED, 1.2 / 8), (Colour.COMPRESSED, 0.8 / 8):
        lines = lines_of(world.debug_geometry("strain"), colour)
        assert np.allclose(np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1), [length] * 72, atol=1e-5)


def test_copies_in_a_batch_are_compared_only_if_they_collide(world):
    world.add_cloths(SHEET, 2, origin=[(0, 0, 0), (0.013, 0.021, 0.034)], rotation=[(0, 0, 0, 1), TURN])
    assert not len(world.debug_geometry("crossings").lines)
    world.cloth_collision_distance = 0.01
    assert len(world.debug_geometry("crossings").lines) == world.cloths[0][0].crossings > 0


def test_crossings_are_the_edges_that_pass_through(world):
    flat = world.add_cloth(SHEET)
    assert not len(world.debug_geometry("crossings").lines)
    world.add_cloth(SHEET, origin=(0.013, 0.021, 0.034), rotation=TURN)
    lines = lines_of(world.debug_geometry("crossings", only=flat), Colour.CROSSING)
    assert len(lines) == flat.crossings > 0
    heights = (lines - (0.013, 0.021, 0.034)) @ rotate(TURN, np.array([0.0, 1, 0]))
    assert ((heights.prod(axis=1) < 0) | (lines[..., 1].prod(axis=1) < 0)).all()
