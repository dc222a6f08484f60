"""The cloth solver's state as a tree of arrays, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_choice, as_count, as_flag
from treadle.base.limits import MAX_ORIGIN, MAX_WORLD_CLOTHS
from treadle.cloth.attributes import CLOTH, SHARED
from treadle.cloth.constants import COLLIDER_KINDS
from treadle.cloth.cooking.envelope import envelope_of
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import Command
from treadle.cloth.placements import BLADE, MEND
from treadle.cloth.saving.fabrics import read_fabric_parts, read_pinning
from treadle.cloth.saving.shared import Catalogue, read_distance_field, read_skin, wind_field_tree
from treadle.cloth.saving.topologies import check_topologies
from treadle.cloth.saving.tracks import check_lengths, read_tracks, track_tree
from treadle.cloth.shared import checked_viewpoint
from treadle.cloth.state import ClothIdentity, ClothState, GroupState, Objects, Placement, SharedState
from treadle.cloth.storage import map_distinct
from treadle.cloth.tearing.room import check_tearing, most_spare
from treadle.core.outputs import OutputLayout
from treadle.files.archive import Tree, fields_tree, saved_array
from treadle.geometry.fields import WindField

NEW_IN_VERSION_6 = ("status.fade", "status.skin.")  # zero in older files
RANGES = {
    "status.fade": (0.0, 1.0),
    "status.carry": (-1.0, 1.0),
    "status.asleep": (0, 2),
    "status.started": (1, 1),
}


def cloth_tree(state: ClothState) -> Tree:
    catalogue, shared = Catalogue(), state.shared
    return {
        "groups": [_group_tree(identity, group, catalogue) for identity, group in state.groups.items()],
        "world": {
            **_common_tree(shared, catalogue),
            "wind_field": shared.wind_field and wind_field_tree(shared.wind_field),
            "disturbed": shared.disturbed,
            "viewpoint": shared.viewpoint,
            "vacated": state.vacated,
        },
        **catalogue.tree(),
    }


def _common_tree(state: GroupState | SharedState, catalogue: Catalogue) -> Tree:
    by_cloth, values = isinstance(state, GroupState), state.values.items()
    return {
        "settings": {name: _compact(each) if by_cloth else each.tolist() for name, each in values},
        "tracks": {name: track_tree(track) for name, track in state.tracks.items()},
        "fields": [[catalogue.place("distance_fields", field) for field in held] for held in state.fields],
    }


def _compact(values: NDArray[Any]) -> Any:
    """A value that all cloths share goes in the manifest, which keeps every bit of it."""
    return values[0].tolist() if values.tobytes() == values[0].tobytes() * len(values) else values


def _group_tree(identity: ClothIdentity, group: GroupState, catalogue: Catalogue) -> Tree:
    fabric = identity.fabric
    repinned = (None if pinning is fabric._cooked.pinning else pinning for pinning in group.pinnings)
    return {
        **_common_tree(group, catalogue),
        "fabric": catalogue.place("fabrics", fabric),
        "count": identity.shape[0] if identity.shape else None,
        "spare": identity.spare,
        "pinnings": np.array([catalogue.place("pinnings", pinning) for pinning in repinned], np.int32),
        "skins": np.array([catalogue.place("skins", skin) for skin in group.skins], np.int32),
        "displaced": group.displaced,
        "commands": group.commands,
        "placements": [
            {"name": name, "first": cloths.start, "end": cloths.stop, "values": values}
            for name, cloths, values in group.placements
        ],
        "motion": None if group.motion is None else _motion_tree(identity.layout(), group.motion),
    }


def read_cloth(tree: Tree) -> ClothState:
    reader, world = _Reader(tree), tree["world"]
    fields = reader.fields(world, 1)
    shared = SharedState(
        values=SHARED.read_saved(world["settings"]),
        tracks=read_tracks(world["tracks"], fields),
        fields=fields,
        wind_field=None if world["wind_field"] is None else WindField(**world["wind_field"]),
        disturbed=as_flag("disturbed", world["disturbed"]),
        viewpoint=checked_viewpoint(world.get("viewpoint")),
    )
    if not shared.tracks.keys() <= {*COLLIDER_KINDS}:
        raise ValueError("the world has lists that only a cloth can have")
    vacated = saved_array(world, "vacated", np.float32, (None, 4))
    return ClothState(dict(map(reader.group, tree["groups"])), shared, vacated=vacated)


class _Reader:
    def __init__(self, tree: Tree) -> None:
        self._fabrics = [Fabric._of(*read_fabric_parts(fabric)) for fabric in tree["fabrics"]]
        self._skins = [read_skin(skin) for skin in tree["skins"]]
        self._fields = [read_distance_field(field) for field in tree["distance_fields"]]
        self._pinnings = tree["pinnings"]

    def fields(self, tree: Tree, count: int) -> Objects:
        if len(tree["fields"]) != count:
            raise ValueError("fields must have an entry for each cloth")
        each = (tuple(self._fields[place] for place in held) for held in tree["fields"])
        return np.fromiter(each, object, count)

    def group(self, tree: Tree) -> tuple[ClothIdentity, GroupState]:
        fabric: Fabric = self._fabrics[tree["fabric"]]
        shape = () if tree["count"] is None else (as_count("count", tree["count"], 1, MAX_WORLD_CLOTHS),)
        spare = as_count("spare", tree.get("spare", 0), 0, most_spare(fabric))
        identity, cooked = ClothIdentity(shape, fabric, spare), fabric._cooked
        count, particles, vertices = identity.count, len(cooked.points), len(fabric.vertices)

        def places(name: str, listed: list[Any]) -> NDArray[Any]:
            return saved_array(tree, name, np.int32, (count,), (-1, len(listed) - 1))

        def pinning(place: int) -> object:
            return cooked.pinning if place < 0 else read_pinning(self._pinnings[place], particles, vertices)

        fields = self.fields(tree, count)
        group = GroupState(
            values=CLOTH.read_saved(tree["settings"], (count,)),
            tracks=read_tracks(tree["tracks"], fields),
            fields=fields,
            pinnings=map_distinct(pinning, places("pinnings", self._pinnings)),
            skins=map_distinct([*self._skins, None].__getitem__, places("skins", self._skins)),
            displaced=saved_array(tree, "displaced", bool, (count,)),
            commands=saved_array(tree, "commands", np.int32, (count,), (0, sum(Command))),
            placements=[_read_placement(placement, identity) for placement in tree["placements"]],
            motion=None if tree["motion"] is None else _read_motion(tree["motion"], identity),
        )
        if any(len(skin._bones) != vertices for skin in set(group.skins) - {None}):
            raise ValueError("a skin does not match its fabric")
        check_lengths(group, particles, spare)
        check_tearing(spare, group.values)
        if group.values["pressure"].any():
            envelope_of(cooked)
        return identity, group


def _read_placement(tree: Tree, identity: ClothIdentity) -> Placement:
    count, vertices = identity.count, len(identity.fabric.vertices)
    first = as_count("first", tree["first"], 0, count - 1)
    cloths = slice(first, as_count("end", tree["end"], first + 1, count))
    name = as_choice(
        "a placement", tree["name"], ("positions", "velocities", *(BLADE, MEND) * bool(identity.spare))
    )
    if name == BLADE:
        return name, cloths, saved_array(tree, "values", np.float64, (4, 3), (-MAX_ORIGIN, MAX_ORIGIN))
    if tree["values"] is None or name == MEND:
        return name, cloths, None
    if tree["values"].ndim > 1 and vertices < tree["values"].shape[-2] <= identity.capacity:
        vertices = tree["values"].shape[-2]
    shape = (cloths.stop - first, vertices, 3)[-tree["values"].ndim :]
    return name, cloths, saved_array(tree, "values", np.float32, shape)


def _motion_tree(layout: OutputLayout, motion: NDArray[np.uint8]) -> Tree:
    """Arrays by name, so that the file owes nothing to the kernels' structs."""
    arrays = layout.arrays(motion)
    return {name: leaf for key, array in arrays.items() for name, leaf in fields_tree(array, key).items()}


def _read_motion(tree: Tree, identity: ClothIdentity) -> NDArray[np.uint8]:
    # Before any memory is taken on its word.
    saved_array(tree, "positions", np.float32, (identity.count, identity.capacity, 3))
    layout = identity.layout()
    motion = np.zeros(layout.nbytes, np.uint8)
    for name, leaf in _motion_tree(layout, motion).items():
        if name in tree or not name.startswith(NEW_IN_VERSION_6):
            leaf[...] = saved_array(tree, name, leaf.dtype, leaf.shape, RANGES.get(name))
    if identity.spare:
        check_topologies(identity.fabric, layout.arrays(motion))
    return motion
