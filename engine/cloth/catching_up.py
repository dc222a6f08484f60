"""Brings a checkpoint's cloths along to where the game has carried them since."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Floats
from treadle.base.rotations import compose, inverse, rotate
from treadle.cloth.fabric import Fabric
from treadle.cloth.state import GroupState


def catch_up(motion: Mapping[str, NDArray[Any]], group: GroupState, fabric: Fabric) -> None:
    status, frame = motion["status"], motion["status"]["to"]
    turn = compose(group.values["rotation"], inverse(frame["pose"]["rotation"]))
    for name in ("velocity", "spin"):
        frame[name] = rotate(turn, frame[name])
    for name in ("origin", "rotation"):
        frame["pose"][name] = status["felt"][name] = group.values[name]
    for cloth in np.flatnonzero(group.displaced):
        pinned = group.pinnings[cloth].pinned[fabric._cooked.particle_of_vertex]
        if pinned.any() and (pins := _pins(group, int(cloth), fabric, pinned)) is not None:
            shift = (pins - motion["positions"][cloth, pinned]).mean(axis=0)
            for array in (motion["positions"], status["low"], status["high"]):
                array[cloth] += shift


def _pins(group: GroupState, cloth: int, fabric: Fabric, pinned: NDArray[np.bool_]) -> Floats | None:
    """Where its targets or its skin want them."""
    rows = {name: track.targets[cloth, : track.counts[cloth]] for name, track in group.tracks.items()}
    if len(rows.get("pin_targets", ())):
        return rows["pin_targets"][:, :3]
    if group.skins[cloth] is None or "bones" not in rows:
        return None
    posed: Floats = group.skins[cloth]._posed(fabric.vertices, rows["bones"].reshape(-1, 4, 4))
    return posed[pinned]
