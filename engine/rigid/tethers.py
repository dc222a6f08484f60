"""The joints that are ropes' tethers. The ropes say which they want, and users never see them."""

from collections import Counter, defaultdict

import numpy as np

from treadle.base.checks import check_range
from treadle.base.hints import Array, Mask, Records
from treadle.base.limits import LARGEST
from treadle.base.rotations import IDENTITY
from treadle.core.table import bytes_of
from treadle.rigid.body_table import BodyTable
from treadle.rigid.joint_layout import JointKind
from treadle.rigid.joint_settings import BLANK_RECORDS
from treadle.rigid.joints import JointTable
from treadle.rigid.layout import WORLD_SLOT
from treadle.tasks.interrupts import run_whole

BLANK = BLANK_RECORDS["distance"].copy()
BLANK["frame_a"], BLANK["frame_b"], BLANK["collide"] = IDENTITY, IDENTITY, 1


def set_tethers(joints: JointTable, bodies: BodyTable, wanted: Records, frame: int) -> Array:
    """Returns the slot of each. Asking again for the same ones changes nothing, even after a restore."""
    slots, unwanted = _slots_for(joints, wanted)
    records, old = BLANK.repeat(len(wanted)), joints.records[slots]
    for name in wanted.dtype.names or ():
        records[name] = wanted[name]
    records["made_at"] = np.where(joints.taken[slots], old["made_at"], frame)
    changed = np.flatnonzero((bytes_of(records) != joints.bytes[slots]).any(axis=1))
    woken = {
        slot
        for end in "ab"
        for slot in (*records[end][changed].tolist(), *joints.columns[end][unwanted].tolist())
    }

    def commit() -> None:
        for slot in woken - {WORLD_SLOT}:
            bodies.disturb(slice(slot, slot + 1), frame)
        for slot in unwanted:
            joints.free(slice(slot, slot + 1))
        for row, slot in zip(changed.tolist(), slots[changed].tolist(), strict=True):
            joints.put(slice(slot, slot + 1), records[row : row + 1])

    run_whole(commit)
    return slots


def _slots_for(joints: JointTable, wanted: Records) -> tuple[Array, list[int]]:
    """And those that are no longer wanted. The tethers between two bodies have their slots in order."""
    present = np.flatnonzero(joints.columns["tether"]["compliance"])
    pools: dict[tuple[int, int], list[int]] = defaultdict(list)
    for slot, a, b in zip(
        *(each.tolist() for each in (present, *(joints.columns[end][present] for end in "ab"))), strict=True
    ):
        pools[a, b].append(slot)
    pairs = list(zip(wanted["a"].tolist(), wanted["b"].tolist(), strict=True))
    counts = Counter(pairs)
    unwanted = [slot for pair, pool in pools.items() for slot in pool[counts[pair] :]]
    missing = [pair for pair, count in counts.items() for _ in range(count - len(pools[pair]))]
    for slot, pair in enumerate(missing, joints.find_room(len(missing)).start if missing else 0):
        pools[pair].append(slot)
    turns = {pair: iter(sorted(pools[pair][:count])) for pair, count in counts.items()}
    return np.array([next(turns[pair]) for pair in pairs], np.intp), unwanted


def check_tethers(joints: Records) -> Mask:
    """Of a file. Returns which they are."""
    tethers = joints["tether"]
    for name, low in (("anchor_velocity", -LARGEST), ("reeling", -LARGEST), ("length", 0), ("compliance", 0)):
        check_range(f"a tether's {name}", tethers[name], low, LARGEST)
    are_tethers: Mask = tethers["compliance"] > 0
    if (joints["kind"][are_tethers] != JointKind.DISTANCE).any() or (
        joints["axes"][are_tethers] != BLANK["axes"]
    ).any():
        raise ValueError("a tether has the axes of another joint")
    return are_tethers
