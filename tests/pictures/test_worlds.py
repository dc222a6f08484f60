import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from support.cloth import spoil_velocities
from support.pictures import colour_shares
from treadle import Box, ClosedError, Fabric, HeightField, Sphere, TriangleMesh, Wheel, World
from treadle.base.rotations import rotate

SIZE = 120, 90
BANNER = Fabric.grid(5, 5, plane="xy", pinned="top")


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def pixels(world, **view):
    return np.asarray(world.picture(size=SIZE, **view), int)


def coloured(picture):
    return np.ptp(picture, axis=2) > 45


def test_an_empty_world_is_a_backdrop_and_a_closed_one_is_refused(world):
    assert pixels(world).shape == (90, 120, 3)
    assert pixels(world).min() > 200
    assert world._repr_png_().startswith(b"\x89PNG")
    world.close()
    assert world._repr_png_() is None
    for call in (world.picture, world.record):
        with pytest.raises(ClosedError):
            call()


def test_a_picture_is_saved_as_it_is_returned(world, tmp_path):
    world.add_cloth(BANNER)
    image = world.picture(tmp_path / "a.PNG", size=(101, 75))
    with Image.open(tmp_path / "a.PNG") as saved:
        assert saved.size == (101, 75)
        assert np.array_equal(saved, image)


def test_cloths_are_drawn_where_they_are_in_the_world_however_far(world):
    cloths = [world.add_cloth(BANNER, origin=(x, 0, 0)) for x in (0, 2)]
    near = pixels(world)
    shares = colour_shares(world.picture(size=SIZE))
    assert min(shares["red"], shares["violet"]) > 0.05
    for cloth in cloths:
        world.add_cloth(BANNER, origin=cloth.origin + 3e6)
        world.remove(cloth)
    assert np.abs(pixels(world) - near).mean() < 0.1


def test_all_of_a_batch_is_drawn_though_its_colliders_differ(world):
    batch = world.add_cloths(BANNER, 1000, origin=np.indices((40, 25, 1)).reshape(3, -1).T * 2)
    batch[999].spheres = [(0, 0, 0, 0.4)]
    assert coloured(pixels(world)).mean() > 0.03
    assert colour_shares(world.picture(size=SIZE, target=(78, 48, 0), radius=1))["blue"] > 0.02


def test_a_failed_cloth_is_drawn_where_it_stopped(world):
    cloth = world.add_cloth(BANNER)
    world.step(1 / 60)
    before = pixels(world)
    spoil_velocities(world, cloth)
    with pytest.warns(RuntimeWarning, match="non-finite"):
        world.step(1 / 60)
    assert np.array_equal(pixels(world), before)


def test_a_small_actor_is_framed_in_a_huge_level(world):
    world.add_body(HeightField(np.zeros((200, 200))), kind="static")
    world.add_controller(0.3, 1.8, (50, 0, 50))
    assert np.ptp(np.argwhere(coloured(pixels(world)))[:, 0]) > 25


@pytest.mark.parametrize("apart", [4, 10])
def test_actors_that_are_spread_over_a_level_fill_the_picture(world, apart):
    world.add_body(Box((500, 1, 500)), (0, -1, 0), kind="static")
    world.add_bodies(Box(0.5), [(x, 0.5, z) for x in (-apart, 0, apart) for z in (-apart, 0, apart)])
    columns = np.flatnonzero(coloured(pixels(world)).any(axis=0))
    assert 0.65 < np.ptp(columns) / SIZE[0] < 0.9


@pytest.mark.parametrize("half_width", [3, 6, 12, 40])
def test_a_closed_room_of_any_size_is_seen_into(world, half_width):
    room = Box((half_width, 2, half_width))
    world.add_body(TriangleMesh(room.vertices, room.triangles), (0, 2, 0))
    world.add_bodies(Box(0.4), [(-2, 0.4, 0), (2, 0.4, 0), (0, 0.4, 2)])
    assert coloured(pixels(world)).mean() > 0.02


def test_a_wide_hall_loses_its_roof(world):
    world.add_bodies(Box(0.5), [(x, 0.5, z) for x in (-12, 0, 12) for z in (-12, 0, 12)])
    world.add_body(Box((90, 1, 90)), (0, -1, 0), kind="static")
    in_the_open = coloured(pixels(world)).sum()
    world.add_body(Box((90, 0.1, 90)), (0, 3, 0), kind="static")
    assert coloured(pixels(world)).sum() == pytest.approx(in_the_open, rel=0.1)


@pytest.mark.parametrize("count", [30, 300])
def test_of_props_that_are_scattered_over_a_map_the_middle_ones_are_shown(world, count):
    world.add_body(Box((500, 1, 500)), (0, -1, 0), kind="static")
    world.add_bodies(Box(0.4), np.random.default_rng(0).uniform(-200, 200, (count, 3)) * (1, 0, 1) + 0.4)
    assert coloured(np.asarray(world.picture(size=(480, 360)), int)).sum() > 100


def test_a_roof_is_cut_away_but_not_the_ground_nor_for_a_given_eye(world):
    world.add_bodies(Box((50, 0.5, 50)), [(0, -0.5, 0), (0, 2.5, 0)], kind="static")
    world.add_controller(0.3, 1.8)
    picture = pixels(world)
    assert coloured(picture).mean() > 0.02
    assert picture[-1].max() < 200
    assert not coloured(pixels(world, eye=(3, 9, 3))).any()


