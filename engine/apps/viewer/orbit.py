"""A camera that turns about a point."""

import math

import numpy as np

from treadle.base.hints import Doubles, Floats, Reals
from treadle.pictures.camera import view_axes

Pixels = tuple[int, int]

_HALF_VIEW = math.radians(17)
_STEEPEST = math.radians(89)
_TURN_PER_HEIGHT = math.pi  # for a drag across the window's height
_ZOOM_PER_NOTCH = 0.88
_NEAREST, _FARTHEST = 1e-4, 20.0  # as multiples of the starting distance


class Orbit:
    def __init__(self, bounds: Reals, heading: float, tilt: float, reach: float) -> None:
        """Holds the (2, 3) box `bounds` in view, in a level of the size `reach`.

        Angles are in degrees, and a heading of 0 looks from +z.
        """
        self.target = bounds.mean(axis=0, dtype=np.float64)
        radius = float(np.linalg.norm(bounds[1] - bounds[0])) / 2
        self.distance = 1.1 * radius / math.sin(_HALF_VIEW)
        self._radius = max(radius, reach)
        self._limits = _NEAREST * self.distance, max(_FARTHEST * self.distance, 4 * reach)
        self._heading, self._tilt = math.radians(heading), math.radians(tilt)

    def turn(self, right: float, down: float) -> None:
        """Orbits for a mouse drag, which is measured in window heights."""
        self._heading -= _TURN_PER_HEIGHT * right
        self._tilt = min(max(self._tilt + _TURN_PER_HEIGHT * down, -_STEEPEST), _STEEPEST)

    def pan(self, right: float, down: float) -> None:
        """Pans for a mouse drag in window heights. Points at the target's depth stay under the pointer."""
        self.target += 2 * self.distance * math.tan(_HALF_VIEW) * np.array([-right, down, 0]) @ self.axes()

    def zoom(self, notches: float) -> None:
        self.distance = float(np.clip(self.distance * _ZOOM_PER_NOTCH**notches, *self._limits))

    def look_at(self, point: Doubles) -> None:
        """Turns about `point` from now on, and goes half the way to it."""
        self.distance = float(np.clip(np.linalg.norm(point - self.eye()) / 2, *self._limits))
        self.target = point.copy()

    def pixel(self, size: Pixels) -> float:
        """The width of one at a distance of 1."""
        return 2 * math.tan(_HALF_VIEW) / min(size)

    def point_under(self, pointer: Pixels, size: Pixels, level_with: Doubles) -> Doubles:
        """The point at the pointer that is as deep in the view as `level_with`."""
        right, down = (np.add(pointer, 0.5) - np.divide(size, 2)) * self.pixel(size)
        axes, eye = self.axes(), self.eye()
        return np.asarray(eye + ((eye - level_with) @ axes[2]) * (np.array([right, -down, -1]) @ axes))

    def axes(self) -> Floats:
        return view_axes(self._heading, self._tilt)

    def eye(self) -> Floats:
        eye: Floats = (self.target + self.distance * self.axes()[2]).astype(np.float32)
        return eye

    def matrix(self, aspect: float) -> Floats:
        """The matrix from the scene to clip space, for column vectors."""
        axes, focal = self.axes(), min(aspect, 1) / math.tan(_HALF_VIEW)
        near, far = self.distance / 50, 10 * (self.distance + self._radius)
        view = np.vstack([np.c_[axes, -axes @ self.eye()], (0, 0, 0, 1)])
        projection = np.diag([focal / aspect, focal, (near + far) / (near - far), 0])
        projection[2, 3], projection[3, 2] = 2 * near * far / (near - far), -1
        return np.asarray(projection @ view, np.float32)
