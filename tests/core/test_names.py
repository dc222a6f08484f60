"""A mistyped name is answered with the nearest right one."""

import pytest

from treadle import Box, Fabric, World


@pytest.fixture(scope="module")
def items():
    with World("cpu") as world:
        fabric, body = Fabric.grid(2, 2), world.add_body(Box(1))
        yield {
            "world": world,
            "colliders": world.colliders,
            "cloth": world.add_cloth(fabric),
            "cloths": world.add_cloths(fabric, 2),
            "body": body,
            "bodies": world.add_bodies(Box(1), [(5, 0, 0), (9, 0, 0)]),
            "joint": world.add_joint("ball", body, anchor=(0, 0, 0)),
        }


@pytest.mark.parametrize(
    ("item", "typed", "meant"),
    [
        ("world", "gravty", "gravity"),
        ("world", "add_bodys", "add_body"),
        ("colliders", "sphers", "spheres"),
        ("cloth", "frequncy", "frequency"),
        ("cloths", "Damping", "damping"),
        ("body", "fricton", "friction"),
        ("bodies", "position", "positions"),
        ("joint", "colide", "collide"),
    ],
)
def test_an_attribute(items, item, typed, meant):
    with pytest.raises(AttributeError, match=rf"no attribute '{typed}'; did you mean '{meant}'\?"):
        setattr(items[item], typed, 1)
    with pytest.raises(AttributeError, match=rf"no attribute '{typed}'; did you mean '{meant}'\?"):
        getattr(items[item], typed)


@pytest.mark.parametrize(
    ("call", "error", "meant"),
    [
        (lambda world: world.add_cloth(Fabric.grid(2, 2), frequncy=300), TypeError, "frequency"),
        (lambda world: world.add_body(Box(1), velocty=(1, 0, 0)), TypeError, "velocity"),
        (lambda world: world.add_body(Box(1), kind="kinetic"), ValueError, "kinematic"),
        (lambda world: world.add_joint("hnge", world.bodies[0]), ValueError, "hinge"),
        (lambda world: world.add_joint("fixed", world.bodies[0], ancor=(0, 0, 0)), TypeError, "anchor"),
        (lambda world: world.bodies[0].device_array("postions"), ValueError, "positions"),
    ],
)
def test_a_keyword_or_a_choice(items, call, error, meant):
    with pytest.raises(error, match=rf"did you mean '{meant}'\?"):
        call(items["world"])


def test_an_attribute_keeps_its_own_error(items):
    with pytest.raises(AttributeError, match="a ball joint has no limits"):
        _ = items["joint"].limits


def test_a_subclass_of_the_world_may_have_attributes_of_its_own():
    class Game(World):
        pass

    with Game("cpu") as game:
        game.score = 3
        assert game.score == 3
