"""Finds the subject of some shots, and a camera for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Doubles, Floats, Mask
from treadle.geometry.drawables import Drawables, Role
from treadle.geometry.models import face_normals
from treadle.pictures.camera import BODIES_HEADING, BODIES_TILT, Camera, three_quarter_axes, view_axes
from treadle.pictures.pieces import LEVEL, Modeller, planes_of, turned
from treadle.pictures.shot import DIRECTIONS, Shot, extremes

_SAMPLES, _SAMPLES_OF_MANY, _MANY = 60, 8, 2000  # of the shots, by the number of things
_OUTLINE_VERTICES = 100_000
_NEAREST_OUTLIER, _FARTHEST_SEEN = 60, 200  # in a thing's radii
_SPARSE = 6  # in a thing's radii: the room that each has in a crowd that is too thin to show whole
_FOLLOWED, _FOLLOWED_IF_WORN = 20, 4  # a subject that goes further, in its radii, is followed
_NEARBY = 3.5  # in radii of the subject: scenery within that is framed too
_CONTEXT = 1.8  # so much more is shown of a subject in scenery that does not fit
_LEAST_CONTEXT = 1.1  # and of one whose things are far apart, with scenery between them
_AROUND_TARGET = 6  # in radii of the thing that is nearest to it
_FLOOR_GAP, _BULKY = 0.1, 0.05  # in radii of the subject
# Headings in degrees. The larger ones show a collider behind the cloth, or a character's cape.
_TURN, _TURN_TO_COLLIDERS, _TURN_TO_BACK = 42, 66, 118
_MOST_SHEETS_FACED = 8


class Lens(NamedTuple):
    """What the user has set for all shots. With no `size`, the picture takes the subject's shape."""

    pixel_count: int
    size: tuple[int, int] | None = None
    radius: float | None = None


class _Things(NamedTuple):
    outlines: Doubles  # (k, 27, 3)
    is_scenery: Mask

    @property
    def balls(self) -> tuple[Doubles, Doubles]:
        low, high = self.outlines.min(axis=1), self.outlines.max(axis=1)
        return (low + high) / 2, np.linalg.norm(high - low, axis=1) / 2


