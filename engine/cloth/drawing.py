"""Cloths and their colliders as drawables."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import transformed
from treadle.base.hints import Array, Doubles, Floats
from treadle.base.rotations import compose, rotate
from treadle.cloth.fabric import Fabric
from treadle.cloth.skin import Skin
from treadle.cloth.state import ClothIdentity
from treadle.cloth.tearing.torn import TornMesh
from treadle.geometry.drawables import IN_WORLD, Colliders, Drawables, Mesh, Role

Getter = Callable[[str], Any]  # of attributes, with a leading axis
Reader = Callable[[ClothIdentity, str, slice], Any]
TornReader = Callable[[ClothIdentity, slice], list[TornMesh]]

_BLANKS: WeakKeyDictionary[Fabric, Mesh] = WeakKeyDictionary()
_APART: WeakKeyDictionary[Fabric, Mesh] = WeakKeyDictionary()


def cloth_drawables(
    identity: ClothIdentity,
    read: Reader,
    export: Callable[..., Any] | None,
    torn: TornReader,
    *,
    with_limbs: bool,
) -> Drawables:
    """With `export`, the vertices stay on the device. `with_limbs` adds the capsules of the cloths' skins."""
    get, fabric = partial(_of_all, read, identity), identity.fabric
    poses, skins = poses_of(get("status")), get("skin")
    mesh = _blank(fabric)._replace(key=identity, poses=poses, is_worn=skins[0] is not None)
    sheets = []
    if identity.spare:
        sheets = _torn_sheets(identity, mesh, get, torn(identity, slice(0, identity.count)))
    elif export:
        names = ("positions", "normals") if fabric._binding is None else ("render_vertices",)
        arrays = [export(identity, name, slice(0, identity.count), identity.shape) for name in names]
        mesh = mesh._replace(**dict(zip(("positions", "normals"), arrays, strict=False)))
    elif fabric._binding is None:
        mesh = mesh._replace(positions=get("positions").copy())
    else:
        drawn = get("render_vertices")
        mesh = mesh._replace(positions=drawn[..., :3].copy(), normals=drawn[..., 3:6].copy())
    limbs = _limbs(skins, _of_each(read, identity, "bones")) if with_limbs and any(skins) else None
    around = np.stack([fabric.vertices.min(axis=0), fabric.vertices.max(axis=0)])
    own = _colliders(identity, partial(_of_each, read, identity), poses, around, limbs)
    return own._replace(meshes=[*(sheets or [mesh]), *own.meshes])


def _torn_sheets(identity: ClothIdentity, whole: Mesh, get: Getter, meshes: Sequence[TornMesh]) -> list[Mesh]:
    """Each cloth of a batch has its own triangles, and so is a mesh with a key of its own."""
    if identity.fabric._binding is not None:
        drawn, apart = get("render_vertices"), _with_corners_apart(identity.fabric)
        return [
            apart._replace(
                key=identity,
                poses=whole.poses,
                is_worn=whole.is_worn,
                positions=drawn[..., :3].copy(),
                normals=drawn[..., 3:6].copy(),
            )
        ]
    positions = get("positions")
    return [
        _blank(mesh.fabric)._replace(
            key=(identity, row) if identity.shape else identity,
            positions=positions[row : row + 1, : mesh.vertex_count].copy(),
            poses=whole.poses[row : row + 1],
            rest=None if len(mesh.added) else whole.rest,  # thinning would join the sides of a tear
            is_worn=whole.is_worn,
        )
        for row, mesh in enumerate(meshes)
    ]


def _with_corners_apart(fabric: Fabric) -> Mesh:
    if fabric not in _APART:
        drawn, corners = fabric.render_mesh, fabric.render_mesh.triangles.ravel()
        rest, uvs = drawn.vertices[corners], None if drawn.uvs is None else drawn.uvs[corners]
        _APART[fabric] = Mesh(None, Role.SHEET, rest[None], np.arange(len(rest)).reshape(-1, 3), uvs=uvs)
    return _APART[fabric]


def without_repeats(colliders: Sequence[Colliders]) -> list[Colliders]:
    """The garments of one wearer each have the same capsules."""
    firsts: dict[Hashable, Colliders] = {}
    for each in colliders:
        arrays: list[Array] = [each.capsules, each.planes, each.poses, *chain(*each.convexes)]
        firsts.setdefault(tuple(array.tobytes() for array in arrays), each)
    return list(firsts.values())


