"""Treadle's meshes as Panda3D's Geoms."""

import gltf
import numpy as np
from gltf.parseutils import parse_gltf_file
from panda3d import core
from panda3d.core import Geom


def vertex_data(mesh, bones=None):
    """Array 0 is laid out as `render_vertices` is. With `bones`, Panda3D skins it."""
    moving, count = core.GeomVertexArrayFormat(), len(mesh.vertices)
    moving.add_column("vertex", 3, Geom.NT_float32, Geom.C_point)
    moving.add_column("normal", 3, Geom.NT_float32, Geom.C_normal)
    moving.add_column("tangent", 4, Geom.NT_float32, Geom.C_other)
    layout = core.GeomVertexFormat(moving)
    layout.add_array(core.GeomVertexArrayFormat("texcoord.0", 2, Geom.NT_float32, Geom.C_texcoord))
    tangents = np.zeros((count, 4), np.float32) if mesh.tangents is None else mesh.tangents
    uvs = np.zeros((count, 2), np.float32) if mesh.uvs is None else mesh.uvs
    arrays = [np.hstack([mesh.vertices, mesh.normals, tangents]), uvs]

    if bones:
        table, animation = core.TransformBlendTable(), core.GeomVertexAnimationSpec()
        blends = [core.TransformBlend() for _ in range(count)]
        for vertex, slot in np.argwhere(mesh.weights):
            blends[vertex].add_transform(bones[mesh.bone_indices[vertex, slot]], mesh.weights[vertex, slot])
        arrays.append(np.array([table.add_blend(blend) for blend in blends], np.uint32))
        table.rows = core.SparseArray.lower_on(count)
        layout.add_array(core.GeomVertexArrayFormat("transform_blend", 1, Geom.NT_uint32, Geom.C_index))
        animation.set_panda()
        layout.animation = animation

    data = core.GeomVertexData("mesh", core.GeomVertexFormat.register_format(layout), Geom.UH_dynamic)
    for index, array in enumerate(arrays):
        data.modify_array_handle(index).copy_data_from(array)
    if bones:
        data.set_transform_blend_table(table)
    return data


def add_mesh(parent, mesh, looks, bones=None):
    """Draws a `RenderMesh` or a `RigMesh`. `looks` has a state and a length for each run of its triangles."""
    node, data, start = core.GeomNode("mesh"), vertex_data(mesh, bones), 0
    for state, count in looks:
        geom, faces = Geom(data), core.GeomTriangles(Geom.UH_static)
        faces.set_index_type(Geom.NT_uint32)
        faces.modify_vertices().modify_handle().copy_data_from(mesh.triangles[start:][:count])
        geom.add_primitive(faces)
        node.add_geom(geom, state)
        start += count or 0
    path = parent.attach_new_node(node)
    for material in path.find_all_materials():  # for fixed-function lighting
        material.ambient, material.twoside = material.diffuse, True
    return path


def write_vertices(path, render_vertices):
    data = path.node().modify_geom(0).modify_vertex_data()
    data.modify_array_handle(0).copy_data_from(render_vertices)
    for index in range(1, path.node().get_num_geoms()):
        path.node().modify_geom(index).set_vertex_data(data)


def plain(colour):
    material = core.Material()
    material.diffuse = (*colour, 1)
    return [(core.RenderState.make(core.MaterialAttrib.make(material)), None)]


def read_looks(path):
    """The materials and textures of a file's meshes, by their own names and by their nodes'."""
    for name in parse_gltf_file(path).get("extensionsRequired", ()):
        if name.endswith("_compression"):
            raise ValueError(
                f"panda3d-gltf cannot read {path}, which has {name}: export it without compression"
            )
    settings = gltf.GltfSettings(legacy_materials=True, no_srgb=True, skip_animations=True)
    looks = {}
    for each in core.NodePath(gltf.load_model(path, settings)).find_all_matches("**/+GeomNode"):
        counts = [geom.get_primitive(0).get_num_faces() for geom in each.node().get_geoms()]
        looks[each.parent.name] = list(zip(each.node().get_geom_states(), counts, strict=True))
        looks.setdefault(each.name, looks[each.parent.name])
    return looks
