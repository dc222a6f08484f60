"""Edges and faces keep out of obstacles and of each other, and friction holds them."""

import numpy as np
import pytest

from support.cloth import box_mesh, box_planes, irregular, placed, run, sheet_by_its_corners, turned
from support.looks import crossings, crossings_among, surface_points
from support.surfaces import SURFACE, layered, loaded, tangled, woven
from treadle import Box, Capsule, ConvexHull, DistanceField, Fabric, Sphere, TriangleMesh, World
from treadle.apps import scenes

GROUND = [(0, 1, 0, 0)]
TABLE = (-0.25, -0.5, -0.25), (0.25, 0, 0.25)


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def add_table(world, kind):
    vertices, faces = box_mesh(*TABLE)
    if kind == "convexes":
        world.colliders.convexes = [box_planes(*TABLE)]
    elif kind == "triangles":
        world.colliders.triangles = vertices[faces]
    elif kind == "fields":
        world.colliders.fields = [DistanceField.from_mesh(vertices, faces, resolution=64)]
    elif kind == "box":
        world.add_body(Box(0.25), (0, -0.25, 0), kind="static")
    else:
        world.add_body(
            ConvexHull(vertices) if kind == "hull" else TriangleMesh(vertices, faces), kind="static"
        )


@pytest.mark.parametrize("kind", ["convexes", "triangles", "fields", "box", "hull", "mesh"])
def test_no_corner_of_a_table_shows_through_a_coarse_cloth(world, kind):
    add_table(world, kind)
    fabric = placed(Fabric.grid(14, 14), (0.004, 0.05, 0.007))
    cloth = world.add_cloth(fabric, rotation=turned(20), thickness=0.008, **SURFACE)
    run(world, 90)
    vertices, faces = box_mesh(*TABLE)
    both = np.vstack([vertices, cloth.world_positions]), np.vstack([faces, fabric.triangles + 8])
    assert crossings(*both) == 0
    assert 0.005 < cloth.bounds[1, 1] < 0.06
    assert cloth.bounds[0, 1] < -0.15


@pytest.mark.parametrize("offset", [(0.004, 0.02, 0.007), (0.006, 0.02, 0.006)])
def test_a_corner_does_not_work_its_way_through_a_taut_triangle(world, offset):
    add_table(world, "box")
    cloth = world.add_cloth(placed(Fabric.grid(32, 32), offset), **SURFACE)
    run(world, 50)
    points = surface_points(cloth.positions, cloth.fabric.triangles)
    assert np.abs(points + (0, 0.25, 0)).max(axis=1).min() > 0.25


@pytest.mark.parametrize("height", [0.1, 1.0])
@pytest.mark.parametrize("kind", ["body", "collider"])
def test_a_sheet_hangs_on_a_line_that_is_thinner_than_its_mesh(world, kind, height):
    if kind == "body":
        world.add_body(Capsule(0.003, 0.7), rotation=turned(90, axis=2), kind="static")
    else:
        world.colliders.capsules = [[(-0.7, 0, 0, 0.003), (0.7, 0, 0, 0.003)]]
    cloth = world.add_cloth(Fabric.grid(20, 20), origin=(0, height, 0), drag=0, **SURFACE)
    run(world, 80)
    low, high = cloth.world_bounds[:, 1]
    assert low < -0.3 < 0.003 < high < 0.05
    assert crossings_among([cloth]) == 0


@pytest.mark.parametrize("seed", range(2))
def test_sheets_stay_in_order_on_a_ball(world, seed):
    world.colliders.planes, world.colliders.spheres = GROUND, [(0, 0.3, 0, 0.25)]
    sheets = [
        world.add_cloth(irregular(side, seed), origin=(0, 0.6 + 0.1 * level, 0), friction=1, **SURFACE)
        for level, side in enumerate((14, 20, 11))
    ]
    for _ in range(80):
        run(world, 1)
        assert crossings_among(sheets) == 0
    tops = [sheet.world_bounds[1, 1] for sheet in sheets]
    assert 0.55 < tops[0] < tops[1] < tops[2] < 0.62
    assert all(sheet.world_bounds[0, 1] < 0.25 for sheet in sheets)


