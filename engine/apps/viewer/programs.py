"""Loads the viewer's shaders and gives them their inputs."""

from importlib.resources import files
from typing import Any

import moderngl
import numpy as np

from treadle.base.hints import Array

_TABLE_WIDTH = 2048


def load_program(gl: moderngl.Context, vertex: str, fragment: str) -> moderngl.Program:
    assets = files("treadle.apps.viewer") / "assets"
    source = (assets / f"{vertex}.vert").read_text(encoding="utf-8")
    placing = (assets / "placing.glsl").read_text(encoding="utf-8")
    return gl.program(
        vertex_shader=source.replace('#include "placing.glsl"', placing),
        fragment_shader=(assets / f"{fragment}.frag").read_text(encoding="utf-8"),
    )


def set_uniforms(program: Any, **values: Any) -> None:
    """Matrices are given as NumPy holds them, row by row."""
    for name, value in values.items():
        program[name].value = tuple(value.T.flat) if isinstance(value, np.ndarray) else value


def refill(buffer: moderngl.Buffer, values: Array) -> None:
    if values.size:
        buffer.orphan(values.nbytes)
        buffer.write(np.ascontiguousarray(values))


class Table:
    """Rows of floats that a shader looks up with `texel`."""

    def __init__(self, gl: moderngl.Context, components: int) -> None:
        self._gl, self._components = gl, components
        self.texture = gl.texture((_TABLE_WIDTH, 1), components, dtype="f4")

    def write(self, values: Array) -> None:
        height = max(-(-values.size // (_TABLE_WIDTH * self._components)), 1)
        if height != self.texture.height:
            self.texture.release()
            self.texture = self._gl.texture((_TABLE_WIDTH, height), self._components, dtype="f4")
        padded = np.zeros(height * _TABLE_WIDTH * self._components, np.float32)
        padded[: values.size] = values.reshape(-1)
        self.texture.write(padded)
