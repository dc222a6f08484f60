"""The rigid solver's memory on a device: two frames of results, and room to work."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from treadle.base.hints import Array
from treadle.base.structs import VEC3, VEC4, lay_out
from treadle.core.outputs import OutputLayout, Outputs
from treadle.device.interface import Device
from treadle.geometry.layout import BODY_PROXY, IMPULSE, TETHER_PULL
from treadle.geometry.records import tree_levels
from treadle.rigid import layout
from treadle.rigid.driver_layout import BODY_LOADS, CONTROLLER_STATUS, VEHICLE_STATUS
from treadle.rigid.joint_layout import JOINT_SCRATCH, JOINT_STATUS
from treadle.rigid.layout import BODY_STATUS, CONTACT_EVENT, MANIFOLD, RIGID_STEP
from treadle.rigid.state import Finished

BOX_BYTES, ROW_BYTES, INT_BYTES = 32, 16, 4
MOTION_TYPES: dict[str, np.dtype[Any]] = {
    "positions": VEC3,
    "rotations": VEC4,
    "velocities": VEC3,
    "angular_velocities": VEC3,
    "status": BODY_STATUS,
    "impulses": IMPULSE,
    "joints": JOINT_STATUS,
    "controllers": CONTROLLER_STATUS,
    "vehicles": VEHICLE_STATUS,
}
BODIES_PER_SECTION = 32
SPARE = 2  # the list of manifolds that belongs to neither side


class Sizes(NamedTuple):
    """The slots of each table."""

    bodies: int
    joints: int
    controllers: int
    vehicles: int


def motion_layout(sizes: Sizes) -> OutputLayout:
    """In the order of a Motion."""
    return OutputLayout(
        {name: (kind, getattr(sizes, name, sizes.bodies)) for name, kind in MOTION_TYPES.items()}
    )


def packed_motion(layout: OutputLayout, arrays: Mapping[str, Array]) -> Array:
    """Slots that `arrays` lack are blank."""
    data = np.zeros(layout.nbytes, np.uint8)
    parts = layout.arrays(data)
    parts["joints"]["colour"] = -1
    for name, array in arrays.items():
        parts[name][: len(array)] = array[: len(parts[name])]
    return data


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
        self.input = device.allocate(RIGID_STEP.itemsize)  # a copy, for kernels that are not handed it

    def fill(self, scene: Array) -> None:
        scene["slots"] = self.slots
        for name, memory in self.memory.items():
            scene[name] = memory.address


class Workspace:
    """Its size is fixed: another takes over its last finished frame. `room` counts pairs, and events."""

    def __init__(self, device: Device, outputs: Outputs, room: int) -> None:
        self._device, self.outputs = device, outputs
        self.slots = slots = outputs.layout.lengths["status"]
        self.sizes = Sizes(slots, *(outputs.layout.lengths[name] for name in Sizes._fields[1:]))
        joint_slots = self.sizes.joints
        # An odd number of cache lines between the solver's columns keeps them from evicting each other.
        self.room = room = (-(-room // 16) | 1) * 16
        self.sections = slots // BODIES_PER_SECTION  # at most: see rigid/sections.h
        self.tree = TreeSpace(device, slots)
        self.pair_counts = device.allocate(INT_BYTES * (slots + 1))
        constraints = room + joint_slots
        sizes: dict[Any, int] = {
            "counters": layout.COUNTERS.itemsize,
            "proxies": BODY_PROXY.itemsize * slots,
            **dict.fromkeys(("parents", "awake", "burdens"), INT_BYTES * slots),
            **dict.fromkeys(("taken_colours", "bids", "surges"), 8 * slots),
            "solver_bodies": layout.ROWS_PER_SOLVER_BODY * ROW_BYTES * slots,
            "warm_rows": layout.WARM_ROWS_PER_BODY * ROW_BYTES * slots,
            "hubs": layout.HUB.itemsize * min(slots, room // layout.LEAST_BURDENS),
            "body_scratch": layout.BODY_SCRATCH.itemsize * slots,
            "pair_scratch": layout.PAIR_SCRATCH.itemsize * room,
            **dict.fromkeys(("worklist", "places"), INT_BYTES * constraints),
            "pulls": TETHER_PULL.itemsize * joint_slots,
            "joint_order": INT_BYTES * joint_slots,
            "joint_scratch": JOINT_SCRATCH.itemsize * joint_slots,
            **(
                {"loads": BODY_LOADS.itemsize * slots}
                if self.sizes.controllers or self.sizes.vehicles
                else {}
            ),
            "colour_starts": layout.COLOUR_START.itemsize * (layout.MASK_COLOURS + constraints + 1),
            "section_spans": layout.COLOUR_SPAN.itemsize * layout.MASK_COLOURS * self.sections,
            "columns": 4 * layout.COLUMNS_PER_MANIFOLD * (room + layout.SPARE_PLACES),
            **{("all", index): MANIFOLD.itemsize * room for index in range(3)},
            **{("firsts", index): INT_BYTES * (slots + 1) for index in range(3)},
            **{("events", side): CONTACT_EVENT.itemsize * room for side in range(2)},
        }
        self._offsets, size = lay_out(sizes)
        self._memory = device.allocate(size)
        device.write(self._memory, np.zeros(1, layout.COUNTERS), self._offsets["counters"])
        device.write(self._memory, np.zeros(slots, np.uint64), self._offsets["surges"])
        self._steps: dict[tuple[int, int, int], bytes] = {}

    def address(self, part: object) -> int:
        return self._memory.address + self._offsets[part]

    def step(self, side: int, before: int, after: int) -> Array:
        """For a frame that starts from `side`, with its addresses filled in. The caller fills in the rest."""
        if (side, before, after) not in self._steps:
            step = np.zeros((), RIGID_STEP)
            self.tree.fill(step["scene"])
            for name, own in (("last", side), ("next", 1 - side)):
                step["scene"][name] = self.outputs.addresses(own)
            for name, index in (("before", before), ("after", after)):
                step[name] = self.address(("all", index)), self.address(("firsts", index))
            for name in self._offsets:
                if isinstance(name, str):
                    step[name] = self.address(name)
            step["events"], step["pair_counts"] = self.address(("events", 1 - side)), self.pair_counts.address
            step["last_events"] = self.address(("events", side))
            step["joint_slots"], step["controller_slots"], step["vehicle_slots"] = self.sizes[1:]
            step["pair_room"] = step["event_room"] = self.room
            self._steps[side, before, after] = step.tobytes()
        return np.ndarray((), RIGID_STEP, bytearray(self._steps[side, before, after]))

    def read_events(self, side: int, count: int) -> Array:
        return self._read_part(("events", side), CONTACT_EVENT, count)

    def write_events(self, side: int, events: Array) -> None:
        self._device.write(self._memory, events, self._offsets["events", side])

    def read_manifolds(self, side: int) -> Array:
        (pairs,) = self._read_part(("firsts", side), np.dtype(np.int32), 1, self.slots)
        return self._read_part(("all", side), MANIFOLD, int(pairs))

    def _read_part(self, part: object, kind: np.dtype[Any], count: int, first: int = 0) -> Array:
        offset = self._offsets[part] + first * kind.itemsize
        return self._device.read(self._memory, count * kind.itemsize, offset, lasting=True).view(kind)

    def _read_motion(self, side: int) -> dict[str, Array]:
        return self.outputs.layout.arrays(self.outputs.capture(side))

    def _write_motion(self, side: int, motion: Mapping[str, Array]) -> None:
        self.outputs.restore(side, packed_motion(self.outputs.layout, motion))

    def _take_motion(self, other: Outputs, side: int) -> None:
        outputs = self.outputs
        outputs.forget()
        for name, kind in MOTION_TYPES.items():
            length, start = outputs.layout.lengths[name], outputs.offset(name, side)
            kept = min(length, other.layout.lengths[name])
            self._device.copy(
                outputs.memory, other.memory, kept * kind.itemsize, start, other.offset(name, side)
            )
            if kept < length:
                blank = np.zeros(length - kept, kind)
                if name == "joints":
                    blank["colour"] = -1
                self._device.write(outputs.memory, blank, outputs.offset(name, side, kept))

    def take_over(self, other: "Workspace", side: int, events: int) -> None:
        """As `restore` of its `capture`, but what is long stays on the device."""
        self._take_motion(other.outputs, side)
        firsts = other._read_part(("firsts", side), np.dtype(np.int32), other.slots + 1)[: self.slots + 1]
        padded = np.pad(firsts, (0, self.slots + 1 - len(firsts)), "edge")
        self._device.write(self._memory, padded, self._offsets["firsts", side])
        sizes = {"all": MANIFOLD.itemsize * int(firsts[-1]), "events": CONTACT_EVENT.itemsize * events}
        for name, nbytes in sizes.items():
            offsets = self._offsets[name, side], other._offsets[name, side]
            self._device.copy(self._memory, other._memory, nbytes, *offsets)

    def take_pulls(self, other: "Workspace") -> None:
        """For the same frame, whose tethers keep their routes."""
        if nbytes := TETHER_PULL.itemsize * self.sizes.joints:
            self._device.copy(
                self._memory, other._memory, nbytes, self._offsets["pulls"], other._offsets["pulls"]
            )

    def capture(self, side: int, events: int) -> Finished:
        return Finished(self._read_motion(side), self.read_manifolds(side), self.read_events(side, events))

    def restore(self, side: int, finished: Finished) -> None:
        self._write_motion(side, finished.motion)
        firsts = np.searchsorted(finished.manifolds["a"], np.arange(self.slots + 1)).astype(np.int32)
        for part, array in (("all", finished.manifolds), ("firsts", firsts), ("events", finished.events)):
            self._device.write(self._memory, array, self._offsets[part, side])
