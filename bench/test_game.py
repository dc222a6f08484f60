"""A game's whole frame, with all that Python sets, asks and reads."""

import numpy as np
import pytest

from harness import targets
from harness.memory import held_bytes
from harness.recording import open_world, record_times
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.measuring import game_quality, time_game, time_in_turns

pytestmark = pytest.mark.benchmark(group="game")


@pytest.mark.parametrize(
    ("device", "workers"), [("cpu", 1), ("cpu", 2), pytest.param("cuda", None, marks=pytest.mark.gpu)]
)
def test_game(benchmark, device, workers):
    with open_world(device, workers=workers) as world:
        game = Game(world)
        parts = time_game(game)
        record_times(benchmark, sum(parts.values()))
        figures = benchmark.extra_info
        figures.update({f"{name}_ms": 1e3 * float(np.median(each)) for name, each in parts.items()})
        figures.update(game_quality(game), bytes=held_bytes(world))
        figures["target_ms"] = targets.on_h100(world, targets.H100_MS["game"])
        assert all(np.isfinite(array).all() for array in game.read()[:-1])
    targets.check_time(figures)


def test_a_second_thread(benchmark):
    with open_world("cpu", workers=1) as one, open_world("cpu", workers=2) as two:
        seconds = time_in_turns({"one": Game(one).frame, "two": Game(two).frame})
    record_times(benchmark, seconds["two"])
    speed_up = float(np.median(seconds["one"]) / np.median(seconds["two"]))
    benchmark.extra_info.update(speed_up=speed_up, target=targets.GAME_GAIN_FROM_A_SECOND_THREAD)
    assert speed_up >= targets.GAME_GAIN_FROM_A_SECOND_THREAD
