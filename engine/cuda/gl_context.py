"""The few OpenGL calls that writing to a buffer takes, made in whichever context the host has current."""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_char_p, c_int, c_int64, c_ssize_t, c_ubyte, c_uint, c_void_p
from typing import Any

from numpy.typing import NDArray

_VENDOR, _RENDERER, _BUFFER_SIZE = 0x1F00, 0x1F01, 0x8764
_COPY_WRITE_BUFFER = 0x8F37  # both a target and the query of what is bound to it

# Each window system's library, its call for the current context, and its call to look a function up.
_WINDOW_SYSTEMS = {
    "linux": (
        ("libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"),
        ("libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"),
    ),
    "darwin": (("/System/Library/Frameworks/OpenGL.framework/OpenGL", "CGLGetCurrentContext", None),),
}


class WindowSystem:
    """EGL, GLX or CGL, and the OpenGL functions that it hands out."""

    def __init__(self, library_name: str, current: str, look_up: str | None) -> None:
        self._library, self._look_up = ctypes.CDLL(library_name), look_up
        self.current: Callable[[], int | None] = ctypes.CFUNCTYPE(c_void_p)((current, self._library))
        self.get_string = self._function("glGetString", c_char_p, c_uint)
        self.get_integer = self._function("glGetIntegerv", None, c_uint, c_void_p)
        self.is_buffer = self._function("glIsBuffer", c_ubyte, c_uint)
        self.bind_buffer = self._function("glBindBuffer", None, c_uint, c_uint)
        self.get_parameter = self._function("glGetBufferParameteri64v", None, c_uint, c_uint, c_void_p)
        self.buffer_sub_data = self._function("glBufferSubData", None, c_uint, c_ssize_t, c_ssize_t, c_void_p)

    def _function(self, name: str, result: Any, *arguments: Any) -> Any:
        prototype = ctypes.CFUNCTYPE(result, *arguments)
        if self._look_up is None:
            return prototype((name, self._library))
        look_up = ctypes.CFUNCTYPE(c_void_p, c_char_p)((self._look_up, self._library))
        return prototype(look_up(name.encode()))


@functools.cache
def _window_systems() -> list[WindowSystem]:
    systems = []
    for names in _WINDOW_SYSTEMS.get(sys.platform, ()):
        with suppress(OSError):  # a library that is not installed has no context
            systems.append(WindowSystem(*names))
    return systems


class GLContext:
    """One of the host's contexts. The methods need it to be current, and leave its bindings as they were."""

    def __init__(self, system: WindowSystem) -> None:
        self._gl, self._handle = system, system.current()
        self.vendor: str = system.get_string(_VENDOR).decode()
        self.renderer: str = system.get_string(_RENDERER).decode()

    @classmethod
    def current(cls) -> "GLContext | None":
        return next((cls(system) for system in _window_systems() if system.current()), None)

    @property
    def is_current(self) -> bool:
        return self._gl.current() == self._handle

    def buffer_size(self, name: int) -> int | None:
        """In bytes, or None if `name` is not a buffer."""
        if not self._gl.is_buffer(name):
            return None
        size = c_int64()
        with self._bound(name):
            self._gl.get_parameter(_COPY_WRITE_BUFFER, _BUFFER_SIZE, ctypes.byref(size))
        return size.value

    def upload(self, name: int, array: NDArray[Any], offset: int) -> None:
        with self._bound(name):
            self._gl.buffer_sub_data(_COPY_WRITE_BUFFER, offset, array.nbytes, array.ctypes.data)

    @contextmanager
    def _bound(self, name: int) -> Iterator[None]:
        previous = c_int()
        self._gl.get_integer(_COPY_WRITE_BUFFER, ctypes.byref(previous))
        self._gl.bind_buffer(_COPY_WRITE_BUFFER, name)
        try:
            yield
        finally:
            self._gl.bind_buffer(_COPY_WRITE_BUFFER, previous.value)
