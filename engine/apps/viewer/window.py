"""Opens a window with OpenGL 3.3, or says in one line why it cannot."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import moderngl
import pygame

from treadle.base.errors import TreadleError

SIZE = (1100, 720)
_SAMPLES = 4


@contextmanager
def open_window(title: str) -> Iterator[moderngl.Context]:
    try:
        _find_display()
        pygame.font.init()
        pygame.display.set_caption(title)
        yield _open_gl()
    finally:
        pygame.quit()


def _find_display() -> None:
    try:
        pygame.display.init()
    except pygame.error as error:
        raise TreadleError(f"the viewer cannot open the display: {error}") from error
    # SDL falls back to a window that nobody can see.
    if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
        raise TreadleError("the viewer found no display; 'treadle run --out FILE' draws without one")


def _open_gl() -> moderngl.Context:
    try:
        try:
            _set_mode(_SAMPLES)
        except pygame.error:
            _set_mode(0)
        moderngl.init_context()
    except (pygame.error, RuntimeError) as error:
        raise TreadleError(f"the viewer needs OpenGL 3.3: {error}") from error
    return moderngl.get_context()


def _set_mode(samples: int) -> None:
    for attribute, value in (
        (pygame.GL_CONTEXT_MAJOR_VERSION, 3),
        (pygame.GL_CONTEXT_MINOR_VERSION, 3),
        (pygame.GL_CONTEXT_PROFILE_MASK, pygame.GL_CONTEXT_PROFILE_CORE),
        (pygame.GL_DEPTH_SIZE, 24),
        (pygame.GL_MULTISAMPLESAMPLES, samples),
    ):
        pygame.display.gl_set_attribute(attribute, value)
    pygame.display.set_mode(SIZE, pygame.OPENGL | pygame.DOUBLEBUF | pygame.RESIZABLE)
