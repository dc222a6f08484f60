"""The rigid solver's memory on a device: two frames of results, and room to work."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.structs import VEC3, VEC4, lay_out
from treadle.core.checkpoints import Region
from treadle.device.interface import Device
from treadle.geometry.layout import BODY_PROXY, IMPULSE
from treadle.geometry.records import tree_levels
from treadle.rigid import layout
from treadle.rigid.joint_layout import JOINT_STATUS
from treadle.rigid.layout import BODY_STATUS, CONTACT_EVENT, MANIFOLD, MOTION, RIGID_STEP
from treadle.rigid.state import Finished

Array = NDArray[Any]

BOX_BYTES, ROW_BYTES, INT_BYTES = 32, 16, 4
MOTION_TYPES: dict[str, np.dtype[Any]] = {
    "positions": VEC3,
    "rotations": VEC4,
    "velocities": VEC3,
    "angular_velocities": VEC3,
    "status": BODY_STATUS,
    "impulses": IMPULSE,
    "joints": JOINT_STATUS,
}
SPARE = 2  # the list of manifolds that belongs to neither side


class MotionLayout:
    """One frame's Motion, as bytes."""

    def __init__(self, slots: int, joint_slots: int) -> None:
        self.lengths = {name: joint_slots if name == "joints" else slots for name in MOTION_TYPES}
        self.offsets, self.nbytes = lay_out(
            {name: self.lengths[name] * kind.itemsize for name, kind in MOTION_TYPES.items()}
        )

    def arrays(self, data: Array) -> dict[str, Array]:
        return {
            name: np.ndarray(self.lengths[name], kind, data, self.offsets[name])
            for name, kind in MOTION_TYPES.items()
        }

    def packed(self, arrays: Mapping[str, Array]) -> Array:
        """Slots that `arrays` lack are blank."""
        data = np.zeros(self.nbytes, np.uint8)
        parts = self.arrays(data)
        parts["joints"]["colour"] = -1
        for name, array in arrays.items():
            parts[name][: len(array)] = array[: len(parts[name])]
        return data

    def at(self, address: int) -> Array:
        return np.array(tuple(address + offset for offset in self.offsets.values()), MOTION)


class TreeSpace:
    """What a Scene needs to sort its bodies into a tree."""

    def __init__(self, device: Device, slots: int) -> None:
        self.slots = slots
        sizes = {
            "boxes": BOX_BYTES * slots,
            "keys": 8 * slots,
            "order": INT_BYTES * slots,
            "tree": BOX_BYTES * sum(tree_levels(slots)),
        }
        self.memory = {name: device.allocate(size) for name, size in sizes.items()}

    def fill(self, scene: Array) -> None:
        scene["slots"] = self.slots
        for name, memory in self.memory.items():
            scene[name] = memory.address


