"""A file's triangles at rest."""

from pathlib import Path

import numpy as np

from treadle.base.errors import MeshError
from treadle.files.gltf.document import Document
from treadle.files.gltf.nodes import Nodes
from treadle.files.gltf.primitives import SHAPE, Geometry, joined, read_geometry
from treadle.files.gltf.skins import BindPose
from treadle.files.mesh_data import MeshData, checked_mesh, unknown_name


@np.errstate(all="ignore")  # what is not finite is refused at the end
def read_gltf(file: Path, name: str | None) -> MeshData:
    """The mesh of that name, or else all that the default scene shows."""
    nodes = Nodes(Document(file))
    if name is None:
        chosen = nodes.meshes_shown()
    else:
        labels, aliases = nodes.mesh_names()
        if name not in labels | aliases:
            raise unknown_name(name, labels)
        chosen = [(labels | aliases)[name]]
    pose = BindPose(nodes)
    read: dict[str, Geometry | None] = {}  # a level shows each mesh many times
    parts: list[Geometry] = []
    for index in chosen:
        node = nodes.items[index]
        if (key := repr((node["mesh"], node.get("weights")))) not in read:
            read[key] = read_geometry(nodes.document, node, SHAPE)
        if geometry := read[key]:
            parts += map(geometry.moved, pose.placements_of(index))
    if not parts:
        raise MeshError("it has no faces")
    whole = joined(parts)
    return checked_mesh(whole.attributes["POSITION"], whole.triangles, whole.uvs())
