"""Gives items their working memory, and records the launches that come before a solver's own."""

from collections.abc import Iterable

import numpy as np

from treadle.base.hints import Array, Records
from treadle.base.layout import LEDGER_ENTRIES
from treadle.core.arena import Arena
from treadle.deformable.group import Group
from treadle.deformable.layout import (
    BODY_TALLY,
    BODY_WORD,
    BUNCH,
    DEFORMABLE_FRAME,
    DEFORMABLE_WORK,
    NEAR_BODY,
    PUSHED_BODY,
    SURVEY_BLOCK,
    SURVEY_LAUNCH,
)
from treadle.deformable.model import NEAR_PER_PUSHED
from treadle.device.interface import Device, Program, Queue, Team
from treadle.profiling.breakdown import Stage

ITEMS_PER_JOB = 1024  # on the CPU; fewer are not worth waking a thread for
HEADROOM = 1.25
SURVEY_STAGE = LEDGER_ENTRIES - 1
SURVEY_STAGES = {
    SURVEY_STAGE: Stage(
        "survey",
        "Decides which items sleep, and finds the bodies near the others.",
        (),
        "Add items that are near each other as one batch, which looks for bodies together.",
    )
}


def room_for(bodies: int) -> int:
    """A power of two, so that spawning a few seldom means a new plan."""
    return max(16, 1 << (bodies - 1).bit_length()) if bodies else 0


class Survey:
    def __init__(self, device: Device, queue: Queue) -> None:
        self._queue, self._kernels = queue, device.load_kernels("deformable")
        self._arena = Arena(device, queue, HEADROOM)
        self._launch = np.zeros((), SURVEY_LAUNCH)
        self.body_room = self.tallies = 0

    def place(self, groups: Iterable[Group], records: Records, body_room: int) -> None:
        """Writes each item's addresses into its record."""
        firsts, counts, _, scratch, pushed = np.array([group.demands for group in groups]).T
        slots = np.repeat(firsts, counts) + _ranks(counts)
        rooms = {
            "near": np.minimum(NEAR_PER_PUSHED * pushed, body_room),
            "pushed": np.minimum(pushed, body_room),
        }
        each = {
            "scratch": scratch,
            "near": rooms["near"] * NEAR_BODY.itemsize,
            "pushed": rooms["pushed"] * PUSHED_BODY.itemsize,
        }
        sizes = {name: np.repeat(size, counts) for name, size in each.items()}
        bunches, work, words = (
            _bunches(firsts, counts),
            np.zeros(len(slots), DEFORMABLE_WORK),
            -(-body_room // 64),
        )
        places = self._arena.reserve(
            {name: int(size.sum()) for name, size in sizes.items()}
            | {"work": work.nbytes, "bunches": bunches.nbytes, "found": 8 * words * len(bunches)}
            | {"words": words * BODY_WORD.itemsize, "tallies": body_room * BODY_TALLY.itemsize}
        )
        starts = {name: places[name] + np.cumsum(size) - size for name, size in sizes.items()}
        work["near"], work["pushed"] = starts["near"], starts["pushed"]
        self._arena.stage(places["work"], work)
        self._arena.stage(places["bunches"], bunches)
        items = records["item"]
        items["work"][slots] = places["work"] + np.arange(len(slots)) * work.itemsize
        items["scratch"][slots] = starts["scratch"]
        for name, room in rooms.items():
            items[f"{name}_room"][slots] = np.repeat(room, counts)
        jobs = min(self._kernels.processors, len(bunches), -(-len(slots) // ITEMS_PER_JOB))
        addresses = places["bunches"], places["words"], places["found"]
        self._launch = np.array((0, *addresses, records.itemsize, len(bunches), words, jobs), SURVEY_LAUNCH)
        self.body_room, self.tallies = body_room, places["tallies"]

    def record(self, records: int) -> Program:
        """`records` is the address of the solver's table."""
        launch = self._launch.copy()
        launch["records"] = records
        by_word = by_bunch = Team(int(launch["jobs"]))
        if self._kernels.backend == "gpu":
            by_word = Team.covering(int(launch["word_room"]), SURVEY_BLOCK)
            by_bunch = Team(int(launch["bunch_count"]), SURVEY_BLOCK)
        with self._kernels.record(self._queue) as program:
            program.stage = SURVEY_STAGE
            if self.body_room:
                program.launch("box_near_bodies", by_word, launch, DEFORMABLE_FRAME)
            program.launch("survey_items", by_bunch, launch, DEFORMABLE_FRAME)
            if self.body_room:
                program.launch("copy_pushed_bodies", by_bunch, launch, DEFORMABLE_FRAME)
        return program


def _ranks(counts: Array) -> Array:
    """0 to each count in turn."""
    ranks: Array = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def _bunches(firsts: Array, counts: Array) -> Records:
    each = -(-counts // SURVEY_BLOCK)
    starts = _ranks(each) * SURVEY_BLOCK
    bunches = np.zeros(len(starts), BUNCH)
    bunches["first"] = np.repeat(firsts, each) + starts
    bunches["count"] = np.minimum(np.repeat(counts, each) - starts, SURVEY_BLOCK)
    return bunches
