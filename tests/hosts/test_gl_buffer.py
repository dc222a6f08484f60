import gc
import textwrap
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_ssize_t, c_uint, c_void_p
from threading import Timer

import numpy as np
import pytest

from support.cuda import run_python, stalled
from support.gl import HEADLESS, require_gl
from treadle import ClosedError, DeviceError, Fabric, World
from treadle.cuda import Context, DeviceArray, GLBuffer, Stream
from treadle.cuda import gl as interop
from treadle.cuda.driver import call, cu
from treadle.cuda.gl_context import GLContext

VALUES = np.arange(12, dtype=np.float32).reshape(4, 3)
ARRAY_BUFFER, ARRAY_BUFFER_BINDING, COPY_WRITE_BUFFER = 0x8892, 0x8894, 0x8F37
COPY_READ_BUFFER, MAP_WRITE, MAP_PERSISTENT, DYNAMIC_STORAGE = 0x8F36, 0x2, 0x40, 0x100


def contents(buffer):
    return np.frombuffer(buffer.read(), np.float32).reshape(-1, 3)


def on_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture
def stream():
    if "NVIDIA" not in require_gl():
        pytest.skip("needs NVIDIA's OpenGL")
    context = Context()
    yield Stream(context)
    context.close()


@pytest.fixture
def place(device, request):
    """Puts an array on the device."""
    if device == "cpu":
        return np.asarray
    stream = request.getfixturevalue("stream")
    return lambda array: DeviceArray.from_numpy(stream, array)


def test_a_cloths_positions_arrive(gl, device):
    with World(device) as world:
        capes = world.add_cloths(Fabric.grid(8, 8, pinned="back"), 3, damping=[0, 2, 9])
        buffer = gl.buffer(reserve=capes.positions.nbytes)
        writer = GLBuffer(buffer)
        for _ in range(3):
            world.step(1 / 60)
            writer.write(capes.device_array("positions"))
            np.testing.assert_array_equal(contents(buffer), capes.positions.reshape(-1, 3))
        assert writer.direct == (device == "cuda" and "NVIDIA" in require_gl())
    writer.write(VALUES)
    np.testing.assert_array_equal(contents(buffer)[:4], VALUES)
    assert not writer.direct


def test_an_offset_keeps_the_rest(gl, place, device):
    buffer = gl.buffer(-VALUES)
    with GLBuffer(buffer.glo) as writer:
        writer.write(place(VALUES[:0]), 48)
        writer.write(place(VALUES[:2]), offset=12)
        assert writer.direct == (device == "cuda")
    np.testing.assert_array_equal(contents(buffer), [-VALUES[0], *VALUES[:2], -VALUES[3]])


def test_a_strided_host_array_is_packed(gl):
    buffer = gl.buffer(reserve=24)
    GLBuffer(buffer).write(VALUES[::2])
    np.testing.assert_array_equal(contents(buffer), VALUES[::2])


@pytest.mark.parametrize("rows", [4, 4000])
def test_it_follows_a_buffer_that_gets_new_storage(gl, place, rows):
    buffer, later = gl.buffer(reserve=48), np.arange(3 * rows, dtype=np.float32).reshape(-1, 3) + 50
    writer = GLBuffer(buffer)
    writer.write(place(VALUES))
    buffer.orphan(later.nbytes)
    writer.write(place(later))
    np.testing.assert_array_equal(contents(buffer), later)


def test_bindings_are_left_as_they_were(gl, place):
    buffer, first, second = (gl.buffer(reserve=48) for _ in range(3))
    context = GLContext.current()
    context._gl.bind_buffer(ARRAY_BUFFER, first.glo)
    context._gl.bind_buffer(COPY_WRITE_BUFFER, second.glo)
    with GLBuffer(buffer) as writer:
        writer.write(place(VALUES))
    for query, expected in ((ARRAY_BUFFER_BINDING, first), (COPY_WRITE_BUFFER, second)):
        bound = c_int()
        context._gl.get_integer(query, byref(bound))
        assert bound.value == expected.glo
    assert context.is_current
    assert gl.error == "GL_NO_ERROR"


def immutable_buffer(gl, flags):
    """It holds -VALUES, and is left bound to ARRAY_BUFFER."""
    if "GL_ARB_buffer_storage" not in gl.extensions:
        pytest.skip("needs immutable buffers")
    buffer, system, values = gl.buffer(reserve=48), GLContext.current()._gl, -VALUES
    system.bind_buffer(ARRAY_BUFFER, buffer.glo)
    storage = system.function("glBufferStorage", None, c_uint, c_ssize_t, c_void_p, c_uint)
    storage(ARRAY_BUFFER, 48, values.ctypes.data, flags)
    return buffer


