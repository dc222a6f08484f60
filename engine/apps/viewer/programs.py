"""Loads the viewer's shaders and sets their uniforms."""

from importlib.resources import files
from typing import Any

import moderngl
import numpy as np


def load_program(gl: moderngl.Context, vertex: str, fragment: str) -> moderngl.Program:
    assets = files("treadle.apps.viewer") / "assets"
    return gl.program(
        vertex_shader=(assets / f"{vertex}.vert").read_text(encoding="utf-8"),
        fragment_shader=(assets / f"{fragment}.frag").read_text(encoding="utf-8"),
    )


def set_uniforms(program: Any, **values: Any) -> None:
    """Matrices are given as NumPy holds them, row by row."""
    for name, value in values.items():
        program[name].value = tuple(value.T.flat) if isinstance(value, np.ndarray) else value
