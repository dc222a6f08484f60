"""Where things stand in the view: its origin, its floor, and the grid for copies that lie on each other."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from treadle.base.hints import Array, Doubles
from treadle.base.rotations import rotate
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.geometry.drawables import Drawables, Mesh, Role
from treadle.geometry.models import model_of
from treadle.geometry.shapes import Plane
from treadle.pictures.pieces import LEVEL, planes_of

_SPACING = 1.4  # in widths of a copy
_STRAY = 20  # in typical distances from the middle: what has fallen out of a level is not sought out
_NEAR_SCENERY = 3  # the most by which scenery may widen the first view
CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


class Layout:
    """The view has the world's axes, and an origin in the scene, so that float32 serves far from the world's.

    Lengths follow the scene's size, so that every scale looks the same.
    """

    def __init__(
        self, scene: Drawables, cloths: Sequence[Cloth | ClothBatch], spread: bool | None = None
    ) -> None:
        """By default, copies are `spread` into a grid if they lie on each other."""
        sheets = _sheets(scene)
        counts = {len(mesh.poses) for mesh in sheets}
        self.can_spread = len(counts) == 1 and counts != {1}
        if spread is None:
            spread = all(map(_copies_coincide, sheets)) and not scene.instances
        self.copies = counts.pop() if self.can_spread and spread else 1
        self.is_worn = any(mesh.is_worn for mesh in sheets)

        boxes = list(_boxes(scene, self.copies))
        everything = np.concatenate([each for _, each in boxes] or [np.array([[[-1.0, 0, -1], [1, 1, 1]]])])
        subjects = [each for role, each in boxes if not role.is_scenery and len(each)]
        subject = _without_strays(np.concatenate(subjects or [everything]))
        box = _with_near(subject, everything)
        floor = _floor_of(scene)
        if floor is None or floor < box[0, 1] - _NEAR_SCENERY**3 * _diagonal(box):
            box[0, 1] = min([box[0, 1], *map(_lowest_swing, cloths)])
        else:
            box[0, 1] = min(box[0, 1], floor)
        if not _diagonal(box):
            box += [[-1], [1]]
        self.size, self.reach = _diagonal(box), _diagonal(_around(everything))

        self.first_box, self._start = box, box.mean(axis=0)
        self.origin: Doubles = self._start
        self.heights: Doubles = subject[:, 1] - self.origin[1]
        """Those of the foot and the top of what can move, in the view."""
        self._first_frames = sheets[0].poses[: self.copies, :3] if sheets else np.zeros((1, 3))
        self.floor = float((box[0, 1] if floor is None else floor) - self.origin[1])
        rows, columns = np.divmod(np.arange(self.copies), math.ceil(math.sqrt(self.copies)))
        self.grid = _SPACING * (box[1] - box[0])[::2].max() * np.c_[columns, 0 * rows, -rows]
        self.bounds: Doubles = box - self.origin + [self.grid.min(axis=0), self.grid.max(axis=0)]
        self.follow(scene)

    def follow(self, scene: Drawables) -> None:
        """Keeps up with the first cloth's frame over the ground, and so with a character."""
        sheets = _sheets(scene)
        frames = sheets[0].poses[: self.copies, :3] if sheets else self._first_frames
        self.spread_keys = [mesh.key for mesh in sheets if self.copies > 1]
        travel = (frames - self._first_frames) * (1, 0, 1)
        self.origin = self._start + travel[0]
        apart = self._first_frames - self._first_frames[0]
        self.shifts: Doubles = self.grid - self._start - travel - apart
        """(copies, 3): from the world to the view."""

    def placed(self, poses: Doubles, *, in_each_copy: bool) -> Doubles:
        """In the view. With `in_each_copy`, what the copies share is repeated."""
        shifts = self.shifts if in_each_copy and len(poses) in (1, self.copies) else self.shifts[:1]
        return poses + np.pad(shifts, [(0, 0), (0, 4)])


def _sheets(scene: Drawables) -> list[Mesh]:
    return [mesh for mesh in scene.meshes if mesh.role is Role.SHEET]


