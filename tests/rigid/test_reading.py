"""Reading bodies one by one, and tables that grow under them."""

import numpy as np
import pytest

from treadle import Box, Sphere, World
from treadle.base.errors import ClosedError
from treadle.core import table
from treadle.rigid import results

DT = 1 / 60


def row_of(count, height=0.0):
    return [(index, height, 0) for index in range(count)]


@pytest.mark.parametrize("slots_per_read", [4, 1 << 14])
def test_single_reads_follow_frames_and_edits(device, monkeypatch, slots_per_read):
    monkeypatch.setattr(results, "SLOTS_PER_READ", slots_per_read)
    with World(device, gravity=(0, 0, 0)) as world:
        balls = world.add_bodies(Sphere(0.1), row_of(30), velocities=(0, 60, 0))
        expected, start = np.array(row_of(30)), world.snapshot()
        for frame in range(4):
            world.step(DT)
            expected[:, 1] += 1
            np.testing.assert_allclose([ball.position for ball in balls], expected, atol=1e-5)
            balls[frame].position = expected[frame] = (frame, -1, 3)
            np.testing.assert_allclose([ball.position for ball in balls], expected, atol=1e-5)
            np.testing.assert_allclose(balls.positions, expected, atol=1e-5)
        world.step(DT)
        position = balls[9].position
        assert position.base is None and not position.flags.writeable  # it holds no other body's memory
        world.restore(start)
        assert balls[9].position.tolist() == [9, 0, 0]


def test_a_removed_body_cannot_be_read_from_the_frame_that_had_it(device):
    with World(device) as world:
        box = world.add_body(Box(1))
        world.step(DT)
        assert box.position[1] < 0
        world.remove(box)
        with pytest.raises(ClosedError):
            _ = box.position


def test_ids_find_their_bodies_after_removals_and_a_restore():
    with World("cpu") as world:
        first, batch = world.add_body(Box(1)), world.add_bodies(Box(1), row_of(3))
        last, snapshot = world.add_body(Box(1)), world.snapshot()
        world.remove(batch)
        newer = world.add_body(Box(1))
        assert [world.body(number) for number in (0, 4, 5)] == [first, last, newer]
        for number in (1, 3, 6):
            with pytest.raises(ClosedError):
                world.body(number)
        world.restore(snapshot)
        assert [world.body(number) for number in range(5)] == [first, *batch, last]


def test_growing_into_memory_that_was_set_aside_changes_nothing(device, monkeypatch):
    def play():
        with World(device) as world:
            world.add_plane()
            boxes = []
            for index in range(120):
                boxes.append(world.add_body(Box(0.4), (index, 0.5, 0), friction=index / 100))
                if index % 3 == 1:
                    world.add_joint("ball", *boxes[-2:], anchor=(index - 0.5, 0.5, 0))
                world.step(DT)
            return np.array([box.position for box in boxes]).tobytes()

    expected = play()
    monkeypatch.setattr(table, "LARGE_SLOTS", 16)
    assert play() == expected


@pytest.mark.parametrize("count", [3, results.EVENTS_READ_AHEAD + 1])
def test_events_that_are_read_in_every_frame_are_that_frames(device, count):
    with World(device) as world:
        ground, balls = world.add_plane(), world.add_bodies(Sphere(0.1), row_of(count, 1))
        for frame in range(9):
            lands = frame % 3 == 1
            balls.positions, balls.velocities = row_of(count, 0.1 if lands else 1), (0, 0, 0)
            world.step(DT)
            began, ended = world.contact_events
            assert began["a"].tolist() == balls.ids.tolist() * lands
            assert ended["a"].tolist() == balls.ids.tolist() * (frame % 3 == 2)
            assert (began["b"] == ground.id).all() and (ended["b"] == ground.id).all()
