"""Draws debug geometry over a picture."""

import numpy as np
from PIL import Image

from treadle.base.hints import Array, Doubles, Floats
from treadle.geometry.sketch import DebugGeometry
from treadle.pictures.camera import Camera
from treadle.pictures.raster import rasterize

_HALF_WIDTH = 1.4  # in pixels, before the picture is reduced
_BIAS = 1.004  # what lies on a surface is in front of it
_HIDDEN = 0.4  # the opacity of a line behind something
_QUAD = np.array([[0, 1, 3], [0, 3, 2]])


def with_overlay(
    picture: Image.Image,
    nearness: Floats,
    debug: DebugGeometry,
    camera: Camera,
    origin: Doubles,
    radius: float,
) -> Image.Image:
    """`nearness` is each pixel's inverse depth. Hidden lines are faint, and hidden triangles left out."""
    triangles, lines = (
        ((each - origin) / radius).astype(np.float32) for each in (debug.triangles, debug.lines)
    )
    corners, _, sources = camera.project_clipped(triangles, triangles[..., 0])
    layers = [(corners, debug.triangle_colours[sources], 0.0)]
    corners, sources = _quads(lines, camera)
    layers.append((corners, debug.line_colours[sources], _HIDDEN))
    for corners, colours, hidden in layers:
        finite = np.isfinite(corners).all(axis=(1, 2))
        corners, colours = corners[finite], colours[finite]
        pixels, seen, own = rasterize(corners, [corners[..., 2]], camera.width, camera.height)
        layer = np.zeros((len(nearness), 4), np.uint8)
        layer[pixels] = colours[seen] * np.where(
            (own * _BIAS < nearness[pixels])[:, None], (1, 1, 1, hidden), 1
        )
        picture = Image.alpha_composite(
            picture, Image.fromarray(layer.reshape(camera.height, camera.width, 4))
        )
    return picture


def _quads(lines: Floats, camera: Camera) -> tuple[Array, Array]:
    """Two projected triangles for each line in front of the camera, and the line that each is of."""
    ahead = (camera.eye - lines) @ camera.axes[2] - camera.near
    sources = np.flatnonzero((ahead > 0).any(axis=1))
    lines, ahead = lines[sources], ahead[sources]
    shares = np.divide(ahead, ahead - ahead[:, ::-1], out=np.zeros_like(ahead), where=ahead < 0)
    ends = camera.project(lines + shares[..., None] * (lines[:, ::-1] - lines))
    dx, dy, _ = (ends[:, 1] - ends[:, 0]).T
    angles = np.arctan2(dy, dx)
    aside = _HALF_WIDTH * np.column_stack([-np.sin(angles), np.cos(angles), 0 * angles])
    quads = (ends[:, :, None] + np.stack([aside, -aside], axis=1)[:, None]).reshape(-1, 4, 3)
    return quads[:, _QUAD].reshape(-1, 3, 3), sources.repeat(2)
