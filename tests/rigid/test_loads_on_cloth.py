"""Cloth carries loads through its links, and slides off what it is drawn over."""

import numpy as np
import pytest

from support.cloth import box_planes, distances, placed, run, sheet_by_its_corners
from support.looks import surface_points
from treadle import Box, Fabric, Sphere, World

G = 9.81
CONTACTS = ["particles", "surface"]


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


@pytest.mark.parametrize("contact", CONTACTS)
def test_a_force_loads_a_sheet_as_an_equal_weight_does(device, contact):
    heights = []
    for gravity in (-G, 0):
        with World(device, gravity=(0, gravity, 0)) as world:
            sheet = sheet_by_its_corners(world, 14, contact=contact)
            sheet.accelerations = np.tile((0, -G - gravity, 0), (14 * 14, 1))
            box = world.add_body(Box(0.1), (0.02, 0.12, 0.01), mass=1, sleep_speed=0)
            for _ in range(150):
                box.apply_force((0, -G - gravity, 0))
                run(world, 1)
            heights.append(box.position[1])
    assert heights[0] > -0.05
    assert heights[1] == pytest.approx(heights[0], abs=0.005)


@pytest.mark.parametrize("contact", CONTACTS)
def test_ten_kilograms_hardly_stretch_a_sheet(world, contact):
    sheet = sheet_by_its_corners(world, 16, contact=contact)
    box = world.add_body(Box(0.1), (0.02, 0.3, 0.01), mass=10)
    run(world, 120)
    assert -0.15 < box.position[1] < 0.1
    assert np.abs(sheet.strain()).mean() < 0.02
    assert sheet.frequency == 300


@pytest.mark.parametrize("speed", [0.5, 1.5])
@pytest.mark.parametrize("kind", ["body", "convex"])
def test_a_cloth_that_is_drawn_over_a_wall_comes_off_it(world, kind, speed):
    fabric = placed(Fabric.grid(24, 24, size=0.6), (0, 0.02, 0), pinned="front")
    cloth = world.add_cloth(fabric)
    if kind == "body":
        world.add_body(Box((1, 0.5, 0.04)), (0, -0.5, 0.2), kind="static")
    else:
        cloth.convexes = [box_planes((-1, -1, 0.16), (1, 0, 0.24))]
    run(world, 90)
    for frame in range(round(90 / speed)):
        cloth.pin_targets = fabric.vertices + (0, 0, speed * frame / 60)
        run(world, 1)
        assert cloth.strain().max() < 1
    assert cloth.positions[:, 2].min() > 0.3


@pytest.mark.parametrize("contact", CONTACTS)
@pytest.mark.parametrize("speed", [1, 3, 10])
def test_a_ball_through_a_curtain_draws_no_spike(world, speed, contact):
    curtain = world.add_cloth(Fabric.grid(20, 20, plane="xy", pinned="top"), contact=contact)
    world.add_body(Sphere(0.15), (0.03, -0.1, -0.3), kind="kinematic", velocity=(0, 0, speed))
    for _ in range(120 // speed):
        run(world, 1)
        assert curtain.strain().max() < 1.5
    assert curtain.bounds[1, 2] < 1.05


@pytest.mark.parametrize("shape", [Sphere(0.007), Sphere(0.02), Box(0.02)])
@pytest.mark.parametrize(("mass", "speed", "spin"), [(0.02, 0, 0), (0.05, 20, 0), (0.02, 3, 200), (2, 10, 0)])
def test_a_coarse_surface_catches_a_small_body(world, shape, mass, speed, spin):
    sheet = world.add_cloth(Fabric.grid(10, 10, pinned=[0, 9, 90, 99]), pushes_bodies=True, contact="surface")
    thrown = {"velocity": (0, -speed, 0), "angular_velocity": (spin, 0, 0)}
    body = world.add_body(shape, (0.01, 0.3, 0.02), mass=mass, **thrown)
    for _ in range(30):
        run(world, 1)
        if body.velocity[1] > 0:
            break
    run(world, 3)
    assert body.position[1] > sheet.bounds[0, 1]


def test_virtual_particles_keep_a_bodys_corners_covered(world):
    virtual = [(0.5, 0.5, 0), (0, 0.5, 0.5), (0.5, 0, 0.5), (1 / 3, 1 / 3, 1 / 3)]
    fabric = placed(Fabric.grid(20, 20), (0.004, 0.02, 0.007))
    cloths = [world.add_cloth(fabric, virtual_particles=each) for each in (virtual, None)]
    world.add_body(Box(0.25), (0, -0.25, 0), kind="static")
    run(world, 120)
    covered, bare = (
        (0.25 - np.abs(surface_points(cloth.positions, fabric.triangles) + (0, 0.25, 0)).max(axis=1)).max()
        for cloth in cloths
    )
    assert covered < 0.001 < bare


@pytest.mark.parametrize("contact", CONTACTS)
def test_pins_stay_on_a_bouncing_ball(world, contact):
    world.add_plane()
    ball = world.add_body(Sphere(0.1), (0, 1, 0), restitution=0.8)
    flag = world.add_cloth(Fabric.grid(8, 6, (0.6, 0.4), pinned="left"), origin=(0.45, 1, 0), contact=contact)
    flag.pin_to(ball)
    arm, speeds = flag.world_positions[0] - ball.position, []
    for _ in range(90):
        run(world, 1)
        speeds.append(ball.velocity[1])
        assert distances(flag.world_positions[0], ball.position + arm) < 1e-4
    assert max(speeds) > 3