class Framing:
    """Cameras measure from their shot's `origins`, in units of `radius`, so every scale looks the same."""

    def __init__(self, shots: Sequence[Shot], lens: Lens, leaves_out_scenery: bool = False) -> None:
        self._shots, self._lens, modeller = shots, lens, Modeller(_OUTLINE_VERTICES)
        most = _SAMPLES if len(_things(shots[-1], modeller).outlines) < _MANY else _SAMPLES_OF_MANY
        picked = np.unique(np.linspace(0, len(shots) - 1, most).round().astype(int))
        sampled = {int(index): _things(shots[index], modeller) for index in picked}
        sampled = {index: each for index, each in sampled.items() if len(each.outlines)}
        has_subject = {index: each for index, each in sampled.items() if not each.is_scenery.all()}
        sampled = has_subject or sampled or {0: _Things(DIRECTIONS[None].astype(float), np.ones(1, bool))}
        self.is_worn = any(mesh.is_worn for mesh in shots[-1].drawables.meshes)
        self.has_scenery = any(each.is_scenery.any() for each in sampled.values())
        self.leaves_out_scenery = leaves_out_scenery
        self.origins: Doubles
        points = self._around_subject(sampled) if shots[0].target is None else self._around_target(sampled)
        self.radius = lens.radius or _radius(points) or 1.0
        if lens.radius:
            points = DIRECTIONS * np.float64(lens.radius)
        self._points = (points / self.radius).astype(np.float32)
        self.box: Doubles = np.stack([points.min(axis=0), points.max(axis=0)])
        self.axes = facing_axes([shots[index].drawables for index in sampled], self.radius)
        self._fitted = self._fit()

    def near(self) -> Doubles:
        """A box in the world around all that is framed."""
        reach = np.maximum(np.abs(self.box).max(axis=0), self.radius / 4)
        return np.stack([self.origins.min(axis=0) - reach, self.origins.max(axis=0) + reach])

    def camera(self, index: int) -> Camera:
        shot, lens = self._shots[index], self._lens
        if shot.eye is None:
            return self._fitted
        eye = ((shot.eye - self.origins[index]) / self.radius).astype(np.float32)
        is_zoomed = lens.radius is not None or shot.target is None
        return Camera.looking(eye, lens.pixel_count, lens.size, 1.15 if is_zoomed else None)

    def floor(self, index: int) -> float:
        """The height of the level plane that is nearest below the subject, or else one just below it."""
        planes = np.vstack([np.zeros((0, 4)), *(each for _, each in planes_of(self._shots[index].drawables))])
        heights = (-planes[planes[:, 1] >= LEVEL, 3] - self.origins[index, 1]) / self.radius
        lowest, highest = self._points[:, 1].min(), self._points[:, 1].max()
        if len(heights := heights[heights <= highest]):
            return float(heights.max())
        return float(lowest - _FLOOR_GAP * (not self.is_worn))

    def _fit(self) -> Camera:
        points, floor = self._points, self.floor(len(self._shots) - 1)
        if self._shots[0].target is None and not self._lens.radius and floor > -_NEARBY:
            points = np.vstack(
                [points, self._last / self.radius * (1, 0, 1) + (0, floor, 0)], dtype=np.float32
            )
        return Camera.framing(points, self.axes, self._lens.pixel_count, self._lens.size)

    def _around_subject(self, sampled: dict[int, _Things]) -> Doubles:
        subjects = [_subject(each) for each in sampled.values()]
        centres, whole = np.array([*map(_middle, subjects)]), np.vstack(subjects)
        size = max(_radius(each - centre) for each, centre in zip(subjects, centres, strict=True))
        if _radius(whole - _middle(whole)) > size * (_FOLLOWED_IF_WORN if self.is_worn else _FOLLOWED):
            frames = np.arange(len(self._shots))
            self.origins = np.column_stack([np.interp(frames, list(sampled), each) for each in centres.T])
            self.leaves_out_scenery, self._last = True, subjects[-1] - centres[-1]
            return np.asarray(_CONTEXT * (np.array(subjects) - centres[:, None]).reshape(-1, 3))
        middle = _middle(whole)
        reach, parts = _NEARBY * _radius(whole - middle), [whole]
        for things in sampled.values():
            scenery = things.outlines[things.is_scenery]
            is_near = np.linalg.norm(scenery - middle, axis=2).max(axis=1) <= reach
            parts.append(scenery[is_near].reshape(-1, 3))
            self.leaves_out_scenery |= not is_near.all()
        if self.leaves_out_scenery:
            parts = [whole, middle + _context(sampled[max(sampled)], whole - middle) * (whole - middle)]
        points = np.vstack(parts)
        self.origins = np.tile(_middle(points), (len(self._shots), 1))
        self._last = subjects[-1] - self.origins[0]
        return np.asarray(points - self.origins[0])

    def _around_target(self, sampled: dict[int, _Things]) -> Doubles:
        self.origins, radius = np.array([shot.target for shot in self._shots]), 0.0
        for index, things in sampled.items():
            wanted = things.is_scenery == things.is_scenery.all()
            centres, sizes = (each[wanted] for each in things.balls)
            distances = np.linalg.norm(centres - self.origins[index], axis=1)
            nearest, room = distances.argmin(), 1 if wanted.all() else _CONTEXT
            close = distances[nearest] + _AROUND_TARGET * sizes[nearest]
            radius = max(radius, min(close, room * (distances + sizes).max()))
            self.leaves_out_scenery |= not wanted.all()
        return np.asarray(DIRECTIONS * np.float64(radius or 1))


