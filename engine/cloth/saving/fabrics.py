"""A cooked fabric as a tree of arrays, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np

from treadle.base.limits import MAX_LENGTH
from treadle.cloth.cooking.binding import Binding
from treadle.cloth.cooking.cook import Cooked, CookReport
from treadle.cloth.cooking.links import KINDS, ColouredLinks
from treadle.cloth.cooking.pinning import Pinning
from treadle.cloth.render_mesh import RenderMesh
from treadle.device.inputs import as_float
from treadle.files.archive import Tree, saved_array

LENGTHS, ANY_FLOAT = (-MAX_LENGTH, MAX_LENGTH), (0.0, float(np.finfo(np.float32).max))


def fabric_tree(fabric: Any) -> Tree:
    cooked = fabric._cooked
    return {
        "triangles": fabric.triangles,
        "uvs": fabric.uvs,
        "corner_uvs": fabric.corner_uvs,
        "points": cooked.points,
        "particle_triangles": cooked.triangles,
        "particle_of_vertex": cooked.particle_of_vertex,
        "vertex_of_particle": cooked.vertex_of_particle,
        "links": cooked.links.pairs,
        "colour_starts": cooked.links.colour_starts,
        "first_colours": cooked.links.first_colours,
        "rest_lengths": cooked.rest_lengths,
        "link_stiffness": cooked.link_stiffness,
        "pinning": pinning_tree(cooked.pinning),
        "area": cooked.area,
        "spacing": cooked.spacing,
        "report": asdict(cooked.report),
        "render": fabric._binding and _binding_tree(fabric._binding),
    }


def _binding_tree(binding: Binding) -> Tree:
    mesh = binding.mesh
    drawn = {name: getattr(mesh, name) for name in ("vertices", "normals", "uvs", "tangents")}
    return {
        "mesh": {**drawn, "faces": mesh.triangles},
        "particles": binding.particles,
        "weights": binding.weights,
    }


def _read_binding(tree: Tree, particles: tuple[int, int]) -> Binding:
    mesh = RenderMesh(**tree["mesh"])
    count = len(mesh.vertices)
    corners = saved_array(tree, "particles", np.int32, (count, 3), particles)
    return Binding(mesh, corners, saved_array(tree, "weights", np.float32, (count, 2), (-1, 2)))


def pinning_tree(pinning: Pinning) -> Tree:
    return {"pinned": pinning.pinned, "masses": pinning.masses, **pinning.parts()}


def read_fabric_parts(tree: Tree) -> tuple[Cooked, Any, Any, Any, Binding | None]:
    """The arguments of `Fabric._of`."""

    def optional(name: str, *shape: int, within: tuple[float, float] | None = None) -> Any:
        return None if tree[name] is None else saved_array(tree, name, np.float32, shape, within)

    points = saved_array(tree, "points", np.float64, (None, 3), LENGTHS)
    particles = 0, len(points) - 1
    particle_of_vertex = saved_array(tree, "particle_of_vertex", np.int32, (None,), particles)
    vertices = 0, len(particle_of_vertex) - 1
    triangles = saved_array(tree, "triangles", np.int32, (None, 3), vertices)
    links = _read_links(tree, particles)
    report = CookReport(**{name: int(count) for name, count in tree["report"].items()})
    if not (len(triangles) and report.particles == len(points) > report.unused_vertices):
        raise ValueError("a fabric's report does not match it")
    cooked = Cooked(
        points=points,
        triangles=saved_array(tree, "particle_triangles", np.int32, (len(triangles), 3), particles),
        links=links,
        rest_lengths=saved_array(tree, "rest_lengths", np.float32, (len(links.pairs),), ANY_FLOAT),
        link_stiffness=optional("link_stiffness", len(links.pairs), within=(0, 1)),
        pinning=read_pinning(tree["pinning"], len(points), len(particle_of_vertex)),
        particle_of_vertex=particle_of_vertex,
        vertex_of_particle=saved_array(tree, "vertex_of_particle", np.int32, (len(points),), vertices),
        area=as_float("area", tree["area"], *ANY_FLOAT),
        spacing=as_float("spacing", tree["spacing"], *ANY_FLOAT),
        report=report,
    )
    uvs = optional("uvs", len(particle_of_vertex), 2), optional("corner_uvs", len(triangles), 3, 2)
    render = tree.get("render")  # new in version 6
    return cooked, triangles, *uvs, None if render is None else _read_binding(render, particles)


def _read_links(tree: Tree, particles: tuple[int, int]) -> ColouredLinks:
    pairs = saved_array(tree, "links", np.int32, (None, 2), particles)
    starts = saved_array(tree, "colour_starts", np.int32, (None,), (0, len(pairs)))
    firsts = saved_array(tree, "first_colours", np.int32, (len(KINDS) + 1,), (0, len(starts) - 1))
    if (np.diff(starts) < 0).any() or (np.diff(firsts) < 0).any():
        raise ValueError("a fabric's colours are out of order")
    return ColouredLinks(pairs, starts, firsts)


def read_pinning(tree: Tree, particles: int, vertices: int) -> Pinning:
    return Pinning(
        pinned=saved_array(tree, "pinned", bool, (particles,)),
        masses=saved_array(tree, "masses", np.float64, (particles,), ANY_FLOAT),
        rest=saved_array(tree, "rest", np.float32, (particles, 4), (-ANY_FLOAT[1], ANY_FLOAT[1])),
        anchors=saved_array(tree, "anchors", np.int32, (particles,), (0, particles - 1)),
        tether_lengths=saved_array(tree, "tether_lengths", np.float32, (particles,), ANY_FLOAT),
        target_rows=saved_array(tree, "target_rows", np.int32, (particles,), (-1, vertices - 1)),
    )
