"""Takes the finished frames of many groups to the device in one upload."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from treadle.cloth.group import Group
from treadle.cloth.state import ClothIdentity, ClothState, GroupState, PackedMotion
from treadle.core.checkpoints import cut_into_pieces
from treadle.device.interface import Device, Queue

MOST_BYTES_TO_PACK = 1 << 19  # a larger group's own upload is mostly copying, not waiting
LEAST_GROUPS_TO_PACK = 4

States = dict[ClothIdentity, GroupState]


def pack_motion(groups: States) -> tuple[States, PackedMotion | None]:
    small = {
        key: group.motion
        for key, group in groups.items()
        if group.motion is not None and len(group.motion) <= MOST_BYTES_TO_PACK
    }
    if len(small) < LEAST_GROUPS_TO_PACK:
        return groups, None
    block, groups, offsets, offset = np.concatenate(list(small.values())), groups.copy(), {}, 0
    for key, motion in small.items():
        groups[key], offsets[key] = replace(groups[key], motion=block[offset : offset + len(motion)]), offset
        offset += len(motion)
    return groups, PackedMotion(block, offsets)


def restore_motion(
    device: Device, queue: Queue, groups: Mapping[ClothIdentity, Group], state: ClothState
) -> None:
    """Into both sides of the outputs, since a sleeping cloth writes neither. No work is in flight."""
    offsets = state.packed.offsets if state.packed else {}
    for key, wanted in state.groups.items():
        if key not in offsets and wanted.motion is not None:
            memory, size = groups[key].outputs.memory, len(wanted.motion)
            device.write(memory, wanted.motion)
            device.copy(memory, memory, size, size, 0)
    if state.packed is not None:
        regions = [groups[key].regions for key in offsets]
        targets = [sides[side][0] for side in range(2) for sides in regions]
        sizes = [size for (_, size), _ in regions]
        block = device.allocate(len(state.packed.block))
        device.write(block, state.packed.block)
        sources = [block.address + offset for offset in offsets.values()]
        pieces = cut_into_pieces([2 * sources], targets, 2 * sizes)
        table = device.allocate(pieces.nbytes)
        device.write(table, pieces)
        queue.copy(table.address, pieces.size).synchronize()