def shared_drawables(get_shared: Getter) -> Drawables:
    return _colliders("colliders", lambda name: [get_shared(name)], IN_WORLD, None, None)


def poses_of(status: Array) -> Doubles:
    """The frames in which the finished positions are, which the user may have moved on since."""
    pose = status["to"]["pose"]
    return np.hstack([pose["origin"], pose["rotation"]], dtype=np.float64)


def _of_all(read: Reader, identity: ClothIdentity, name: str) -> Any:
    return read(identity, name, slice(0, identity.count))


def _of_each(read: Reader, identity: ClothIdentity, name: str) -> Any:
    """The cloths of a batch may have different numbers of colliders, and then are read one by one."""
    try:
        return _of_all(read, identity, name)
    except ValueError:
        return [read(identity, name, slice(row, row + 1))[0] for row in range(identity.count)]


def _blank(fabric: Fabric) -> Mesh:
    """All that is the same in every frame, so that a recording holds it once."""
    if fabric not in _BLANKS:
        drawn: Any = fabric if fabric._binding is None else fabric.render_mesh
        mesh = Mesh(
            None, Role.SHEET, drawn.vertices[None], drawn.triangles, rest=drawn.vertices, uvs=drawn.uvs
        )
        if drawn is fabric:
            welds = fabric._cooked.vertex_of_particle[fabric._cooked.particle_of_vertex]
            mesh = mesh._replace(welds=welds, corner_uvs=fabric.corner_uvs)
        _BLANKS[fabric] = mesh
    return _BLANKS[fabric]


def _colliders(
    key: Hashable, get: Getter, poses: Doubles, around: Array | None, limbs: Floats | None
) -> Drawables:
    balls = _stacked(get("spheres"))[:, :, None].repeat(2, axis=2)
    capsules = np.concatenate([balls, _stacked(get("capsules")), *([] if limbs is None else [limbs])], axis=1)
    planes, convexes, corners = _stacked(get("planes")), get("convexes"), _stacked(get("triangles"))
    meshes = _fields(key, get, poses)
    if corners.size:
        loose = np.arange(3 * corners.shape[1]).reshape(-1, 3)
        meshes.append(
            Mesh((key, "triangles"), Role.COLLIDER, corners.reshape(len(poses), -1, 3), loose, poses)
        )
    has_any = capsules.size or planes.size or any(map(len, convexes))
    solids = [Colliders(key, capsules, planes, convexes, poses, around)] if has_any else []
    return Drawables(meshes, colliders=solids)


def _limbs(skins: Sequence[Skin | None], bones: Any) -> Floats:
    """The capsules of each cloth's skin, posed."""
    held = {skin: np.flatnonzero([each is skin for each in skins]) for skin in dict.fromkeys(skins) if skin}
    limbs = np.zeros((len(skins), max(len(skin._capsules) for skin in held), 2, 4), np.float32)
    counts, matrices = np.array([*map(len, bones)]), _stacked(bones)
    for skin, rows in held.items():
        count, posed = len(skin._capsules), rows[counts[rows] > 0]
        limbs[rows, :count] = skin._capsules
        if len(posed):
            limbs[posed, :count, :, :3] = transformed(
                matrices[posed][:, skin._capsule_bones], skin._capsules[..., :3]
            )
    return limbs


def _fields(key: Hashable, get: Getter, poses: Doubles) -> list[Mesh]:
    fields = get("fields")
    if not any(map(len, fields)):
        return []
    own, places = _stacked(get("field_poses")), dict[Any, list[int]]()
    for row, held in enumerate(fields):
        for column, field in enumerate(held):
            places.setdefault((column, field), []).append(row)
    meshes = []
    for (column, field), rows in places.items():
        outer, inner = poses[rows], own[rows, column]
        placed = np.hstack(
            [outer[:, :3] + rotate(outer[:, 3:], inner[:, :3]), compose(outer[:, 3:], inner[:, 3:])]
        )
        meshes.append(
            Mesh((key, column, field), Role.COLLIDER, field.vertices[None], field.triangles, placed)
        )
    return meshes


def _stacked(arrays: Any) -> Floats:
    """The shorter ones are filled up with zeros."""
    if isinstance(arrays, np.ndarray):
        return arrays.astype(np.float32)
    stacked = np.zeros((len(arrays), *max(each.shape for each in arrays)), np.float32)
    for row, each in zip(stacked, arrays, strict=True):
        row[: len(each)] = each
    return stacked
