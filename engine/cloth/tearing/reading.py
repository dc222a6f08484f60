"""What users read of torn cloths. An array by vertex has rows for the most torn of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from treadle.base.hints import Array, Records
from treadle.base.structs import VEC3
from treadle.cloth.group import Group
from treadle.cloth.pacing import particle_masses
from treadle.cloth.rows import BY_VERTEX, from_rows
from treadle.cloth.tearing.torn import TornMesh

TOPOLOGY = frozenset(
    {"vertex_count", "topology_version", "triangles_now", "vertex_sources", "vertex_pieces", "pieces"}
)
MOVING = frozenset({"positions", "velocities", "normals", "world_positions"})
INHERITED = frozenset({"pinned", "masses", "self_collision_subset", *BY_VERTEX})
FIELDS = [("vertex", np.int32), ("parent", np.int32), ("point", VEC3)]
CLOTH_TEAR, BATCH_TEAR = np.dtype(FIELDS), np.dtype([("cloth", np.int32), *FIELDS])


def read_topology(group: Group, name: str, frames: int, cloths: slice) -> Array:
    if name in ("vertex_count", "topology_version"):
        return group.tear_status(frames, cloths)[name.removeprefix("topology_")]
    meshes = group.torn_meshes(frames, cloths)
    if name == "pieces":
        return np.array([mesh.vertex_pieces.max() + 1 for mesh in meshes])
    if name == "triangles_now":
        return _stacked([mesh.triangles for mesh in meshes], 0)
    return _stacked([getattr(mesh, "sources" if name == "vertex_sources" else name) for mesh in meshes], -1)


def trimmed(group: Group, array: Array, frames: int, cloths: slice) -> Array:
    return array[:, : group.tear_status(frames, cloths)["vertex_count"].max()]


def read_inherited(group: Group, name: str, frames: int, cloths: slice) -> Array:
    """A setting by vertex."""
    edits, rows = group.edits, []
    if name in edits.tracks and not edits.tracks[name].get(cloths).size and name in BY_VERTEX:
        return np.asarray(edits.get(name, cloths))
    for cloth, mesh in enumerate(group.torn_meshes(frames, cloths), cloths.start):
        if name not in edits.tracks:
            own = getattr(mesh.pinning(edits.pinnings[cloth]), name)
            own = own * particle_masses(edits.values, group.fabric)[cloth] if name == "masses" else own
        elif (given := edits.tracks[name].get(slice(cloth, cloth + 1))).size:
            given = given[:, mesh.rows_in(given.shape[1])]
            own = from_rows(name, given)[0] if name in BY_VERTEX else given[0, :, 0] > 0
        else:
            own = np.ones(len(mesh.vertex_of_particle), bool)
        rows.append(own[mesh.particle_of_vertex])
    return _stacked(rows, 0)


def mesh_given_for(group: Group, name: str, value: object, frames: int, cloths: slice) -> TornMesh | None:
    """A torn cloth's mesh, if `value` has a row for each of its vertices and not just for the fabric's."""
    if not (isinstance(value, np.ndarray | list) and (name in INHERITED or name == "pin_targets")):
        return None
    if cloths.stop - cloths.start > 1 or len(value) <= len(group.fabric.vertices):
        return None
    (mesh,) = group.torn_meshes(frames, cloths)
    return mesh if len(value) == mesh.vertex_count else None


def read_tears(
    group: Group, frames: int, cloths: slice, read: Callable[[], Array], names_cloth: bool
) -> Records:
    """The vertices that the last frame added. `read` gives the cloths' positions in the world."""
    status = group.tear_status(frames, cloths)
    counts = status["vertex_count"] - status["first_new"]
    tears = np.zeros(counts.sum(), BATCH_TEAR)
    tears["cloth"] = np.repeat(np.arange(len(counts)), counts)
    tears["vertex"] = np.arange(len(tears)) + (status["vertex_count"] - np.cumsum(counts))[tears["cloth"]]
    if len(tears):
        added = group.outputs.download("added", frames, cloths)
        tears["parent"] = added["parent"][tears["cloth"], tears["vertex"] - len(group.fabric.vertices)]
        tears["point"] = read()[tears["cloth"], tears["vertex"]]
    return tears if names_cloth else tears[[name for name, _ in FIELDS]].astype(CLOTH_TEAR)


def _stacked(arrays: Sequence[Array], filling: Any) -> Array:
    if len(arrays) == 1:
        return arrays[0][None]
    stacked = np.full((len(arrays), *max(each.shape for each in arrays)), filling, arrays[0].dtype)
    for row, each in zip(stacked, arrays, strict=True):
        row[: len(each)] = each
    return stacked
