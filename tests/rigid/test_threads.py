"""Small worlds run on one thread. Split over several, as large ones are, they must give the same bits."""

import pytest

from support import short_scenes
from support.cloth import run
from treadle import BodyBatch, World
from treadle.rigid import launching


def outcome(fill, workers):
    with World("cpu", workers=workers) as world:
        fill(world)
        run(world, 20)
        bodies = [
            body for added in world.bodies for body in (added if isinstance(added, BodyBatch) else [added])
        ]
        return [(body.position.tobytes(), body.angular_velocity.tobytes()) for body in bodies]


@pytest.mark.parametrize("fill", [short_scenes.peopled, short_scenes.thrown])
def test_threads_change_no_result(fill, monkeypatch):
    expected = outcome(fill, 0)
    monkeypatch.setattr(launching, "LEAST_BODIES_PER_THREAD", 1)
    assert outcome(fill, 2) == expected