def test_a_body_that_has_fallen_away_does_not_shrink_the_rest(world):
    world.add_bodies(Box(0.5), [(0, 0, 0), (1, 0, 0), (2, 0, 0)])
    before = coloured(pixels(world)).mean()
    world.add_body(Box(0.5), (0, -4000, 0))
    assert coloured(pixels(world)).mean() == pytest.approx(before, rel=0.05)


def test_the_camera_can_be_set(world):
    world.add_bodies(Sphere(0.5), [(0, 0, 0), (0, 0, 30)])
    ball = np.argwhere(coloured(pixels(world, eye=(0, 0, 10), target=(1, 0, 0))))
    focal_length = 45 / np.tan(np.radians(25))
    assert ball.mean(axis=0) == pytest.approx((44.5, 59.5 - focal_length / 10), abs=1)
    assert len(ball) == pytest.approx(np.pi * (focal_length / 20) ** 2, rel=0.25)
    zoomed = coloured(pixels(world, eye=(0, 9, 0), target=(0, 0, 0), radius=0.5))
    assert zoomed.mean() == pytest.approx(np.pi * (45 / 1.15) ** 2 / (120 * 90), rel=0.1)


def test_ground_that_passes_behind_the_eye_reaches_the_horizon(world):
    world.add_body(Box((500, 0.5, 500)), (0, -0.5, 0), kind="static")
    is_ground = pixels(world, eye=(0, 2, 0), target=(0, 2, -1)).max(axis=2) < 200
    assert is_ground[47:].all()
    assert not is_ground[:44].any()


def test_drawables_are_where_handles_say(world):
    world.add_plane()
    chassis = world.add_body(Box((0.9, 0.3, 2)), (0, 0.7, 0), mass=900, centre_of_mass=(0, -0.2, 0))
    car = world.add_vehicle(
        chassis, [Wheel((x, -0.3, z), 0.4, steers=z > 0) for x in (-1, 1) for z in (-1, 1)]
    )
    cloth = world.add_cloth(BANNER, origin=(5, 2, 0), rotation=(0, 1, 0, 1))
    car.steering = car.throttle = 1
    for _ in range(5):
        world.step(1 / 60)
    late = world.add_bodies(Sphere(0.1), np.full((300, 3), 7))
    (mesh,), (_, body, balls, *wheels), *_ = world._runtime.drawables()
    assert np.array_equal(body.poses[0], [*chassis.position, *chassis.rotation])
    assert np.array_equal(balls.poses[:, :3], late.positions)
    poses = np.vstack([each.poses for each in wheels])
    np.testing.assert_allclose(poses[:, :3], car.wheel_positions, atol=1e-5)
    axles = rotate(poses[:, 3:], np.array([0, -1, 0])), rotate(car.wheel_rotations, np.array([1, 0, 0]))
    np.testing.assert_allclose(*axles, atol=1e-5)
    placed = rotate(mesh.poses[0, 3:], mesh.positions[0]) + mesh.poses[0, :3]
    np.testing.assert_allclose(placed, cloth.world_positions, atol=1e-5)


def test_debug_geometry_is_drawn_over_the_picture(world):
    world.add_body(Box(0.5), kind="static")
    world.add_body(Box(0.6), kind="static", sensor=True)
    assert not coloured(pixels(world)).any()
    assert not coloured(pixels(world, debug="pins")).any()
    picture = pixels(world, debug=["sensors"])
    red, green, blue = picture[coloured(picture)].mean(axis=0)
    assert green > red > blue


def test_drawing_changes_no_result_even_with_a_frame_in_flight(device):
    def run(draws):
        with World(device) as world:
            world.add_plane()
            ball = world.add_body(Sphere(0.2), (0, 0.3, 0.4), velocity=(0, 0, -3))
            cloth = world.add_cloth(BANNER, origin=(0, 0.6, 0))
            if draws:
                world.record(debug=True)
            for number in range(9):
                frame = world.simulate(1 / 60)
                if draws and number % 4 == 0:
                    assert coloured(pixels(world)).any()
                frame.wait()
            return cloth.positions.tobytes(), ball.position.tobytes()

    assert run(True) == run(False)


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"size": 300}, "a width and a height"),
        ({"size": (300, 10**6)}, "size must be between"),
        ({"eye": (1, 2)}, "eye"),
        ({"target": (0, np.nan, 0)}, "target"),
        ({"eye": (1, 2, 3), "target": (1, 2, 3)}, "different points"),
        ({"radius": 0}, "radius"),
        ({"debug": "contact"}, "contacts"),
        ({"zoom": 2}, "no option 'zoom'"),
    ],
)
def test_a_bad_view_is_refused(view, message):
    with World("cpu") as world:
        for call in (world.picture, world.record):
            with pytest.raises((TypeError, ValueError), match=message):
                call(**view)


def test_a_world_imports_nothing_that_draws():
    code = "import sys, treadle; treadle.World; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not [name for name in modules if name.startswith(("treadle.pictures", "PIL", "plotly"))]
