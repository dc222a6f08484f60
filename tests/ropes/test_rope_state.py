"""Bad input, batches, saving and drawing."""

import pickle
from zipfile import ZipFile

import numpy as np
import pytest

from support.ropes import knotted, run, writhe_of
from treadle import Sphere, World
from treadle.apps.scenes import ropes as scenes

LINE = np.linspace((0, 0, 0), (1, 0, 0), 8)


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


@pytest.mark.parametrize(
    ("add", "error", "words"),
    [
        (lambda world: world.add_rope(LINE[:1]), ValueError, "needs 2 to 16,384 points, not 1"),
        (lambda world: world.add_rope(LINE[[0, 1, 1]]), ValueError, "points 1 and 2 are at the same place"),
        (lambda world: world.add_ropes([LINE, LINE * 0]), ValueError, "points 0 and 1 of rope 1"),
        (lambda world: world.add_rope(LINE[:, :2]), ValueError, r"shape \(n, 3\)"),
        (lambda world: world.add_ropes(LINE), ValueError, r"shape \(ropes, n, 3\)"),
        (lambda world: world.add_ropes([LINE, LINE[:4]]), ValueError, "rows differ in length"),
        (lambda world: world.add_ropes(np.zeros((0, 4, 3))), ValueError, "at least one rope"),
        (lambda world: world.add_rope(LINE * np.nan), ValueError, "finite"),
        (lambda world: world.add_rope(LINE, 0), ValueError, "radius must be between"),
        (lambda world: world.add_rope(LINE, pinned=[8]), ValueError, "index 8"),
        (lambda world: world.add_rope(LINE, cuts=[7]), ValueError, "index 7, but there are 7 segments"),
        (lambda world: world.add_rope(LINE, target_length=1e-6), ValueError, "target_length"),
        (lambda world: world.add_rope(LINE, bend_modulos=1), TypeError, "bend_modulus"),
        (lambda world: world.add_hair([LINE], strands=3), ValueError, "at least two"),
        (lambda world: world.add_hair([LINE], self_collision=True), ValueError, "self_collision"),
        (lambda world: world.add_hair([LINE], "head"), TypeError, "holder"),
    ],
)
def test_bad_input_is_refused_and_adds_nothing(add, error, words):
    with World("cpu") as world:
        with pytest.raises(error, match=words):
            add(world)
        assert world.ropes == []


def test_a_plain_rope_has_no_strands(world):
    with pytest.raises(ValueError, match="add_hair"):
        _ = world.add_rope(LINE).strands


def test_a_batch_moves_as_its_ropes_would_alone(world):
    points, radii = [LINE, 2 * LINE[::-1] + 1], [0.01, 0.002]
    batch = world.add_ropes(points, radii, pinned=[0])
    alone = [world.add_rope(*each, pinned=[0]) for each in zip(points, radii, strict=True)]
    run(world, 0.3)
    np.testing.assert_array_equal(batch.positions, [each.positions for each in alone])
    assert world.ropes == [batch, *alone]


def busy(world):
    knotted(world, target_length=1.0)
    world.add_rope(LINE + 3, pinned=[0, -1], cuts=[2])
    head = world.add_body(
        Sphere(scenes.HEAD_RADIUS), scenes.HEAD, kind="kinematic", angular_velocity=(1, 3, 0)
    )
    world.add_hair(scenes.combed(8, 10), head, strands=2)
    run(world, 0.5)


def results(world):
    run(world, 0.2)
    return [
        getattr(each, name).tobytes()
        for each in world.ropes
        for name in ("positions", "rotations", "tensions")
    ]


def test_snapshots_and_pickles_replay_bit_for_bit(world):
    busy(world)
    snapshot, pickled = world.snapshot(), pickle.dumps(world)
    first = results(world)
    world.restore(snapshot)
    assert results(world) == first
    with pickle.loads(pickled) as copy:
        assert results(copy) == first


def test_threads_change_nothing():
    with World("cpu", workers=0) as one, World("cpu", workers=3) as many:
        busy(one)
        busy(many)
        assert results(one) == results(many)


def test_a_cut_rope_is_drawn_in_pieces(world):
    ropes = world.add_ropes([LINE, LINE + 1, LINE + 2], [0.01, 0.01, 0.02])
    ropes[1].cut([0, 4])
    drawn = world._runtime.drawables().strands
    assert sorted((each.points.shape[1], round(each.radius, 3)) for each in drawn) == [
        (3, 0.01),
        (4, 0.01),
        (8, 0.01),
        (8, 0.02),
    ]
    assert len(world.debug_geometry("shapes").lines) == 19


def test_the_scene_of_ropes_does_what_it_says(world):
    scenes.rope(world)
    run(world, 2)
    _, knot, hoist, slack = world.ropes
    assert 3 < -writhe_of(knot.positions) < 4
    assert hoist.positions[-1, 1] == pytest.approx(1.3, abs=0.03)
    assert len(slack.pieces) == 2


def test_many_separate_ropes_are_saved_in_few_members(tmp_path):
    with World("cpu") as world:
        for place in range(60):
            world.add_rope(np.linspace((place, 0, 0), (place, 0, 1), 4), pinned=[0])
        world.step(1 / 60)
        world.save(tmp_path / "world")
        with World.load(tmp_path / "world", "cpu") as loaded, ZipFile(tmp_path / "world") as archive:
            assert len(archive.namelist()) < 1000  # of over 2,000 arrays
            for each in (world, loaded):
                each.ropes[-1].pinned = None
                each.step(1 / 60)
            np.testing.assert_array_equal(
                *([rope.positions for rope in each.ropes] for each in (world, loaded))
            )
