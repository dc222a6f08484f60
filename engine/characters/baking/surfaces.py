"""Meshes at rest, as glTF primitives with their materials."""

from collections.abc import Callable
from functools import cache

import numpy as np

from treadle.base.exact import units_of
from treadle.base.hints import Array
from treadle.characters.baking.takes import unit_normals
from treadle.characters.gltf.source import Source
from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh
from treadle.characters.wearing import mesh_worn_as
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import INFLUENCES
from treadle.cloth.render_mesh import RenderMesh
from treadle.files.gltf.document import Json
from treadle.files.gltf.materials import MaterialCopier
from treadle.files.gltf.primitives import read_geometry
from treadle.files.gltf.writing import INDICES, VERTICES, Writer
from treadle.geometry.shading import perpendiculars_to

PLAIN_COLOURS = {"Body": [0.6, 0.6, 0.6, 1.0], "Cloth": [0.45, 0.02, 0.04, 1.0]}  # where no file gives any


class Surfaces:
    """Each mesh's arrays are written once, however many members of a batch have it."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.skinned: Callable[[Rig, RigMesh], int] = cache(self._skinned)
        self.of_cloth: Callable[[Rig | None, Fabric, bool], tuple[str, list[Json]]] = cache(self._of_cloth)
        self._plain: Callable[[str], int] = cache(self._plain_material)
        self._copier: Callable[[Source], MaterialCopier] = cache(
            lambda source: MaterialCopier(source.document, writer)
        )

    def _skinned(self, rig: Rig, mesh: RigMesh) -> int:
        """The index of a mesh."""
        attributes = _shape(mesh) | _paint(rig, mesh) | _influences(mesh)
        if (tangents := mesh.tangents) is not None:
            along = units_of(tangents[:, :3], perpendiculars_to(attributes["NORMAL"]))
            attributes["TANGENT"] = np.column_stack([along, np.where(tangents[:, 3] < 0, -1, 1)])
        primitives = self._primitives(attributes, mesh.triangles, self._materials(rig, mesh, "Body"))
        return self._writer.add("meshes", {"name": mesh.name, "primitives": primitives})

    def _of_cloth(self, rig: Rig | None, fabric: Fabric, is_by_corner: bool) -> tuple[str, list[Json]]:
        """A name and primitives. They have no tangents, since players do not morph those."""
        drawn = fabric.render_mesh
        if rig is None or (mesh := mesh_worn_as(rig, fabric)) is None:
            name, attributes = "Cloth", _shape(drawn)
            materials = np.full(len(drawn.triangles), self._plain("Cloth"))
        else:
            name, attributes = mesh.name, _shape(drawn) | _paint(rig, mesh)
            materials = self._materials(rig, mesh, "Cloth")
        triangles: Array = drawn.triangles
        if is_by_corner:
            attributes = {kind: values[triangles.ravel()] for kind, values in attributes.items()}
            triangles = np.arange(triangles.size).reshape(-1, 3)
        return name, self._primitives(attributes, triangles, materials)

    def _primitives(self, attributes: dict[str, Array], triangles: Array, materials: Array) -> list[Json]:
        """One for each material, all on the same vertices, so that those keep their order."""
        writer = self._writer
        shared = {
            name: writer.accessor(values, VERTICES, bounded=name == "POSITION")
            for name, values in attributes.items()
        }
        indices = triangles.astype(np.uint16 if len(attributes["POSITION"]) < 2**16 else np.uint32)
        return [
            {
                "attributes": shared,
                "indices": writer.accessor(indices[materials == material].ravel(), INDICES),
                "material": material,
            }
            for material in np.unique(materials).tolist()
        ]

    def _materials(self, rig: Rig, mesh: RigMesh, plain: str) -> Array:
        """Each triangle's."""
        if (source := rig._source) is None:
            return np.full(len(mesh.triangles), self._plain(plain))
        own = source.meshes[mesh.name]
        primitives = source.document.item("meshes", source.bones.nodes.items[own.node]["mesh"])["primitives"]
        used, places = np.unique(own.primitives, return_inverse=True)
        copies = [self._copier(source).material_of(primitives[number]) for number in used]
        return np.array([self._plain(plain) if each is None else each for each in copies])[places]

    def _plain_material(self, name: str) -> int:
        look = {"baseColorFactor": PLAIN_COLOURS[name], "metallicFactor": 0, "roughnessFactor": 0.8}
        return self._writer.add(
            "materials", {"name": name, "pbrMetallicRoughness": look, "doubleSided": True}
        )


def _shape(mesh: RigMesh | RenderMesh) -> dict[str, Array]:
    attributes: dict[str, Array] = {"POSITION": mesh.vertices, "NORMAL": unit_normals(mesh.normals)}
    if mesh.uvs is not None:
        attributes["TEXCOORD_0"] = mesh.uvs * (1, -1) + (0, 1)
    return attributes


def _paint(rig: Rig, mesh: RigMesh) -> dict[str, Array]:
    """Its colours, and the further UVs that only its file has."""
    attributes: dict[str, Array] = {} if mesh.colours is None else {"COLOR_0": mesh.colours.clip(0, 1)}
    if (source := rig._source) is not None:
        node = source.bones.nodes.items[source.meshes[mesh.name].node]
        geometry = read_geometry(source.document, node, ("POSITION", "TEXCOORD_"))
        assert geometry is not None
        for name in sorted(geometry.attributes.keys() - {"POSITION", "TEXCOORD_0"}):
            # An instanced mesh repeats its vertices.
            attributes[name] = np.resize(np.nan_to_num(geometry.attributes[name]), (len(mesh.vertices), 2))
    return attributes


def _influences(mesh: RigMesh) -> dict[str, Array]:
    attributes: dict[str, Array] = {}
    given = mesh._given()
    for number, first in enumerate(range(0, given["all_weights"].shape[1], INFLUENCES)):
        bones, weights = (given[name][:, first : first + INFLUENCES] for name in ("all_bones", "all_weights"))
        if weights.any():
            attributes |= {
                f"JOINTS_{number}": (bones * (weights > 0)).astype(np.uint16),
                f"WEIGHTS_{number}": weights,
            }
    return attributes
