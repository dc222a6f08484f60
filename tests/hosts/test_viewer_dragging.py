import numpy as np
import pytest

from support.gl import frames
from support.viewing import banner, coloured, red, scene
from treadle import Box, Fabric, Sphere

BANNER = Fabric.grid(8, 8, plane="xy", pinned="top")


def held(batch):
    return [bool(cloth.motion_constraints.size) for cloth in batch]


def test_a_body_stays_under_the_pointer_and_is_let_go(player, watch, device):
    def pair(world):
        world.gravity = (0, 0, 0)
        # It is held by its surface. Only a small one that does not swing has its middle there too.
        world.add_bodies(Sphere(0.05), [(1e4 - 1, 0, 0), (1e4 + 1, 0, 0)], angular_damping=1e4)

    def script(world):
        def middles():
            pixels = coloured(player)
            return [pixels[side].mean(axis=0) for side in (pixels[:, 0] < 240, pixels[:, 0] > 240)]

        left, right = middles()
        player.click(right)
        player.pull_to(right + np.array([-20, -70]))
        for _ in range(2):
            yield from frames(12)
            np.testing.assert_allclose(middles(), [left, right + np.array([-20, -70])], atol=2)
        assert world.joints[0].bodies[0] == world.bodies[0][1]
        player.let_go()
        yield
        assert not world.joints

    watch(pair, script, device)


@pytest.mark.parametrize("origins", [(0, 0, 0), [(1e9, 0, 0), (1e9 + 2, 0, 0)]], ids=["grid", "frames"])
def test_the_cloth_of_a_batch_that_is_under_the_pointer_is_dragged(player, watch, origins, device):
    def script(world):
        (batch,), pixels = world.cloths, red(player)
        second = pixels[pixels[:, 0] > 240].mean(axis=0)
        player.click(second)
        yield from frames(3)
        assert held(batch) == [False, True]
        assert np.abs(batch.positions - BANNER.vertices).max() < 0.02
        player.pull_to(second + np.array([60, -30]))
        yield from frames(8)
        assert np.abs(batch.positions - BANNER.vertices).max(axis=(1, 2)).round(1).astype(bool).tolist() == [
            0,
            1,
        ]
        player.post(player.pygame.WINDOWFOCUSLOST)
        yield
        assert held(batch) == [False, False]

    watch(lambda world: world.add_cloths(BANNER, 2, origin=origins), script, device)


def test_the_hand_keeps_up_with_a_moving_frame(player, watch):
    def carried(world):
        cloth = world.add_cloth(BANNER, drag=0, linear_inertia=0)
        world.add_task(
            "carry", lambda frame: setattr(cloth, "origin", cloth.origin + np.array([5 * frame.dt, 0, 0]))
        )

    def script(world):
        yield from frames(3)
        player.click(red(player).mean(axis=0))
        yield from frames(10)
        assert held(world.cloths) == [True]
        assert np.abs(world.cloths[0].positions - BANNER.vertices).max() < 0.03

    watch(carried, script)


def test_a_drag_orbits_on_scenery_that_hides_a_cloth_and_with_shift(player, watch):
    def hidden(world):
        banner(world)
        world.add_body(Box(0.15), (0.3, 0.2, 0.5), kind="static")

    def script(world):
        start = scene(player)
        player.click(
            np.argwhere((start.max(axis=2) < 150) & (np.ptp(start, axis=2) < 20)).mean(axis=0)[::-1] + (0, 60)
        )
        player.pull_to((0, 0))
        yield
        assert held(world.cloths) == [False]
        assert (scene(player) != start).mean() > 0.05
        player.pygame.key.set_mods(player.pygame.KMOD_SHIFT)
        player.click(red(player)[-50])
        yield
        player.pygame.key.set_mods(0)
        assert held(world.cloths) == [False]

    watch(hidden, script)


def test_a_drag_waits_while_paused_and_survives_a_removal_or_a_reset(player, watch):
    def script(world):
        player.press("space")
        player.click(coloured(player).mean(axis=0))
        player.pull_to((240, 0))
        yield from frames(2)
        assert not world.bodies[0].position.any()
        player.press("n")
        yield from frames(2)
        assert world.bodies[0].position[1] > 0
        player.press("r")
        yield
        assert not world.joints
        player.click(coloured(player).mean(axis=0))
        yield
        assert world.joints
        world.remove(world.bodies[0])
        player.press("n")
        yield from frames(2)
        assert not len(coloured(player))

    watch(lambda world: world.add_body(Sphere(1), gravity_scale=0), script)
