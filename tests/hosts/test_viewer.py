import os
import subprocess
import sys

import numpy as np
import pytest

from support.gl import HEADLESS, frames, require_gl
from support.pictures import colour_shares
from support.rigged import write_rigged
from support.viewing import HELP, SIZE, STATUS, banner, cape, ink, red_columns, scene, shares
from treadle import Box, Capsule, Fabric, Sphere
from treadle.apps.cli import main
from treadle.apps.cli.rigs import character_builder
from treadle.apps.scenes import showcase


def test_cloth_colliders_and_text_are_drawn_and_the_cloth_moves(player, watch, device):
    def script(world):
        first = scene(player)
        assert min(shares(player)["red"], shares(player)["blue"]) > 0.005
        assert min(ink(player, STATUS), ink(player, HELP)) > 500
        player.press("h")
        yield from frames(10)
        assert (np.abs(scene(player) - first).max(axis=2) > 60).mean() > 0.02
        assert ink(player, HELP) == 0

    watch(cape, script, device)


@pytest.mark.gpu
def test_it_carries_on_when_the_world_moves_to_the_cpu(player, watch):
    def script(world):
        yield from frames(2)
        player.press("space")
        yield
        on_gpu = scene(player)
        world.migrate("cpu")
        yield
        assert np.abs(scene(player) - on_gpu).mean() < 0.1
        player.press("space")
        yield from frames(8)
        assert (np.abs(scene(player) - on_gpu).max(axis=2) > 60).mean() > 0.02

    watch(cape, script, "cuda")


def test_pause_step_and_reset(player, watch):
    def height(world):
        return world.cloths[0].positions[:, 1].mean()

    def script(world):
        start = scene(player)
        yield from frames(3)
        player.press("space")
        yield
        paused, picture = height(world), scene(player)
        yield from frames(2)
        assert height(world) == paused < -0.02
        np.testing.assert_array_equal(scene(player), picture)

        steps = []
        world.add_task("count", lambda frame: steps.append(frame.dt))
        player.press("n")
        yield from frames(3)
        assert steps == [1 / 60]
        assert height(world) < paused

        player.press("r")
        yield
        np.testing.assert_array_equal(scene(player), start)
        player.press("space")
        yield from frames(2)
        assert height(world) < 0

    watch(cape, script)


def test_the_mouse_orbits_zooms_and_pans(player, watch):
    def script(world):
        player.press("space")
        yield
        start, area, left = scene(player), shares(player)["red"], red_columns(player).argmax()
        player.drag(50, 0, buttons=(0, 0, 0))
        player.drag(40, 0, buttons=(0, 0, 1))
        yield
        assert red_columns(player).argmax() - left == pytest.approx(40, abs=8)
        player.post(player.pygame.MOUSEWHEEL, y=-3)
        yield
        assert 0.3 < shares(player)["red"] / area < 0.6
        player.drag(SIZE[1], 0)  # half a turn
        yield
        assert shares(player)["gold"] > 0.02 > shares(player)["red"]
        player.press("c")
        yield
        np.testing.assert_array_equal(scene(player), start)
        player.press("f")
        yield
        assert 0 < shares(player)["red"] < area / 2

    watch(banner, script)


def test_wind_moves_even_cloth_that_has_no_drag(player, watch):
    def script(world):
        (cloth,) = world.cloths
        player.press("w")
        yield from frames(12)
        assert cloth.bounds[0, 2] < -0.1
        player.press("w")
        player.press("w")
        yield
        assert not world.wind.any()
        assert cloth.drag == 0

    watch(banner, script)


def test_the_picture_follows_the_windows_size(player, watch):
    def script(world):
        player.pygame.display.set_mode((300, 400), player.pygame.OPENGL | player.pygame.RESIZABLE)
        yield
        assert player.screenshot().size == (300, 400)
        assert np.flatnonzero(red_columns(player)).mean() == pytest.approx(150, abs=10)

    watch(banner, script)


def test_a_batch_stands_side_by_side_with_its_solids(player, watch):
    def pair(world):
        world.colliders.convexes = [
            np.c_[np.vstack([np.eye(3), -np.eye(3)]), [-0.2, 0.6, -0.2, -0.2, -1, -0.2]]
        ]
        return world.add_cloths(Fabric.grid(4, 4, plane="xy", pinned="top"), 2)

    def script(world):
        player.drag(93, 0)  # to the front
        yield
        red, _, blue = scene(player).transpose(2, 0, 1)
        for columns in (red_columns(player), (blue > 2 * red).any(axis=0)):
            assert np.diff(columns).sum() == 4

    watch(pair, script)


