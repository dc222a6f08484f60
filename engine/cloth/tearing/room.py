"""How much room for new vertices a cloth is added with."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treadle.base.checks import as_count, as_flag
from treadle.cloth.attributes import CLOTH
from treadle.cloth.fabric import Fabric
from treadle.cloth.state import ClothIdentity
from treadle.core.attribute import Shape

FIXED = frozenset({"tearable", "spare_vertices"})  # once it is added
LEAST_SPARE = 1024
NOT_TEARABLE = "this cloth cannot tear: add it with tearable=True, or with a tear_strain"


def most_spare(fabric: Fabric) -> int:
    """With as many, every triangle can come loose."""
    return fabric.triangles.size


def check_tearing(spare: int, values: Mapping[str, Any]) -> None:
    """Of some or all of a group's settings."""
    if not spare and np.any(values.get("tear_strain", 0)):
        raise ValueError(NOT_TEARABLE)


def identity_for(shape: Shape, fabric: Fabric, settings: Mapping[str, object]) -> ClothIdentity:
    if FIXED.isdisjoint(settings) and "tear_strain" not in settings:
        return ClothIdentity(shape, fabric)
    tears = bool(np.any(CLOTH.checked("tear_strain", settings.get("tear_strain", 0.0), shape)))
    usual = max(len(fabric.vertices), LEAST_SPARE)
    spare = as_count("spare_vertices", settings.get("spare_vertices", usual), 0, 2**31 - 1)
    is_tearable = as_flag("tearable", settings.get("tearable", tears or "spare_vertices" in settings))
    return ClothIdentity(shape, fabric, min(spare, most_spare(fabric)) * is_tearable)
