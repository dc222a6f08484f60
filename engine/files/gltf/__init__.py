"""glTF 2, as JSON (.gltf) or in its binary container (.glb)."""

from treadle.files.gltf.meshes import read_gltf

__all__ = ["read_gltf"]
