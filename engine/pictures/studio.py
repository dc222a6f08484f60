"""Draws a sequence of shots with one camera and one set of lights."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from PIL import Image, ImageFilter

from treadle.base.errors import TreadleError
from treadle.base.hints import Floats, Mask
from treadle.geometry.models import capsule_surfaces, face_normals, unit
from treadle.pictures.camera import BODIES_HEADING, BODIES_TILT, Camera, three_quarter_axes, view_axes
from treadle.pictures.colours import CLOTH_SIDES, Material, paint
from treadle.pictures.raster import rasterize
from treadle.pictures.shot import DIRECTIONS, Indices, Instances, Mesh, Shot, extremes
from treadle.pictures.surfaces import corner_normals, subdivided

_SUPERSAMPLING = 2
_POSES_FOR_CAMERA = 12
# Camera headings in degrees. The larger ones show a collider behind the cloth, or a character's cape.
_TURN, _TURN_TO_COLLIDERS, _TURN_TO_BACK = 42, 66, 118
_AXES_FOR_BODIES = view_axes(np.radians(BODIES_HEADING), np.radians(BODIES_TILT))
_BULKY = 0.05  # in radii of the subject, as are the next two
_FLOOR_GAP = 0.1
_CAPSULE_INSET = 0.003  # flat triangles cut into a round collider that their corners only touch
_UNSEEN = -1  # the material of a side that is not drawn
_LEAST_TRIANGLES = 3000  # light is per corner, so triangles must be small

# Light directions, in the camera's axes so that every subject is lit alike. Side light shows folds.
_KEY = unit(np.array([-0.62, 0.55, 0.56], np.float32))
_FILL = unit(np.array([0.8, 0.05, 0.45], np.float32))
_HIGHLIGHT = unit(_KEY + np.array([0, 0, 1], np.float32))

_SHADOW_SLANT = np.array([0.12, 0, -0.25], np.float32)  # across the floor, for each unit of height
_SHADOW_SHRINK = 8
_SHADOW_DEPTH = 0.4
_SHARPNESS, _SHARPNESS_FOR_BODIES = 60, 170  # picture size / blur radius; small bodies need sharper shadows


class Studio:
    """Draws shots. Lengths are relative to the subject's centre and size, so every scale looks the same."""

    def __init__(
        self, shots: Sequence[Shot], pixel_count: int, floor: float | None, *, from_behind: bool = False
    ) -> None:
        """`floor` is the height of the scene's floor. If None, the shadow falls just below the subject."""
        if not all(np.isfinite(cloth.positions).all() for shot in shots for cloth in shot.cloths):
            raise TreadleError("cannot draw the cloth: some of its positions are not finite")
        outline = np.concatenate([_outline(shot) for shot in shots], axis=1)
        low, high = outline.min(axis=(0, 1)), outline.max(axis=(0, 1))
        self._scale = np.float32(2 / np.linalg.norm((high - low).astype(np.float64)))
        axes = _AXES_FOR_BODIES if shots[0].bodies else self._facing_cloth(shots, from_behind)
        self._sharpness = _SHARPNESS_FOR_BODIES if shots[0].bodies else _SHARPNESS
        row = _side_by_side(len(outline), (high - low) * self._scale, axes)
        self._shifts = row - (low + high) / 2 * self._scale

        points = self._place(outline).reshape(-1, 3)
        below = points[:, 1].min() - _FLOOR_GAP
        self._floor = float(below if floor is None else floor * self._scale + self._shifts[0, 1])
        footprint = self._place(_outline(shots[-1])).reshape(-1, 3)
        footprint[:, 1] = self._floor
        self._camera = Camera.framing(np.vstack([points, footprint]), axes, pixel_count * _SUPERSAMPLING**2)

    def draw(self, shot: Shot) -> Image.Image:
        capsules = shot.capsules * self._scale
        capsules[..., :3] += self._shifts[:, None, None]
        capsules[..., 3] -= np.minimum(_CAPSULE_INSET, capsules[..., 3] / 2)
        colliders = [capsule_surfaces(capsules.reshape(-1, 2, 4)), *map(self._surface, shot.solids)]
        surfaces = [*colliders, *map(self._surface, shot.cloths)]
        cloth_sides = cycle(CLOTH_SIDES)
        sides = [(Material.COLLIDER,) * 2] * len(colliders) + [next(cloth_sides) for _ in shot.cloths]

        parts = [
            (corners, normals, np.tile(pair, (len(corners), 1)))
            for (corners, normals), pair in zip(surfaces, sides, strict=True)
        ]
        parts += map(self._bodies, shot.bodies)
        corners, normals, materials = (np.concatenate(each) for each in zip(*parts, strict=True))
        subject = self._subject(corners, normals, materials)
        return Image.alpha_composite(self._backdrop(corners), subject.reduce(_SUPERSAMPLING)).convert("RGB")

    def _facing_cloth(self, shots: Sequence[Shot], from_behind: bool) -> Floats:
        poses = shots[:: -max(1, len(shots) // _POSES_FOR_CAMERA)]
        cloths = [cloth for shot in poses for cloth in shot.cloths]
        corners = np.concatenate([cloth.positions[0][cloth.triangles] for cloth in cloths])
        bulky = (shots[0].capsules[..., 3] * self._scale > _BULKY).any()
        turn = _TURN_TO_BACK if from_behind else _TURN_TO_COLLIDERS if bulky else _TURN
        return three_quarter_axes(face_normals(corners * self._scale), turn)

    def _bodies(self, bodies: Instances) -> tuple[Floats, Floats, Indices]:
        """Returns the corners, corner normals, and front and back materials of the bodies' triangles."""
        corners = bodies.placed(bodies.model.corners) * self._scale + self._shifts[0]
        fronts = bodies.materials.repeat(len(bodies.model.corners))
        sides = np.c_[fronts, np.full_like(fronts, _UNSEEN)]
        return corners.reshape(-1, 3, 3), bodies.turned(bodies.model.normals).reshape(-1, 3, 3), sides

    def _place(self, points: Floats) -> Floats:
        placed: Floats = points * self._scale + self._shifts[:, None]
        return placed

    def _surface(self, mesh: Mesh) -> tuple[Floats, Floats]:
        """Returns the corners and the corner normals of all copies of a mesh."""
        copies = self._place(mesh.positions)
        corners = copies[:, mesh.triangles].reshape(-1, 3, 3)
        if mesh.normals is None:
            normals = np.concatenate([corner_normals(copy, mesh.triangles) for copy in copies])
        else:
            normals = mesh.normals[:, mesh.triangles].reshape(-1, 3, 3)
        while len(corners) < _LEAST_TRIANGLES:
            corners, normals = subdivided(corners), unit(subdivided(normals))
        return corners, normals

    def _subject(self, corners: Floats, normals: Floats, sides: Indices) -> Image.Image:
        """Draws lit triangles on a transparent image. `sides` has each one's front and back materials."""
        camera = self._camera
        shows_back = np.einsum("ij,ij->i", face_normals(corners), camera.eye - corners[:, 0]) <= 0
        materials = np.where(shows_back, sides[:, 1], sides[:, 0])
        corners, normals, shows_back, materials = (
            each[materials != _UNSEEN] for each in (corners, normals, shows_back, materials)
        )
        facing = np.where(shows_back[:, None, None], -normals, normals) @ camera.axes.T
        lit = _brightness(facing, glossy=(materials == Material.COLLIDER)[:, None])
        pixels, seen, brightness = rasterize(camera.project(corners), lit, camera.width, camera.height)
        colours = np.zeros((camera.height * camera.width, 4), np.uint8)
        colours[pixels] = paint(materials[seen], brightness)
        return Image.fromarray(colours.reshape(camera.height, camera.width, 4))

    def _backdrop(self, corners: Floats) -> Image.Image:
        """A vignette, with a soft shadow that fades as the subject leaves the floor."""
        camera = self._camera
        heights = np.maximum(corners[..., 1] - self._floor, 0)
        right = camera.axes[0]
        slant = _SHADOW_SLANT[0] * right + _SHADOW_SLANT[2] * np.cross(right, (0, 1, 0)) - (0, 1, 0)
        width, height = camera.width // _SHADOW_SHRINK, camera.height // _SHADOW_SHRINK
        cast = camera.project(corners + heights[..., None] * slant)
        cast[..., :2] *= width / camera.width, height / camera.height
        cast[..., 2] = 1 / (1 + heights)
        pixels, _, darkness = rasterize(cast, cast[..., 2], width, height)
        shade = np.zeros((height, width), np.uint8)
        shade.flat[pixels] = 255 * darkness.clip(0, 1)

        size = camera.width // _SUPERSAMPLING, camera.height // _SUPERSAMPLING
        shadow = Image.fromarray(shade).resize(size, Image.Resampling.BILINEAR)
        shadow = shadow.filter(ImageFilter.GaussianBlur(max(size) / self._sharpness))
        x, y = np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1])[:, None]
        lit = 0.975 - 0.3 * ((x - 0.45) ** 2 + (y - 0.55) ** 2) - np.asarray(shadow) * (_SHADOW_DEPTH / 255)
        return Image.fromarray(paint(Material.BACKDROP, lit.astype(np.float32)))


