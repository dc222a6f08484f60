"""A rig in a saved file."""

from typing import Any

import numpy as np

from treadle.base.checks import check_range
from treadle.base.hints import Array
from treadle.base.limits import MAX_LENGTH
from treadle.characters.clips import Clips, bone_records
from treadle.characters.layout import CLIP_TRACK, Interpolation
from treadle.characters.rig import Rig, rig_of
from treadle.characters.rig_mesh import RigMesh, RigMeshes
from treadle.cloth.layout import INFLUENCES
from treadle.files.archive import Tree, fields_tree, read_fields, saved_array

_FINITE = -float(np.finfo(np.float32).max), float(np.finfo(np.float32).max)
_OPTIONAL = {"tangents": 4, "uvs": 2, "colours": 4}  # with their widths


def rig_tree(rig: Rig) -> dict[str, Any]:
    clips = rig._clips
    return {
        "names": list(rig.names),
        "parents": rig.parents,
        "points": rig.points,
        "offsets": clips.bones["offset"]["rows"],
        "inverse_binds": clips.bones["inverse_bind"]["rows"],
        "clips": [[name, seconds] for name, seconds in clips.seconds.items()],
        "tracks": fields_tree(clips.tracks.ravel()),
        "times": clips.times,
        "values": clips.values,
        "meshes": [{"name": name, **mesh._given()} for name, mesh in rig.meshes.items()],
        "aliases": [[alias, name] for alias, name in rig._meshes._aliases.items()],
    }


def read_rig(tree: Tree) -> Rig:
    """Raises ValueError for whatever the kernel could not trust."""
    names = [str(name) for name in tree["names"]]
    count = len(names)
    parents = saved_array(tree, "parents", np.int32, (count,), (-1, count))
    if not count or (parents >= np.arange(count)).any():
        raise ValueError("a rig has no bones, or one that comes before its parent")
    matrices = [
        saved_array(tree, name, np.float32, (count, 3, 4), _FINITE) for name in ("offsets", "inverse_binds")
    ]
    seconds = {str(name): float(length) for name, length in tree["clips"]}
    check_range("the length of clips", np.array(list(seconds.values())), 0, _FINITE[1])
    times = saved_array(tree, "times", np.float32, (None,), _FINITE)
    values = saved_array(tree, "values", np.float32, (None, 4), _FINITE)
    tracks = read_fields(tree["tracks"], CLIP_TRACK).reshape(len(seconds), count, 3)
    _check_tracks(tracks, len(times), len(values))
    meshes = [_read_mesh(mesh, count) for mesh in tree["meshes"]]
    return rig_of(
        names,
        saved_array(tree, "points", np.float32, (count, 3), (-MAX_LENGTH, MAX_LENGTH)),
        Clips(seconds, bone_records(parents, *matrices), tracks, times, values),
        RigMeshes(meshes, {str(alias): str(name) for alias, name in tree["aliases"]}),
    )


def _check_tracks(tracks: Array, time_count: int, value_count: int) -> None:
    keys, kinds = tracks["keys"].astype(np.int64), tracks["interpolation"]
    check_range("a track's interpolation", kinds, min(Interpolation), max(Interpolation))
    check_range("a track's keys", keys, 1, time_count)
    rows = keys * np.where(kinds == Interpolation.CUBIC_SPLINE, 3, 1)
    for name, lengths, end in (("first_time", keys, time_count), ("first_value", rows, value_count)):
        check_range(f"a track's {name}", np.stack([tracks[name], tracks[name] + lengths]), 0, end)


def _read_mesh(tree: Tree, bone_count: int) -> RigMesh:
    vertices = saved_array(tree, "vertices", np.float32, (None, 3), (-MAX_LENGTH, MAX_LENGTH))
    count = len(vertices)
    bones = saved_array(tree, "all_bones", np.int32, (count, None), (0, bone_count - 1))
    weights = saved_array(tree, "all_weights", np.float32, bones.shape, (0, 1))
    if not count or bones.shape[1] < INFLUENCES or not weights[:, 0].all():
        raise ValueError("a rig's mesh lacks vertices or weights")
    arrays = {"vertices": vertices, "all_bones": bones, "all_weights": weights}
    arrays["triangles"] = saved_array(tree, "triangles", np.int32, (None, 3), (0, count - 1))
    for name, width in {"normals": 3, **_OPTIONAL}.items():
        if name in tree or name not in _OPTIONAL:
            arrays[name] = saved_array(tree, name, np.float32, (count, width), _FINITE)
    return RigMesh(str(tree["name"]), arrays)
