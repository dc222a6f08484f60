"""Small launches before and after a frame's own, each of which spares Python a visit to many cloths."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treadle.base.hints import Array, Records
from treadle.cloth.group import Group
from treadle.cloth.layout import (
    CLOTH_OUTPUT,
    FOLLOWING_INPUT,
    FRAME_INPUT,
    GAS_PLACE,
    STACK,
    STACK_BLOCK,
    STACK_MEMORY,
    STACKED_BODY,
    UPKEEP_BLOCK,
    VIEW_PIECE,
    VIEW_REQUEST,
    ClothStage,
    View,
)
from treadle.cloth.tearing.layout import TEARING_BLOCK
from treadle.core.arena import Arenas
from treadle.core.coupling import Publisher
from treadle.core.outputs import OutputLayout, Outputs
from treadle.device.interface import Device, Kernels, Program, Queue, Team

VIEW = "view"  # the one array of a regular view's outputs
LEAST_PARTICLES_TO_SHARE = 16_384  # for each thread that tears a cloth

Wanted = tuple[Group, View, int, int]  # and the first cloth, and one past the last


class _RecordLaunch:
    """A launch whose first argument is a table of the addresses of cloths' records."""

    def __init__(self, device: Device, queue: Queue, kernels: Kernels) -> None:
        self._queue, self._kernels, self._arenas = queue, kernels, Arenas(device, queue)
        self._program: Program | None = None

    def plan(self, records: Array | None) -> None:
        """None or an empty array leaves nothing to launch."""
        self._program = None
        if records is not None and len(records):
            table = self._arenas[None].place({"records": np.ascontiguousarray(records)})["records"]
            with self._kernels.record(self._queue) as program:
                program.stage = ClothStage.LOADING
                self._record(program, np.uint64(table), len(records))
            self._program = program
        self._arenas.trim()

    def _record(self, program: Program, table: np.uint64, count: int) -> None:
        raise NotImplementedError


class _LaunchAhead(_RecordLaunch):
    """One ahead of the frame, with its input."""

    def replay(self, block: bytes) -> None:
        if self._program is not None:
            self._program.replay(block)


class ColliderCounts(_LaunchAhead):
    """Tells every cloth's record how many colliders the world has now, if they have room for those."""

    are_due = False

    def _record(self, program: Program, table: np.uint64, count: int) -> None:
        team = Team.covering(count, UPKEEP_BLOCK)
        program.launch("count_colliders", team, table, np.int64(count), FRAME_INPUT)

    def replay(self, block: bytes) -> None:
        super().replay(block)
        self.are_due = False


