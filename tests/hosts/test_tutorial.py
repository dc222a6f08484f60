"""Each step of docs/tutorial.md runs, and does what the page says."""

import functools
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import treadle

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
STEPS = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
LAST_LINE = "\nplay()\n"


@pytest.fixture
def names(device, monkeypatch, tmp_path):
    """The globals of the reader's file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(treadle, "World", functools.partial(treadle.World, device))
    names = {}
    yield names
    if "world" in names:
        names["world"].close()


@pytest.fixture
def play(names, player):
    """Runs the file as it is after that step, with a script at the keys."""

    def play(step, script):
        def started():
            yield from script(Level(names, player))

        program = "\n".join(STEPS[:step]).replace(LAST_LINE, "") + LAST_LINE
        program = program.replace("radius=4)", "radius=4, size=(16, 16))")  # the first test looks at it
        assert player.play(lambda: exec(program, names), started())

    return play


class Level(SimpleNamespace):
    def __init__(self, names, user):
        super().__init__(**names, user=user)

    def hold(self, key, until):
        """Only the frames in which the key changes are drawn."""
        self.user.press(key)
        yield
        self.wait(until)
        self.user.release(key)
        yield

    def wait(self, until):
        for _ in range(600):
            if until():
                return
            self.update()
        pytest.fail(f"it did not happen in 10 s, and the player is at {self.player.position}")

    def idle(self, frames):
        for _ in range(frames):
            self.update()

    def go(self, key, to):
        axis, sense = {"right": (0, 1), "left": (0, -1), "down": (2, 1), "up": (2, -1)}[key]
        return self.hold(key, lambda: sense * (self.player.position[axis] - to) > -0.01)

    def open_the_door(self):
        yield from self.go("right", 2)
        yield from self.go("up", -1.5)
        yield from self.go("left", 0)
        self.wait(lambda: self.rail.position > 1.99)

    def pixels_of(self, colour):
        picture = np.asarray(self.user.screenshot(), float)
        return (picture @ colour > 0.999 * np.linalg.norm(picture, axis=-1) * np.linalg.norm(colour)).sum()


def test_the_page_has_no_step_without_a_test():
    assert len(STEPS) == 8
    assert STEPS[1].endswith(LAST_LINE)


def test_1_the_crate_lands(names, capsys):
    exec(STEPS[0], names)
    assert capsys.readouterr().out == "the crate is at a height of 0.40 m\n"
    with Image.open("level.png") as picture:
        assert (np.ptp(picture, axis=2) > 45).sum() > 1000  # only the crate has a colour


def test_2_the_window_shows_it(play):
    def script(level):
        assert level.pixels_of(level.GREEN) > 50_000
        assert level.pixels_of(level.WOOD) > 1000
        yield

    play(2, script)


def test_3_the_player_jumps_walks_and_pushes(play):
    def script(level):
        yield from level.hold("space", lambda: level.player.position[1] > 1.2)
        level.wait(lambda: level.player.grounded)
        yield from level.go("right", 2)
        yield from level.go("up", -2)
        assert level.crate.position[2] < -2.6
        assert level.player.velocity == pytest.approx((0, 0, 0), abs=1e-3)

    play(3, script)


def test_4_the_player_climbs_the_stairs(play):
    def script(level):
        yield from level.go("up", -11.7)
        assert level.player.position[1] == pytest.approx(1, abs=0.01)
        assert level.player.grounded

    play(4, script)


def test_5_only_the_crate_keeps_the_door_open(play):
    def script(level):
        yield from level.go("up", -3.8)
        yield from level.go("right", 1.2)
        level.wait(lambda: level.rail.position > 1.99)
        level.user.press("up")
        yield from level.go("left", 0.6)
        yield from level.hold("up", lambda: level.player.velocity[2] > -0.01)
        assert level.player.position[2] == pytest.approx(-6.4, abs=0.01)
        yield from level.go("down", 0)
        yield from level.open_the_door()
        yield from level.go("up", -8)

    play(5, script)


def test_6_the_curtains_part(play):
    def script(level):
        yield from level.open_the_door()
        before = [curtain.world_positions for curtain in level.curtains]
        yield from level.go("up", -7.8)
        for curtain, still in zip(level.curtains, before, strict=True):
            assert np.abs(curtain.world_positions - still).max() > 0.3

    play(6, script)


def cross(level):
    yield from level.open_the_door()
    yield from level.go("up", -11.7)
    level.wait(lambda: level.ferry.position[2] > -13.1)
    yield from level.hold("up", lambda: level.player.position[2] < level.ferry.position[2] + 0.3)
    level.wait(lambda: level.ferry.position[2] < -16.9)


def test_7_the_ferry_carries_the_player(play):
    def script(level):
        yield from cross(level)
        assert level.player.ground == level.ferry.id
        assert level.player.position[2] < -16.5

    play(7, script)


def test_8_a_fall_restarts_and_the_goal_wins(play, capsys):
    def script(level):
        yield from level.hold("left", lambda: level.player.position[1] < -5)
        level.wait(lambda: abs(level.player.position).max() < 0.01)
        assert "win" not in capsys.readouterr().out
        yield from cross(level)
        yield from level.hold("up", lambda: level.player.position[2] > -1)
        assert capsys.readouterr().out == "You win!\n"
        assert level.crate.position[2] == pytest.approx(-1, abs=0.01)

    play(8, script)
