"""Writes shots as meshes and arrays."""

from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from treadle.base.hints import Array
from treadle.characters.baking.motion import Motion
from treadle.files.gltf.writing import INDICES, VERTICES, Writer
from treadle.files.mesh_data import MeshData
from treadle.geometry.drawables import Drawables, Mesh, Strands
from treadle.pictures.colours import Material, paint
from treadle.pictures.framing import Framing, Lens
from treadle.pictures.pieces import Modeller, Piece, placed
from treadle.pictures.shot import Shot

_MOST_VERTICES = 1_000_000  # of what is round
_GAMMA = 2.2

Track = dict[int, Any]  # one thing, by the frames that have it


def whole_mesh(shot: Shot) -> MeshData:
    """Everything as one mesh, in the world."""
    vertices, faces, count = [], [], 0
    for piece in _pieces([shot])[0]:
        points, triangles = piece.vertices, piece.triangles
        if piece.is_flat and len(points) == 1:  # its faces have vertices of their own, for their normals
            points, places = np.unique(points, axis=1, return_inverse=True)
            triangles = places.reshape(-1)[triangles]
        own = placed(points, piece.poses * (0, 0, 0, 1, 1, 1, 1), np.zeros(3)) + piece.poses[:, None, :3]
        faces.append((triangles + count + own.shape[1] * np.arange(len(own))[:, None, None]).reshape(-1, 3))
        vertices.append(own.reshape(-1, 3))
        count += len(vertices[-1])
    if not count:
        raise ValueError("there is nothing to write: the world has no surfaces")
    return MeshData(np.nan_to_num(np.concatenate(vertices)), np.concatenate(faces))


def write_arrays(path: Path, shots: Sequence[Shot]) -> None:
    """What a frame lacks is NaN."""
    arrays: dict[str, Any] = {"times": np.array([shot.time for shot in shots])}
    meshes = _tracks([mesh for mesh in shot.drawables.meshes if not mesh.role.is_scenery] for shot in shots)
    for name, tracks in (("mesh", meshes), ("strands", _tracks(shot.drawables.strands for shot in shots))):
        for number, track in enumerate(tracks):
            first = next(iter(track.values()))
            positions = np.full((len(shots), *_in_world(first).shape), np.nan, np.float32)
            for frame, item in track.items():
                positions[frame] = _in_world(item)
            arrays[f"{name}_{number}_positions"] = positions
            if isinstance(first, Mesh):
                arrays[f"mesh_{number}_triangles"] = first.triangles
    every = [(frame, each) for frame, shot in enumerate(shots) for each in shot.drawables.instances]
    for key in dict.fromkeys(each.key for _, each in every):
        own = [(frame, each) for frame, each in every if each.key == key]
        ids = np.unique(np.concatenate([each.ids for _, each in own]))
        poses = np.full((len(shots), len(ids), 7), np.nan, np.float32)
        for frame, each in own:
            poses[frame, np.searchsorted(ids, each.ids)] = each.poses
        arrays |= {f"{key}_ids": ids, f"{key}_positions": poses[..., :3], f"{key}_rotations": poses[..., 3:]}
    np.savez(path, **arrays)


def write_animation(path: Path, shots: Sequence[Shot]) -> None:
    """glTF, with a node for each thing and morph targets for what deforms. What a frame lacks has no size."""
    tracks, writer = _tracks(_pieces(shots)), Writer()
    if not tracks:
        raise ValueError("there is nothing to write: the world has no surfaces")
    motion = Motion(writer, np.array([shot.time - shots[0].time for shot in shots], float))
    for material in Material:
        colour = (paint(material, np.array([0.55], np.float32))[0] / 255) ** _GAMMA
        look = {"baseColorFactor": colour.tolist(), "metallicFactor": 0, "roughnessFactor": 0.8}
        writer.add(
            "materials", {"name": material.name.title(), "pbrMetallicRoughness": look, "doubleSided": True}
        )
    for track in tracks:
        _add_nodes(writer, motion, track, len(shots))
    if not writer.json["animations"][0]["channels"]:  # glTF allows no empty one
        del writer.json["animations"]
    writer.write(path)