class Tearing(_LaunchAhead):
    """Tears and cuts the cloths that can be, before their frame. Its records are TearRecords."""

    members = 1  # of each cloth's team on the CPU

    def plan_for(self, demands: Records) -> None:
        chosen = demands[demands["tearing"] > 0]
        if len(chosen) and self._kernels.backend == "cpu":
            wanted = int(chosen["particles"].max()) // LEAST_PARTICLES_TO_SHARE
            self.members = max(1, min(wanted, self._kernels.processors // len(chosen), TEARING_BLOCK))
        self.plan(chosen["tearing"])

    def _record(self, program: Program, table: np.uint64, count: int) -> None:
        program.stage = ClothStage.TEARING
        team = Team(count * self.members, TEARING_BLOCK, is_cooperative=self.members > 1)
        program.launch("tear_cloths", team, table, np.int64(self.members), FRAME_INPUT)


class Stacks(_LaunchAhead):
    """Finds the bodies that lie on each other on the gases that push them, before their frame."""

    _slots = 0

    def plan_for(self, demands: Records, slots: int) -> None:
        self._slots = slots
        self.plan(demands["record"][demands["has_gas"] & demands["pushes_bodies"]] if slots else None)

    def _record(self, program: Program, table: np.uint64, count: int) -> None:
        by_slot = {
            "bodies": STACKED_BODY.itemsize,
            "stacks": STACK.itemsize,
            "parents": 4,
            "found": 4,
            "members": 4,
        }
        sizes = {name: size * self._slots for name, size in by_slot.items()}
        sizes |= {"places": count * GAS_PLACE.itemsize, "box": STACK["box"].itemsize, "count": 8}
        memory = np.zeros((), STACK_MEMORY)
        for name, address in self._arenas["scratch"].reserve(sizes).items():
            memory[name] = address
        program.launch("find_stacks", Team(1, STACK_BLOCK), table, np.int64(count), memory[()], FRAME_INPUT)


class Followers(_RecordLaunch):
    """Takes the pins that are on bodies to where those have ended the frame."""

    @property
    def is_active(self) -> bool:
        return self._program is not None

    def _record(self, program: Program, table: np.uint64, count: int) -> None:
        program.launch("follow_bodies", Team(count, UPKEEP_BLOCK), table, FOLLOWING_INPUT)

    def replay(self, publisher: Publisher, block: bytes) -> None:
        assert self._program is not None
        arrivals, ready = publisher.arrive()
        self._queue.wait(ready)
        self._program.replay(arrivals + block)


@dataclass(eq=False)
class _Regular:
    outputs: Outputs
    requests: bytes  # for each side
    rows: int
    first_frames: int | None = None  # how many have finished with the first frame that makes it
    written_at: int | None = None  # how many had finished when it was last made on request


class RegularViews:
    """A view that the game has asked for before each of the last two frames is made as part of the next."""

    def __init__(
        self,
        device: Device,
        queue: Queue,
        kernels: Kernels,
        create_outputs: Callable[[OutputLayout], Outputs],
    ) -> None:
        self._queue, self._kernels, self._create_outputs = queue, kernels, create_outputs
        self._arenas = Arenas(device, queue)
        self._regular: dict[Wanted, _Regular] = {}
        self._asked: set[Wanted] = set()  # since the last frame began
        self._asked_before: set[Wanted] = set()
        self._program: Program | None = None
        self._is_stale = False
        self._starting: list[_Regular] = []
        self.is_active = False

    def take(self, group: Group, view: View, frames: int, cloths: slice) -> Outputs | None:
        """Notes that the game wants it. Returns the outputs that hold it, if the last frame made it."""
        key, self.is_active = (group, view, cloths.start, cloths.stop), True
        self._asked.add(key)
        made = self._regular.get(key)
        return (
            made.outputs if made and made.first_frames is not None and made.first_frames <= frames else None
        )

    def write(
        self, group: Group, view: View, frames: int, cloths: slice, fill: Callable[[int], None]
    ) -> Outputs:
        """Has `fill` write one that the last frame did not make. The next frame then makes it."""
        key = group, view, cloths.start, cloths.stop
        if key not in self._regular:
            self._is_stale, self._regular[key] = True, self._create(*key)
        made = self._regular[key]
        if made.written_at != frames:
            fill(made.outputs.addresses(frames)[0])
            made.written_at = frames
        return made.outputs

    def plan(self) -> None:
        """While a frame begins. Views that are no longer asked for stay until they are half of all."""
        usual, self._asked_before, self._asked = self._asked & self._asked_before, self._asked, set()
        if 2 * len(self._asked_before) < len(self._regular):
            self._drop(self._regular.keys() - self._asked_before)
        for key in usual.difference(self._regular):
            self._is_stale, self._regular[key] = True, self._create(*key)
        if self._is_stale and self._regular:
            self._record()
        self.is_active = bool(self._regular or self._asked_before)

    def replay(self, block: bytes, frames: int) -> None:
        """Behind the frame with which so many will have finished."""
        if self._program is not None:
            self._program.replay(block)
            while self._starting:
                self._starting[-1].first_frames = frames
                self._starting.pop()

    def remove(self, group: Group) -> None:
        if self.is_active:
            gone = {key for key in (*self._regular, *self._asked, *self._asked_before) if key[0] is group}
            self._asked, self._asked_before = self._asked - gone, self._asked_before - gone
            self._drop(gone.intersection(self._regular))

    def outdate(self) -> None:
        """The finished frame has been replaced."""
        self._starting = list(self._regular.values())
        for each in self._starting:
            each.first_frames = each.written_at = None
            each.outputs.forget()

    def _drop(self, keys: set[Wanted]) -> None:
        for key in keys:
            self._is_stale, self._program, self._starting = True, None, []
            outputs = self._regular[key].outputs
            outputs.forget()
            outputs.release_exports()
            del self._regular[key]
        if not self._regular:
            self._arenas.clear()

    def _create(self, group: Group, view: View, first: int, end: int) -> _Regular:
        cloths = slice(first, end)
        rows, requests = view_rows(group, view, cloths), b""
        of_a_cloth = np.dtype((np.float32, (rows // (end - first), 3)))
        outputs = self._create_outputs(OutputLayout({VIEW: (of_a_cloth, end - first)}))
        for side in range(2):
            request = view_request(group, view, cloths, group.outputs.addresses(side, first))
            request["result"] = outputs.addresses(side)[0]
            requests += request.tobytes()
        return _Regular(outputs, requests, rows)

    def _record(self) -> None:
        self._program, views = None, list(self._regular.values())
        counts = -(-np.array([each.rows for each in views]) // UPKEEP_BLOCK)
        pieces = np.empty(counts.sum(), VIEW_PIECE)
        pieces["view"] = np.repeat(np.arange(len(views)), counts)
        pieces["first_row"] = UPKEEP_BLOCK * (
            np.arange(len(pieces)) - (counts.cumsum() - counts)[pieces["view"]]
        )
        requests = np.frombuffer(b"".join(each.requests for each in views), np.uint8)
        tables = self._arenas[None].place({"requests": requests, "pieces": pieces})
        with self._kernels.record(self._queue) as program:
            addresses = (np.uint64(tables[name]) for name in ("requests", "pieces"))
            program.stage = ClothStage.VIEWS
            program.launch("view_regularly", Team(len(pieces), UPKEEP_BLOCK), *addresses, FRAME_INPUT)
        self._starting, self._program = [each for each in views if each.first_frames is None], program
        self._is_stale = False


def view_rows(group: Group, view: View, cloths: slice) -> int:
    return int(cloths.stop - cloths.start) * (2 if view is View.WORLD_BOUNDS else group.capacity)


def view_request(group: Group, view: View, cloths: slice, first: tuple[int, ...]) -> Records:
    faces = group.faces().record if view is View.NORMALS else 0
    fields = (
        first[: len(CLOTH_OUTPUT.names or ())],
        group.records["fabric"][0],
        faces,
        0,
        cloths.stop - cloths.start,
        view,
    )
    request = np.array(fields, VIEW_REQUEST)
    request["fabric"]["vertex_count"] = group.capacity
    return request
