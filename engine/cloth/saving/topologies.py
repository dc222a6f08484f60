"""Checks how a file's cloths are torn, for all that would send a kernel outside its memory."""

from collections.abc import Mapping

import numpy as np

from treadle.base.hints import Array
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.fabric import Fabric
from treadle.cloth.tearing.torn import TornMesh


def check_topologies(fabric: Fabric, motion: Mapping[str, Array]) -> None:
    edges, whole = HalfEdges(fabric._cooked.triangles), len(fabric.vertices)
    opposites, torn = edges.opposites(), motion["torn"]
    is_sound = (
        not torn[:, edges.hinge_counts != 1].any() and ((torn == torn[:, opposites]) | (opposites < 0)).all()
    )
    for status, triangles, added in zip(
        motion["tear_status"], motion["triangles"], motion["added"], strict=True
    ):
        count = int(status["vertex_count"])
        is_sound = is_sound and whole <= status["first_new"] <= count <= whole + len(added)
        is_sound = (
            is_sound and status["version"] >= 0 and status["is_torn"] in (0, 1) and status["frequency"] >= 0
        )
        if not (is_sound and _is_sound(TornMesh(fabric, 0, triangles, added[: count - whole]), status)):
            raise ValueError("a cloth's tears do not match its fabric")


def _is_sound(mesh: TornMesh, status: np.void) -> bool:
    whole, parents, particles = mesh.whole._cooked, mesh.added["parent"], mesh.added["particle"]
    steps = np.diff(particles.astype(np.int64), prepend=len(whole.points) - 1)
    if not (np.isin(steps, (0, 1)).all() and steps[:1].all()):
        return False
    if status["particle_count"] != len(whole.points) + steps.sum():
        return False
    if ((parents < 0) | (parents >= mesh.vertex_of_particle[particles])).any():
        return False
    if mesh.triangles.min() < 0 or mesh.triangles.max() >= mesh.vertex_count:
        return False
    sources = whole.particle_of_vertex[mesh.sources]
    return np.array_equal(mesh.sources[mesh.triangles], mesh.whole.triangles) and np.array_equal(
        sources, mesh.source_particles[mesh.particle_of_vertex]
    )