def _brightness(normals: Floats, glossy: Mask) -> Floats:
    """Returns a brightness from 0 to 1 for unit normals in the camera's axes."""
    key, fill, highlight = (np.maximum(normals @ light, 0) for light in (_KEY, _FILL, _HIGHLIGHT))
    ambient = 0.2 + 0.07 * normals[..., 1] + 0.13 * fill + 0.12 * (1 - np.abs(normals[..., 2])) ** 3
    sheen = np.exp((highlight - 1) * (14 + 30 * glossy)) * (0.13 + 0.15 * glossy)
    total: Floats = ambient + 0.47 * key + sheen
    return total


def _outline(shot: Shot) -> Floats:
    """Returns (copies, k, 3) points: the extremes of everything in the shot, in 26 directions."""
    balls = shot.capsules.reshape(len(shot.capsules), -1, 1, 4)
    rims = (balls[..., :3] + balls[..., 3:] * DIRECTIONS).reshape(len(balls), -1, 3)
    used = [mesh.positions[:, np.unique(mesh.triangles)] for mesh in (*shot.cloths, *shot.solids)]
    bodies = [each.outline()[None].repeat(len(balls), axis=0) for each in shot.bodies]
    return extremes(np.concatenate([*used, rims, *bodies], axis=1))


def _side_by_side(count: int, size: Floats, camera_axes: Floats) -> Floats:
    """Returns offsets that place `count` subjects of one size in a row across the view."""
    right = camera_axes[0]
    pitch = 0.85 * np.abs(right) @ size
    return np.outer((np.arange(count) - (count - 1) / 2) * pitch, right).astype(np.float32)