def facing_axes(frames: Sequence[Drawables], radius: float) -> Floats:
    """A three-quarter view: of the sheets if there is little else, or of boxes."""
    last = frames[-1]
    sheets = [
        mesh for each in frames[::-5] for mesh in each.meshes[:_MOST_SHEETS_FACED] if mesh.role is Role.SHEET
    ]
    if not sheets or any(each.role is Role.MOVING for each in last.instances):
        return view_axes(np.radians(BODIES_HEADING), np.radians(BODIES_TILT))
    with np.errstate(invalid="ignore", over="ignore"):
        own = [face_normals(mesh.positions[0][mesh.triangles] / np.float32(radius)) for mesh in sheets]
    normals = np.vstack([turned(each, mesh.poses[:1])[0] for each, mesh in zip(own, sheets, strict=True)])
    is_bulky = any((each.capsules[..., 3] > _BULKY * radius).any() for each in last.colliders)
    turn = _TURN_TO_BACK if sheets[0].is_worn else _TURN_TO_COLLIDERS if is_bulky else _TURN
    return three_quarter_axes(normals[np.isfinite(normals).all(axis=1)], turn)


def _things(shot: Shot, modeller: Modeller) -> _Things:
    drawables, parts = shot.drawables, [(np.zeros((0, len(DIRECTIONS), 3)), False)]
    for piece in modeller.pieces(drawables._replace(strands=())):
        is_scenery = piece.role.is_scenery and not piece.is_worn
        parts.append((_in_world(extremes(piece.vertices), piece.poses), is_scenery))
    for strands in drawables.strands:
        if strands.points.size:
            with np.errstate(invalid="ignore"):
                rims = extremes(strands.points) + strands.radius * DIRECTIONS
            parts.append((_in_world(rims, strands.poses), False))
    if len(parts) == 1 and shot.debug is not None and len(shot.debug.lines):
        parts.append((extremes(shot.debug.lines.reshape(1, -1, 3)).astype(float), True))
    outlines = np.concatenate([each for each, _ in parts])
    flags = np.concatenate([np.full(len(each), flag) for each, flag in parts])
    is_finite = np.isfinite(outlines).all(axis=(1, 2))
    return _Things(outlines[is_finite], flags[is_finite])


def _in_world(points: Floats, poses: Doubles) -> Doubles:
    return np.asarray(turned(points, poses) + poses[:, None, :3])


def _subject(things: _Things) -> Doubles:
    """The outline of what moves, without any that has strayed so far that all would be specks."""
    wanted = things.is_scenery == things.is_scenery.all()
    centres, sizes = (each[wanted] for each in things.balls)
    central = centres[np.linalg.norm(centres - np.median(centres, axis=0), axis=1).argmin()]
    distances, size = np.linalg.norm(centres - central, axis=1), np.quantile(sizes, 0.9, method="nearest")
    farthest = _FARTHEST_SEEN * size * max(1, np.sqrt(len(sizes)) / 10)
    bulk, nearest = np.quantile(distances, 0.75, method="lower"), _NEAREST_OUTLIER * size
    is_scattered = bulk > max(nearest, _SPARSE * size * np.sqrt(len(sizes)))
    reach = nearest if is_scattered else np.clip(4 * bulk, nearest, farthest)
    return np.asarray(
        extremes(things.outlines[wanted][distances - sizes <= reach].reshape(1, -1, 3))[0], float
    )


def _context(things: _Things, subject: Doubles) -> float:
    """How much more than the subject to show: the room that its largest thing would get alone."""
    largest = things.balls[1][things.is_scenery == things.is_scenery.all()].max()
    return float(np.clip(1 + (_CONTEXT - 1) * largest / (_radius(subject) or 1), _LEAST_CONTEXT, _CONTEXT))


def _middle(points: Array) -> Doubles:
    return np.asarray(points.min(axis=0) + points.max(axis=0), np.float64) / 2


def _radius(points: Array) -> float:
    return float(np.linalg.norm(points, axis=1).max())
