"""Reads the parts of a rig."""

import os
from pathlib import Path

import numpy as np

from treadle.base.hints import Floats
from treadle.characters.clips import Clips
from treadle.characters.gltf.bones import Bones
from treadle.characters.gltf.meshes import rig_mesh
from treadle.characters.gltf.source import MeshSource, Source
from treadle.characters.gltf.tracks import packed_clips
from treadle.characters.rig_mesh import RigMeshes
from treadle.files.gltf.animations import read_animations
from treadle.files.gltf.document import Document
from treadle.files.gltf.nodes import Nodes
from treadle.files.gltf.primitives import EVERYTHING, joined, read_geometry
from treadle.files.gltf.skins import BindPose
from treadle.files.meshes import reading

Parts = tuple[list[str], Floats, Clips, RigMeshes, Source]


def read_rig_file(path: str | os.PathLike[str]) -> Parts:
    with reading(file := Path(path), "rig", (".glb", ".gltf")):
        return _parts(Document(file))


def _parts(document: Document) -> Parts:
    nodes, animations = Nodes(document), read_animations(document)
    pose, shown = BindPose(nodes), set(nodes.meshes_shown())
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
    return bones.names(), points, packed_clips(bones, animations), meshes, Source(document, bones, sources)
