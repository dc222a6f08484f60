import gc
import math
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

from treadle import Fabric, World
from treadle.base.errors import ClosedError
from treadle.stepping import ADVANCES_TO_FORGET, FixedStep
from treadle.tasks import TaskError

DT = 1 / 60
FABRIC = Fabric.grid(8, 8, pinned=range(8))


@pytest.fixture
def world():
    with World("cpu") as world:
        yield world


@pytest.mark.parametrize("rate", [144, 25])
def test_interpolated_pins_advance_evenly_on_a_carrier(device, rate):
    with World(device) as world:
        cape, stepper, xs, times = world.add_cloth(FABRIC), FixedStep(world), [], []
        start = stepper.interpolate(cape)[:8, 0]
        for _ in range(rate):
            stepper.advance(1 / rate, lambda time: setattr(cape, "origin", (5 * time, 0, 0)))
            xs.append(stepper.interpolate(cape)[:8, 0] - start)
            times.append(stepper.render_time)
    # The first origin takes effect at once, so the pins follow from the second step.
    first = math.ceil(2 * rate * DT)
    np.testing.assert_allclose(np.diff(xs[first:], axis=0), 5 / rate, atol=1e-5)
    np.testing.assert_allclose(np.mean(xs[first:], axis=1), 5 * np.array(times[first:]), atol=1e-5)
    assert times[-1] == pytest.approx(1 - DT)


@pytest.mark.parametrize("rate", [20, 30, 60, 100, 144, 1000])
def test_every_second_has_sixty_steps(world, rate):
    stepper = FixedStep(world)
    assert [sum(stepper.advance(1 / rate) for _ in range(rate)) for _ in range(5)] == [60] * 5
    assert (stepper.time, stepper.alpha, stepper.dropped) == pytest.approx((5, 0, 0), abs=1e-9)


def test_time_past_the_cap_is_dropped_and_reported(world):
    stepper, times = FixedStep(world, 0.01, max_steps=3), []
    assert stepper.advance(1.0025, times.append) == 3
    assert times == pytest.approx([0.01, 0.02, 0.03])
    assert (stepper.dropped, stepper.alpha, stepper.dt) == pytest.approx((0.97, 0.25, 0.01))
    assert stepper.advance(0) == 0


def test_the_last_step_is_left_in_flight(world):
    ended, stepper = [], FixedStep(world)
    world.add_cloth(FABRIC)
    world.add_task("count", ended.append, after="cloth.end_frame")
    stepper.advance(3 * DT)
    assert len(ended) == 2
    stepper.wait()
    assert len(ended) == 3


@pytest.mark.parametrize("name", ["positions", "world_positions", "normals"])
def test_a_batch_and_its_cloths_blend_the_last_two_steps(device, name):
    with World(device) as world:
        flags, stepper = world.add_cloths(FABRIC, 3, wind=(3, 0, 20)), FixedStep(world)
        stepper.advance(4.25 * DT)
        earlier = stepper.interpolate(flags, name)
        np.testing.assert_array_equal(earlier, getattr(flags, name))
        stepper.interpolate(flags[1], name)
        stepper.advance(DT)
        blended, later = stepper.interpolate(flags, name), getattr(flags, name)
        np.testing.assert_array_equal(stepper.interpolate(flags[1], name), blended[1])
    expected = 0.75 * earlier + 0.25 * later
    if name == "normals":
        expected /= np.linalg.norm(expected, axis=-1, keepdims=True)
    assert np.abs(later - earlier).max() > 1e-3
    np.testing.assert_allclose(blended, expected, atol=1e-6)
    assert (blended.dtype, blended.flags.writeable) == (np.float32, False)


@pytest.mark.parametrize("everything", [False, True])
def test_a_teleport_is_not_smeared(world, everything):
    cape, stepper, xs = world.add_cloth(FABRIC), FixedStep(world), []
    start = stepper.interpolate(cape)[0, 0]
    stepper.advance(2.5 * DT)
    cape.teleport((100, 0, 0))
    stepper.snap(None if everything else cape)
    for x in (100, 101):
        stepper.advance(DT, lambda _, x=x: setattr(cape, "origin", (x, 0, 0)))
        xs.append(stepper.interpolate(cape)[0, 0] - start)
    assert xs == pytest.approx([100, 100.5])


@pytest.mark.parametrize(
    ("name", "earlier", "later", "halfway"),
    [
        ("positions", [0, 0, 0], [2, 4, 0], [1, 2, 0]),
        ("normals", [0, 0, 1], [0, 0, -1], [0, 0, -1]),
        ("rotations", [0, 0, 0, 1], [0, 0, -0.96, -0.28], [0, 0, -0.6, -0.8]),
        ("rotation", [0, 0, 0, 1], [0, 0, -0.96, -0.28], [0, 0, -0.6, -0.8]),
    ],
)
def test_any_object_with_arrays_is_blended(world, name, earlier, later, halfway):
    array, stepper = np.array([earlier], float), FixedStep(world)
    bodies = SimpleNamespace(**{name: array})
    world.add_task("move", lambda _: np.copyto(array, later))
    stepper.interpolate(bodies, name)
    stepper.advance(1.5 * DT)
    np.testing.assert_allclose(stepper.interpolate(bodies, name), [halfway])


def test_only_what_is_still_asked_for_is_read(world):
    class Bodies:
        reads = 0

        @property
        def world_positions(self):
            self.reads += 1
            return np.zeros((1, 3))

    bodies, stepper = Bodies(), FixedStep(world)
    stepper.interpolate(bodies)
    stepper.advance(3 * DT)
    assert bodies.reads == 2
    for _ in range(20):
        stepper.advance(DT)
    assert bodies.reads == 1 + ADVANCES_TO_FORGET


@pytest.mark.parametrize("asked_again", [False, True])
def test_a_removed_cloth_is_let_go(world, asked_again):
    cape, stepper = world.add_cloth(FABRIC), FixedStep(world)
    stepper.interpolate(cape)
    world.remove(cape)
    if asked_again:
        with pytest.raises(ClosedError):
            stepper.interpolate(cape)
    else:
        stepper.advance(DT)
    removed = weakref.ref(cape)
    del cape
    gc.collect()
    assert removed() is None


def test_a_failed_step_raises_once_and_the_rest_stay_due(world):
    stepper = FixedStep(world)
    world.add_task("broken", lambda frame: 1 / frame.index)
    with pytest.raises(TaskError, match="broken"):
        stepper.advance(3 * DT)
    assert stepper.advance(0) == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda world: FixedStep(None), TypeError, "world"),
        (lambda world: FixedStep(world, 0), ValueError, "dt"),
        (lambda world: FixedStep(world, 2 * world.max_dt), ValueError, "dt"),
        (lambda world: FixedStep(world, max_steps=0), ValueError, "max_steps"),
        (lambda world: FixedStep(world).advance(-1), ValueError, "elapsed"),
        (lambda world: FixedStep(world).advance(math.nan), ValueError, "elapsed"),
        (lambda world: FixedStep(world).advance(0, 3), TypeError, "before_step"),
        (lambda world: FixedStep(world).interpolate(world.add_cloth(FABRIC), "place"), ValueError, "'place'"),
        (
            lambda world: FixedStep(world).interpolate(world.add_cloth(FABRIC), "pinned"),
            TypeError,
            "'pinned'",
        ),
    ],
)
def test_bad_arguments_are_named(world, call, error, message):
    with pytest.raises(error, match=message):
        call(world)