class Workspace:
    """It never grows: a larger one takes over its last finished frame. `room` counts pairs, and events."""

    def __init__(self, device: Device, slots: int, joint_slots: int, room: int) -> None:
        self._device, self.slots, self.joint_slots = device, slots, joint_slots
        # An odd number of cache lines between the solver's columns keeps them from evicting each other.
        self.room = room = (-(-room // 16) | 1) * 16
        self.layout, self.tree = MotionLayout(slots, joint_slots), TreeSpace(device, slots)
        self.motion = device.allocate(2 * self.layout.nbytes)
        self.pair_counts = device.allocate(INT_BYTES * (slots + 1))
        constraints = room + joint_slots
        sizes: dict[Any, int] = {
            "counters": layout.COUNTERS.itemsize,
            "proxies": BODY_PROXY.itemsize * slots,
            **dict.fromkeys(("parents", "awake"), INT_BYTES * slots),
            **dict.fromkeys(("taken_colours", "bids", "surges"), 8 * slots),
            "solver_bodies": layout.ROWS_PER_SOLVER_BODY * ROW_BYTES * slots,
            "body_scratch": layout.BODY_SCRATCH.itemsize * slots,
            "pair_scratch": layout.PAIR_SCRATCH.itemsize * room,
            **dict.fromkeys(("worklist", "places"), INT_BYTES * constraints),
            "joint_order": INT_BYTES * joint_slots,
            "colour_starts": layout.COLOUR_START.itemsize * (layout.MASK_COLOURS + constraints + 1),
            "columns": 4 * layout.COLUMNS_PER_MANIFOLD * room,
            **{("all", index): MANIFOLD.itemsize * room for index in range(3)},
            **{("firsts", index): INT_BYTES * (slots + 1) for index in range(3)},
            **{("events", side): CONTACT_EVENT.itemsize * room for side in range(2)},
        }
        self._offsets, size = lay_out(sizes)
        self._memory = device.allocate(size)
        device.write(self._memory, np.zeros(1, layout.COUNTERS), self._offsets["counters"])
        device.write(self._memory, np.zeros(slots, np.uint64), self._offsets["surges"])
        self._steps: dict[tuple[int, int, int], Array] = {}

    def address(self, part: object) -> int:
        return self._memory.address + self._offsets[part]

    def offset(self, name: str, side: int, slot: int = 0) -> int:
        return side * self.layout.nbytes + self.layout.offsets[name] + slot * MOTION_TYPES[name].itemsize

    def regions(self) -> tuple[Region, Region]:
        address, size = self.motion.address, self.layout.nbytes
        return (address, size), (address + size, size)

    def step(self, side: int, before: int, after: int) -> Array:
        """For a frame that starts from `side`, with its addresses filled in. The caller fills in the rest."""
        if (side, before, after) not in self._steps:
            step = self._steps[side, before, after] = np.zeros((), RIGID_STEP)
            self.tree.fill(step["scene"])
            for name, own in (("last", side), ("next", 1 - side)):
                step["scene"][name] = self.layout.at(self.regions()[own][0])
            for name, index in (("before", before), ("after", after)):
                step[name] = self.address(("all", index)), self.address(("firsts", index))
            for name in self._offsets:
                if isinstance(name, str):
                    step[name] = self.address(name)
            step["events"], step["pair_counts"] = self.address(("events", 1 - side)), self.pair_counts.address
            step["joint_slots"], step["pair_room"], step["event_room"] = (
                self.joint_slots,
                self.room,
                self.room,
            )
        return self._steps[side, before, after]

    def read(self, name: str, side: int, slots: slice) -> Array:
        kind, count = MOTION_TYPES[name], slots.stop - slots.start
        return np.ndarray(
            count,
            kind,
            self._device.read(self.motion, count * kind.itemsize, self.offset(name, side, slots.start)),
        )

    def read_events(self, side: int, count: int) -> Array:
        return self._read_part(("events", side), CONTACT_EVENT, count)

    def _read_part(self, part: object, kind: np.dtype[Any], count: int, first: int = 0) -> Array:
        return self._device.read(
            self._memory, count * kind.itemsize, self._offsets[part] + first * kind.itemsize, lasting=True
        ).view(kind)

    def _read_motion(self, side: int) -> dict[str, Array]:
        nbytes = self.layout.nbytes
        return self.layout.arrays(self._device.read(self.motion, nbytes, side * nbytes, lasting=True))

    def _write_motion(self, side: int, motion: Mapping[str, Array]) -> None:
        self._device.write(self.motion, self.layout.packed(motion), side * self.layout.nbytes)

    def take_over(self, smaller: "Workspace", side: int, events: int) -> None:
        """As `restore` of its `capture`, but the long lists stay on the device."""
        self._write_motion(side, smaller._read_motion(side))
        firsts = smaller._read_part(("firsts", side), np.dtype(np.int32), smaller.slots + 1)
        padded = np.pad(firsts, (0, self.slots - smaller.slots), "edge")
        self._device.write(self._memory, padded, self._offsets["firsts", side])
        sizes = {
            ("all", side): MANIFOLD.itemsize * int(firsts[-1]),
            ("events", side): CONTACT_EVENT.itemsize * events,
        }
        for part, nbytes in sizes.items():
            self._device.copy(
                self._memory, smaller._memory, nbytes, self._offsets[part], smaller._offsets[part]
            )

    def capture(self, side: int, events: int) -> Finished:
        (pairs,) = self._read_part(("firsts", side), np.dtype(np.int32), 1, self.slots)
        return Finished(
            self._read_motion(side),
            self._read_part(("all", side), MANIFOLD, int(pairs)),
            self.read_events(side, events),
        )

    def restore(self, side: int, finished: Finished) -> None:
        self._write_motion(side, finished.motion)
        firsts = np.searchsorted(finished.manifolds["a"], np.arange(self.slots + 1)).astype(np.int32)
        for part, array in (("all", finished.manifolds), ("firsts", firsts), ("events", finished.events)):
            self._device.write(self._memory, array, self._offsets[part, side])
