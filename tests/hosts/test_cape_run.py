import importlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from support.gl import frames
from treadle import World

FOLDER = Path(__file__).parents[2] / "examples" / "cape_run"


@pytest.fixture
def rules(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    yield importlib.import_module("game")
    for name in ("game", "renderer"):
        sys.modules.pop(name, None)


def masks(picture):
    red, green, blue = np.asarray(picture, int).transpose(2, 0, 1)
    return {
        "cape": red > 3 * green,
        "gold": (red > green) & (green > 3 * blue),
        "blue": blue > 3 * red,
        "text": (np.maximum(red, blue) < 60)[:80],
    }


def test_the_keys_steer_the_runner_past_a_flag(player, rules, device, monkeypatch, capsys):
    games, make = [], rules.Game
    monkeypatch.setattr(rules, "Game", lambda world: games.append(make(world)) or games[0])

    def script():
        (game,) = games
        first = masks(player.screenshot())
        assert min(first[name].sum() for name in ("cape", "gold", "text")) > 1000
        assert first["blue"].sum() == 0
        yield from frames(8)
        assert (masks(player.screenshot())["gold"] != first["gold"]).sum() > 200  # the wind alone moves it
        assert game.seconds == 0

        player.press("up")
        player.press("left")
        yield from frames(3)
        player.release("left")
        yield from frames(47)
        assert 0.15 < game.heading < 0.3
        assert game.position[0] > 0.5
        assert game.taken == 1
        later = masks(player.screenshot())
        assert min(later["blue"].sum(), later["cape"].sum()) > 1000
        assert (later["text"] != first["text"]).any()
        assert game.cape.bounds[0, 2] < -0.6  # it streams out behind

        player.press("d")
        yield from frames(10)
        assert game.heading < -0.1
        for key in ("d", "up"):
            player.release(key)
        player.press("r")
        yield from frames(2)
        assert (game.taken, *game.position) == (0, 0, 0, 0)
        assert game.cape.bounds[0, 2] > -0.5

    main = runpy.run_path(FOLDER / "__main__.py")["main"]
    assert player.play(lambda: main(device), script())
    assert capsys.readouterr().out.endswith("Flags 0 of 7    0.0 s\n")


def test_the_course_can_be_finished_and_poles_are_solid(rules):
    with World("cpu") as world:
        game, nearest = rules.Game(world), np.inf
        while game.best is None and game.seconds < 30:
            x, _, z = rules.COURSE[game.taken] - game.position
            game.move(0.05, True, np.sign(np.sin(np.arctan2(x, z) - game.heading)))
            game.keep_score(0.05)
        assert game.score() == f"Flags 7 of 7    {game.best:.1f} s    best {game.best:.1f} s"

        game.restart()
        game.heading = np.arctan2(*rules.COURSE[0, ::2])
        for _ in range(50):
            game.move(0.05, True, 0)
            nearest = min(nearest, np.linalg.norm(game.position - rules.COURSE[0]))
        assert nearest == pytest.approx(rules.ELBOW_ROOM)
