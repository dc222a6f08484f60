"""Writes arrays into OpenGL buffers, without leaving the GPU where it can."""

import weakref
from contextlib import suppress
from typing import Any, Self

import numpy as np

from treadle.base.checks import as_count, as_flag
from treadle.base.errors import ClosedError, DeviceError
from treadle.cuda.checks import check_host_array, whole_number
from treadle.cuda.context import Context, Stream
from treadle.cuda.driver import cu
from treadle.cuda.errors import DriverError
from treadle.cuda.foreign import Borrowed, borrow, gpu_of
from treadle.cuda.gl_context import GLContext

_LAST_NAME = 2**32 - 1

# A stream for each GPU that is being read, in a `Context` that no world can close.
_streams: weakref.WeakValueDictionary[int, Stream] = weakref.WeakValueDictionary()
# Registrations whose owners have gone, each waiting for its OpenGL context to be current.
_abandoned: set["_Registration"] = set()


class GLBuffer:
    """Writes to an OpenGL buffer object of the current context: a moderngl `Buffer`, or a buffer's name.

    A GPU array goes straight to the buffer if OpenGL runs on an NVIDIA GPU. Anything else is uploaded
    from the host, or with `require_direct` is refused. `direct` says which way the last write went.
    """

    def __init__(self, buffer: Any, *, require_direct: bool = False) -> None:
        name = getattr(buffer, "glo", buffer)
        if not isinstance(name, int | np.integer):
            raise TypeError(f"buffer must be a moderngl Buffer or a name, not {type(buffer).__name__}")
        self._name = as_count("buffer", name, 1, _LAST_NAME)
        self._require_direct = as_flag("require_direct", require_direct)
        gl = GLContext.current()
        if gl is None:
            raise DeviceError("no OpenGL context is current on this thread")
        if gl.buffer_state(self._name) is None:
            raise ValueError(f"buffer {self._name} is not a buffer object of the current OpenGL context")
        self._gl = gl
        self._buffer = buffer  # moderngl can be set to delete a buffer that nothing holds
        self._stream: Stream | None = None
        self._refusal = None if "NVIDIA" in gl.vendor else "it is not on an NVIDIA GPU"
        self._registrations: list[_Registration] = []  # one at most, in a list that the finalizer shares
        weakref.finalize(self, _abandon, self._registrations).atexit = False
        self.direct = False
        self.closed = False

    def write(self, array: Any, offset: int = 0) -> None:
        """Copies a NumPy array or any library's GPU array to `offset` bytes into the buffer.

        It follows the work that makes `array`, and OpenGL's earlier commands. Once it has returned,
        `array` may be changed or freed.
        """
        if self.closed:
            raise ClosedError("the GLBuffer is closed")
        offset = whole_number("offset", offset)
        if not self._gl.is_current:
            raise DeviceError("the buffer's OpenGL context is not current on this thread")
        _release_abandoned()
        ordinal = gpu_of(array)
        if ordinal is None:
            self._write_from_host(array, offset)
        else:
            self._write_from_gpu(array, ordinal, offset)

    def close(self) -> None:
        """Releases the buffer, but does not delete it. It is safe on any thread, and at any time."""
        self.closed = True
        _abandon(self._registrations)
        self._buffer = self._stream = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _write_from_host(self, array: Any, offset: int) -> None:
        check_host_array("array", array)
        if self._require_direct:
            raise TypeError("array must be on the GPU, since require_direct is set")
        self._size_that_holds(array.nbytes, offset)
        self._gl.upload(self._name, np.ascontiguousarray(array), offset)
        self.direct = False

    def _write_from_gpu(self, array: Any, ordinal: int, offset: int) -> None:
        if self._require_direct:
            self._check_reachable()
        stream = _streams.get(ordinal) or _streams.setdefault(ordinal, Stream(Context(ordinal)))
        self._stream = stream
        source = borrow("array", array, stream)
        size = self._size_that_holds(source.nbytes, offset)
        if not source.nbytes:
            return
        registration = self._registration(stream, size)
        if registration is not None:
            registration.write(source, offset)
        elif self._require_direct:
            self._check_reachable()
        else:
            host = np.empty(source.nbytes, np.uint8)
            stream.context._call(cu.cuMemcpyDtoHAsync, host, source.address, source.nbytes, stream._handle)
            stream.synchronize()
            self._gl.upload(self._name, host, offset)
        self.direct = registration is not None

    def _check_reachable(self) -> None:
        if self._refusal:
            raise DeviceError(f"CUDA cannot write to OpenGL on {self._gl.renderer}: {self._refusal}")

    def _size_that_holds(self, nbytes: int, offset: int) -> int:
        state = self._gl.buffer_state(self._name)
        if state is None:
            raise ClosedError(f"the OpenGL buffer {self._name} has been deleted")
        size, locked = state
        if locked:
            raise ValueError(f"the OpenGL buffer {self._name} is mapped; unmap it before writing")
        if offset + nbytes > size:
            raise ValueError(
                f"array has {nbytes:,} bytes, too many at offset {offset:,} of a buffer of {size:,}"
            )
        return size

    def _registration(self, stream: Stream, size: int) -> "_Registration | None":
        if any(held.stream is not stream or held.size != size for held in self._registrations):
            _abandon(self._registrations)
        if not self._registrations and not self._refusal:
            try:
                self._registrations.append(_Registration(self._gl, self._name, size, stream))
            except DriverError as error:
                stream.synchronize()  # raises if the fault is the GPU's, rather than OpenGL's
                self._refusal = str(error)
        return self._registrations[0] if self._registrations else None


class _Registration:
    """One buffer's storage, registered with CUDA."""

    def __init__(self, gl: GLContext, name: int, size: int, stream: Stream) -> None:
        self.gl, self.size, self.stream = gl, size, stream
        self._call = stream.context._call
        keep_contents = cu.CUgraphicsRegisterFlags.CU_GRAPHICS_REGISTER_FLAGS_NONE
        self._resource = self._call(cu.cuGraphicsGLRegisterBuffer, name, keep_contents)

    def write(self, source: Borrowed, offset: int) -> None:
        stream = self.stream._handle
        self._call(cu.cuGraphicsMapResources, 1, self._resource, stream)
        try:
            address, _ = self._call(cu.cuGraphicsResourceGetMappedPointer, self._resource)
            self._call(cu.cuMemcpyDtoDAsync, int(address) + offset, source.address, source.nbytes, stream)
        finally:
            self._call(cu.cuGraphicsUnmapResources, 1, self._resource, stream)
        # DLPack does not name the producer's stream, so wait here before the source can change.
        self.stream.synchronize()

    def release(self) -> None:
        with suppress(DriverError):  # after a fault or a fork, there is nothing left to free
            self._call(cu.cuGraphicsUnregisterResource, self._resource)


def _abandon(registrations: list[_Registration]) -> None:
    _abandoned.update(registrations)
    registrations.clear()
    _release_abandoned()


def _release_abandoned() -> None:
    """Unregistering calls into OpenGL, which is only safe while the buffer's context is current."""
    for registration in list(_abandoned):
        if registration.gl.is_current:
            try:
                _abandoned.remove(registration)
            except KeyError:  # the collector started another of these calls inside this one
                continue
            registration.release()
