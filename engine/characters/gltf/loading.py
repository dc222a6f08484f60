"""Reads the parts of a rig."""

import os
from pathlib import Path

import numpy as np

from treadle.base.checks import is_within
from treadle.base.errors import MeshError
from treadle.base.hints import Doubles, Floats
from treadle.base.limits import MAX_LENGTH
from treadle.characters.clips import Clips
from treadle.characters.gltf.bones import Bones
from treadle.characters.gltf.meshes import rig_mesh
from treadle.characters.gltf.source import MeshSource, Source
from treadle.characters.gltf.tracks import packed_clips
from treadle.characters.rig_mesh import RigMeshes
from treadle.files.gltf.animations import Animation, read_animations
from treadle.files.gltf.document import Document
from treadle.files.gltf.nodes import PATHS, Nodes, default_of
from treadle.files.gltf.primitives import EVERYTHING, joined, read_geometry
from treadle.files.gltf.skins import BindPose
from treadle.files.gltf.transforms import composed

Parts = tuple[list[str], Floats, Clips, RigMeshes, Source]
HIDDEN = 0.005  # of a node's largest scale


def read_rig_file(path: str | os.PathLike[str]) -> Parts:
    from treadle.files.meshes import reading  # it imports trimesh, which is slow

    with reading(file := Path(path), "rig", (".glb", ".gltf")):
        return _parts(Document(file))


@np.errstate(all="ignore")  # what is not finite is refused at the end
def _parts(document: Document) -> Parts:
    nodes, animations = Nodes(document), read_animations(document)
    pose, shown = BindPose(nodes, _unhidden(nodes, animations)), set(nodes.meshes_shown())
    labels, aliases = nodes.mesh_names()
    geometries = {}
    for name, node in labels.items():
        if node in shown and (geometry := read_geometry(document, nodes.items[node], EVERYTHING)):
            geometries[node] = name, joined([geometry.moved(matrix) for matrix in pose.placements_of(node)])
    bones = Bones(pose, {node for each in animations.values() for node, _ in each.channels}, geometries)
    meshes = RigMeshes(
        [rig_mesh(name, node, geometry, bones) for node, (name, geometry) in geometries.items()],
        {alias: geometries[node][0] for alias, node in aliases.items() if node in geometries},
    )
    sources = {name: MeshSource(node, geometry.primitives) for node, (name, geometry) in geometries.items()}
    points = np.array([bone.rest[:3, 3] for bone in bones.items], np.float32)
    clips = packed_clips(bones, animations)
    matrices = clips.bones["offset"]["rows"], clips.bones["inverse_bind"]["rows"]
    is_finite = all(np.isfinite(array).all() for array in matrices)
    if not is_finite or not all(
        is_within(array, -MAX_LENGTH, MAX_LENGTH) for array in (points, clips.values)
    ):
        raise MeshError("a bone in it is too large, too small or too far away")
    return bones.names(), points, clips, meshes, Source(document, bones, sources)


def _unhidden(nodes: Nodes, animations: dict[str, Animation]) -> Doubles:
    """A node that is scaled to nothing until a clip shows it is at rest as large as any clip makes it."""
    largest: dict[int, float] = {}
    for animation in animations.values():
        for (node, path), channel in animation.channels.items():
            if path == "scale":
                keys = channel.values[1::3] if channel.interpolation == "CUBICSPLINE" else channel.values
                largest[node] = max(largest.get(node, 0), float(np.abs(keys).max()))
    matrices = nodes.locals.copy()
    for node, size in largest.items():
        translation, rotation, scale = (default_of(nodes.items[node], path) for path in PATHS)
        if "matrix" not in nodes.items[node] and (is_hidden := np.abs(scale) < HIDDEN * size).any():
            matrices[node] = composed(translation, rotation, np.where(is_hidden, size, scale))
    return matrices
