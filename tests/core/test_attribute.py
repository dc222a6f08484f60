"""What follows from a setting's declaration."""

import pickle

import numpy as np
import pytest

from treadle import Box, Fabric, World
from treadle.base.checks import is_within
from treadle.cloth.attributes import CLOTH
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


@pytest.mark.parametrize("name", ["rotation", "origin", "wind", "damping_axes"])
@pytest.mark.parametrize("form", [tuple, list, np.array, np.ndarray.tolist, np.float32])
def test_one_vector_gets_the_same_bits_as_in_a_batch(name, form):
    setting = CLOTH.settings[name]
    for row in np.random.default_rng(0).uniform(0, 9, (50, len(setting.default))):
        assert setting.plain(form(row)) is not None
        assert setting.checked(form(row)).tobytes() == setting.checked([form(row)], (1,)).tobytes()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("friction", value) for value in (True, np.nan, -1, 10**400, "1", None, [0.5])),
        *(("iterations", value) for value in (True, 1.0, 0)),
        ("enabled", 1),
        *(("origin", value) for value in ((0, np.nan, 0), (0, 0), (True,) * 3, np.ones(3, bool), "abc", 1)),
        *(("rotation", value) for value in ((0, 0, 0, 0), (0, 0, np.inf, 1), np.ones((4, 1)))),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, value):
    assert CLOTH.settings[name].plain(value) is None
    with pytest.raises((TypeError, ValueError), match=name):
        CLOTH.checked(name, value)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [3, 64, 5000])
def test_a_range_holds_to_its_very_ends(dtype, size):
    array = np.full(size, 1e9, dtype)
    assert is_within(array, -1e9, 1e9)
    for wrong in (np.nextafter(dtype(1e9), dtype(np.inf)), -2e9, 1e30, np.nan, np.inf):
        array[:], array[-1] = 0, wrong
        assert not is_within(array, -1e9, 1e9)
