"""Draws a sequence of shots with one set of lights."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from treadle.base.hints import Array, Doubles, Floats, Integers, Mask
from treadle.geometry.drawables import Strands
from treadle.geometry.models import face_normals, unit
from treadle.pictures.camera import Camera
from treadle.pictures.colours import Material, paint
from treadle.pictures.framing import Framing, Lens
from treadle.pictures.lighting import backdrop, brightness, chequers, shade_on_scenery
from treadle.pictures.overlay import with_overlay
from treadle.pictures.pieces import UNSEEN, Modeller, Piece, turned
from treadle.pictures.raster import rasterize
from treadle.pictures.shot import Shot
from treadle.pictures.surfaces import corner_normals, subdivided

_MOST_PIXELS_SUPERSAMPLED = 2048**2
_PIXELS_PER_VERTEX, _LEAST_VERTICES, _MOST_VERTICES = 2, 50_000, 1_000_000
_CAPSULE_INSET = (
    0.003  # in radii of the subject: flat triangles cut into a ball that their corners only touch
)
_LEAST_TRIANGLES = 3000  # light is per corner, so triangles must be small
_THINNEST_TUBE, _THINNEST_RIBBON = 1.5, 0.3  # radii, in pixels
_MOST_TUBE_POINTS = 20_000
_MOST_HIDDEN = 0.6  # of the subject, before the scenery in front of it is cut away
_CUT, _GROUND_GAP = 0.6, 0.1  # in radii: how far in front of its centre, and above its foot
_GLANCE = 0.2  # the scale of the picture that finds that out


class Triangles(NamedTuple):
    corners: Floats  # (m, 3, 3)
    normals: Floats  # (m, 3, 3)
    sides: Integers  # (m, 2)
    is_scenery: Mask

    def chosen(self, which: Array) -> "Triangles":
        return Triangles(self.corners[which], self.normals[which], self.sides[which], self.is_scenery[which])


_NO_CORNERS = np.zeros((0, 3, 3), np.float32)
_NONE = Triangles(_NO_CORNERS, _NO_CORNERS, np.zeros((0, 2), int), np.zeros(0, bool))


class Studio:
    def __init__(self, shots: Sequence[Shot], lens: Lens) -> None:
        self._shots = shots
        self._aim(Framing(shots, lens))
        if self.cuts_away and not self.is_in_a_level:  # a room would be seen from outside
            self._aim(Framing(shots, lens, leaves_out_scenery=True))

    def _aim(self, framing: Framing) -> None:
        self.framing, camera, count = framing, framing.camera(0), len(self._shots)
        pixels = camera.width * camera.height
        self._supersampling = 2 if pixels <= _MOST_PIXELS_SUPERSAMPLED else 1
        self.is_in_a_level = framing.leaves_out_scenery
        most = min(max(pixels // _PIXELS_PER_VERTEX, _LEAST_VERTICES), _MOST_VERTICES)
        self._modeller = Modeller(most, framing.near(), _CAPSULE_INSET * framing.radius, 5 * most)
        may_be_hidden = framing.has_scenery and self._shots[0].eye is None
        self.cuts_away = may_be_hidden and any(map(self._is_hidden, {0, count // 2, count - 1}))

    def draw(self, index: int) -> Image.Image:
        framing, shot = self.framing, self._shots[index]
        camera = framing.camera(index)
        fine, triangles = camera.scaled(self._supersampling), self._triangles(index, camera)
        pixels, materials, light, nearness, _ = _seen(triangles, fine, self.cuts_away)
        casters = triangles.corners[~triangles.is_scenery]
        if (takes := materials == Material.STATIC).any():
            points = fine.unproject(pixels[takes], nearness[takes])
            light[takes] *= shade_on_scenery(casters, points, camera)
            if framing.leaves_out_scenery:
                light[takes] *= chequers(points, framing.origins[index], framing.radius)
        colours = np.zeros((fine.height * fine.width, 4), np.uint8)
        colours[pixels] = paint(materials, light)
        subject = Image.fromarray(colours.reshape(fine.height, fine.width, 4))
        if shot.debug is not None:
            depths = np.zeros(len(colours), np.float32)
            depths[pixels] = nearness
            subject = with_overlay(subject, depths, shot.debug, fine, framing.origins[index], framing.radius)
        casters = casters if framing.leaves_out_scenery else triangles.corners
        behind = backdrop(casters, camera, framing.floor(index), is_sharp=bool(shot.drawables.instances))
        return Image.alpha_composite(behind, subject.reduce(self._supersampling)).convert("RGB")

    def _is_hidden(self, index: int) -> bool:
        """Whether a roof, a wall or a hill is in the way."""
        camera = self.framing.camera(index)
        triangles, small = self._triangles(index, camera), camera.scaled(_GLANCE)
        alone = len(_seen(triangles.chosen(~triangles.is_scenery), small, False)[0])
        return bool(np.count_nonzero(~_seen(triangles, small, False)[-1]) < (1 - _MOST_HIDDEN) * alone)

    def _triangles(self, index: int, camera: Camera) -> Triangles:
        drawables, origin, radius = (
            self._shots[index].drawables,
            self.framing.origins[index],
            self.framing.radius,
        )
        pieces = self._modeller.pieces(
            drawables._replace(strands=()),
            lambda centres, radii: camera.sees((centres - origin) / radius, radii / radius),
        )
        pieces += [
            self._strands(each, camera, origin) for each in drawables.strands if each.points[:, 1:].size
        ]
        least = _LEAST_TRIANGLES // max(1, len(pieces) // 4)
        parts = map(partial(_triangles_of, camera=camera, origin=origin, radius=radius, least=least), pieces)
        return Triangles(*map(np.concatenate, zip(_NONE, *parts, strict=True)))

    def _strands(self, strands: Strands, camera: Camera, origin: Doubles) -> Piece:
        """Thin ones are ribbons, and never so thin that they break up."""
        radius = self.framing.radius
        pixel = radius * min(float(np.linalg.norm(camera.eye)), 8) / camera.focal_length
        if strands.radius > _THINNEST_TUBE * pixel and strands.points[..., 0].size <= _MOST_TUBE_POINTS:
            return self._modeller.tubes(strands)
        widened = strands._replace(radius=max(strands.radius, _THINNEST_RIBBON * pixel))
        return self._modeller.tubes(widened, origin + radius * camera.eye.astype(float))


def _triangles_of(piece: Piece, camera: Camera, origin: Doubles, radius: float, least: int) -> Triangles:
    """Those that may be in sight."""
    points = (piece.placed(origin) / np.float32(radius)).reshape(-1, 3)
    copies, count = len(piece.poses), piece.vertices.shape[1]
    indices = (piece.triangles + count * np.arange(copies)[:, None, None]).reshape(-1, 3)
    kept = np.flatnonzero(camera.may_show(points, indices))
    indices, sides = (
        indices.take(kept, axis=0),
        piece.sides.take(kept // max(len(piece.triangles), 1), axis=0),
    )
    corners = points.take(indices, axis=0)
    if piece.normals is not None:
        normals = turned(piece.normals, piece.poses).reshape(-1, 3).take(indices, axis=0)
    elif piece.is_flat:
        normals = unit(face_normals(corners))[:, None].repeat(3, axis=1)
    else:
        normals = corner_normals(points, indices)
    while not piece.is_flat and 0 < len(corners) < least:
        corners, normals, sides = subdivided(corners), unit(subdivided(normals)), sides.repeat(4, axis=0)
    return Triangles(
        corners, normals, sides, np.full(len(corners), piece.role.is_scenery and not piece.is_worn)
    )


def _seen(triangles: Triangles, camera: Camera, cuts_away: bool) -> tuple[Array, Array, Floats, Floats, Mask]:
    """The covered pixels, each with its material, light and inverse depth, and whether it is scenery."""
    corners = triangles.corners
    shows_back = np.einsum("ij,ij->i", face_normals(corners), camera.eye - corners[:, 0]) <= 0
    materials = np.where(shows_back, triangles.sides[:, 1], triangles.sides[:, 0])
    drawn = materials != UNSEEN
    if cuts_away and not triangles.is_scenery.all():  # a wide roof also hides what is behind the cut
        drawn &= corners[..., 1].min(axis=1) <= corners[~triangles.is_scenery, :, 1].max()
    (corners, normals, _, is_scenery), materials = triangles.chosen(drawn), materials[drawn]
    facing = (normals.reshape(-1, 3) @ camera.axes.T).reshape(normals.shape)
    facing[shows_back[drawn]] *= -1
    light = brightness(facing, glossy=(materials == Material.COLLIDER)[:, None])
    near = np.full(len(corners), camera.near, np.float32)
    if cuts_away and not is_scenery.all():
        is_above_ground = corners[..., 1].max(axis=1) > corners[~is_scenery, :, 1].min() + _GROUND_GAP
        near[is_scenery & is_above_ground] = np.linalg.norm(camera.eye) - _CUT
    projected, light, sources = camera.project_clipped(corners, light, near)
    pixels, seen, light, nearness = rasterize(
        projected, [light, projected[..., 2]], camera.width, camera.height
    )
    return pixels, materials[sources][seen], light, nearness, is_scenery[sources][seen]
