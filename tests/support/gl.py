"""Runs OpenGL programs with no display, and plays them as a user would."""

import functools
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
from PIL import Image

HEADLESS = {"SDL_VIDEODRIVER": "offscreen", "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
_PROBE = """
from treadle.apps.viewer.window import open_window
with open_window("") as gl: print(gl.info["GL_VENDOR"])
"""


@functools.cache
def _probe():
    return subprocess.run(
        [sys.executable, "-c", _PROBE], env=os.environ | HEADLESS, capture_output=True, text=True, timeout=60
    )


def require_gl():
    """Skips the test unless OpenGL 3.3 works with no display. Returns its vendor."""
    if not (find_spec("pygame") and find_spec("moderngl")):
        pytest.skip("needs pygame-ce and moderngl")
    if "needs OpenGL" in _probe().stderr:
        pytest.skip(_probe().stderr.splitlines()[-1])
    assert _probe().returncode == 0, _probe().stderr
    return _probe().stdout.strip()


class Player:
    """Takes the place of the user and of the clock, so that every frame lasts `milliseconds`."""

    def __init__(self, monkeypatch, milliseconds=33):
        import pygame

        self.pygame, self._monkeypatch = pygame, monkeypatch

        class Clock:
            def tick(self, limit=0):
                return milliseconds

        monkeypatch.setattr(pygame.time, "Clock", Clock)

    def play(self, program, script):
        """Calls `program`, and resumes the generator `script` as each frame is shown. Its end quits.

        Returns whether the script reached its end before the program did.
        """
        flip, finished = self.pygame.display.flip, []

        def show():
            if not finished and next(script, "ended") == "ended":
                finished.append(True)
                self.post(self.pygame.QUIT)
            flip()

        self._monkeypatch.setattr(self.pygame.display, "flip", show)
        program()
        return bool(finished)

    def post(self, kind, **attributes):
        self.pygame.event.post(self.pygame.event.Event(kind, attributes))

    def press(self, name):
        self.post(self.pygame.KEYDOWN, key=self.pygame.key.key_code(name))

    def release(self, name):
        self.post(self.pygame.KEYUP, key=self.pygame.key.key_code(name))

    def drag(self, right, down, buttons=(1, 0, 0)):
        self.post(self.pygame.MOUSEMOTION, pos=(0, 0), rel=(right, down), buttons=buttons)

    def click(self, place):
        self.post(self.pygame.MOUSEBUTTONDOWN, pos=tuple(map(int, place)), button=1)

    def pull_to(self, place):
        self.post(self.pygame.MOUSEMOTION, pos=tuple(map(int, place)), rel=(30, 0), buttons=(1, 0, 0))

    def let_go(self):
        self.post(self.pygame.MOUSEBUTTONUP, pos=(0, 0), button=1)

    def screenshot(self):
        import moderngl

        size = self.pygame.display.get_window_size()
        gl = moderngl.get_context()
        assert gl.error == "GL_NO_ERROR"
        pixels = gl.screen.read((0, 0, *size))
        _ = gl.error  # moderngl causes one when it reads a window
        return Image.frombytes("RGB", size, pixels).transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def frames(count):
    """For a script: `yield from frames(3)` lets three go by."""
    return iter([None] * count)