def _floor_of(scene: Drawables) -> float | None:
    """The height of the highest horizontal plane, or else of the characters' feet at rest."""
    levels = [-offset for _, planes in planes_of(scene) for offset in planes[planes[:, 1] >= LEVEL, 3]]
    feet = [
        mesh.rest[:, 1].min() + mesh.poses[:, 1].min()
        for mesh in scene.meshes
        if mesh.is_worn and mesh.role is Role.COLLIDER and mesh.rest is not None
    ]
    return max(levels, default=min(feet, default=None))


def _boxes(scene: Drawables, copies: int) -> Iterator[tuple[Role, Doubles]]:
    """Each is (k, 2, 3), in the world. Of copies in a grid, only the first counts."""
    kept = slice(1 if copies > 1 else None)
    for mesh in scene.meshes:
        yield mesh.role, _boxes_of(mesh.positions[kept], mesh.poses[kept])
    for each in scene.instances:
        if not isinstance(each.shape, Plane):
            yield each.role, _boxes_of(model_of(each.shape).corners.reshape(1, -1, 3), each.poses)
    for strands in scene.strands:
        yield Role.MOVING, _boxes_of(strands.points, strands.poses)
    for solids in scene.colliders:
        balls = solids.capsules[kept].reshape(len(solids.capsules[kept]), -1, 4)
        ends = np.hstack([balls[..., :3] - balls[..., 3:], balls[..., :3] + balls[..., 3:]])
        yield Role.COLLIDER, _boxes_of(ends, solids.poses[kept])


def _boxes_of(points: Array, poses: Doubles) -> Doubles:
    """Around each copy of (copies, n, 3) points, but for those that are not finite."""
    if not points.size:
        return np.zeros((0, 2, 3))
    corners = np.where(CORNERS, points.max(axis=1)[:, None], points.min(axis=1)[:, None])
    placed = rotate(poses[:, None, 3:], corners) + poses[:, None, :3]
    boxes = np.stack([placed.min(axis=1), placed.max(axis=1)], axis=1)
    return np.asarray(boxes[np.isfinite(boxes).all(axis=(1, 2))])


def _around(boxes: Doubles) -> Doubles:
    return np.stack([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _diagonal(box: Doubles) -> float:
    return float(np.linalg.norm(box[1] - box[0]))


def _without_strays(boxes: Doubles) -> Doubles:
    """One box around most of them."""
    centres = boxes.mean(axis=1)
    distances = np.linalg.norm(centres - np.quantile(centres, 0.5, axis=0, method="higher"), axis=1)
    typical = np.quantile(distances + np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1), 0.5, method="lower")
    return _around(boxes[distances <= _STRAY * typical])


def _with_near(box: Doubles, others: Doubles) -> Doubles:
    widened = np.linalg.norm(np.maximum(others[:, 1], box[1]) - np.minimum(others[:, 0], box[0]), axis=1)
    is_near = widened <= min(_NEAR_SCENERY * _diagonal(box), _diagonal(box) + _NEAR_SCENERY)
    return _around(np.concatenate([box[None], others[is_near]]))


def _copies_coincide(mesh: Mesh) -> bool:
    """Whether they have one frame, and their middles are together."""
    middles, size = mesh.positions.mean(axis=1), np.ptp(mesh.positions[0], axis=0).max()
    return bool((mesh.poses == mesh.poses[0]).all() and np.ptp(middles, axis=0).max() < size / 2)


def _lowest_swing(added: Cloth | ClothBatch) -> float:
    """About the height that a cloth can swing down to from its pins."""
    cloth = added[0] if isinstance(added, ClothBatch) else added
    positions = rotate(cloth.rotation, cloth.positions)
    pins = positions[cloth.pinned]
    if not len(pins) or cloth.failed:
        return math.inf
    reach = np.linalg.norm(positions - positions.clip(pins.min(axis=0), pins.max(axis=0)), axis=1).max()
    return float(cloth.origin[1] + pins[:, 1].mean() - reach)