def _add_nodes(writer: Writer, motion: Motion, track: Track, frames: int) -> None:
    first: Piece = next(iter(track.values()))
    ids = np.unique(np.concatenate([piece.ids for piece in track.values()]))
    rows, poses = np.full((frames, len(ids)), -1), np.zeros((frames, len(ids), 7))
    for frame, piece in track.items():
        columns = np.searchsorted(ids, piece.ids)
        rows[frame, columns], poses[frame, columns] = np.arange(len(columns)), piece.poses
    is_rigid = len(first.vertices) == 1 and all(
        _same(each.vertices, first.vertices) for each in track.values()
    )
    indices, meshes = writer.accessor(first.triangles.astype(np.uint32).ravel(), INDICES), dict[int, int]()
    for own, path in zip(rows.T, poses.swapaxes(0, 1), strict=True):
        shown = np.flatnonzero(own >= 0)
        piece, row = track[shown[0]], own[shown[0]]
        material = int(piece.sides[row, 0])
        if not is_rigid or material not in meshes:
            rest = _shape(piece, row)
            primitive = {"attributes": _stored(writer, rest), "indices": indices, "material": material}
            if not is_rigid:
                moves = {frame: _shape(track[frame], own[frame]) - rest for frame in shown.tolist()}
                targets = {frame: _stored(writer, each) for frame, each in moves.items()}
                primitive["targets"] = [targets.get(frame, targets[shown[0]]) for frame in range(frames)]
            meshes[material] = writer.add("meshes", {"primitives": [primitive]})
        held = shown[np.searchsorted(shown, np.arange(frames)).clip(0, len(shown) - 1)]
        node = motion.placed(first.role.name.title(), path[held], None if len(shown) == frames else own >= 0)
        writer.json["nodes"][node]["mesh"] = meshes[material]
        if not is_rigid:
            motion.morph(node)


def _shape(piece: Piece, row: int) -> Array:
    """Its vertices, and then any normals."""
    parts = [each[row % len(each)] for each in (piece.vertices, piece.normals) if each is not None]
    return np.asarray(np.nan_to_num(np.stack(parts)))


def _stored(writer: Writer, shape: Array) -> dict[str, int]:
    names = zip(("POSITION", "NORMAL"), shape, strict=False)
    return {name: writer.accessor(each, VERTICES, bounded=name == "POSITION") for name, each in names}


def _pieces(shots: Sequence[Shot]) -> list[list[Piece]]:
    """Meshes keep their vertices, in order."""
    modeller = Modeller(_MOST_VERTICES, Framing(shots, Lens(1000)).near())

    def whole(drawables: Drawables) -> Drawables:
        return drawables._replace(meshes=[mesh._replace(rest=None, welds=None) for mesh in drawables.meshes])

    return [modeller.pieces(whole(shot.drawables)) for shot in shots]


def _tracks(frames: Iterable[Iterable[Any]]) -> list[Track]:
    """A thing starts a new one when its triangles or the number of its vertices change."""
    tracks: list[Track] = []
    latest: dict[Hashable, tuple[Track, Any]] = {}
    for frame, items in enumerate(frames):
        for item in items:
            if item.key not in latest or not _goes_on(latest[item.key][1], item):
                tracks.append({})
                latest[item.key] = tracks[-1], item
            latest[item.key][0][frame] = item
    return tracks


def _goes_on(old: Piece | Mesh | Strands, new: Any) -> bool:
    if isinstance(old, Strands):
        return bool(old.points.shape == new.points.shape)
    if isinstance(old, Mesh):
        return old.positions.shape == new.positions.shape and _same(old.triangles, new.triangles)
    return old.vertices.shape[1] == new.vertices.shape[1] and _same(old.triangles, new.triangles)


def _same(a: Array, b: Array) -> bool:
    return a is b or np.array_equal(a, b)


def _in_world(item: Mesh | Strands) -> Array:
    return placed(item.positions if isinstance(item, Mesh) else item.points, item.poses, np.zeros(3))
