"""Light and shadows. Lengths are from the subject's centre, in its radii."""

import numpy as np
from PIL import Image, ImageFilter

from treadle.base.hints import Array, Floats, Mask
from treadle.geometry.models import unit
from treadle.pictures.camera import Camera
from treadle.pictures.colours import Material, paint
from treadle.pictures.raster import rasterize

# Light directions, in the camera's axes so that every subject is lit alike. Side light shows folds.
_KEY = unit(np.array([-0.62, 0.55, 0.56], np.float32))
_FILL = unit(np.array([0.8, 0.05, 0.45], np.float32))
_HIGHLIGHT = unit(_KEY + np.array([0, 0, 1], np.float32))

_SHADOW_SLANT = np.array([0.12, 0, -0.25], np.float32)  # across the floor, for each unit of height
_SHADOW_SHRINK = 4
_SHADOW_DEPTH = 0.4
_SHARPNESS, _SHARPNESS_FOR_BODIES = 60, 170  # picture size / blur radius; small bodies need sharper shadows
_CHEQUERS, _OFF_GRID = 0.07, 0.382  # walls stand at round numbers, and would flicker between two squares
_MAP_SIDE, _MAP_REACH, _MAP_BLUR = 384, 2.0, 1.5  # of the shadows on scenery


def brightness(normals: Floats, glossy: Mask) -> Floats:
    """From 0 to 1, for unit normals in the camera's axes."""
    flat, shape = normals.reshape(-1, 3), normals.shape[:-1]
    key, fill, highlight = (np.maximum(flat @ light, 0).reshape(shape) for light in (_KEY, _FILL, _HIGHLIGHT))
    rim, gloss = 1 - np.abs(normals[..., 2]), glossy.astype(np.float32)
    ambient = 0.2 + 0.07 * normals[..., 1] + 0.13 * fill + 0.12 * rim * rim * rim
    sheen = np.exp((highlight - 1) * (14 + 30 * gloss)) * (0.13 + 0.15 * gloss)
    total: Floats = ambient + 0.47 * key + sheen
    return total


def backdrop(corners: Floats, camera: Camera, floor: float, *, is_sharp: bool) -> Image.Image:
    """A vignette, with a soft shadow that fades as the subject leaves the floor."""
    size, small = (camera.width, camera.height), camera.scaled(1 / _SHADOW_SHRINK)
    corners = corners[(corners[:, 0, 1] >= floor) | (corners[:, 1, 1] >= floor) | (corners[:, 2, 1] >= floor)]
    heights = np.maximum(corners[..., 1] - np.float32(floor), 0)
    cast, darkness, _ = small.project_clipped(
        corners + heights[..., None] * _slant(camera), 1 / (1 + heights)
    )
    cast[..., 2] = darkness
    pixels, _, darkness = rasterize(cast, [darkness], small.width, small.height)
    shade = np.zeros((small.height, small.width), np.uint8)
    shade.flat[pixels] = 255 * darkness.clip(0, 1)

    shadow = Image.fromarray(shade).resize(size, Image.Resampling.BILINEAR)
    blur = max(size) / (_SHARPNESS_FOR_BODIES if is_sharp else _SHARPNESS)
    shadow = shadow.filter(ImageFilter.GaussianBlur(blur))
    x, y = np.linspace(0, 1, size[0]), np.linspace(0, 1, size[1])[:, None]
    lit = 0.975 - 0.3 * ((x - 0.45) ** 2 + (y - 0.55) ** 2) - np.asarray(shadow) * (_SHADOW_DEPTH / 255)
    return Image.fromarray(paint(Material.BACKDROP, lit.astype(np.float32)))


def shade_on_scenery(corners: Floats, points: Floats, camera: Camera) -> Floats:
    """The share of their light that `points` keep under these triangles."""
    from scipy import ndimage  # importing it starts threads

    slant = _slant(camera)

    def on_map(places: Floats) -> Array:
        level = places[..., ::2] + places[..., 1:2] * slant[::2]
        return np.asarray((level + _MAP_REACH) * (_MAP_SIDE / (2 * _MAP_REACH)))

    lift = 2 * _MAP_REACH  # the rasterizer keeps the greatest, of what is positive
    heights = np.maximum(corners[..., 1] + lift, lift / 100)
    pixels, _, tops = rasterize(np.dstack([on_map(corners), heights]), [heights], _MAP_SIDE, _MAP_SIDE)
    highest = np.zeros((_MAP_SIDE, _MAP_SIDE), np.float32)
    highest.flat[pixels] = tops
    where = on_map(points).T[::-1] - 0.5
    cover = ndimage.map_coordinates(ndimage.gaussian_filter(np.sign(highest), _MAP_BLUR), where, order=1)
    above = ndimage.map_coordinates(ndimage.maximum_filter(highest, 9), where, order=0) > points[:, 1] + lift
    return np.asarray(1 - _SHADOW_DEPTH * cover * above, np.float32)


def chequers(points: Floats, origin: Array, radius: float) -> Floats:
    """A share of the light that shows the relief of wide scenery, and motion over it. It fades far away."""
    side = 2 ** np.round(np.log2(radius / 3))
    cells = np.floor((points[:, ::2] * np.float64(radius) + origin[::2]) / side + _OFF_GRID)
    contrast = _CHEQUERS / (1 + np.einsum("ij,ij->i", points, points) / 16)
    return np.asarray(1 - contrast * ((cells[:, 0] + cells[:, 1]) % 2), np.float32)


def _slant(camera: Camera) -> Floats:
    right = camera.axes[0]
    slant = _SHADOW_SLANT[0] * right + _SHADOW_SLANT[2] * np.cross(right, (0, 1, 0)) - (0, 1, 0)
    return np.asarray(slant, np.float32)
