"""The viewer's loop and its controls."""

from collections.abc import Callable

import moderngl
import numpy as np
import pygame

from treadle.apps.scenes import FRAME_DT
from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.orbit import Orbit
from treadle.apps.viewer.overlay import Overlay
from treadle.apps.viewer.renderer import Renderer
from treadle.apps.viewer.timings import Timings
from treadle.pictures.camera import BODIES_HEADING, BODIES_TILT
from treadle.pictures.staging import Scenery
from treadle.world import World

HELP = (
    "Drag: orbit    Right-drag: pan    Wheel: zoom    C: recentre    H: help    Esc: quit\n"
    "Space: pause    N: one step    R: reset    W: wind    F: wireframe"
)
WIND_SPEEDS = (0.0, 3.0, 8.0)  # m/s
MOST_COPIES = 1024
_MOST_FRAMES_A_SECOND = 120
_LONGEST_STEP = 2 * FRAME_DT  # a heavy scene slows down, rather than taking ever longer steps
_FARTHEST_START = 16  # in sizes of one copy: from farther off, the cloths are too small to see
_HEADING, _HEADING_TO_BACK, _TILT, _TILT_OVER_COPIES = 42, 118, 14, 30  # in degrees


class Viewer:
    """Shows what `build` adds to the world, until the window is closed."""

    def __init__(self, gl: moderngl.Context, world: World, build: Callable[[World], object]) -> None:
        self._world, self._build = world, build
        self._running = self._shows_help = True
        self._paused = self._wireframe = self._step_wanted = False
        self._wind = 0
        self._populate()
        self._layout = Layout(world.cloths, self._scenery)
        self._recentre()
        self._renderer = Renderer(gl, world, self._scenery, self._layout)
        self._status, self._help = Overlay(gl, at_top=True), Overlay(gl, at_top=False)
        self._timings = Timings()

    def run(self) -> None:
        clock = pygame.time.Clock()
        try:
            while self._running:
                self._frame(min(clock.tick(_MOST_FRAMES_A_SECOND) / 1000, _LONGEST_STEP))
                for event in pygame.event.get():
                    self._handle(event)
        finally:
            self._renderer.close()

    def _frame(self, elapsed: float) -> None:
        """Draws the last frame while the next is simulated."""
        dt = FRAME_DT if self._step_wanted else 0.0 if self._paused else elapsed
        self._step_wanted = False
        with self._timings.of("upload"):
            self._renderer.update(self._world, self._scenery)
        with self._timings.of("simulate"):
            frame = self._world.simulate(dt) if dt else None
        with self._timings.of("draw"):
            self._draw()
        with self._timings.of("wait"):
            if frame:
                frame.wait()
        self._seconds += dt
        self._timings.end_frame()

    def _draw(self) -> None:
        width, height = pygame.display.get_window_size()
        size = max(width, 1), max(height, 1)
        self._renderer.draw(self._orbit, size, self._wireframe)
        path = "straight to OpenGL" if self._renderer.direct else "uploaded from the host"
        state = "paused" if self._paused else "running"
        self._status.draw(
            f"{self._world.device}, {path};  {state} at {self._seconds:.1f} s;  "
            f"added wind {WIND_SPEEDS[self._wind]:g} m/s\n{self._timings.summary}",
            size,
        )
        if self._shows_help:
            self._help.draw(HELP, size)
        pygame.display.flip()

    def _handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self._running = False
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            self._orbit.zoom(event.y)
        elif event.type == pygame.MOUSEMOTION and any(event.buttons):
            drag = self._orbit.turn if event.buttons[0] else self._orbit.pan
            drag(*np.divide(event.rel, max(pygame.display.get_window_size()[1], 1)))

    def _press(self, key: int) -> None:
        match key:
            case pygame.K_ESCAPE | pygame.K_q:
                self._running = False
            case pygame.K_SPACE:
                self._paused = not self._paused
            case pygame.K_n:
                self._paused = self._step_wanted = True
            case pygame.K_r:
                # Building again also rewinds a scene's animation, which `reset()` would not.
                self._world.clear()
                self._populate()
                self._blow()
            case pygame.K_w:
                self._wind = (self._wind + 1) % len(WIND_SPEEDS)
                self._blow()
            case pygame.K_f:
                self._wireframe = not self._wireframe
            case pygame.K_c:
                self._recentre()
            case pygame.K_h:
                self._shows_help = not self._shows_help

    def _populate(self) -> None:
        self._build(self._world)
        self._scenery = Scenery(self._world.cloths, MOST_COPIES, self._world.bodies, self._world.characters)
        self._drags = [added.drag for added in self._world.cloths]
        self._seconds = 0.0

    def _recentre(self) -> None:
        heading = _HEADING_TO_BACK if self._scenery.is_worn else _HEADING
        tilt = _TILT_OVER_COPIES if self._scenery.copies > 1 else _TILT
        if self._world.bodies:
            heading, tilt = BODIES_HEADING, BODIES_TILT
        self._orbit = Orbit(self._layout.bounds, heading, tilt)
        self._orbit.distance = min(self._orbit.distance, _FARTHEST_START * self._layout.size)

    def _blow(self) -> None:
        """Sets a wind from the left of the view. Cloth with no drag gets some, or it would not move."""
        speed = WIND_SPEEDS[self._wind]
        self._world.wind = speed * self._orbit.axes()[0]
        for added, drag in zip(self._world.cloths, self._drags, strict=True):
            added.drag = np.where(drag, drag, 1.0 if speed else 0.0)
