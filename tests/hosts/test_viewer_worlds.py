import numpy as np
import pytest

from support.gl import frames
from support.viewing import SCENE, SIZE, cape, coloured, red, red_columns, scene
from treadle import Box, DebugGeometry, Fabric, Sphere, TriangleMesh, World
from treadle.apps.cli import main
from treadle.apps.cli.saved import SavedWorld
from treadle.core import handle
from treadle.core.runtime import Runtime
from treadle.geometry.drawables import Drawables, Instances, Mesh, Role, Strands

BANNER = Fabric.grid(6, 6, plane="xy", pinned="top")


def saved(build, path, **options):
    with World("cpu", **options) as world:
        build(world)
        world.step(1 / 60)
        world.save(path / "world.treadle")
    return path / "world.treadle"


def yard(world, x=0.0):
    world.add_plane()
    world.wind = (0, 0, 2)
    for place in range(3):
        world.add_cloth(BANNER, origin=(x + 1.5 * place, 1, x), rotation=(0, 0.2 * place, 0, 1))
    world.add_body(Box(0.25), (x, 2, x + 1))


def test_the_command_opens_an_empty_world_with_its_own_longest_step(player, tmp_path):
    def script():
        for key in "1234567890gzcrwf":
            player.press(key)
        player.click((500, 300))
        yield from frames(2)

    path = saved(lambda world: None, tmp_path, max_dt=0.001)
    assert player.play(lambda: main(["view", str(path), "--device", "cpu"]), script())


def test_reset_goes_back_to_the_file(player, watch, tmp_path, device):
    def script(world):
        start = scene(player)
        player.click(red(player).mean(axis=0))
        yield from frames(8)
        assert (scene(player) != start).mean() > 0.005
        player.press("space")
        player.press("r")
        yield
        np.testing.assert_array_equal(scene(player), start)
        assert world.wind.tolist() == [0, 0, 2]

    watch(SavedWorld(saved(yard, tmp_path)), script, device)


def test_a_world_looks_the_same_far_from_the_origin(player, watch):
    seen = []

    def script(world):
        seen.append(np.ptp(scene(player), axis=2) > 45)
        yield

    for x in 0, 1e6:
        watch(lambda world, x=x: yard(world, x), script)
    assert (seen[0] != seen[1]).sum() < 0.01 * seen[0].sum()


