"""The warp maths header against NumPy. Arrays with an element per thread are shaped (warp, vector, lane)."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.cuda import to_device, to_host
from treadle.cuda import Context, Module, Stream, compile_cubin

KERNELS = Path(__file__).with_name("kernels.cu")
WARPS = 96
SHAPE = (WARPS, 8, 4)
THREADS = math.prod(SHAPE)
LANES = np.arange(32).reshape(8, 4)
EACH_WARP = np.arange(WARPS)[:, None, None]
FLOAT = np.finfo(np.float32)
POISON = np.uint32(0xABABABAB).view(np.float32)
SPECIALS = np.float32([0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, FLOAT.smallest_subnormal, FLOAT.max])

gpu = pytest.mark.gpu
pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered:RuntimeWarning")


@pytest.fixture(scope="module")
def loaded():
    context = Context()
    yield Module.compile(context, KERNELS), Stream(context)
    context.close()


@pytest.fixture(params=[(64,), (8, 4), (2, 3, 16)], ids=str)
def run(loaded, request):
    """Launches a kernel on the inputs, and returns its outputs: one poisoned array for each dtype."""
    module, stream = loaded
    block = request.param

    def launch(name, inputs, dtypes):
        dtypes = [np.dtype(dtype) for dtype in dtypes]
        sources = [to_device(np.ascontiguousarray(array), stream) for array in inputs]
        outputs = [to_device(np.full(THREADS * dtype.itemsize // 4, POISON), stream) for dtype in dtypes]
        module.kernel(name).launch(
            stream, *sources, *outputs, blocks=THREADS // math.prod(block), block=block
        )
        return [
            to_host(output, dtype.base, stream).reshape(SHAPE + dtype.shape)
            for output, dtype in zip(outputs, dtypes, strict=True)
        ]

    return launch


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def ordinary(rng):
    return rng.standard_normal(SHAPE, np.float32)


def every_scale(rng):
    return np.ldexp(rng.uniform(-1, 1, SHAPE), rng.integers(-149, 128, (WARPS, 8, 1))).astype(np.float32)


def every_special(rng):
    triples = np.resize(list(itertools.product(SPECIALS, repeat=3)), (WARPS * 8, 3))
    return with_w(rng.permutation(triples).reshape(WARPS, 8, 3), rng.choice(SPECIALS, (WARPS, 8)))


def garbage_in_w(rng):
    return with_w(ordinary(rng)[..., :3], rng.choice(SPECIALS, (WARPS, 8)))


def any_bits(rng, shape=SHAPE):
    return rng.integers(0, 2**32, shape, np.uint32).view(np.float32)


def ties(rng):
    """Each warp draws from a pair of special values, so some hold only zeros, infinities or NaN."""
    pairs = np.resize(list(itertools.product(SPECIALS, repeat=2)), (WARPS, 2))
    return pairs[EACH_WARP, rng.integers(0, 2, SHAPE)]


def masks(rng, bits):
    """One for each warp: empty, full, each single bit, and random."""
    chosen = rng.integers(0, 2**bits, WARPS, np.uint32)
    chosen[: bits + 2] = [0, 2**bits - 1, *(1 << bit for bit in range(bits))]
    return rng.permutation(chosen)


def unpack(mask, bits):
    return (mask[:, None] >> np.arange(bits)) & 1 == 1


def with_w(xyz, w=0):
    result = np.empty(SHAPE, xyz.dtype)
    result[..., :3], result[..., 3] = xyz, w
    return result


def in_every_lane(values):
    """Spreads a value for each warp, or for each vector, over its lanes."""
    return np.broadcast_to(values.reshape(WARPS, -1, 1), SHAPE)


def fused_dot(a, b):
    """Rounds as fused multiply-adds from z to x do. Products of float32 are exact in float64."""
    products = a.astype(np.float64) * b
    total = np.float32(0)
    for axis in (2, 1, 0):
        total = (products[..., axis] + total).astype(np.float32)
    return total


def first_minimum(values, allowed):
    """The index along the last axis, or -1."""
    candidates = np.where(allowed & ~np.isnan(values), values, np.nan)
    winners = candidates == np.fmin.reduce(candidates, axis=-1, keepdims=True)
    return np.where(winners.any(axis=-1), winners.argmax(axis=-1), -1)


def expected_searches(values, allowed):
    for sign in (1, -1):
        yield in_every_lane(first_minimum(sign * values.reshape(WARPS, 32), allowed.reshape(WARPS, 32)))
    for sign in (1, -1):
        component = first_minimum(sign * values, allowed)
        yield in_every_lane(np.where(component < 0, -1, LANES[:, 0] + component))


def assert_same_bits(actual, expected):
    assert_array_equal(actual.view(np.uint32), expected.view(np.uint32), strict=True)


each_kind_of_vector = pytest.mark.parametrize("draw", [ordinary, every_scale, every_special, garbage_in_w])
each_kind_of_value = pytest.mark.parametrize("draw", [ordinary, ties, every_special, any_bits])


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_the_kernels_compile(architecture):
    pytest.importorskip("cuda.bindings.nvrtc")
    assert compile_cubin(KERNELS, architecture).startswith(b"\x7fELF")


@gpu
def test_lanes_and_indices_modulo_three(run):
    lane, following, previous = run("indices", [], ["i4"] * 3)
    thread = np.arange(THREADS).reshape(SHAPE)
    assert_array_equal(lane, thread % 32)
    assert_array_equal(following, (thread + 1) % 3)
    assert_array_equal(previous, (thread - 1) % 3)


@gpu
@each_kind_of_vector
def test_dot_and_cross(run, rng, draw):
    a, b = draw(rng), draw(rng)
    dot, cross = run("products", [a, b], ["f4"] * 2)
    assert_array_equal(dot, in_every_lane(fused_dot(a, b)))
    assert_array_equal(cross, with_w(np.cross(a[..., :3], b[..., :3])))


@gpu
def test_a_vector_crossed_with_itself_is_exactly_zero(run, rng):
    a = ordinary(rng)
    _, cross = run("products", [a, a], ["f4"] * 2)
    assert_array_equal(cross, 0)


@gpu
@each_kind_of_vector
def test_magnitude_and_normalise(run, rng, draw):
    a = draw(rng)
    magnitude, unit = run("lengths", [a], ["f4"] * 2)
    xyz = a[..., :3].astype(np.float64)
    norm = np.linalg.norm(xyz, axis=-1, keepdims=True)
    # Five roundings of half an epsilon at most, and a subnormal magnitude has only its last place.
    tolerance = 2.5 * FLOAT.eps
    assert_allclose(magnitude, in_every_lane(norm.astype(np.float32)), tolerance, FLOAT.smallest_subnormal)
    assert_allclose(unit, with_w(np.where(norm == 0, 0, xyz / norm)), rtol=0, atol=tolerance)
    assert_array_equal(unit[..., 3], 0)


@gpu
def test_a_zero_vector_normalises_to_zero(run, rng):
    a = with_w(rng.choice(SPECIALS[:2], (WARPS, 8, 3)), np.nan)
    for result in run("lengths", [a], ["f4"] * 2):
        assert_same_bits(result, np.zeros(SHAPE, np.float32))


@gpu
@pytest.mark.parametrize("sources", [(WARPS, 1, 1), SHAPE], ids=["one a warp", "one a lane"])
def test_broadcasts(run, rng, sources):
    a, vector = any_bits(rng), np.broadcast_to(rng.integers(0, 8, sources, np.int32), SHAPE)
    whole, x = run("broadcasts", [a, vector], ["f4"] * 2)
    assert_same_bits(whole, a[EACH_WARP, vector, np.arange(4)])
    assert_same_bits(x, a[EACH_WARP, vector, 0])


@gpu
@each_kind_of_vector
def test_dot_with_another_lanes_vector(run, rng, draw):
    a, whole = (np.stack([draw(rng)[..., :3] for _ in range(4)], axis=2) for _ in range(2))
    spread, source = draw(rng), rng.integers(0, 32, SHAPE, np.int32)
    with_whole, with_spread = run("dots_with_lanes", [a, whole, spread, source], ["f4"] * 2)
    assert_array_equal(with_whole, fused_dot(a, whole[EACH_WARP, source // 4, source % 4]))
    assert_array_equal(with_spread, fused_dot(a, spread[EACH_WARP, source // 4, :3]))


@gpu
@pytest.mark.parametrize("inverted", [False, True])
def test_flags_come_from_x_lanes(run, rng, inverted):
    flag, vectors = rng.random(SHAPE) < 0.5, masks(rng, 8)
    flag[..., 0] = raised = unpack(masks(rng, 8), 8) ^ inverted
    chosen = unpack(vectors, 8)
    expected = [
        np.packbits(raised, axis=1, bitorder="little"),
        raised.all(axis=1),
        raised.any(axis=1),
        raised.all(axis=1, where=chosen),
        raised.any(axis=1, where=chosen),
    ]
    assert_array_equal(run("flags", [flag, vectors], ["u4"] * 5), [in_every_lane(each) for each in expected])


@gpu
@each_kind_of_value
def test_searches(run, rng, draw):
    values = draw(rng)
    expected = expected_searches(values, np.full(SHAPE, True))
    assert_array_equal(run("searches", [values], ["i4"] * 4), list(expected))


@gpu
@each_kind_of_value
def test_masked_searches(run, rng, draw):
    values, lanes = draw(rng), masks(rng, 32)
    expected = expected_searches(values, unpack(lanes, 32).reshape(SHAPE))
    assert_array_equal(run("masked_searches", [values, lanes], ["i4"] * 4), list(expected))


@gpu
def test_loads(run, rng):
    rows = any_bits(rng, (WARPS, 8, 7))
    vector, quaternion, rotation, position = run("loads", [rows], ["f4"] * 4)
    assert_same_bits(vector, with_w(rows[..., :3]))
    assert_same_bits(quaternion, rows[..., :4])
    assert_same_bits(rotation, rows[..., :4])
    assert_same_bits(position, with_w(rows[..., 4:]))


@gpu
def test_a_store_writes_three_floats_of_the_chosen_vectors(run, rng):
    a, vectors = any_bits(rng), masks(rng, 8)
    every, masked, branched = run("stores", [a, vectors], ["f4"] * 3)
    stored = with_w(a[..., :3], POISON)
    assert_same_bits(every, stored)
    assert_same_bits(masked, np.where(in_every_lane(unpack(vectors, 8)), stored, POISON))
    assert_same_bits(branched, np.where(in_every_lane(np.arange(WARPS * 8) % 3 == 0), stored, POISON))


@gpu
@pytest.mark.parametrize(
    ("kernel", "components"),
    [("shared_vectors", [3]), ("shared_quaternions", [4]), ("shared_transforms", [4, 3])],
)
def test_shared_stores_reach_the_other_lanes(run, rng, kernel, components):
    members = (len(components),)
    a, b, vectors = any_bits(rng, SHAPE + members), any_bits(rng, SHAPE + members), masks(rng, 8)
    first, second = run(kernel, [a, b, vectors], [("f4", members)] * 2)
    kept, neighbour = np.arange(4)[:, None] < components, np.arange(8) ^ 5
    overwritten = np.where(unpack(vectors, 8)[..., None, None], b, a)
    assert_same_bits(first, np.where(kept, a[:, neighbour], 0))
    assert_same_bits(second, np.where(kept, overwritten[:, neighbour], 0))