def copied_out(gl, buffer):
    """Immutable storage need not be readable."""
    copy = gl.buffer(reserve=48)
    gl.copy_buffer(copy, buffer)
    return contents(copy)


@pytest.mark.parametrize("flags", [0, MAP_WRITE, DYNAMIC_STORAGE])
def test_immutable_storage_is_written(gl, place, flags):
    buffer, other, context = immutable_buffer(gl, flags), gl.buffer(reserve=4), GLContext.current()
    context._gl.bind_buffer(COPY_READ_BUFFER, other.glo)
    with GLBuffer(buffer) as writer:
        writer.write(place(VALUES[:0]))
        writer.write(place(VALUES[:2]), offset=12)
    assert context._integer(COPY_READ_BUFFER) == other.glo
    np.testing.assert_array_equal(copied_out(gl, buffer), [-VALUES[0], *VALUES[:2], -VALUES[3]])
    assert gl.error == "GL_NO_ERROR"


@pytest.mark.parametrize("persistent", [False, True])
def test_a_mapped_buffer_is_refused_unless_the_mapping_is_persistent(gl, persistent):
    flags = MAP_WRITE | MAP_PERSISTENT * persistent
    buffer, system = immutable_buffer(gl, flags), GLContext.current()._gl
    map_range = system.function("glMapBufferRange", c_void_p, c_uint, c_ssize_t, c_ssize_t, c_uint)
    assert map_range(ARRAY_BUFFER, 0, 48, flags)
    if persistent:
        GLBuffer(buffer).write(VALUES)
        np.testing.assert_array_equal(copied_out(gl, buffer), VALUES)
    else:
        with pytest.raises(ValueError, match="is mapped"):
            GLBuffer(buffer).write(VALUES)
    assert gl.error == "GL_NO_ERROR"


def test_bad_buffers_are_refused(gl):
    with pytest.raises(TypeError, match="buffer must be a moderngl Buffer or a name, not str"):
        GLBuffer("1")
    with pytest.raises(ValueError, match="buffer must be between 1"):
        GLBuffer(0)
    with pytest.raises(ValueError, match="buffer 99 is not a buffer object"):
        GLBuffer(99)
    with pytest.raises(DeviceError, match="no OpenGL context is current"):
        on_another_thread(GLBuffer, gl.buffer(reserve=4))


def test_bad_writes_are_refused_and_change_nothing(gl, place):
    buffer, array = gl.buffer(-VALUES), place(VALUES)
    writer = GLBuffer(buffer)
    with pytest.raises(ValueError, match="array has 48 bytes, too many at offset 4 of a buffer of 48"):
        writer.write(array, 4)
    with pytest.raises(ValueError, match="offset must be at least 0"):
        writer.write(array, -4)
    with pytest.raises(TypeError, match="array must be a NumPy array, not list"):
        writer.write([1.0])
    with pytest.raises(TypeError, match="array must be on the GPU"):
        GLBuffer(buffer, require_direct=True).write(VALUES)
    with pytest.raises(DeviceError, match="not current on this thread"):
        on_another_thread(writer.write, array)
    np.testing.assert_array_equal(contents(buffer), -VALUES)

    writer.write(array)
    buffer.release()
    with pytest.raises(ClosedError, match="has been deleted"):
        writer.write(array)
    writer.close()
    with pytest.raises(ClosedError, match="is closed"):
        writer.write(array)


@pytest.mark.gpu
def test_opengl_that_cuda_cannot_reach_gets_an_upload(gl, stream, monkeypatch):
    context = GLContext.current()
    context.vendor, context.renderer = "Mesa", "llvmpipe"
    monkeypatch.setattr(GLContext, "current", lambda: context)
    buffer, array = gl.buffer(reserve=48), DeviceArray.from_numpy(stream, VALUES)
    with pytest.raises(DeviceError, match="llvmpipe: it is not on an NVIDIA GPU"):
        GLBuffer(buffer, require_direct=True).write(array)
    writer = GLBuffer(buffer)
    writer.write(array)
    assert not writer.direct
    np.testing.assert_array_equal(contents(buffer), VALUES)