@pytest.mark.parametrize("speed", [1, 10, 40])
def test_a_thrown_sheet_stops_at_another(device, speed):
    with World(device, gravity=(0, 0, 0)) as world:
        held = world.add_cloth(Fabric.grid(12, 12, pinned=[0, 11, 132, 143]), **SURFACE)
        thrown = world.add_cloth(
            Fabric.grid(9, 9, 0.4), origin=(0.01, 0.1, 0.02), velocities=(0, -speed, 0), drag=0, **SURFACE
        )
        for _ in range(30):
            run(world, 1)
            assert crossings_among([held, thrown]) == 0
        assert thrown.world_positions[:, 1].mean() > -0.05


@pytest.mark.parametrize("side", [6, 24])
def test_the_gap_is_the_thickness_on_any_mesh(world, side):
    world.colliders.planes = GROUND
    sheets = [
        world.add_cloth(Fabric.grid(side, side, size), origin=(0, height, 0), thickness=0.003, **SURFACE)
        for size, height in ((1, 0.01), (0.7, 0.03))
    ]
    run(world, 40)
    for sheet, height in zip(sheets, (0.003, 0.006), strict=True):
        np.testing.assert_allclose(sheet.world_positions[:, 1], height, atol=5e-4)


@pytest.mark.parametrize(("friction", "slides"), [(0.8, False), (0.1, True)])
def test_a_sheet_on_another_obeys_coulombs_law(device, friction, slides):
    slope = np.radians(15)
    with World(device, gravity=9.81 * np.array([np.sin(slope), -np.cos(slope), 0])) as world:
        settings = {"friction": friction, "damping": 0, "drag": 0, **SURFACE}
        world.add_cloth(Fabric.grid(12, 12, 2, pinned=range(144)), **settings)
        sheet = world.add_cloth(Fabric.grid(8, 8, 0.4), origin=(-0.5, 0.006, 0), **settings)
        run(world, 10)
        start, speed = sheet.positions[:, 0].mean(), sheet.velocities[:, 0].mean()
        run(world, 30)
        if slides:
            gained = sheet.velocities[:, 0].mean() - speed
            assert gained == pytest.approx(0.5 * 9.81 * (np.sin(slope) - friction * np.cos(slope)), rel=0.2)
        else:
            assert abs(sheet.positions[:, 0].mean() - start) < 5e-4


def test_a_wrung_cloth_takes_every_turn_and_never_crosses(world):
    cloth = scenes.twist(world, 24, rate=4)
    for _ in range(160):
        run(world, 1)
        assert crossings_among([cloth]) == 0
    across = cloth.positions[:24] - cloth.positions[-24:]
    assert np.ptp(np.unwrap(np.arctan2(across[:, 0], across[:, 2]))) == pytest.approx(
        20 * np.pi / 3, rel=0.01
    )


@pytest.mark.parametrize(("side", "size"), [(12, 0.3), (20, 0.4)])
def test_pads_lift_a_towel_that_they_pinch(world, side, size):
    fabric = Fabric.grid(side, side, size, plane="xy", pinned="top")
    towel = world.add_cloth(fabric, friction=1, **SURFACE)
    pads = world.add_bodies(Box((0.03, 0.03, 0.01)), [(0, 0.1, 0.03), (0, 0.1, -0.03)], kind="kinematic")
    for frame in range(1, 81):
        opening, lift = max(0.0125, 0.03 - 0.001 * frame), 0.004 * max(frame - 30, 0)
        pads.move_to([(0, 0.1 + lift, opening), (0, 0.1 + lift, -opening)])
        if frame == 25:
            towel.pinned = []
        run(world, 1)
    held = np.linalg.norm(fabric.vertices - (0, 0.1, 0), axis=1) < 0.025
    np.testing.assert_allclose(
        (towel.positions - fabric.vertices)[held].mean(axis=0), (0, 0.2, 0), atol=0.005
    )


