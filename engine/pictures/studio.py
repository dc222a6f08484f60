"""Stages a run of shots under one camera and one light, and draws them with Matplotlib's Agg renderer."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from treadle.errors import TreadleError
from treadle.pictures.camera import Camera, three_quarter_axes
from treadle.pictures.colours import Material, paint
from treadle.pictures.shot import Floats, Indices, Shot, unit
from treadle.pictures.surfaces import capsule_surfaces, corner_normals, face_normals, subdivided

_SUPERSAMPLING = 2
_POSES_FOR_CAMERA = 12
_TURN, _TURN_TO_COLLIDERS = 42, 66  # degrees: a collider is often behind the cloth
_FLOOR_GAP = 0.1  # in radii of the subject
_LEAST_TRIANGLES = 3000  # light and depth order are per corner and per triangle, so these must be small

# In the camera's axes, so that every subject is lit alike. Light from the side makes hanging folds read.
_KEY = unit(np.array([-0.62, 0.55, 0.56], np.float32))
_FILL = unit(np.array([0.8, 0.05, 0.45], np.float32))
_HIGHLIGHT = unit(_KEY + np.array([0, 0, 1], np.float32))

_SHADOW_SLANT = np.array([0.12, 0, -0.25], np.float32)  # across the floor, for each unit of height
_SHADOW_SHRINK = 8
_SHADOW_DEPTH = 0.4


class Studio:
    """Works around the subject's centre and in units of its size, so that every scale looks the same."""

    def __init__(
        self, shots: Sequence[Shot], triangles: Indices, pixel_count: int, floor: float | None
    ) -> None:
        """`floor` is the height of the scene's own. Without one, the shadow falls just below the subject."""
        if not all(np.isfinite(shot.positions).all() for shot in shots):
            raise TreadleError("cannot draw the cloth: some of its positions are not finite")
        count, vertex_count, _ = shots[0].positions.shape
        self._triangles = np.concatenate([triangles + index * vertex_count for index in range(count)])

        used = np.unique(triangles)
        outline = np.concatenate([_outline(shot, used) for shot in shots], axis=1)
        low, high = outline.min(axis=(0, 1)), outline.max(axis=(0, 1))
        self._scale = np.float32(2 / np.linalg.norm((high - low).astype(np.float64)))
        poses = shots[:: -max(1, len(shots) // _POSES_FOR_CAMERA)]
        corners = np.concatenate([shot.positions[0][triangles] for shot in poses]) * self._scale
        axes = three_quarter_axes(
            face_normals(corners), _TURN_TO_COLLIDERS if shots[0].capsules.size else _TURN
        )
        self._shifts = _side_by_side(count, (high - low) * self._scale, axes) - (low + high) / 2 * self._scale

        points = self._place(outline).reshape(-1, 3)
        below = points[:, 1].min() - _FLOOR_GAP
        self._floor = float(below if floor is None else floor * self._scale + self._shifts[0, 1])
        footprint = self._place(_outline(shots[-1], used)).reshape(-1, 3)
        footprint[:, 1] = self._floor
        self._camera = Camera.framing(np.vstack([points, footprint]), axes, pixel_count * _SUPERSAMPLING**2)

    def draw(self, shot: Shot) -> Image.Image:
        positions = self._place(shot.positions).reshape(-1, 3)
        corners, normals = positions[self._triangles], corner_normals(positions, self._triangles)
        capsules = shot.capsules * self._scale
        capsules[..., :3] += self._shifts[:, None, None]
        colliders = capsule_surfaces(capsules.reshape(-1, 2, 4))

        picture = self._backdrop(np.concatenate([corners, colliders[0]]))
        while len(corners) < _LEAST_TRIANGLES:
            corners, normals = subdivided(corners), unit(subdivided(normals))
        subject = self._subject(corners, normals, colliders).reduce(_SUPERSAMPLING)
        return Image.alpha_composite(picture, subject).convert("RGB")

    def _place(self, points: Floats) -> Floats:
        placed: Floats = points * self._scale + self._shifts[:, None]
        return placed

    def _subject(
        self, corners: Floats, normals: Floats, colliders: tuple[Floats, Floats, Floats]
    ) -> Image.Image:
        camera, is_cloth = self._camera, np.arange(len(corners) + len(colliders[0])) < len(corners)
        # Agg has no depth buffer. Cloth is outside every collider, so wherever it overlaps one it is in
        # front of the collider's axis or behind it: sorting the surface by its axis keeps contact clean.
        nearness = camera.project(np.concatenate([corners, colliders[2]]))[..., 2].mean(axis=1)
        corners, normals = np.concatenate([corners, colliders[0]]), np.concatenate([normals, colliders[1]])
        shows_back = np.einsum("ij,ij->i", face_normals(corners), camera.eye - corners[:, 0]) <= 0
        materials = np.where(is_cloth, np.where(shows_back, Material.BACK, Material.FRONT), Material.COLLIDER)
        facing = np.where(shows_back[:, None, None], -normals, normals) @ camera.axes.T
        colours = paint(materials[:, None], _brightness(facing, glossy=~is_cloth[:, None]))

        order = np.argsort(nearness, kind="stable")
        order = order[(is_cloth | ~shows_back)[order]]
        return self._fill(corners[order], colours[order], 1)

    def _backdrop(self, corners: Floats) -> Image.Image:
        """A vignette, with a soft shadow that fades as the subject leaves the floor."""
        camera = self._camera
        heights = np.maximum(corners[..., 1] - self._floor, 0)
        right = camera.axes[0]
        slant = _SHADOW_SLANT[0] * right + _SHADOW_SLANT[2] * np.cross(right, (0, 1, 0)) - (0, 1, 0)
        darkness = np.full((*heights.shape, 4), 255, np.uint8)
        darkness[..., :3] = 255 / (1 + heights[..., None])
        order = np.argsort(-heights.mean(axis=1))
        cast = self._fill((corners + heights[..., None] * slant)[order], darkness[order], _SHADOW_SHRINK)

        size = camera.width // _SUPERSAMPLING, camera.height // _SUPERSAMPLING
        shadow = Image.alpha_composite(Image.new("RGBA", cast.size, "black"), cast).convert("L")
        shadow = shadow.resize(size, Image.Resampling.BILINEAR).filter(
            ImageFilter.GaussianBlur(max(size) / 60)
        )
        x, y = np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1])[:, None]
        lit = 0.975 - 0.3 * ((x - 0.45) ** 2 + (y - 0.55) ** 2) - np.asarray(shadow) * (_SHADOW_DEPTH / 255)
        return Image.fromarray(paint(Material.BACKDROP, lit.astype(np.float32)))

    def _fill(self, corners: Floats, colours: NDArray[np.uint8], shrink: int) -> Image.Image:
        """Smoothly coloured triangles on a clear ground, each over those before it."""
        camera = self._camera
        width, height = camera.width // shrink, camera.height // shrink
        renderer = RendererAgg(width, height, 72)  # type: ignore[no-untyped-call]
        upright = Affine2D().scale(width / camera.width, -height / camera.height).translate(0, height)
        places = camera.project(corners)[..., :2].astype(np.float64)
        renderer.draw_gouraud_triangles(renderer.new_gc(), places, colours / 255, upright)
        return Image.fromarray(np.array(renderer.buffer_rgba()))  # type: ignore[no-untyped-call]


