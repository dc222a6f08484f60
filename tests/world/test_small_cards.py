"""A card with few multiprocessors gets other launch plans, which must change no bit."""

import numpy as np
import pytest

from harness.ragdolls import piles
from support.bins import pour
from support.cuda import fake_a_small_card
from treadle import HeightField, World
from treadle.apps import scenes
from treadle.apps.scenes.game import Game

pytestmark = pytest.mark.gpu


def controllers(world):
    """More than a small card has lanes for at once."""
    world.add_body(HeightField(0.2 * np.random.default_rng(0).random((64, 64)), 1.0), kind="static")
    crowd = world.add_controllers(0.3, 1.8, np.indices((48, 1, 48)).reshape(3, -1).T - (24, -0.2, 24))
    crowd.move((2, 0, 1))
    return crowd


SCENES = {
    "game": lambda world: Game(world).garments[0],
    "crowd": lambda world: scenes.crowd(world, 200, base={}),
    "garment": lambda world: scenes.garment(world, base={}),
    "eleven sheets": lambda world: world.add_cloths(scenes.fine_fabric(128), 11, **scenes.CAPE),
    "long links": lambda world: world.add_cloth(scenes.fine_fabric(250)),
    "drop": lambda world: scenes.drop(world, 64),
    "game of surfaces": lambda world: Game(world, contact="surface").garments[0],
    "many surfaces": lambda world: scenes.crowd(world, 50, base={"contact": "surface", "collision_mask": 0}),
    "ragdolls": lambda world: piles(world).bodies,
    "controllers": controllers,
    "pour": lambda world: pour(world, 3000)[0],
}


@pytest.mark.parametrize("scene", SCENES)
def test_it_gives_the_same_bits(scene, monkeypatch):
    def positions():
        with World("cuda", on_device_error="raise") as world:
            added = SCENES[scene](world)
            for _ in range(30):
                world.step(scenes.FRAME_DT)
            return added.positions.tobytes()

    expected = positions()
    fake_a_small_card(monkeypatch)
    assert positions() == expected