def test_the_view_follows_a_character(player, watch):
    def script(world):
        for cloth in world.cloths:
            cloth.self_collision_distance, cloth.frequency = 0, 240
        yield from frames(30)
        assert world.cloths[0].origin[2] > 1.5
        seen = shares(player)
        assert min(seen["red"], seen["violet"], seen["blue"]) > 0.005

    watch(showcase.character, script)


def test_bodies_with_no_cloth_fall_and_start_again(player, watch, device):
    def three(world):
        world.add_plane()
        box = Box(0.3)
        world.add_body(box, (0, 0.3, 0), kind="static")
        world.add_bodies([box, Sphere(0.3), box], [(-1.5, 2, 0), (0, 2, 0), (1.5, 2, 0)])

    def coloured():
        """The rows and the columns of what is neither grey nor the backdrop."""
        return np.nonzero(np.ptp(scene(player), axis=2) > 45)

    def script(world):
        start, (rows, columns) = scene(player), coloured()
        assert (np.diff(np.unique(columns)) > 1).sum() == 2
        assert (start[rows.max() :].max(axis=2) < 150).sum() > 500  # the grey box
        yield from frames(14)
        assert coloured()[0].mean() > rows.mean() + 40
        player.press("space")
        player.press("r")
        yield
        np.testing.assert_array_equal(scene(player), start)

    watch(three, script, device)


def test_a_body_is_hidden_while_it_is_disabled(player, watch, device):
    def pair(world):
        world.add_bodies(Sphere(0.3), [(-1, 0, 0), (1, 0, 0)], kind="kinematic")

    def area():
        return (np.ptp(scene(player), axis=2) > 45).sum()

    def script(world):
        both = area()
        for enabled, least, most in ([False, True], 0.2, 0.8), (False, 0, 0), (True, 0.99, 1.01):
            world.bodies[0].enabled = enabled
            yield from frames(2)
            assert least <= area() / both <= most

    watch(pair, script, device)


def test_up_stays_up_whatever_the_cloths_frame(player, watch):
    def beside_a_banner(world):
        banner(world).teleport((50, 0, 0), (0, 0, 1, 1))
        world.add_body(Capsule(0.1, 0.5), (51.2, 0, 0), kind="kinematic")

    def script(world):
        red, green, blue = scene(player).transpose(2, 0, 1)
        rows, columns = np.nonzero((green > 1.5 * blue) & (red < 1.6 * green))
        assert np.ptp(rows) > 4 * np.ptp(columns) > 0
        assert columns.min() > np.median(np.flatnonzero(red_columns(player))) + 50
        yield

    watch(beside_a_banner, script)


def test_the_command_shows_a_mesh_file_until_escape(player, tmp_path):
    path = tmp_path / "square.obj"
    path.write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    seen = []

    def script():
        seen.append(colour_shares(player.screenshot())["red"])
        player.press("escape")
        yield from frames(2)

    assert not player.play(lambda: main(["view", str(path), "--device", "cpu"]), script())
    assert seen[0] > 0.05


@pytest.mark.parametrize(
    ("start", "environment", "message"),
    [
        ("sys.modules['moderngl'] = None", HEADLESS, "pip install pygame-ce moderngl"),
        ("", {}, "found no display"),
        ("", {"SDL_VIDEODRIVER": "dummy"}, "needs OpenGL 3.3"),
    ],
    ids=["extra", "display", "OpenGL"],
)
def test_what_is_missing_is_said_in_one_line(start, environment, message, tmp_path):
    require_gl()
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
    inherited = {name: value for name, value in os.environ.items() if name not in hidden}
    program = f"import sys\n{start}\nfrom treadle.apps.cli import main\nsys.exit(main(['view', 'cape']))"
    result = subprocess.run(
        [sys.executable, "-c", program],
        env=inherited | {"XDG_RUNTIME_DIR": str(tmp_path)} | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    (line,) = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert message in line


def test_a_rigged_character_is_drawn_with_its_body_and_its_render_mesh(player, watch, device, tmp_path):
    def body(player):
        red, _, blue = scene(player).transpose(2, 0, 1)
        return blue > 1.5 * red

    def script(world):
        first = body(player)
        assert min(shares(player)["red"], shares(player)["blue"]) > 0.005
        player.press("space")
        for _ in range(6):
            player.press("n")
            yield
        assert (body(player) != first).mean() > 0.003
        player.press("r")
        yield
        assert len(world.characters) == 1

    watch(
        character_builder(write_rigged(tmp_path / "hero.glb", cape="hung"), ["Cape"], "Run"), script, device
    )
