"""The ways in which the host spares itself work change no result."""

import gc
import pickle
from unittest.mock import Mock

import numpy as np
import pytest

from support.cloth import run
from treadle import Fabric, World
from treadle.apps.scenes import figure

FLAG = Fabric.grid(8, 8, pinned="back")
VIEWS = ("normals", "world_positions", "world_bounds")


def forgetful(world):
    """A copy that has never been stepped or read."""
    return pickle.loads(pickle.dumps(world))


def assert_same(world, other, names=("positions", "velocities", "asleep")):
    for cloth, twin in zip(world.cloths, other.cloths, strict=True):
        for name in names:
            assert np.array_equal(getattr(cloth, name), getattr(twin, name)), name


def test_views_that_are_read_in_every_frame_are_those_of_that_frame(device):
    with World(device) as world:
        world.add_cloths(Fabric.grid(20, 20, pinned="back"), 3, origin=(1, 2, 3))
        world.add_cloth(FLAG)
        for frame in range(16):
            if frame == 2:
                snapshot = world.snapshot()
            elif frame == 6:
                world.restore(snapshot)
            elif frame == 10:
                world.remove(world.cloths[1])
            with forgetful(world) as twin:
                in_flight = world.simulate(1 / 60) if frame % 4 == 3 else None
                assert_same(world, twin, VIEWS if frame != 12 else ())
                assert np.array_equal(world.cloths[0][1].normals, twin.cloths[0].normals[1])
            (in_flight or world.simulate(1 / 60)).wait()


def test_regular_views_need_no_launch_of_their_own_and_stop_when_unread(device, monkeypatch):
    with World(device) as world:
        flag = world.add_cloth(FLAG)
        for frame in range(6):
            run(world, 1)
            if frame == 2:
                monkeypatch.delattr("treadle.cloth.results.Results._viewer")
            assert np.linalg.norm(flag.normals, axis=1) == pytest.approx(1, abs=1e-5)
        run(world, 2)
        assert not world._cloth.simulation._views.is_active


@pytest.mark.parametrize(
    ("kind", "item"),
    [
        ("spheres", (0, -0.3, -0.2, 0.25)),
        ("capsules", [(-1, -0.3, -0.2, 0.2), (1, -0.3, -0.2, 0.2)]),
        ("planes", (0, 1, 0, 0.05)),
        ("triangles", [(-2, -0.05, -2), (0, -0.05, 2), (2, -0.05, -2)]),
    ],
)
def test_the_number_of_the_worlds_colliders_varies_without_a_visit_to_each_cloth(
    device, kind, item, monkeypatch
):
    fabric, skin = figure.cape()
    with World(device) as world:
        own = world.add_cloth(FLAG, **{kind: [item]})
        world.add_cloths(FLAG, 2)
        world.add_cloth(fabric, skin=skin, frequency=60)
        run(world, 8)
        for frame, count in enumerate((2, 0, 1, 5, 0, 0, 3, 3, 40, 1)):
            setattr(world.colliders, kind, [item] * count)
            if frame in (3, 5, 7):
                own.friction = frame / 10
            with forgetful(world) as twin:
                with monkeypatch.context() as patch:
                    if frame in (1, 2, 4, 6):
                        patch.delattr("treadle.cloth.group.Group.stage")
                    run(world, 1)
                run(twin, 1)
                assert_same(world, twin)


def test_a_restore_only_visits_the_cloths_that_were_edited(device, monkeypatch):
    with World(device) as world:
        flags = [world.add_cloth(FLAG, spheres=[(0, -0.3, k / 10, 0.2)]) for k in range(6)]
        flags[4].sleep()
        run(world, 5)
        snapshot = world.snapshot()
        with forgetful(world) as twin:
            run(twin, 4)
            run(world, 3)
            with monkeypatch.context() as patch:
                patch.delattr("treadle.cloth.group.Group.restore_edits")
                patch.delattr("treadle.cloth.group.Group.stage")
                world.restore(snapshot)
                run(world, 4)
            assert_same(world, twin)
            for frames in (0, 2):
                flags[0].origin, flags[1].spheres, flags[2].pinned = (0, 1, 0), [(0, 0, 0, 0.3)], "front"
                flags[3].sleep(), flags[4].wake(), flags[5].reset()
                run(world, frames)
                world.restore(snapshot)
                run(world, 4)
                assert_same(world, twin)


def test_a_list_that_is_still_on_its_way_is_restored(device):
    with World(device) as world:
        flag = world.add_cloth(FLAG, spheres=[(0, -0.5, 0, 0.2)], frequency=100)
        run(world, 3)
        flag.spheres = [(0, -0.1, 0, 0.2)]
        run(world, 1)  # which ends between two substeps
        snapshot = world.snapshot()
        run(world, 3)
        expected = flag.positions
        world.restore(snapshot)
        run(world, 3)
        assert np.array_equal(flag.positions, expected)


def test_a_prepared_fabric_needs_no_cooking_and_moves_the_same(device, monkeypatch):
    def play(world, fabric):
        cloth = world.add_cloth(fabric)
        changes = [("pinned", "left"), ("angle_stiffness", 0.5), ("pinned", fabric.pinned)]
        for name, value in [*changes, ("contact", "surface"), ("material", "denim")]:
            setattr(cloth, name, value)
            run(world, 5)

    with World(device) as world, World(device) as other:
        play(other, Fabric.grid(9, 9, pinned="back"))
        world.prepare(fabric := Fabric.grid(9, 9, pinned="back"), pinned="left")
        assert world.cloths == []
        for name in (
            "group.face_parts",
            "group.hinge_parts",
            "group.cluster_parts",
            "pacing.cook_elements",
            "cooking.pinning.nearest_pins",
            "cooking.cook.HalfEdges",
        ):
            monkeypatch.setattr(f"treadle.cloth.{name}", Mock(side_effect=AssertionError(name)))
        play(world, fabric)
        assert_same(world, other)


def test_a_fabric_that_is_prepared_to_tear_needs_no_cooking(device, monkeypatch):
    with World(device) as world:
        world.prepare(fabric := Fabric.grid(9, 9, pinned="back"), tearable=True)
        for name in (
            "tables.whole_mesh_parts",
            "tables.hinge_halves",
            "tables.whole_cluster_parts",
            "views.drawn_corner_parts",
        ):
            monkeypatch.setattr(f"treadle.cloth.tearing.{name}", Mock(side_effect=AssertionError(name)))
        cloth = world.add_cloth(fabric, tear_strain=0.3, angle_stiffness=0.5, contact="surface")
        cloth.cut([(-1, -1, 0.1), (-1, 1, 0.1)], [(1, -1, 0.1), (1, 1, 0.1)])
        run(world, 2)
        assert cloth.pieces == 2 and np.isfinite(cloth.render_vertices).all()


def test_what_was_prepared_goes_with_its_fabric(device):
    with World(device) as world:
        world.prepare(fabric := Fabric.grid(9, 9), count=3, pinned=[0])
        held = world._runtime.site.assets._held
        assert held
        del fabric
        gc.collect()
        assert not held


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"fabric": None}, TypeError),
        ({"count": 0}, ValueError),
        ({"pinned": [64]}, ValueError),
        ({"tearable": "yes"}, TypeError),
    ],
)
def test_prepare_refuses_bad_input_by_name(arguments, error):
    with World("cpu") as world, pytest.raises(error, match=next(iter(arguments))):
        world.prepare(**{"fabric": FLAG, **arguments})
