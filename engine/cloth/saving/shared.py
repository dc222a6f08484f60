"""Immutable things that cloths share. A file has each once, in a list, and refers to it by its place."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from treadle.base.limits import MAX_FIELD_SAMPLES
from treadle.cloth.layout import INFLUENCES
from treadle.cloth.saving.fabrics import LENGTHS, fabric_tree, pinning_tree
from treadle.cloth.skin import Skin
from treadle.cloth.skinned_body import BODY_ARRAYS, SkinnedBody
from treadle.files.archive import Tree, saved_array
from treadle.geometry.fields import DistanceField, WindField


class Catalogue:
    def __init__(self) -> None:
        self._places: dict[str, dict[object, int]] = {kind: {} for kind in _WRITERS}

    def place(self, kind: str, thing: object) -> int:
        """-1 for None."""
        places = self._places[kind]
        return -1 if thing is None else places.setdefault(thing, len(places))

    def tree(self) -> Tree:
        return {kind: [write(thing) for thing in self._places[kind]] for kind, write in _WRITERS.items()}


def _skin_tree(skin: Skin) -> Tree:
    names = ("weights", "travel", "backstop", "backstop_radius", "capsules", "capsule_bones")
    body = skin.body and {name: getattr(skin.body, name) for name in BODY_ARRAYS}
    probes = {"probes": skin.probes, "probe_bones": skin.probe_bones}
    return {"bone_indices": skin._bones, "body": body, **probes} | {
        name: getattr(skin, f"_{name}") for name in names
    }


def read_skin(tree: Tree) -> Skin:
    body = None if tree.get("body") is None else _read_body(tree["body"])
    skin = Skin(**{**tree, "body": body})
    # Making them sum to 1 a second time could change their last bits.
    skin._weights = saved_array(tree, "weights", np.float32, (len(skin._bones), INFLUENCES))
    skin._bones = saved_array(tree, "bone_indices", np.int32, skin._bones.shape, (0, skin._bone_count - 1))
    return skin


def _read_body(tree: Tree) -> SkinnedBody:
    body = SkinnedBody(SimpleNamespace(**tree))
    shape, last_bone = body.weights.shape, int(body.bone_indices.max())
    body._weights = saved_array(tree, "weights", np.float32, shape)
    body._bones = saved_array(tree, "bone_indices", np.int32, shape, (0, last_bone))
    return body


def wind_field_tree(field: WindField) -> Tree:
    return {"velocities": field.values, "low": field.low, "high": field.high}


def _distance_field_tree(field: DistanceField) -> Tree:
    return {name: getattr(field, name) for name in ("values", "low", "high", "vertices", "triangles")}


def read_distance_field(tree: Tree) -> DistanceField:
    field = DistanceField.__new__(DistanceField)
    field._values = saved_array(tree, "values", np.float32, (None, None, None))
    field._low, field._high = (saved_array(tree, name, np.float32, (3,)) for name in ("low", "high"))
    field._vertices = saved_array(tree, "vertices", np.float32, (None, 3), LENGTHS)
    field._triangles = saved_array(tree, "triangles", np.int32, (None, 3), (0, len(field._vertices) - 1))
    has_samples = all(2 <= size <= MAX_FIELD_SAMPLES for size in field._values.shape)
    if not (has_samples and (field._low < field._high).all()):
        raise ValueError("a distance field has no volume")
    return field


_WRITERS: dict[str, Callable[[Any], Tree]] = {
    "fabrics": fabric_tree,
    "pinnings": pinning_tree,
    "skins": _skin_tree,
    "distance_fields": _distance_field_tree,
}