def test_a_large_level_opens_on_what_moves_and_z_goes_closer(player, watch):
    def level(world):
        places = np.random.default_rng(0).uniform(-900, 900, (300, 3)) * (1, 0, 1)
        world.add_bodies([Box(1 + i / 300) for i in range(300)], places, kind="static")
        world.add_bodies(Box(0.3), [(500, 0, 0), (504, 0, 0), (502, 0, 2), (0, -1e5, 0)], gravity_scale=0)

    def script(world):
        first = coloured(player)
        assert len(first) > 1000
        player.post(
            player.pygame.MOUSEMOTION, pos=tuple(first[len(first) // 2]), rel=(0, 0), buttons=(0, 0, 0)
        )
        player.press("z")
        yield
        assert (coloured(player) == np.divide(SIZE, 2)).all(axis=1).any()

    watch(level, script)


@pytest.mark.parametrize("half_width", [3, 12])
def test_a_closed_room_opens_cut_away_and_x_puts_it_back(player, watch, half_width):
    def level(world):
        room = Box((half_width, 1.5, half_width))
        world.add_body(TriangleMesh(room.vertices, room.triangles), (0, 1.5, 0))
        world.add_bodies(Box(0.4), np.array([(-1, 0, 0), (1, 0, 0), (0, 0, -1)]) * 0.6 * half_width + 0.4)

    def script(world):
        assert len(coloured(player)) > 100
        player.press("x")
        yield
        assert not len(coloured(player))

    watch(level, script)


def test_g_takes_a_batch_out_of_its_grid(player, watch):
    def script(world):
        assert np.diff(red_columns(player)).sum() == 4
        player.press("g")
        yield
        assert np.diff(red_columns(player)).sum() == 2

    watch(lambda world: world.add_cloths(BANNER, 2), script)


def test_each_kind_of_debug_geometry_has_a_key(player, watch, monkeypatch):
    asked, real = [], World.debug_geometry

    def spy(world, *kinds, **options):
        asked.append(kinds)
        return real(world, *kinds, **options)

    def script(world):
        player.press("space")
        yield
        plain = scene(player)
        for key, kind in zip("1234567890", DebugGeometry.KINDS, strict=False):
            player.press(key)
            yield
            assert asked.pop() == (kind,)
            if kind in ("colliders", "pins", "strain"):
                assert (scene(player) != plain).any(axis=2).sum() > 30
            player.press(key)
        yield
        np.testing.assert_array_equal(scene(player), plain)

    monkeypatch.setattr(World, "debug_geometry", spy)
    watch(cape, script)


@pytest.fixture
def drawn(monkeypatch):
    """A list whose last item is drawn, as if an unknown solver gave it."""
    given = []
    monkeypatch.setattr(Runtime, "drawables", lambda runtime, live=False: given[-1])
    return given


def test_a_mesh_may_change_its_triangles_and_its_vertices(player, watch, drawn):
    def sheet(fabric, triangles):
        return Drawables([Mesh("torn", Role.SHEET, fabric.vertices[None], triangles)])

    def script(world):
        whole = len(red(player))
        fine = Fabric.grid(9, 9, plane="xy")
        for fabric, share in (BANNER, 0.5), (BANNER, 0), (fine, 0.25), (fine, 1):
            drawn.append(sheet(fabric, fabric.triangles[: int(share * len(fabric.triangles))]))
            yield
            assert len(red(player)) / whole == pytest.approx(share, abs=0.06)
        drawn.append(
            Drawables(instances=[Instances("new", Role.MOVING, Sphere(0.3), np.eye(7)[6:], np.array([1]))])
        )
        yield
        assert len(coloured(player)) > 1000 > len(red(player))

    drawn.append(sheet(BANNER, BANNER.triangles))
    watch(lambda world: None, script)


def hanging(count, points):
    strands = np.zeros((count, points, 3), np.float32)
    strands[..., 0], strands[..., 1] = np.linspace(-1, 1, count)[:, None], np.linspace(1, 0, points)
    return strands


def test_300_000_segments_of_hair_are_drawn(player, watch, drawn):
    def script(world):
        pixels = coloured(player)
        assert len(pixels) > 0.6 * np.ptp(pixels, axis=0).prod() > 5000
        yield from ()

    drawn.append(Drawables(strands=[Strands("hair", hanging(10_000, 31), 1e-5)]))
    watch(lambda world: None, script)


def test_a_new_solvers_rope_is_dragged_through_its_handles_hooks(player, watch, drawn, monkeypatch):
    calls = []
    monkeypatch.setattr(handle, "_DRAWN", [])

    class Rope(handle.Handle):
        @classmethod
        def _drawn_as(cls, runtime, key, number):
            calls.append((key, number))
            return cls.__new__(cls)

        def _grip(self, point):
            calls.append(point)
            return self

        def pull(self, target, dt):
            calls.append(target)
            return target

        def release(self):
            calls.append("released")

    def script(world):
        pixels = coloured(player)
        assert (np.diff(np.unique(pixels[:, 0])) > 1).sum() == 2  # nothing joins one to the next
        last = pixels[pixels[:, 0] > 280].mean(axis=0)
        player.click(last)
        player.pull_to((last[0], SCENE[1]))
        yield
        player.let_go()
        yield
        found, point, target, end = calls
        assert (found, end) == (("ropes", 2), "released")
        np.testing.assert_allclose(point, (101, 0.5, 0), atol=0.03)
        assert target[1] > 1

    drawn.append(
        Drawables(strands=[Strands("ropes", hanging(3, 5), 0.02, np.array([[100.0, 0, 0, 0, 0, 0, 1]]))])
    )
    watch(lambda world: None, script)


def test_a_piece_that_is_cut_off_falls_out_of_sight(player, watch, device):
    def script(world):
        yield from frames(1)
        whole = len(red(player))
        world.cloths[0].cut([(-2, 0.1, -1), (-2, 0.1, 1)], [(2, 0.1, -1), (2, 0.1, 1)])
        yield from frames(60)
        assert world.cloths[0].pieces == 2 and 0.25 * whole < len(red(player)) < 0.55 * whole

    watch(lambda world: world.add_cloth(BANNER, tearable=True, drag=0, damping=0), script, device)
