"""What a rig keeps of its file, so that it can be written out again."""

from dataclasses import dataclass

from treadle.base.hints import Array
from treadle.characters.gltf.bones import Bones
from treadle.files.gltf.document import Document


@dataclass(frozen=True, eq=False)
class MeshSource:
    """`bones.pose.placements_of(node)` put its vertices at rest. A mirror reversed its triangles."""

    node: int  # of `bones.nodes.items`
    primitives: Array  # (m,): each triangle's, which has its material


@dataclass(frozen=True, eq=False)
class Source:
    document: Document  # its JSON is as the file has it
    bones: Bones  # each one's node and rest matrix
    meshes: dict[str, MeshSource]  # by the keys of `rig.meshes`
