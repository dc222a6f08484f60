import importlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from support.gl import frames
from treadle import World

FOLDER = Path(__file__).parents[2] / "examples" / "cape_run"
DT = 1 / 30


@pytest.fixture
def rules(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    yield importlib.import_module("game")
    for path in FOLDER.glob("[!_]*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture
def game(rules, device):
    with World(device) as world:
        yield rules.Game(world)


def place(game):
    return game.runner.frame()[0]


def tick(game, held=(), pressed=()):
    game.control(DT, set(held), set(pressed))
    game.world.step(DT)


def hold(game, *keys, seconds):
    for _ in range(round(seconds / DT)):
        tick(game, keys)


def go(game, z, x=0.0):
    """Holds Up, and taps Left and Right to keep to x, until it passes z or falls. Yields each frame."""
    for _ in range(round(6 / DT)):
        if place(game)[2] > z or game.runner.state == "fallen":
            return
        error = np.arctan2(x - place(game)[0], 2) - game.runner.heading - 0.25 * game.runner.turning
        tick(game, ["up", *["left"] * int(error > 0.08), *["right"] * int(error < -0.08)])
        yield place(game)
    pytest.fail(f"stuck at {place(game)}")


def moved(batch, before):
    return np.linalg.norm(batch.positions - before, axis=-1)


def opening(game):
    left, right = (each.position[0] for each in game.door.leaves)
    return right - left - 2 * 0.57


def test_the_level_is_played_through(rules, game):
    castle, runner, cape = rules.castle, game.runner, game.runner.outfit.cape
    crates = game.crates.positions.copy()
    hold(game, seconds=0.5)
    assert game.seconds == 0
    assert moved(game.crates, crates).max() < 0.01

    # Through the edge of the crates, and up the stairs.
    list(go(game, 3.6, x=0.6))
    list(go(game, castle.STAIRS - 1))
    assert moved(game.crates, crates).max() > 0.3
    heights = [y for _, y, _ in go(game, 13.2)]
    assert heights[0] < 0.01
    assert heights[-1] == pytest.approx(castle.TOP, abs=0.02)
    assert np.diff(heights).min() > -0.001
    assert cape.bounds[0, 2] < -0.55  # it streams out behind

    # The door opens only once the runner is in the trigger.
    assert opening(game) < 0.05
    list(go(game, castle.DOOR))
    assert opening(game) > 2.1

    list(go(game, castle.CURTAINS - 1))
    hanging = game.curtains.positions.copy()
    parted = np.max(
        [moved(game.curtains, hanging).max(axis=1) for _ in go(game, castle.BRIDGE - 0.5)], axis=0
    )
    assert parted.max() > 0.5

    # The planks carry the runner, and dip under the weight.
    planks, dips = game.bridge.planks, {}
    unloaded = planks.positions[:, 1].copy()
    for _ in go(game, castle.TOWER + 1):
        assert runner.controller.grounded
        if (plank := runner.controller.ground - planks.ids[0]) in range(len(planks)):
            dips[plank] = unloaded[plank] - planks.positions[plank, 1]
    assert len(dips) == len(planks)
    assert max(dips.values()) > 0.05
    assert opening(game) < 0.05  # it has shut behind

    # Off the tower: the ragdoll falls, and the cape's collar stays at its neck.
    list(go(game, np.inf))
    assert place(game)[1] > 1
    for _ in range(round(2.5 / DT)):
        tick(game)
    collar = cape.world_positions[cape.pinned].mean(axis=0)
    assert runner.state == "fallen"
    assert max(body.position[1] for body in runner.ragdoll.bodies) < 0.6
    assert np.linalg.norm(collar - runner.ragdoll.body("head").position) < 0.3
    assert -0.05 < cape.world_positions[:, 1].min() < cape.world_positions[:, 1].max() < 0.8
    lying = runner.ragdoll.position
    hold(game, seconds=0.8)
    assert runner.state == "on foot"
    assert runner.controller.grounded
    assert place(game) == pytest.approx((lying[0], 0, lying[2]), abs=0.1)

    # The car goes through the wall of crates and the gate.
    list(go(game, game.chassis.position[2] - 2.3))
    assert game.hint() == "E: get in"
    tick(game, pressed="e")
    assert runner.state == "driving"
    list(go(game, 57))
    assert game.car.speed > 8
    assert cape.bounds[0, 2] < -0.8
    assert not game.finished
    list(go(game, castle.FINISH))
    assert (moved(game.crates, crates) > 1).sum() >= 8
    assert game.score() == f"Finished in {game.best:.1f} s    best {game.best:.1f} s"
    hold(game, "down", "left", seconds=1.5)
    assert abs(game.car.speed) < 2
    assert runner.heading > 0.3
    tick(game, pressed="e")
    hold(game, seconds=0.3)
    assert runner.state == "on foot"
    assert runner.controller.grounded

    tick(game, pressed="r")
    assert place(game) == pytest.approx((0, 0, 0), abs=0.02)
    assert moved(game.crates, crates).max() < 0.01
    assert game.score() == f"Time 0.0 s    best {game.best:.1f} s"


def test_a_jump_is_no_fall_and_the_car_is_out_of_reach(game):
    hold(game, seconds=0.1)
    tick(game, ["space"], ["e"])
    heights = [tick(game) or place(game)[1] for _ in range(30)]
    assert max(heights) == pytest.approx(4.2**2 / (2 * 9.81), abs=0.03)
    assert game.runner.state == "on foot"
    assert game.runner.controller.grounded


def test_the_window_shows_the_level_and_takes_keys(player, rules, device, monkeypatch, capsys):
    games, make = [], rules.Game
    monkeypatch.setattr(rules, "Game", lambda world: games.append(make(world)) or games[0])

    def masks():
        red, green, blue = np.asarray(player.screenshot(), int).transpose(2, 0, 1)
        return {
            "cape": red > 4 * green,
            "grass": (green > 1.2 * red) & (green > 1.5 * blue),
            "flags": (blue > 3 * red) & (blue > 1.7 * green),
            "text": (np.minimum(red, green) > 250)[:80, :400],
        }

    def script():
        (game,) = games
        first = masks()
        assert min(mask.sum() for mask in first.values()) > 500
        player.press("up")
        player.press("a")
        yield from frames(4)
        assert min(game.runner.heading, *place(game)[::2]) > 0
        later = masks()
        assert all((later[name] != first[name]).sum() > 100 for name in first)
        for key in ("up", "a"):
            player.release(key)
        player.press("r")
        yield from frames(2)
        assert (game.runner.heading, game.runner.effort) == (0, 0)

    main = runpy.run_path(FOLDER / "__main__.py")["main"]
    assert player.play(lambda: main(device), script())
    assert capsys.readouterr().out.endswith("Time 0.0 s\n")
