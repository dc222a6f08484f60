"""Reads the bodies' last finished frame, with whatever the user has set since."""

import numpy as np

from treadle.base.hints import Array, Records
from treadle.rigid.constants import PLACED
from treadle.rigid.workspace import MOTION_TYPES, Workspace

FLAGS = {"asleep": "disturbed_at", "failed": "position_at"}  # each with the stamp of what clears it
MOST_SLOTS_READ_TOGETHER = 4096  # a game that asks for one small body will ask for the others


def read_result(workspace: Workspace | None, table: Records, name: str, frames: int, slots: slice) -> Array:
    records = table[slots]
    if name in FLAGS:
        return np.asarray(
            (_finished(workspace, "status", frames, slots)[name] != 0) & (records[FLAGS[name]] < frames)
        )
    is_placed, array = records[f"{PLACED[name]}_at"] >= frames, _finished(workspace, name, frames, slots)
    return np.where(is_placed[:, None], records[PLACED[name]], array) if is_placed.any() else array


def _finished(workspace: Workspace | None, name: str, frames: int, slots: slice) -> Array:
    """A slot that the device lacks has a new body, which is placed."""
    if workspace is None or slots.stop > workspace.slots:
        return np.zeros(slots.stop - slots.start, MOTION_TYPES[name])
    outputs, length = workspace.outputs, workspace.slots
    if length > MOST_SLOTS_READ_TOGETHER:
        return outputs.read(name, frames, slots, length, outputs.fetch)
    return outputs.read(name, frames, slice(0, length), length, outputs.fetch)[slots]
