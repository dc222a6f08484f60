"""A deformable solver's section of a saved file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from treadle.base.checks import as_count, as_flag, check_range
from treadle.base.hints import Array, Records
from treadle.base.limits import LARGEST, MAX_BODIES, MAX_LENGTH, MAX_WORLD_DEFORMABLES
from treadle.core.attribute import Attributes
from treadle.core.simulation import Identity
from treadle.deformable.attachments import UNUSED, table_of
from treadle.deformable.group import DeformableState, GroupState
from treadle.deformable.holders import TIE, Holders
from treadle.deformable.layout import ATTACHMENT, BODY_LOAD, DEFORMABLE_STATUS, SETTLED_FRAMES, HolderKind
from treadle.deformable.model import DeformableIdentity, Model
from treadle.files.archive import Tree, fields_tree, read_fields, saved_array

FARTHEST = 4 * MAX_LENGTH  # beyond which an item fails


def state_tree(state: DeformableState) -> Tree:
    models = {id(identity.model): identity.model for identity in state.groups}
    numbers = {key: number for number, key in enumerate(models)}
    return {
        "models": [model.write() for model in models.values()],
        "groups": [
            {"model": numbers[id(key.model)], **_group_tree(key, own)} for key, own in state.groups.items()
        ],
        "is_disturbed": bool(state.is_disturbed),
        "vacated": state.vacated,
    }


def _group_tree(identity: DeformableIdentity, state: GroupState) -> Tree:
    arrays = identity.output_layout().arrays(state.side.copy())
    status, loads = arrays.pop("status"), arrays.pop("loads")
    failed, at_rest = status["failed"] != 0, identity.at_rest(slice(None))
    for name in identity.model.extras():
        arrays[name][failed] = at_rest[name][failed]
    items, places = np.nonzero(state.attachments["point"] != UNUSED)
    return {
        "shape": list(identity.shape),
        # Each array is a file in the archive, which would make thousands of single items slow to load.
        "settings": {name: each if identity.shape else each.tolist() for name, each in state.values.items()},
        "motion": arrays,
        "status": fields_tree(status),
        "loads": fields_tree(loads[np.arange(identity.load_room) < status["load_count"][:, None]]),
        "attached_items": items.astype(np.int32),
        "attachments": fields_tree(state.attachments[items, places]),
        "woken": state.woken,
        "holders": len(state.holders.identities),
        "ties": fields_tree(state.holders.ties),
    }


def read_state(tree: Tree, attributes: Attributes, model_type: type[Model]) -> DeformableState:
    models = [model_type.read(each) for each in tree["models"]]
    groups = {}
    for own in tree["groups"]:
        model = models[as_count("model", own["model"], 0, len(models) - 1)]
        shape = tuple(as_count("count", count, 1, MAX_WORLD_DEFORMABLES) for count in own["shape"])
        identity = DeformableIdentity(shape, model)
        if len(shape) > 1 or len(model.positions) not in (1, identity.count):
            raise ValueError(f"{attributes.items_name} of the shape {shape} do not suit their model")
        side = _read_side(own, identity)  # first, since its arrays show that the count is no lie
        groups[identity] = GroupState(
            attributes.read_saved(own["settings"], (identity.count,)),
            _read_attachments(own, identity),
            side,
            saved_array(own, "woken", bool, (identity.count,)),
            Holders(
                (identity,) * as_count("holders", own["holders"], 0, MAX_BODIES),
                read_fields(own["ties"], TIE),
            ),
        )
    vacated = saved_array(tree, "vacated", np.float32, (None, 4), (-np.inf, np.inf))
    return DeformableState(groups, as_flag("is_disturbed", tree["is_disturbed"]), vacated)


def with_holders(state: DeformableState, holders: Sequence[Identity]) -> DeformableState:
    """`read_state` has only their number, for each group."""
    groups, left = {}, iter(holders)
    if len(holders) != sum(len(own.holders.identities) for own in state.groups.values()):
        raise ValueError("the holders do not suit the items")
    for identity, own in state.groups.items():
        found = own.holders._replace(identities=tuple(islice(left, len(own.holders.identities))))
        found.check(identity, own.attachments)
        groups[identity] = own._replace(holders=found)
    return replace(state, groups=groups)


def _read_side(tree: Tree, identity: DeformableIdentity) -> Array:
    layout, count = identity.output_layout(), identity.count
    saved = identity.model.upgraded(tree["motion"], count)
    motion = {
        name: saved_array(saved, name, kind.base, (count, *kind.shape), (-LARGEST, LARGEST))
        for name, kind in layout.types.items()
        if name not in ("status", "loads")
    }
    check_range("positions", motion["positions"], -FARTHEST, FARTHEST)
    identity.model.check_extras({name: motion[name] for name in identity.model.extras()})
    status = _read_records(
        tree["status"],
        DEFORMABLE_STATUS,
        load_count=(0, MAX_BODIES),
        idle_frames=(0, SETTLED_FRAMES),
        top_speed_squared=(0, LARGEST),
    )
    loads = _read_records(tree["loads"], BODY_LOAD, slot=(0, MAX_BODIES), contacts=(0, 2**30))
    is_load = np.arange(identity.load_room) < status["load_count"][:, None]
    if len(status) != count or len(loads) != is_load.sum():
        raise ValueError("the statuses or the loads do not suit their items")
    side = np.zeros(layout.nbytes, np.uint8)
    arrays = layout.arrays(side)
    arrays["loads"][is_load] = loads
    for name, array in {**motion, "status": status}.items():
        arrays[name][...] = array
    return side


def _read_attachments(tree: Tree, identity: DeformableIdentity) -> Records:
    points = identity.model.point_count
    records = _read_records(
        tree["attachments"],
        ATTACHMENT,
        point=(0, points - 1),
        kind=(0, max(HolderKind)),
        holder=(0, MAX_BODIES),
        part=(0, 2**30),
    )
    items = saved_array(tree, "attached_items", np.int32, (len(records),), (0, identity.count - 1))
    if (np.diff(items.astype(np.int64) * points + records["point"]) <= 0).any():
        raise ValueError("the attachments are out of order")
    return table_of(items, records, identity.count)


def _read_records(tree: Tree, dtype: np.dtype[Any], **ranges: tuple[float, float]) -> Records:
    records = read_fields(tree, dtype)
    for name, array in fields_tree(records).items():
        check_range(name, array, *ranges.get(name, (-LARGEST, LARGEST)))
    return records
