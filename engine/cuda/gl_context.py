"""The few OpenGL calls that writing to a buffer takes, made in whichever context the host has current."""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_char_p, c_int, c_int64, c_ssize_t, c_ubyte, c_uint, c_void_p
from typing import Any, NamedTuple

from numpy.typing import NDArray

_VENDOR, _RENDERER, _EXTENSIONS, _NUM_EXTENSIONS = 0x1F00, 0x1F01, 0x1F03, 0x821D
_BUFFER_SIZE, _BUFFER_MAPPED, _BUFFER_ACCESS_FLAGS = 0x8764, 0x88BC, 0x911F
_BUFFER_IMMUTABLE_STORAGE, _BUFFER_STORAGE_FLAGS = 0x821F, 0x8220
_MAP_PERSISTENT_BIT, _DYNAMIC_STORAGE_BIT = 0x40, 0x100
_STREAM_DRAW = 0x88E0
_COPY_READ_BUFFER, _COPY_WRITE_BUFFER = 0x8F36, 0x8F37  # each is a target and the query of its binding
_NOT_FOUND = (None, 1, 2, 3, 2**64 - 1)  # as drivers for Windows say it

# Each window system's library, its call for the current context, and its call to look a function up.
_WINDOW_SYSTEMS = {
    "linux": (
        ("libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"),
        ("libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"),
    ),
    "win32": (("opengl32.dll", "wglGetCurrentContext", "wglGetProcAddress"),),
    "darwin": (("/System/Library/Frameworks/OpenGL.framework/OpenGL", "CGLGetCurrentContext", None),),
}


class WindowSystem:
    """EGL, GLX, WGL or CGL."""

    def __init__(self, library_name: str, current: str, look_up: str | None) -> None:
        self._library = ctypes.CDLL(library_name)
        self._look_up = look_up and ctypes.CFUNCTYPE(c_void_p, c_char_p)((look_up, self._library))
        self.current: Callable[[], int | None] = ctypes.CFUNCTYPE(c_void_p)((current, self._library))

    def function(self, name: str, result: Any, *arguments: Any) -> Any:
        """WGL looks up only what is newer than OpenGL 1.1, and its library exports the rest."""
        address = self._look_up(name.encode()) if self._look_up else None
        return ctypes.CFUNCTYPE(result, *arguments)(
            (name, self._library) if address in _NOT_FOUND else address
        )


class Functions:
    """Those of the current context. Under WGL, each context may have its own."""

    def __init__(self, system: WindowSystem) -> None:
        self.current = system.current
        self.function = function = system.function
        self.get_string = function("glGetString", c_char_p, c_uint)
        self.get_string_at = function("glGetStringi", c_char_p, c_uint, c_uint)
        self.get_integer = function("glGetIntegerv", None, c_uint, c_void_p)
        self.is_buffer = function("glIsBuffer", c_ubyte, c_uint)
        self.bind_buffer = function("glBindBuffer", None, c_uint, c_uint)
        self.get_parameter = function("glGetBufferParameteri64v", None, c_uint, c_uint, c_void_p)
        self.buffer_sub_data = function("glBufferSubData", None, c_uint, c_ssize_t, c_ssize_t, c_void_p)
        self.gen_buffers = function("glGenBuffers", None, c_int, c_void_p)
        self.delete_buffers = function("glDeleteBuffers", None, c_int, c_void_p)
        self.buffer_data = function("glBufferData", None, c_uint, c_ssize_t, c_void_p, c_uint)
        self.copy_sub_data = function("glCopyBufferSubData", None, c_uint, c_uint, *[c_ssize_t] * 3)


@functools.cache
def _window_systems() -> list[WindowSystem]:
    systems = []
    for names in _WINDOW_SYSTEMS.get(sys.platform, ()):
        with suppress(OSError):  # a library that is not installed has no context
            systems.append(WindowSystem(*names))
    return systems


class BufferState(NamedTuple):
    nbytes: int
    locked: bool  # mapped, but not persistently, so OpenGL ignores other writes


class GLContext:
    """One of the host's contexts. The methods need it to be current, and leave its bindings as they were."""

    def __init__(self, system: WindowSystem) -> None:
        self._gl = gl = Functions(system)
        self._handle = system.current()
        self.vendor: str = gl.get_string(_VENDOR).decode()
        self.renderer: str = gl.get_string(_RENDERER).decode()
        # Without the extension, asking about a buffer's storage would leave an error for the host to find.
        count = self._integer(_NUM_EXTENSIONS)
        extensions = {gl.get_string_at(_EXTENSIONS, index) for index in range(count)}
        self._has_buffer_storage = bool(extensions & {b"GL_ARB_buffer_storage", b"GL_EXT_buffer_storage"})

    @classmethod
    def current(cls) -> "GLContext | None":
        return next((cls(system) for system in _window_systems() if system.current()), None)

    @property
    def is_current(self) -> bool:
        return self._gl.current() == self._handle

    def buffer_state(self, name: int) -> BufferState | None:
        """None if `name` is not a buffer."""
        if not self._gl.is_buffer(name):
            return None
        with self._bound(name):
            mapped = self._parameter(_BUFFER_MAPPED)
            locked = mapped and not self._parameter(_BUFFER_ACCESS_FLAGS) & _MAP_PERSISTENT_BIT
            return BufferState(self._parameter(_BUFFER_SIZE), bool(locked))

    def upload(self, name: int, array: NDArray[Any], offset: int) -> None:
        with self._bound(name):
            if self._takes_uploads():
                self._gl.buffer_sub_data(_COPY_WRITE_BUFFER, offset, array.nbytes, array.ctypes.data)
            else:
                self._copy_in(array, offset)

    def _takes_uploads(self) -> bool:
        if not (self._has_buffer_storage and self._parameter(_BUFFER_IMMUTABLE_STORAGE)):
            return True
        return bool(self._parameter(_BUFFER_STORAGE_FLAGS) & _DYNAMIC_STORAGE_BIT)

    def _copy_in(self, array: NDArray[Any], offset: int) -> None:
        """Immutable storage that refuses `glBufferSubData` still accepts a copy from another buffer."""
        staging = c_uint()
        self._gl.gen_buffers(1, ctypes.byref(staging))
        try:
            with self._bound(staging.value, _COPY_READ_BUFFER):
                self._gl.buffer_data(_COPY_READ_BUFFER, array.nbytes, array.ctypes.data, _STREAM_DRAW)
                self._gl.copy_sub_data(_COPY_READ_BUFFER, _COPY_WRITE_BUFFER, 0, offset, array.nbytes)
        finally:
            self._gl.delete_buffers(1, ctypes.byref(staging))

    def _integer(self, query: int) -> int:
        value = c_int()
        self._gl.get_integer(query, ctypes.byref(value))
        return value.value

    def _parameter(self, query: int) -> int:
        """Of the buffer that is bound for writing."""
        value = c_int64()
        self._gl.get_parameter(_COPY_WRITE_BUFFER, query, ctypes.byref(value))
        return value.value

    @contextmanager
    def _bound(self, name: int, target: int = _COPY_WRITE_BUFFER) -> Iterator[None]:
        previous = self._integer(target)
        self._gl.bind_buffer(target, name)
        try:
            yield
        finally:
            self._gl.bind_buffer(target, previous)
