"""The order in which joints are solved, and when it is worked out again."""

from unittest.mock import Mock

import numpy as np
import pytest

from support.cloth import run
from support.rigs import chain, net, ragdoll
from treadle import Box, Sphere, World
from treadle.device.cpu.library import instruction_sets
from treadle.rigid import joint_plan, launching
from treadle.rigid.joint_order import order_joints


def grid_ends(side):
    knots = np.arange(side * side).reshape(side, side)
    return np.vstack([np.c_[lines[1:].ravel(), lines[:-1].ravel()] for lines in (knots, knots.T)])


@pytest.mark.parametrize("seed", range(20))
def test_the_tables_factor_the_matrix(seed):
    """With a number for each block, and each level reading only those before it."""
    rng = np.random.default_rng(seed)
    order = order_joints(rng.integers(-1, 30, (rng.integers(1, 60), 2)))
    count, places = order.levels[-1], order.places
    matrix = np.eye(count + 1)  # the last is for what cannot move
    for edge in order.edges[order.edges["set"] >= 0]:
        jacobian = np.zeros(count + 1)
        jacobian[[edge["node_a"], edge["node_b"]]] = rng.normal(size=2)
        matrix += np.outer(jacobian, jacobian)
    blocks, level_of = matrix[places["row"], places["column"]], np.digitize(np.arange(count), order.levels)
    lower = np.zeros((count, count))
    for block, (row, column, first) in enumerate(places[:-1]):
        for left, right, pivot, node in order.products[first : places["first_product"][block + 1]]:
            assert level_of[node] < level_of[column]
            blocks[block] -= blocks[left] * blocks[right] / blocks[pivot]
        lower[row, column] = blocks[block]
    assert lower / lower.diagonal() @ lower.T == pytest.approx(matrix[:-1, :-1])


def test_chains_and_hubs_take_few_levels_and_large_nets_are_left_to_the_colours():
    links = np.arange(1000)
    assert len(order_joints(np.c_[links, links - 1]).levels) - 1 <= 11
    assert len(order_joints(np.c_[links + 1, 0 * links]).levels) - 1 == 2
    assert order_joints(grid_ends(8)).is_direct.all()
    assert order_joints(np.vstack([grid_ends(20), (500, 501)])).is_direct.nonzero()[0].tolist() == [760]


def test_only_a_change_of_what_is_joined_or_moves_is_planned_for(monkeypatch):
    monkeypatch.setattr(joint_plan, "order_joints", planner := Mock(wraps=order_joints))
    with World("cpu") as world:
        links = chain(world, ["hinge"] * 3, Box(0.1), 1, 0.5).bodies
        for frame in range(4):
            world.joints[0].motor_speed, world.joints[1].limits, links.mass = frame, (0, frame), frame + 1
            run(world, 1)
        assert planner.call_count == 1
        links[1].kind = "static"
        run(world, 1)
        world.remove(world.joints[2])
        run(world, 1)
        assert planner.call_count == 3


def test_a_chain_holds_through_changes_of_kind_and_mass(device):
    with World(device) as world:
        rig = chain(world, ["ball"] * 6, Sphere(0.05), 1, 0.2)
        for link, name, value in [(2, "kind", "static"), (5, "mass", 1000), (2, "kind", "dynamic")]:
            setattr(rig.bodies[link], name, value)
            assert rig.watch(1)[0] < 5e-3


def furnish(world):
    world.add_plane(offset=2)
    ragdoll(world, (0, -1.8, 3), (0.6, 0, 0, 0.8))
    chain(
        world, ["ball", "rope", "hinge", "rod", "fixed"] * 2, Box(0.05), [1] * 9 + [1000], 0.2, (0.6, -0.8, 0)
    )
    net(world, 14)


def outcome(world, frames=30):
    run(world, frames)
    return [(body.positions.tobytes(), body.angular_velocities.tobytes()) for body in world.bodies]


def test_a_snapshot_replays_after_other_joints_were_planned_for(device):
    with World(device) as world:
        furnish(world)
        run(world, 10)
        snapshot, expected = world.snapshot(), outcome(world)
        world.remove(world.joints[3])
        run(world, 3)
        world.restore(snapshot)
        assert outcome(world) == expected


def test_no_thread_count_or_instruction_set_changes_a_bit(monkeypatch):
    monkeypatch.setattr(launching, "LEAST_BODIES_PER_THREAD", 1)
    outcomes = []
    for workers, instructions in [(2, instruction_sets()[0])] + [(1, name) for name in instruction_sets()]:
        monkeypatch.setenv("TREADLE_CPU_KERNELS", instructions)
        with World("cpu", workers=workers) as world:
            furnish(world)
            outcomes.append(outcome(world))
    assert all(each == outcomes[0] for each in outcomes)
