"""A perspective camera, and the three-quarter views that it takes by default."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treadle.base.hints import Array, Floats, Mask
from treadle.geometry.models import unit

BODIES_HEADING, BODIES_TILT = 32, 22  # in degrees: a box shows three faces, each lit differently

_TILT_UPRIGHT, _TILT_LYING = np.radians(14), np.radians(38)
_DISTANCE = 4.5  # in radii of the subject: enough perspective for depth, too little to distort
_FILL = 0.86
_NARROWEST, _WIDEST = 0.85, 1.9
_ASPECT, _FIELD_OF_VIEW = 4 / 3, np.radians(50)  # for an eye that is given
_MARGIN = 0.15  # of the picture: what is just outside it may cast a shadow into it


@dataclass(frozen=True, eq=False)
class Camera:
    eye: Floats
    axes: Floats  # rows: right, up, and back towards the viewer
    focal_length: float  # in pixels
    centre: tuple[float, float]  # the pixel that the view axis passes through
    width: int
    height: int

    @classmethod
    def framing(
        cls, points: Floats, axes: Floats, pixel_count: int, wanted: tuple[int, int] | None
    ) -> "Camera":
        """Fits the camera to `points`. With no size `wanted`, the picture's aspect ratio follows theirs."""
        if not np.ptp(points, axis=0).any():
            points = points[0] + np.vstack([axes, -axes])
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = float(np.linalg.norm(points - middle, axis=1).max())
        eye = middle + axes[2] * np.float32(_DISTANCE * radius)
        seen = cls(eye, axes, 1.0, (0.0, 0.0), 0, 0).project(points)[:, :2]
        low, high = seen.min(axis=0), seen.max(axis=0)
        extent = np.maximum(high - low, (high - low).max() / 100)
        aspect = np.clip(1.1 * extent[0] / extent[1], _NARROWEST, _WIDEST)
        size = np.array(wanted or _size_of(pixel_count, aspect))
        focal_length = float(_FILL * (size / extent).min())
        x, y = size / 2 - focal_length * (low + high) / 2
        return cls(eye, axes, focal_length, (float(x), float(y)), int(size[0]), int(size[1]))

    @classmethod
    def looking(
        cls, eye: Floats, pixel_count: int, wanted: tuple[int, int] | None, radius: float | None
    ) -> "Camera":
        """At the origin. It zooms to show `radius` around that, if there is one."""
        x, y, z = eye.astype(float)
        width, height = wanted or _size_of(pixel_count, _ASPECT)
        zoom = max(float(np.linalg.norm(eye)) / radius, 1) if radius else 1 / np.tan(_FIELD_OF_VIEW / 2)
        axes = view_axes(np.arctan2(x, z), np.arctan2(y, np.hypot(x, z)))
        return cls(eye, axes, float(zoom * min(width, height) / 2), (width / 2, height / 2), width, height)

    @property
    def near(self) -> float:
        """The least depth that is drawn."""
        return 0.01 * (float(np.linalg.norm(self.eye)) or 1)

    def scaled(self, factor: float) -> "Camera":
        width, height = (max(1, round(factor * each)) for each in (self.width, self.height))
        centre = self.centre[0] * width / self.width, self.centre[1] * height / self.height
        return replace(
            self, focal_length=self.focal_length * factor, centre=centre, width=width, height=height
        )

    def sees(self, centres: Array, radii: Array) -> Mask:
        """Whether each ball may be in the picture."""
        return np.asarray(((centres - self.eye) @ self._walls.T <= radii[:, None]).all(axis=1))

    def may_show(self, points: Floats, triangles: Array) -> Mask:
        """Whether each triangle is finite, and not wholly beyond one side of the picture."""
        with np.errstate(invalid="ignore", over="ignore"):
            beyond = self._walls @ (points - self.eye).T
        codes = (~np.isfinite(beyond[0])).astype(np.uint8) << 4
        for bit, each in enumerate(beyond):
            codes |= (each > 0).astype(np.uint8) << bit
        a, b, c = codes[triangles.T]
        return np.asarray((a & b & c == 0) & ((a | b | c) < 16))

    @cached_property
    def _walls(self) -> Floats:
        """The outward normals of the four planes through the eye and the picture's edges."""
        (x, y), focal, margin = self.centre, self.focal_length, _MARGIN * max(self.width, self.height)
        reaches = np.array([x, self.width - x, y, self.height - y]) + margin
        normals = np.c_[[-focal, focal, 0, 0], [0, 0, focal, -focal], reaches]
        return unit((normals @ self.axes).astype(np.float32))

    def project_clipped(
        self, corners: Floats, values: Floats, near: Floats | None = None
    ) -> tuple[Floats, Floats, Array]:
        """The parts of triangles that are deeper than `near`: projected, with their values and sources."""
        ahead = ((self.eye - corners.reshape(-1, 3)) @ self.axes[2]).reshape(-1, 3)
        ahead -= self.near if near is None else near[:, None]
        if (ahead > 0).all():
            return self.project(corners), values, np.arange(len(corners))
        parts, sources = _clipped(np.dstack([corners, values]).astype(float), ahead)
        return self.project(parts[..., :3]), parts[..., 3], sources

    def unproject(self, pixels: Array, nearness: Floats) -> Floats:
        """The points that flat indices of pixels show."""
        y, x = np.divmod(pixels, self.width)
        rays = np.c_[x + 0.5 - self.centre[0], self.centre[1] - y - 0.5, np.full(len(x), -self.focal_length)]
        return np.asarray(self.eye + rays / (self.focal_length * nearness[:, None]) @ self.axes, np.float32)

    def project(self, points: Floats) -> Floats:
        """Each point's x and y in pixels, and the inverse of its depth."""
        right, up, back = self.axes @ (points.reshape(-1, 3) - self.eye).T
        nearness = -1 / back
        x = self.centre[0] + self.focal_length * right * nearness
        y = self.centre[1] - self.focal_length * up * nearness
        return np.stack([x, y, nearness], axis=-1).reshape(points.shape)


def _size_of(pixel_count: int, aspect: float) -> tuple[int, int]:
    """Its sides are even."""
    width, height = 2 * np.rint(np.sqrt(pixel_count * np.array([aspect, 1 / aspect])) / 2)
    return int(width), int(height)


def _clipped(corners: Array, heights: Array) -> tuple[Array, Array]:
    """The parts of triangles whose heights are positive, and the triangle that each is of."""
    counts = np.count_nonzero(heights > 0, axis=1)
    whole, cut = np.flatnonzero(counts == 3), np.flatnonzero(counts % 3)
    is_tip = counts[cut] == 1
    alone = ((heights[cut] > 0) == is_tip[:, None]).argmax(axis=1)
    order = cut[:, None], (alone[:, None] + np.arange(3)) % 3
    (a, b, c), (ha, hb, hc) = corners[order].swapaxes(0, 1), heights[order].T[..., None].astype(float)
    ab, ac = a + (b - a) * (ha / (ha - hb)), a + (c - a) * (ha / (ha - hc))
    parts = [
        np.stack(each, axis=1)[kept]
        for each, kept in (((a, ab, ac), is_tip), ((ab, b, c), ~is_tip), ((ab, c, ac), ~is_tip))
    ]
    return np.concatenate([corners[whole], *parts]), np.concatenate(
        [whole, cut[is_tip], cut[~is_tip], cut[~is_tip]]
    )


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
