"""Batches, edits, saved states and drawing of soft bodies, and that no plan changes a bit."""

import pickle

import numpy as np
import pytest

from support.soft import ball, block, jellies, run, slab
from treadle import Box, World
from treadle.device.cpu.library import instruction_sets
from treadle.soft import launching


def state(world):
    return b"".join(each.positions.tobytes() + each.velocities.tobytes() for each in world.soft_bodies)


def played(world):
    with world:
        jellies(world)
        world.add_soft_body(*block((1, 0.3, 1), (5, 0.14, 0)), resolution=14)
        world.add_body(Box(0.1), (5, 0.4, 0))
        run(world, 0.25)
        return state(world)


def test_teams_change_no_bit(device, monkeypatch):
    monkeypatch.setitem(launching.WORK_PER_MEMBER, "cpu", 64)
    shared = played(World(device, workers=3))
    monkeypatch.setattr(launching, "LEAST_TEAM", {"cpu": 10**6, "gpu": 10**6})
    assert played(World(device, workers=0)) == shared


def test_instruction_sets_change_no_bit(monkeypatch):
    states = set()
    for name in instruction_sets():
        monkeypatch.setenv("TREADLE_CPU_KERNELS", name)
        states.add(played(World("cpu")))
    assert len(states) == 1


def test_snapshots_files_and_pickles_replay_bit_for_bit(world, device, tmp_path):
    jellies(world)
    run(world, 0.2)
    world.soft_bodies[0].velocities = (0.5, 0, 0)
    snapshot, pickled = world.snapshot(), pickle.dumps(world)
    world.save(tmp_path / "soft.treadle")
    run(world, 0.2)
    expected = state(world)
    world.restore(snapshot)
    with World.load(tmp_path / "soft.treadle", device) as loaded, pickle.loads(pickled) as unpickled:
        for each in world, loaded, unpickled:
            run(each, 0.2)
            assert state(each) == expected


def test_a_batch_has_its_own_places_and_settings(world):
    world.add_plane()
    offsets, upright = [(0, 0, 0), (1, 0.2, 0), (2, 0, 0)], (0, 0, 0.5**0.5, 0.5**0.5)
    rotations = [(0, 0, 0, 1), upright, (0, 0, 0, 1)]
    batch = world.add_soft_bodies(*slab(), offsets, rotations, resolution=4, youngs_modulus=[1e6, 1e6, 1e4])
    np.testing.assert_allclose(batch.centre_of_mass, [(0, 0.1, 0), (0.9, 0.2, 0), (2, 0.1, 0)], atol=1e-6)
    start = batch.positions
    run(world, 2)
    np.testing.assert_allclose(batch.bounds[:, 1, 1], (0.2, 0.4, 0.187), atol=0.003)
    assert world.soft_bodies == [batch] and batch.mass == pytest.approx([32] * 3)
    batch[2].reset()
    np.testing.assert_array_equal(batch[2].positions, start[2])


def test_it_can_be_moved_far_away_and_thrown(world):
    world.gravity = (0, 0, 0)
    points, faces = ball(0.2)
    body = world.add_soft_body(points, faces, youngs_modulus=1e6)
    body.positions, body.velocities = points + np.array([1000, 0, 0]), (0, 0, 2)
    np.testing.assert_allclose(body.centre_of_mass, (1000, 0, 0), atol=1e-3)
    run(world, 0.5)
    np.testing.assert_allclose(body.positions, points + np.array([1000, 0, 1]), atol=2e-3)


def test_normals_turn_with_it(world):
    points, faces = ball(0.2)
    body = world.add_soft_body(points, faces, velocities=np.cross((1, 2, 3), points))
    run(world, 0.5)
    np.testing.assert_allclose(body.normals, (body.positions - body.centre_of_mass) / 0.2, atol=0.06)
    assert body.device_array("normals").shape == points.shape


def test_debug_geometry_shows_its_surface_its_cells_and_its_pins(world):
    body = world.add_soft_body(*block(1), resolution=2, pinned=[0])
    lines = {kind: world.debug_geometry(kind).lines for kind in ("shapes", "strain", "pins")}
    assert [len(each) for each in lines.values()] == [72, 54, 3]
    np.testing.assert_allclose(np.abs(lines["shapes"]).max(axis=-1), 0.5, atol=1e-6)
    assert body.cell_count == 8
