"""Solvers are made on first use, and their tables give memory back."""

import numpy as np
import pytest

from support.cloth import run
from treadle import Box, ClosedError, Fabric, Sphere, World
from treadle.core.table import Table
from treadle.tasks import GraphError, Solver


def made(world):
    return [simulation.name for simulation in world._runtime.simulations]


def test_a_solver_is_made_by_its_first_item(device):
    with World(device, gravity=(0, -1, 0)) as world:
        world.wind = (1, 0, 0)
        world.add_task("draw", lambda _: None, after=["cloth.end_frame", "rigid.end_frame"])
        run(world, 2)
        world.restore(world.snapshot())
        assert (world.cloth_collision_iterations, world.rigid_frequency, world.wind_field) == (8, 480, None)
        assert (world.colliders.spheres.shape, world.cloths, world.bodies, made(world)) == (
            (0, 4),
            [],
            [],
            [],
        )
        ball = world.add_body(Sphere(1), (5, 0, 0))
        run(world, 60)
        assert (made(world), ball.velocity[1]) == (["rigid"], pytest.approx(-1, rel=1e-4))
        cloth = world.add_cloth(Fabric.grid(4, 4, plane="xy"), wind=(0, 0, 1))
        run(world, 10)
        assert made(world) == ["cloth", "rigid"]
        assert (np.sign(cloth.velocities.mean(axis=0)[1:]) == (-1, 1)).all()


def test_a_snapshot_from_before_a_solver_empties_it(device):
    with World(device) as world:
        snapshot = world.snapshot()
        world.gravity, world.cloth_collision_distance, world.rigid_frequency = (0, 0, 1), 0.1, 100
        world.colliders.planes = [(0, 1, 0, 0)]
        world.add_cloth(Fabric.grid(2, 2)), world.add_body(Box(1))
        run(world, 2)
        world.restore(snapshot)
        assert (world.gravity[1], world.cloth_collision_distance, world.rigid_frequency) == (-9.81, 0, 480)
        assert (len(world.colliders.planes), world.cloths, world.bodies) == (0, [], [])


def test_a_closed_world_makes_no_solver():
    (world := World("cpu")).close()
    for name, value in {"gravity": (0, 0, 0), "cloth_collision_distance": 1, "rigid_frequency": 100}.items():
        with pytest.raises(ClosedError):
            setattr(world, name, value)
    assert made(world) == []


def test_a_solver_of_the_users_keeps_a_name_that_it_had_first():
    with World("cpu") as world:
        own = world.add_solver(Solver("rigid"))
        with pytest.raises(GraphError, match="'rigid'"):
            world.add_body(Box(1))
        world.remove(own)
        assert world.add_body(Box(1)).id == 0


def test_the_bodies_memory_shrinks_and_no_result_changes(device, monkeypatch):
    def play():
        with World(device) as world:
            world.add_plane()
            stack = world.add_bodies(Box(0.5), [(0.1 * level, 0.6 + 1.1 * level, 0) for level in range(5)])
            world.add_joint("ball", stack[3], stack[4], anchor=(0, 4.5, 0))
            flag = world.add_cloth(Fabric.grid(4, 4, plane="xy", pinned="top"), origin=(0, 6, 0))
            flag.pin_to(stack[4])
            debris = world.add_bodies(Sphere(0.1), np.indices((40, 1, 40)).reshape(3, -1).T + (5, 0.1, 0))
            for ball in list(debris)[:300]:
                world.add_joint("fixed", ball)
            run(world, 5)
            world.remove(debris)
            ended = [world.step(1 / 60) and len(world.contact_events.ended)]
            snapshot = world.snapshot()
            run(world, 20)
            world.restore(snapshot)
            ended.append(len(world.contact_events.ended))
            run(world, 20)
            workspace = world._rigid.simulation._workspace
            return (stack.positions.tobytes(), flag.positions.tobytes(), ended), workspace

    result, small = play()
    monkeypatch.setattr(Table, "shrink", lambda _: False)
    expected, large = play()
    assert result == expected
    assert min(result[2]) > 1000
    assert max(small.slots, small.sizes.joints) <= 16 and large.slots > 1600 and large.sizes.joints >= 300


def test_a_batch_takes_back_the_kinds_that_it_gives():
    with World("cpu") as world:
        bodies = world.add_bodies(Box(0.5), [(0, 0, 0), (2, 0, 0)], kind=["static", "dynamic"])
        bodies.kind = bodies.kind[::-1]
        run(world, 2)
        assert (bodies.positions[:, 1] < 0).tolist() == [True, False]


def test_a_body_in_a_freed_slot_exports_its_own_position():
    with World("cpu") as world:
        first = world.add_body(Box(1), (1, 0, 0))
        run(world, 1)
        assert first.device_array()[0] == 1
        world.remove(first)
        second = world.add_body(Box(1), (2, 0, 0))
        assert second.device_array()[0] == 2
        second.position = (3, 0, 0)
        assert second.device_array()[0] == 3
