"""What follows from a setting's declaration."""

import pickle

import pytest

from treadle import Box, Fabric, World
from treadle.core.attribute import Attributes, Setting
from treadle.rigid import saving


def test_a_default_outside_its_range_is_refused_where_it_is_declared():
    with pytest.raises(ValueError, match="top_speed must be between 0 and 1, not 5"):
        Attributes("a cloth", "cloths", {"": [Setting("top_speed", 5.0, "")]})


@pytest.mark.parametrize(
    "setting",
    [Setting("friction", 0.1, "", high=0.1), Setting("velocity", (0.0, 0.0, 0.0), "", low=-0.1, high=0.1)],
    ids=["float", "vector"],
)
def test_a_body_setting_is_read_back_at_a_bound_that_float32_rounds(monkeypatch, setting):
    monkeypatch.setitem(saving.STORED, setting.name, setting)
    with World("cpu") as world:
        body = world.add_body(Box(1), friction=0.1, velocity=(0.1, 0, -0.1))
        twin = pickle.loads(pickle.dumps(body))
        assert (twin.friction, *twin.velocity) == (body.friction, *body.velocity)


def test_a_value_that_cannot_be_converted_raises_its_own_error_without_a_long_chain():
    class NeedsGradient:
        tries = 0

        def __array__(self, *arguments, **options):
            self.tries += 1
            raise RuntimeError("detach it first")

    with World("cpu") as world:
        for item in (world.add_cloth(Fabric.grid(2, 2)), world.add_body(Box(1))):
            value = NeedsGradient()
            with pytest.raises(RuntimeError, match="detach it first") as caught:
                item.positions = value
            assert value.tries <= 2
            assert caught.value.__context__ is None


def test_kinds_of_the_wrong_length_are_refused_by_length():
    with World("cpu") as world:
        batch = world.add_bodies(Box(1), [(0, 0, 0), (5, 0, 0)])
        with pytest.raises(ValueError, match="each of 2 bodies, not 3"):
            batch.kind = ["static"] * 3
