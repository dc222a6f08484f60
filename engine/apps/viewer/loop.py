"""The viewer's loop and its controls."""

from collections.abc import Callable, Hashable, Iterator

import moderngl
import numpy as np
import pygame

from treadle.apps.scenes import FRAME_DT
from treadle.apps.viewer.debugging import KEYS, Debugging
from treadle.apps.viewer.hand import Hand
from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.orbit import Orbit, Pixels
from treadle.apps.viewer.overlay import Overlay
from treadle.apps.viewer.renderer import Renderer
from treadle.apps.viewer.timings import Timings
from treadle.base.hints import Doubles
from treadle.geometry.drawables import Drawables, Role
from treadle.geometry.shapes import Plane
from treadle.pictures.camera import BODIES_HEADING, BODIES_TILT
from treadle.pictures.framing import Lens
from treadle.pictures.shot import Shot
from treadle.pictures.studio import Studio
from treadle.pictures.view import PIXELS
from treadle.world import World

HELP = (
    "Drag: pull a thing, or orbit    Shift-drag: orbit    Right-drag: pan    Wheel: zoom    "
    "Z: go to the pointer    C: recentre\n"
    "Space: pause    N: one step    R: reset    W: wind    F: wireframe    G: batch in a grid    "
    "X: cut away    H: help    Esc: quit"
)
WIND_SPEEDS = (0.0, 3.0, 8.0)  # m/s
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
        self._wind, self._pointer = 0, (0, 0)
        self._hand: Hand | None = None
        self._renderer, self._debugging = Renderer(gl), Debugging()
        self._populate()
        self._arrange(spread=None)
        self._renderer.cuts_away = _is_indoors(world._runtime.drawables())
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
        dt = min(FRAME_DT if self._step_wanted else 0.0 if self._paused else elapsed, self._world.max_dt)
        self._step_wanted = False
        with self._timings.of("upload"):
            self._upload()
            marks = self._debugging.geometry(self._world, self._layout, self._orbit)
        with self._timings.of("simulate"):
            self._pull(dt)
            frame = self._world.simulate(dt) if dt else None
        with self._timings.of("draw"):
            self._renderer.marks.update(marks + ([(self._hand.line(), np.zeros(3))] if self._hand else []))
            self._draw()
        with self._timings.of("wait"):
            if frame:
                frame.wait()
        self._seconds += dt
        self._timings.end_frame()

    def _upload(self) -> None:
        drawn = self._world._runtime.drawables(live=True)
        self._layout.follow(drawn)
        self._renderer.scene.update(drawn, self._layout)
        self._is_empty = not any(drawn)

    def _pull(self, dt: float) -> None:
        if hand := self._hand:
            hand.target = self._orbit.point_under(self._pointer, _window_size(), hand.start)
            if dt and not hand.pull(self._layout, dt):
                self._let_go()

    def _draw(self) -> None:
        size = _window_size()
        self._renderer.draw(self._layout, self._orbit, size, self._wireframe)
        path = "straight to OpenGL" if self._renderer.scene.meshes.direct else "uploaded from the host"
        notes = [
            f"{self._world.device}, {path}",
            f"{'paused' if self._paused else 'running'} at {self._seconds:.1f} s",
            f"added wind {WIND_SPEEDS[self._wind]:g} m/s",
            "nothing to draw" * self._is_empty,
            f"showing {', '.join(self._debugging.kinds)}" * bool(self._debugging.kinds),
            f"holding {self._hand.name}" if self._hand else "",
        ]
        self._status.draw(f"{';  '.join(filter(None, notes))}\n{self._timings.summary}", size)
        if self._shows_help:
            self._help.draw(f"{HELP}\n{self._debugging.legend()}", size)
        pygame.display.flip()

    def _handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self._running = False
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            self._orbit.zoom(event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._let_go()
            self._pointer = event.pos
            if not pygame.key.get_mods() & pygame.KMOD_SHIFT:
                self._hand = Hand.take(self._world, self._layout, self._seen())
        elif _ends_a_drag(event):
            self._let_go()
        elif event.type == pygame.MOUSEMOTION:
            self._pointer = event.pos
            if any(event.buttons) and not self._hand:
                drag = self._orbit.turn if event.buttons[0] else self._orbit.pan
                drag(*np.divide(event.rel, _window_size()[1]))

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
                self._let_go()
                self._world.clear()
                self._world.wind = self._own_wind
                self._populate()
                if self._wind:
                    self._blow()
            case pygame.K_w:
                self._wind = (self._wind + 1) % len(WIND_SPEEDS)
                self._blow()
            case pygame.K_f:
                self._wireframe = not self._wireframe
            case pygame.K_g if self._layout.can_spread:
                self._arrange(spread=self._layout.copies == 1)
            case pygame.K_x:
                self._renderer.cuts_away = not self._renderer.cuts_away
            case pygame.K_z:
                if not self._hand and (seen := next(self._seen(), None)):
                    self._orbit.look_at(seen[2])
            case pygame.K_c:
                self._recentre()
            case pygame.K_h:
                self._shows_help = not self._shows_help
            case _ if kind := KEYS.get(pygame.key.name(key)):
                self._debugging.toggle(kind)

    def _seen(self) -> Iterator[tuple[Hashable, int, Doubles]]:
        self._upload()  # the frame that was drawn is one behind the world
        return self._renderer.pick(self._orbit, _window_size(), self._pointer)

    def _let_go(self) -> None:
        if self._hand:
            self._hand.release()
        self._hand = None

    def _populate(self) -> None:
        self._build(self._world)
        instances = self._world._runtime.drawables(live=True).instances
        self._renderer.scene.first_id = min((int(each.ids.min()) for each in instances), default=0)
        self._own_wind, self._drags = self._world.wind, [added.drag for added in self._world.cloths]
        self._seconds = 0.0

    def _arrange(self, spread: bool | None) -> None:
        self._let_go()
        self._layout = Layout(self._world._runtime.drawables(), self._world.cloths, spread)
        self._recentre()

    def _recentre(self) -> None:
        layout = self._layout
        heading = _HEADING_TO_BACK if layout.is_worn else _HEADING
        tilt = _TILT_OVER_COPIES if layout.copies > 1 else _TILT
        if self._world.bodies:
            heading, tilt = BODIES_HEADING, BODIES_TILT
        self._orbit = Orbit(layout.bounds, heading, tilt, layout.reach)
        self._orbit.distance = min(self._orbit.distance, _FARTHEST_START * layout.size)

    def _blow(self) -> None:
        """Adds a wind from the left of the view. Cloth with no drag gets some, or it would not move."""
        speed = WIND_SPEEDS[self._wind]
        self._world.wind = self._own_wind + speed * self._orbit.axes()[0]
        for added, drag in zip(self._world.cloths, self._drags, strict=True):
            added.drag = np.where(drag, drag, 1.0 if speed else 0.0)


def _is_indoors(drawn: Drawables) -> bool:
    """Whether static bodies would hide most of what moves."""
    solids = (each for each in drawn.instances if not isinstance(each.shape, Plane))
    return any(each.role is Role.STATIC for each in solids) and Studio([Shot(drawn)], Lens(PIXELS)).cuts_away


def _ends_a_drag(event: pygame.event.Event) -> bool:
    """Once the window has lost the focus, the button may come up unseen."""
    is_up = event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT
    return bool(is_up or event.type == pygame.WINDOWFOCUSLOST)


def _window_size() -> Pixels:
    width, height = pygame.display.get_window_size()
    return max(width, 1), max(height, 1)