def _brightness(normals: Floats, glossy: NDArray[np.bool_]) -> Floats:
    """From 0 to 1, for unit normals in the camera's axes."""
    key, fill, highlight = (np.maximum(normals @ light, 0) for light in (_KEY, _FILL, _HIGHLIGHT))
    ambient = 0.2 + 0.07 * normals[..., 1] + 0.13 * fill + 0.12 * (1 - np.abs(normals[..., 2])) ** 3
    sheen = np.exp((highlight - 1) * (14 + 30 * glossy)) * (0.13 + 0.15 * glossy)
    total: Floats = ambient + 0.47 * key + sheen
    return total


def _outline(shot: Shot, used: Indices) -> Floats:
    """(cloths, k, 3) points that reach as far as the cloths and their colliders do, in 26 directions."""
    directions = unit(np.indices((3, 3, 3), np.float32).reshape(3, -1).T - 1)
    balls = shot.capsules.reshape(len(shot.capsules), -1, 1, 4)
    rims = (balls[..., :3] + balls[..., 3:] * directions).reshape(len(balls), -1, 3)
    points = np.concatenate([shot.positions[:, used], rims], axis=1)
    farthest = (directions @ points.transpose(0, 2, 1)).argmax(axis=2)
    return np.take_along_axis(points, farthest[..., None], axis=1)


def _side_by_side(count: int, size: Floats, camera_axes: Floats) -> Floats:
    """Offsets that stand `count` subjects of one size in a row across the view."""
    right = camera_axes[0]
    pitch = 0.85 * np.abs(right) @ size
    return np.outer((np.arange(count) - (count - 1) / 2) * pitch, right).astype(np.float32)
