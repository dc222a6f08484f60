import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.arrays import DTYPES, contents, poisoned, texture_kernel, to_array
from support.cuda import to_device
from treadle.base.errors import ClosedError
from treadle.cuda import Array, Buffer, Context, Graph, In, Out, Surface, Texture

pytestmark = pytest.mark.gpu

SHAPE = (3, 5, 8)
PADDING = {"clamp": "edge", "border": "constant", "wrap": "wrap", "mirror": "symmetric"}
every_dimension = pytest.mark.parametrize("axes", [1, 2, 3])


def random_values(axes, dtype="f4", channels=4):
    random, shape = np.random.default_rng(axes), (*SHAPE[-axes:], channels)
    if np.dtype(dtype).kind == "f":
        return random.random(shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def cells(shape):
    return np.indices(shape).reshape(len(shape), -1).T


def sample(stream, texture, points, dtype=np.float32):
    kernel = texture_kernel(stream.context, "sample_floats" if dtype == np.float32 else "sample_integers")
    points, out = np.ascontiguousarray(points, np.float32), poisoned((len(points), 4), dtype)
    kernel.launch(stream, texture, points.shape[1], In(points), Out(out), blocks=1, block=len(points))
    return out


@every_dimension
def test_a_kernel_reads_every_format(stream, axes):
    centres = cells(SHAPE[-axes:]) + 0.5
    for dtype, channels in itertools.product(map(np.dtype, DTYPES), (1, 2, 4)):
        values = random_values(axes, dtype, channels)
        array, expected = to_array(values, stream), values.reshape(-1, channels)
        read = sample(stream, Texture(array), centres, np.dtype(f"{dtype.kind}4"))
        assert_array_equal(read[:, :channels], expected, repr(array))
        if dtype.kind != "f" and dtype.itemsize < 4:
            read = sample(stream, Texture(array, normalized_values=True), centres)
            scaled = np.maximum(expected / np.iinfo(dtype).max, -1)
            assert_allclose(read[:, :channels], scaled, atol=1e-4, err_msg=repr(array))


@every_dimension
def test_a_linear_filter_blends_neighbours(stream, axes):
    points = np.random.default_rng(0).random((200, axes)) * (np.array(SHAPE[-axes:]) - 1)
    low, fraction = points.astype(int), points % 1
    for dtype, scale in (("f4", 1), ("f2", 1), ("u1", 255)):
        values = random_values(axes, dtype)
        expected = sum(
            np.where(corner, fraction, 1 - fraction).prod(1, keepdims=True) * values[tuple((low + corner).T)]
            for corner in cells((2,) * axes)
        )
        texture = Texture(to_array(values, stream), filter="linear", normalized_values=scale > 1)
        assert_allclose(sample(stream, texture, points + 0.5), expected / scale, atol=axes / 256)


@every_dimension
def test_address_modes_match_numpys_padding(stream, axes):
    values, shape, margin = random_values(axes), np.array(SHAPE[-axes:]), 2
    array, centres = to_array(values, stream), cells(shape + 2 * margin) - margin + 0.5
    cases = [(mode, True) for mode in (*PADDING, ("border", "mirror", "wrap")[-axes:])]
    for address, normalized in [*cases, ("clamp", False), ("border", False)]:
        expected = values
        for axis, mode in enumerate(np.broadcast_to(address, axes)):
            widths = [(margin * (each == axis),) * 2 for each in range(axes + 1)]
            expected = np.pad(expected, widths, PADDING[mode])
        texture = Texture(array, address=address, normalized_coordinates=normalized)
        read = sample(stream, texture, centres / shape if normalized else centres)
        assert_array_equal(read, expected.reshape(-1, 4), f"{address}, {normalized=}")


@every_dimension
def test_a_kernel_reads_and_writes_a_surface(context, stream, axes):
    values = random_values(axes, "i4", 2)
    array = to_array(values, stream, surface=True)
    swap = texture_kernel(context, "swap_channels")
    swap.launch(stream, Surface(array), axes, blocks=1, block=array.shape[::-1])
    assert_array_equal(contents(array, stream), values[..., ::-1])


@pytest.mark.parametrize("kind", ["device", "mapped"])
def test_a_texture_over_a_buffer_ends_when_the_buffer_grows(context, stream, kind):
    values, out = np.arange(512, dtype=np.float32), poisoned(200, np.float32)
    buffer = to_device(values, stream, kind)
    offset = 512 + -buffer.address % 512
    texture = Texture.over_buffer(buffer, np.float32, 2, offset=offset)
    fetch = texture_kernel(context, "fetch").prepare(stream, texture, Out(out), blocks=1, block=100)
    fetch()
    assert_array_equal(out, values[offset // 4 :][:200])
    buffer.reserve(4096, stream)
    with pytest.raises(ClosedError, match=r"kernel fetch .* the buffer is closed"):
        fetch()


@pytest.mark.parametrize("closing", ["array", "surface"])
def test_launches_and_graphs_notice_closing(context, stream, closing):
    values = random_values(1, "i4", 2)
    array = to_array(values, stream, surface=True)
    surface = Surface(array)
    swap = texture_kernel(context, "swap_channels").prepare(stream, surface, 1, blocks=1, block=8)
    with Graph.capture(stream) as graph:
        swap()
    graph.launch(stream)
    assert_array_equal(contents(array, stream), values[..., ::-1])
    assert swap.argument(0) == surface.handle
    {"array": array, "surface": surface}[closing].close()
    for use in (swap, lambda: graph.launch(stream), lambda: surface.handle):
        with pytest.raises(ClosedError, match=closing):
            use()


def test_bad_textures_and_surfaces_are_refused(context, stream):
    for dtype, options, message in [
        ("f4", {"filter": "cubic"}, "filter must be"),
        ("u1", {"filter": "linear"}, "linear filter needs"),
        ("f4", {"address": "repeat"}, "address must be one of"),
        ("f4", {"address": ("clamp",) * 3}, "one mode or 2"),
        ("f4", {"address": "wrap"}, "needs normalized_coordinates"),
        ("f2", {"normalized_values": True}, "8- or 16-bit integers"),
        ("u4", {"normalized_values": True}, "8- or 16-bit integers"),
    ]:
        with pytest.raises(ValueError, match=message):
            Texture(Array(context, (2, 2), dtype), **options)
    buffer, array, other = Buffer(context, 1024), Array(context, 4, "f4"), Context()
    for options, message in [
        ({"offset": 256}, "aligned to 512"),
        ({"nbytes": 6}, "elements of 4 bytes"),
        ({"offset": 1024}, "one or more elements"),
        ({"nbytes": 2048}, "do not fit"),
    ]:
        with pytest.raises(ValueError, match=message):
            Texture.over_buffer(buffer, "f4", **options)
    with pytest.raises(ValueError, match="surface=True"):
        Surface(array)
    with pytest.raises(TypeError, match="not Buffer"):
        Texture(buffer)
    fetch = texture_kernel(context, "fetch")
    with pytest.raises(TypeError, match="pass a Texture or a Surface"):
        fetch.launch(stream, array, buffer, blocks=1)
    with pytest.raises(ValueError, match="texture belongs to another Context"):
        fetch.launch(stream, Texture(Array(other, 4, "f4")), buffer, blocks=1)
    other.close()
