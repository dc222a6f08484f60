"""However a GPU shares out the islands, the results are the same."""

import numpy as np
import pytest

from support.bins import pour
from support.cloth import run
from support.cuda import fake_a_small_card
from treadle import Box, Skeleton, World
from treadle.apps.scenes import figure
from treadle.rigid import launching, workspace

pytestmark = pytest.mark.gpu


def ragdoll_piles(world):
    world.add_plane()
    pile, layer = np.indices((6, 4)).reshape(2, -1)
    places = np.column_stack([3 * pile, 0.3 + 0.4 * layer, 0.1 * layer])
    skeleton = Skeleton(
        figure.PARENTS, figure.POINTS, capsules=figure.CAPSULES, capsule_bones=figure.CAPSULE_BONES
    )
    return world.add_ragdolls(skeleton, places, rotation=(0.5**0.5, 0, 0, 0.5**0.5)).bodies


def loaded_decks(world):
    world.add_plane()
    decks = np.outer(np.arange(8), (4, 0, 0))
    world.add_bodies(Box((1, 0.1, 1)), decks + (0, 0.1, 0), mass=100)
    cargo = 0.3 * np.indices((6, 1, 6)).reshape(3, -1).T + (-0.75, 0.3, -0.75)
    return world.add_bodies(Box((0.1, 0.1, 0.1)), (decks[:, None] + cargo).reshape(-1, 3), mass=1)


def bouncing_heap(world):
    """It starts as many islands, and ends as one that is too large for a block."""
    bodies, _ = pour(world, 2000, restitution=0.3)
    return bodies


def outcome(fill):
    with World("cuda") as world:
        bodies = fill(world)
        run(world, 90)
        return bodies.positions.tobytes(), bodies.velocities.tobytes()


@pytest.mark.parametrize("fill", [ragdoll_piles, loaded_decks, bouncing_heap])
def test_sections_change_no_result(fill, monkeypatch):
    expected = outcome(fill)
    fake_a_small_card(monkeypatch)
    monkeypatch.setattr(launching, "SOLVER_BLOCK", 64)
    assert outcome(fill) == expected
    monkeypatch.setattr(workspace, "BODIES_PER_SECTION", 10**6)
    assert outcome(fill) == expected
