"""Turns drawables into triangles, with no more of them than can be seen."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Doubles, Floats, Integers, Mask
from treadle.base.rotations import inverse, matrices_of, rotate
from treadle.geometry.drawables import IN_WORLD, Colliders, Drawables, Instances, Mesh, Role, Strands
from treadle.geometry.models import capsule_surfaces, convex_surface, plane_patch
from treadle.geometry.shapes import Plane
from treadle.pictures.colours import BODY_MATERIALS, CLOTH_SIDES, Material
from treadle.pictures.indexed import capsule_pattern, indexed_model, round_parts
from treadle.pictures.thinning import Thinner
from treadle.pictures.tubes import tubes

LEVEL = 1 - 1e-6  # the least y of a horizontal plane's normal, allowing for rounding
UNSEEN = -1  # the material of a side that is not drawn
SEGMENTS = (32, 16, 12, 8, 6)  # around what is round
_MATERIALS = {Role.COLLIDER: Material.COLLIDER, Role.STATIC: Material.STATIC, Role.TYRE: Material.STATIC}

Filter = Callable[[Doubles, Array], Mask]  # of balls, by their centres and radii


class Piece(NamedTuple):
    """Copies of an indexed mesh."""

    key: Hashable
    role: Role
    vertices: Floats  # (copies, n, 3), or (1, n, 3) for all
    triangles: Integers
    poses: Doubles
    ids: Integers  # of the copies
    sides: Integers  # (copies, 2): the materials of the front and the back
    normals: Floats | None = None  # as `vertices`
    is_flat: bool = False  # with no normals, it is otherwise smooth
    is_worn: bool = False

    def placed(self, origin: Array) -> Floats:
        """(copies, n, 3), from `origin`."""
        return placed(self.vertices, self.poses, origin)


def turned(vectors: Array, poses: Doubles) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(vectors @ matrices_of(poses[:, 3:]).swapaxes(1, 2).astype(np.float32), np.float32)


def placed(points: Array, poses: Doubles, origin: Array) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        return turned(points, poses) + (poses[:, None, :3] - origin).astype(np.float32)


def planes_of(drawables: Drawables) -> Iterator[tuple[Role, Doubles]]:
    """Sets of (k, 4) planes in the world."""
    own = [(Role.COLLIDER, each.planes, each.poses) for each in drawables.colliders]
    for each in drawables.instances:
        if isinstance(each.shape, Plane):
            own.append((Role.STATIC, np.array([[[*each.shape.normal, each.shape.offset]]]), each.poses))
    for role, planes, poses in own:
        normals = rotate(poses[:, None, 3:], planes[..., :3])
        whole = np.dstack([normals, planes[..., 3] - np.vecdot(normals, poses[:, None, :3])]).reshape(-1, 4)
        yield role, np.unique(whole[whole[:, :3].any(axis=1)], axis=0)


class Modeller:
    """It keeps what it has worked out, so that a thing has one model and one colour in all frames.

    It aims at `most_vertices` for what deforms, and as many or `most_round` for what is round. `near` is a
    (2, 3) box, around which solids with no end are drawn; without it they are left out. `inset` comes off
    the radii of colliders.
    """

    def __init__(
        self, most_vertices: int, near: Doubles | None = None, inset: float = 0.0, most_round: int = 0
    ) -> None:
        self._most, self._near, self._inset = most_vertices, near, inset
        self._most_round = most_round or most_vertices
        self._thinner = Thinner(most_vertices)
        self._model = cache(indexed_model)
        self._places: dict[Hashable, int] = {}
        self._convexes: dict[Hashable, Floats] = {}

    def pieces(self, drawables: Drawables, is_seen: Filter | None = None) -> list[Piece]:
        for mesh in drawables.meshes:  # in sight or not, so that colours do not depend on the camera
            self._sides(mesh.key, mesh.role)
        meshes = [(mesh, _rows(mesh.positions, mesh.poses, is_seen)) for mesh in drawables.meshes]
        share = self._thinner.share([(mesh, len(rows)) for mesh, rows in meshes])
        instances = [
            (each, _instance_rows(each, is_seen))
            for each in drawables.instances
            if not isinstance(each.shape, Plane)
        ]
        colliders = [(each, _capsule_rows(each, is_seen)) for each in drawables.colliders]
        count = sum(len(rows) * round_parts(each.shape) for each, rows in instances)
        count += sum(len(rows) * each.capsules.shape[1] for each, rows in colliders)
        segments = next((each for each in SEGMENTS if count * each**2 <= self._most_round), SEGMENTS[-1])
        return [
            *(self._capsules(each, rows, segments) for each, rows in colliders if len(rows)),
            *(piece for each in drawables.colliders for piece in self._convex_pieces(each)),
            *(self._mesh(self._thinner.thinned(mesh, share), rows) for mesh, rows in meshes if len(rows)),
            *(self._instances(each, rows, segments) for each, rows in instances if len(rows)),
            *(self.tubes(each) for each in drawables.strands if each.points[:, 1:].size),
            *self._walls(drawables),
        ]

    def tubes(self, strands: Strands, towards: Array | None = None) -> Piece:
        """With `towards`, a point in the world, they are ribbons that face it."""
        points, poses = strands.points, strands.poses
        sides = 2 if towards is not None else int(np.clip(self._most * 3 // points.size, 3, 12))
        eyes = None if towards is None else rotate(inverse(poses[:, 3:]), towards - poses[:, :3])
        vertices, normals, triangles = tubes(points, strands.radius, sides, eyes)
        if len(poses) == 1:
            triangles = (triangles + vertices.shape[1] * np.arange(len(points))[:, None, None]).reshape(-1, 3)
            vertices, normals = vertices.reshape(1, -1, 3), normals.reshape(1, -1, 3)
        colours = np.tile(self._sides(strands.colour_key, Role.MOVING), (len(poses), 1))
        return Piece(
            strands.key, Role.MOVING, vertices, triangles, poses, np.arange(len(poses)), colours, normals
        )

    def _sides(self, key: Hashable, role: Role) -> tuple[int, int]:
        if role in _MATERIALS:
            return _MATERIALS[role], _MATERIALS[role]
        if (role, key) not in self._places:
            self._places[role, key] = self._places[role] = self._places.get(role, -1) + 1
        place = self._places[role, key]
        if role is Role.SHEET:
            return CLOTH_SIDES[place % len(CLOTH_SIDES)]
        material = BODY_MATERIALS[place % len(BODY_MATERIALS)]
        return material, material

    def _mesh(self, mesh: Mesh, rows: Integers) -> Piece:
        def chosen(values: Floats) -> Floats:
            return values if len(values) in (1, len(rows)) else values[rows]

        sides = np.tile(self._sides(mesh.key, mesh.role), (len(rows), 1))
        normals = None if mesh.normals is None else chosen(mesh.normals)
        poses = mesh.poses[rows % len(mesh.poses)]
        piece = Piece(
            mesh.key, mesh.role, chosen(mesh.positions), mesh.triangles, poses, rows, sides, normals
        )
        return piece._replace(is_worn=mesh.is_worn)

    def _instances(self, instances: Instances, rows: Integers, segments: int) -> Piece:
        key, role, shape, poses, ids = instances
        vertices, normals, triangles = self._model(shape, segments if round_parts(shape) else SEGMENTS[-1])
        colours = [_MATERIALS[role]] if role in _MATERIALS else BODY_MATERIALS
        fronts = np.take(colours, ids[rows] % len(colours))
        sides = np.c_[fronts, fronts if normals is None else np.full(len(rows), UNSEEN)]
        return Piece(
            (key, shape, role), role, vertices, triangles, poses[rows], ids[rows], sides, normals, True
        )

    def _capsules(self, colliders: Colliders, rows: Integers, segments: int) -> Piece:
        capsules = colliders.capsules[rows]
        capsules[..., 3] -= np.minimum(self._inset, capsules[..., 3] / 10)
        kept, own = capsule_pattern(segments)
        vertices, normals = (
            each.reshape(len(rows) * capsules.shape[1], -1, 3)[:, kept].reshape(len(rows), -1, 3)
            for each in capsule_surfaces(capsules.reshape(-1, 2, 4), segments)
        )
        triangles = (own + len(kept) * np.arange(capsules.shape[1])[:, None, None]).reshape(-1, 3)
        sides = np.tile((Material.COLLIDER, UNSEEN), (len(rows), 1))
        key, poses = (colliders.key, "capsules"), colliders.poses[rows]
        return Piece(key, Role.COLLIDER, vertices, triangles, poses, rows, sides, normals)

    def _convex_pieces(self, colliders: Colliders) -> Iterator[Piece]:
        if (around := self._near if colliders.around is None else colliders.around) is None:
            return
        rows_of: dict[tuple[int, tuple[bytes, bytes]], list[int]] = {}
        for row, convexes in enumerate(colliders.convexes):
            for place, planes in enumerate(convexes):
                if (name := (planes.tobytes(), around.tobytes())) not in self._convexes:
                    self._convexes[name] = convex_surface(planes, np.asarray(around, np.float32))
                rows_of.setdefault((place, name), []).append(row)
        for (place, name), rows in rows_of.items():
            if len(corners := self._convexes[name]):
                key = colliders.key, "convex", place, rows[0]
                yield _flat(key, Role.COLLIDER, corners, colliders.poses[rows], np.array(rows))

    def _walls(self, drawables: Drawables) -> Iterator[Piece]:
        """A level plane is only the floor for shadows. A patch has one side, so a room can be seen into."""
        if self._near is None:
            return
        centre = self._near.mean(axis=0)
        box = (self._near - centre)[np.indices((2, 2, 2)).reshape(3, -1).T, np.arange(3)]
        patch, pose = partial(plane_patch, subject=box), np.hstack([[centre], IN_WORLD[:, 3:]])
        for place, (role, planes) in enumerate(planes_of(drawables)):
            planes[:, 3] += planes[:, :3] @ centre
            walls = planes[(planes[:, 1] < LEVEL) & (np.abs(planes[:, 3]) < 4 * np.linalg.norm(box[0]))]
            if len(walls):
                yield _flat(("walls", place), role, np.concatenate([*map(patch, walls)]), pose, np.arange(1))


def _flat(key: Hashable, role: Role, corners: Floats, poses: Doubles, ids: Integers) -> Piece:
    triangles = np.arange(3 * len(corners)).reshape(-1, 3)
    sides = np.tile((_MATERIALS[role], UNSEEN), (len(poses), 1))
    return Piece(key, role, corners.reshape(1, -1, 3), triangles, poses, ids, sides, is_flat=True)


def _rows(points: Floats, poses: Doubles, is_seen: Filter | None, radius: Array | float = 0.0) -> Integers:
    """The copies that are finite and in sight."""
    if not points.size:
        return np.arange(0)
    low, high = (
        np.stack([end(points[..., axis], axis=1) for axis in range(3)], 1) for end in (np.min, np.max)
    )
    is_kept = np.isfinite(np.hstack([low, high])).all(axis=1) & np.isfinite(poses).all(axis=1)
    if is_seen is not None:
        with np.errstate(invalid="ignore", over="ignore"):
            centres = poses[:, :3] + rotate(poses[:, 3:], (low + high) / 2)
            is_kept &= is_seen(centres, np.linalg.norm(high - low, axis=1) / 2 + radius)
    return np.flatnonzero(is_kept)


def _instance_rows(instances: Instances, is_seen: Filter | None) -> Integers:
    is_kept = np.isfinite(instances.poses).all(axis=1)
    if is_seen is not None:
        is_kept &= is_seen(instances.poses[:, :3], np.array([instances.shape._geometry.reach]))
    return np.flatnonzero(is_kept)


def _capsule_rows(colliders: Colliders, is_seen: Filter | None) -> Integers:
    balls = colliders.capsules.reshape(len(colliders.poses), -1, 4)
    return _rows(balls[..., :3], colliders.poses, is_seen, balls[..., 3].max(axis=1, initial=0))