@pytest.mark.gpu
def test_a_buffer_that_cuda_refuses_gets_an_upload(gl, stream, monkeypatch):
    register = cu.cuGraphicsGLRegisterBuffer
    monkeypatch.setattr(cu, "cuGraphicsGLRegisterBuffer", lambda name, flags: register(9999, flags))
    buffer, array = gl.buffer(reserve=48), DeviceArray.from_numpy(stream, VALUES)
    with pytest.raises(DeviceError, match=r"CUDA cannot write to OpenGL on .*CUDA_ERROR"):
        GLBuffer(buffer, require_direct=True).write(array)
    GLBuffer(buffer).write(array)
    np.testing.assert_array_equal(contents(buffer), VALUES)


@pytest.mark.gpu
def test_the_copy_comes_after_the_producer_and_before_its_next_change(gl, stream):
    buffer, array = gl.buffer(reserve=48), DeviceArray.from_numpy(stream, VALUES)
    writer = GLBuffer(buffer, require_direct=True)
    writer.write(array)
    stall = stalled(stream)
    stall.__enter__()
    array.buffer.fill(np.float32(7), stream)
    timer = Timer(0.05, stall.__exit__, (None, None, None))
    timer.start()
    writer.write(array)
    array.buffer.fill(np.float32(9), stream)
    timer.join()
    assert (contents(buffer) == 7).all()


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_other_libraries_arrays_arrive(gl, stream, library):
    module = pytest.importorskip(library)
    array = module.asarray(VALUES, **({"device": "cuda"} if library == "torch" else {})) * 2
    buffer = gl.buffer(reserve=48)
    GLBuffer(buffer, require_direct=True).write(array)
    np.testing.assert_array_equal(contents(buffer), VALUES * 2)


@pytest.mark.gpu
def test_the_hosts_cuda_context_stays_current(gl, stream):
    array, own = DeviceArray.from_numpy(stream, VALUES), call(cu.cuCtxCreate, None, 0, 0)
    try:
        with GLBuffer(gl.buffer(reserve=48), require_direct=True) as writer:
            writer.write(array)
        assert int(call(cu.cuCtxGetCurrent)) == int(own)
    finally:
        call(cu.cuCtxDestroy, own)


@pytest.mark.gpu
def test_closing_on_another_thread_leaves_the_release_to_the_contexts_own(gl, stream):
    gc.collect()
    buffer = gl.buffer(reserve=48)
    writer = GLBuffer(buffer, require_direct=True)
    writer.write(DeviceArray.from_numpy(stream, VALUES))
    (registration,) = writer._registrations
    on_another_thread(writer.close)
    assert registration in interop._abandoned
    GLBuffer(buffer).write(VALUES)
    assert registration not in interop._abandoned


def run_with_windows(program, device):
    require_gl()
    start = f"""
        import gc, numpy as np, treadle
        from treadle.cuda import GLBuffer
        from treadle.apps.viewer.window import open_window
        world = treadle.World({device!r})
        cape = world.add_cloth(treadle.Fabric.grid(8, 8))
        def written(gl):
            buffer = gl.buffer(reserve=cape.positions.nbytes)
            writer = GLBuffer(buffer)
            writer.write(cape.device_array("positions"))
            print(buffer.read() == cape.positions.tobytes())
            return buffer, writer
    """
    return run_python(textwrap.dedent(start) + textwrap.dedent(program), **HEADLESS).split()


def test_writers_may_outlive_their_window(device):
    program = """
        with open_window("") as gl:
            writers = [written(gl)[1] for _ in range(4)]
        writers.pop().close()
        writers.pop()
        with open_window("") as gl:
            _, writer = written(gl)
            writers.pop().close()
            writer.write(cape.device_array("positions"))
    """
    assert run_with_windows(program, device) == ["True"] * 5


@pytest.mark.gpu
def test_host_arrays_still_arrive_after_a_fault(stream):
    program = """
        from treadle.cuda import Context, Module, Stream
        with open_window("") as gl:
            buffer, writer = written(gl)
            values, stream = cape.positions + 1, Stream(Context())
            module = Module.from_source(stream.context, 'extern "C" __global__ void fail() { __trap(); }')
            module.kernel("fail").launch(stream, threads=1)
            try:
                stream.synchronize()
            except treadle.DeviceError:
                print(writer.direct)
            writer.write(values)
            print(buffer.read() == values.tobytes(), writer.direct)
            writer.close()
            GLBuffer(buffer).write(values + 1)
            print(buffer.read() == (values + 1).tobytes())
    """
    assert run_with_windows(program, "cuda") == ["True", "True", "True", "False", "True"]
