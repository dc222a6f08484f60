"""What holds for all debug geometry."""

import numpy as np
import pytest

from support import every_feature
from support.cloth import run
from support.rigged import write_rigged
from treadle import Box, ClosedError, DebugGeometry, Fabric, Rig, Sphere, World


@pytest.mark.parametrize("name", ["coupled", "jointed", "windy", "dressed"])
def test_it_is_well_formed_and_changes_no_result(device, name):
    states = []
    for is_watched in (False, True):
        with World(device) as world:
            every_feature.SCENES[name][0](world)
            for _ in range(3):
                frame = world.simulate(1 / 60)
                if is_watched:
                    world.debug_geometry()
                frame.wait()
                geometry = world.debug_geometry() if is_watched else None
            moving = [
                each.positions if hasattr(each, "positions") else each.position for each in world.bodies
            ]
            states.append(
                [each.tobytes() for each in (*moving, *(cloth.positions for cloth in world.cloths))]
            )
    assert states[0] == states[1]
    assert len(geometry.lines)
    for points, colours, corners in (
        (geometry.lines, geometry.line_colours, 2),
        (geometry.triangles, geometry.triangle_colours, 3),
    ):
        assert (points.dtype, points.shape[1:]) == (np.float32, (corners, 3))
        assert (colours.dtype, colours.shape) == (np.uint8, (len(points), 4))
        assert points.flags.c_contiguous
        assert np.isfinite(points).all()


def test_the_kinds_add_up_to_the_whole(device):
    with World(device) as world:
        every_feature.windy(world)
        world.add_body(Box(0.1))
        run(world, 3)
        counts = [len(world.debug_geometry(kind).lines) for kind in DebugGeometry.KINDS]
        assert sum(counts) == len(world.debug_geometry().lines) > 0
        assert not len(world.debug_geometry(region=((50, 50, 50), (51, 51, 51))).lines)
        assert not len(world.debug_geometry(only=[]).lines)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (["joint"], {}, ValueError, "'joints'"),
        ([], {"only": "cape"}, TypeError, "only must be"),
        ([], {"region": (0, 0, 0)}, ValueError, "region"),
        ([], {"region": ((1, 1, 1), (0, 0, 0))}, ValueError, "least corner"),
        ([], {"size": 0}, ValueError, "size"),
    ],
)
def test_bad_arguments_are_named(arguments, options, error, message):
    with World("cpu") as world, pytest.raises(error, match=message):
        world.debug_geometry(*arguments, **options)


def test_it_refuses_another_worlds_item_and_a_closed_world():
    with World("cpu") as world, World("cpu") as other:
        assert world.debug_geometry().lines.shape == (0, 2, 3)
        with pytest.raises(ValueError, match="another world"):
            world.debug_geometry(only=other.add_cloth(Fabric.grid(3, 3)))
    with pytest.raises(ClosedError):
        world.debug_geometry()


def test_a_character_and_a_ragdoll_bring_their_parts(device, tmp_path):
    write_rigged(tmp_path / "hero.glb", cape="hung", skirt="skinned")
    rig = Rig.load(tmp_path / "hero.glb")
    with World(device) as world:
        crowd = world.add_characters(rig, ["Cape"], 2)
        crowd.origin = [(0, 0, 0), (20, 0, 0)]
        dolls = world.add_ragdolls(rig, [(40, 0, 0), (60, 0, 0)])
        run(world, 2)
        everything = world.debug_geometry().lines
        for item, x in (crowd[1], 20), (dolls[1], 60):
            near = everything[np.abs(everything[:, 0, 0] - x) < 10]
            assert len(near) > 100
            assert np.allclose(world.debug_geometry(only=item).lines, near, atol=1e-4)


def test_it_follows_a_restore_to_other_shapes(device):
    with World(device) as world:
        empty = world.snapshot()
        world.add_body(Box(1))
        boxed = world.snapshot()
        assert len(world.debug_geometry().lines) == 12
        world.restore(empty)
        world.add_body(Sphere(1))
        assert len(world.debug_geometry().lines) == 72
        world.restore(boxed)
        assert len(world.debug_geometry().lines) == 12