def test_a_ball_smaller_than_the_mesh_is_caught(world):
    sheet = sheet_by_its_corners(world, 10, **SURFACE)
    ball = world.add_body(Sphere(0.02), (0.01, 0.3, 0.02), mass=0.25, velocity=(0, -5, 0))
    run(world, 120)
    assert -0.2 < ball.position[1] < 0.3
    points = surface_points(sheet.positions, sheet.fabric.triangles)
    assert np.linalg.norm(points - ball.position, axis=1).min() > 0.02


def test_collision_layers_let_surfaces_pass(world):
    world.add_cloth(Fabric.grid(6, 6, pinned=range(36)), collision_group=2, **SURFACE)
    caught, free = (
        world.add_cloth(Fabric.grid(4, 4, 0.3), origin=(x, 0.05, 0), collision_mask=mask, **SURFACE)
        for x, mask in ((-0.2, 3), (0.2, 1))
    )
    run(world, 30)
    assert free.world_bounds[1, 1] < -0.1 < 0 < caught.world_bounds[0, 1]


def test_contact_can_be_switched_between_frames(world):
    floor = world.add_cloth(Fabric.grid(6, 6, pinned=range(36)), **SURFACE)
    sheet = world.add_cloth(Fabric.grid(4, 4, 0.3), origin=(0, 0.2, 0))
    run(world, 3)
    sheet.contact = "surface"
    run(world, 40)
    assert (sheet.contact, sheet.world_bounds[0, 1]) == ("surface", pytest.approx(0.005, abs=1e-3))
    floor.contact = "particles"
    run(world, 30)
    assert sheet.world_bounds[1, 1] < -0.1


def test_a_sleeping_surface_bears_another(world):
    world.colliders.planes = GROUND
    lower = world.add_cloth(Fabric.grid(8, 8), origin=(0, 0.01, 0), sleep_speed=0.02, **SURFACE)
    run(world, 90)
    assert lower.asleep
    upper = world.add_cloth(Fabric.grid(6, 6, 0.5), origin=(0, 0.2, 0), sleep_speed=0.02, **SURFACE)
    run(world, 150)
    assert upper.world_bounds[0, 1] == pytest.approx(0.01, abs=1e-3)
    assert (lower.asleep, upper.asleep) == (True, True)


def test_too_many_pairs_are_reported(world):
    fabric = Fabric.grid(40, 40)
    crumpled = np.random.default_rng(0).normal(0, 0.002, fabric.vertices.shape)
    cloth = world.add_cloth(fabric, positions=crumpled, frequency=60, **SURFACE)
    with pytest.warns(RuntimeWarning, match="surface"):
        run(world, 1)
    assert np.isfinite(cloth.positions).all()


@pytest.mark.parametrize("fill", [layered, tangled, woven, loaded])
def test_a_replay_has_the_same_bits(world, fill):
    def positions():
        run(world, 10)
        return [cloth.positions.tobytes() for cloth in world.cloths]

    fill(world)
    run(world, 12)
    snapshot = world.snapshot()
    first = positions()
    world.restore(snapshot)
    assert positions() == first


def test_a_saved_world_keeps_its_surfaces_and_materials(device, tmp_path):
    with World(device) as world:
        world.colliders.spheres = [(0, -0.22, 0, 0.2)]
        cloth = world.add_cloth(Fabric.grid(8, 8), material="wool", layer=2, flutter=0.5, **SURFACE)
        run(world, 5)
        world.save(tmp_path / "saved.world")
        run(world, 5)
        with World.load(tmp_path / "saved.world", device) as loaded:
            run(loaded, 5)
            (twin,) = loaded.cloths
            assert (twin.contact, twin.layer, twin.flutter) == ("surface", 2, 0.5)
            assert (twin.material, twin.frequency) == (cloth.material, cloth.frequency)
            assert twin.positions.tobytes() == cloth.positions.tobytes()


@pytest.mark.parametrize("setting", [{"contact": "edges"}, {"layer": 0.5}, {"layer": 10**6}, {"flutter": -1}])
def test_a_bad_setting_is_refused(setting):
    with World("cpu") as world:
        with pytest.raises((TypeError, ValueError), match=next(iter(setting))):
            world.add_cloth(Fabric.grid(2, 2), **setting)
        assert world.cloths == []
