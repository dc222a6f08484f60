"""Writes a mesh without reordering its vertices."""

from pathlib import Path

import numpy as np

from treadle.files.mesh_data import MeshData


def write_obj(path: Path, mesh: MeshData) -> None:
    """Writes OBJ directly, since trimesh would split the vertices on a UV seam."""
    with path.open("w", encoding="utf-8") as file:
        np.savetxt(file, mesh.vertices, "v %.9g %.9g %.9g")
        if mesh.uvs is None:
            np.savetxt(file, mesh.faces + 1, "f %d %d %d")
            return
        split = split_at_seams(mesh)
        assert split.uvs is not None
        np.savetxt(file, split.uvs, "vt %.9g %.9g")
        np.savetxt(file, np.stack([mesh.faces, split.faces], axis=2).reshape(-1, 6) + 1, "f" + " %d/%d" * 3)


def write_glb(path: Path, mesh: MeshData) -> None:
    import trimesh

    split = split_at_seams(mesh)
    cloth = trimesh.visual.material.PBRMaterial(doubleSided=True, metallicFactor=0.0)  # type: ignore[no-untyped-call]
    visual = None if split.uvs is None else trimesh.visual.TextureVisuals(split.uvs, cloth)  # type: ignore[no-untyped-call]
    trimesh.Trimesh(split.vertices, split.faces, visual=visual, process=False).export(path)


def split_at_seams(mesh: MeshData) -> MeshData:
    """Gives each vertex one UV. One with several is copied for each further UV, at the end of the list."""
    if mesh.uvs is None or mesh.corner_uvs is None:
        return mesh
    differs = (mesh.uvs[mesh.faces] != mesh.corner_uvs).any(axis=2)
    corners = np.column_stack([mesh.faces[differs], mesh.corner_uvs[differs]])
    copies, copy_of_corner = np.unique(corners, axis=0, return_inverse=True)
    faces = mesh.faces.copy()
    faces[differs] = len(mesh.vertices) + copy_of_corner.reshape(-1)
    vertices = np.concatenate([mesh.vertices, mesh.vertices[copies[:, 0].astype(np.int64)]])
    return MeshData(vertices, faces, np.concatenate([mesh.uvs, copies[:, 1:].astype(np.float32)]))
