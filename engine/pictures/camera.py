"""A fixed three-quarter view that keeps the whole motion in the picture."""

from dataclasses import dataclass

import numpy as np

from treadle.base.hints import Floats
from treadle.geometry.models import unit

BODIES_HEADING, BODIES_TILT = 32, 22  # in degrees: a box shows three faces, each lit differently

_TILT_UPRIGHT, _TILT_LYING = np.radians(14), np.radians(38)
_DISTANCE = 4.5  # in radii of the subject: enough perspective for depth, too little to distort
_FILL = 0.86
_NARROWEST, _WIDEST = 0.85, 1.9


@dataclass(frozen=True, eq=False)
class Camera:
    eye: Floats
    axes: Floats  # rows: right, up, and back towards the viewer
    focal_length: float  # in pixels
    centre: tuple[float, float]  # the pixel that the view axis passes through
    width: int
    height: int

    @classmethod
    def framing(cls, points: Floats, axes: Floats, pixel_count: int) -> "Camera":
        """Fits the camera to `points`. The picture's aspect ratio follows theirs, and its sides are even."""
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = float(np.linalg.norm(points - middle, axis=1).max())
        eye = middle + axes[2] * np.float32(_DISTANCE * radius)
        seen = cls(eye, axes, 1.0, (0.0, 0.0), 0, 0).project(points)[:, :2]
        low, high = seen.min(axis=0), seen.max(axis=0)
        extent = np.maximum(high - low, (high - low).max() / 100)
        aspect = np.clip(1.1 * extent[0] / extent[1], _NARROWEST, _WIDEST)
        size = 2 * np.rint(np.sqrt(pixel_count * np.array([aspect, 1 / aspect])) / 2)
        focal_length = float(_FILL * (size / extent).min())
        x, y = size / 2 - focal_length * (low + high) / 2
        return cls(eye, axes, focal_length, (float(x), float(y)), int(size[0]), int(size[1]))

    def project(self, points: Floats) -> Floats:
        """Each point's x and y in pixels, and the inverse of its depth."""
        right, up, back = self.axes @ (points.reshape(-1, 3) - self.eye).T
        nearness = -1 / back
        x = self.centre[0] + self.focal_length * right * nearness
        y = self.centre[1] - self.focal_length * up * nearness
        return np.stack([x, y, nearness], axis=-1).reshape(points.shape)


def three_quarter_axes(normals: Floats, turn: float) -> Floats:
    """Camera axes `turn` degrees from facing flat cloth, given its area-weighted normals over time."""
    spread = unit(normals).T @ normals
    spread /= max(np.trace(spread), np.finfo(np.float32).tiny)
    # A round cloth, such as a skirt, has no main direction. The bias makes it be seen from +z.
    _, directions = np.linalg.eigh(spread[::2, ::2] + np.diag([0, 0.4 * (1 - spread[1, 1]) + 0.01]))
    x, z = directions[:, 1] * (1 if directions[:, 1] @ (0.5, 1) > 0 else -1)
    heading = np.arctan2(x, z) + np.radians(turn)
    tilt = _TILT_UPRIGHT + (_TILT_LYING - _TILT_UPRIGHT) * spread[1, 1] ** 2
    return view_axes(heading, tilt)


def view_axes(heading: float, tilt: float) -> Floats:
    """Returns the rows right, up and back. The angles are in radians, and a heading of 0 looks from +z."""
    back = np.array([np.sin(heading) * np.cos(tilt), np.sin(tilt), np.cos(heading) * np.cos(tilt)])
    right = np.array([np.cos(heading), 0, -np.sin(heading)])
    return np.array([right, np.cross(back, right), back], np.float32)
