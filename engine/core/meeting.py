"""Where solvers' items touch and pull each other: in launches behind all their frames, before any is read."""

from collections.abc import Callable, Sequence

import numpy as np

from treadle.base.hints import Records
from treadle.core.arena import Arenas
from treadle.core.meeting_timing import with_meeting
from treadle.core.pieces import Offer, PieceGroup
from treadle.core.simulation import Site
from treadle.device.interface import Kernels, Program, Queue, Team
from treadle.geometry import meeting_layout as layout
from treadle.geometry.layout import BRANCHES
from treadle.geometry.meeting_layout import MeetingStage, PieceKind
from treadle.profiling.breakdown import Breakdown

ROW_BYTES = 16
PAIRS_PER_NODE, SPARE_PAIRS = 24, 1 << 17
NODES_PER_MEMBER = {"cpu": 8192, "gpu": 128}  # with fewer, its barriers would cost more than it saves
WARP = 32


class Guest:
    """One solver's part in the meetings.

    `advance` enqueues its frame and returns that frame's input. `lose` hears that items have gone, on which
    its own may lie or hang.
    """

    def __init__(
        self,
        name: str,
        site: Site,
        queue: Queue,
        advance: Callable[[], bytes],
        lose: Callable[[object], None],
    ) -> None:
        self.name, self.queue, self.lose = name, queue, lose
        self._site, self._guests, self._advance = site, site.coupling.guests, advance
        self._make_offer: Callable[[], Offer] | None = None
        self._offer: Offer | None = None
        self._block: bytes | None = None
        self._meets_itself = False
        self.dt, self._is_timed = 0.0, False
        self._timed: Queue | None = None  # that of this frame's meeting, if this solver held it
        self.adjourned: object = None  # a mark behind this frame's meeting
        site.coupling.invited.append(self)

    def plan(self, make_offer: Callable[[], Offer] | None, meets_itself: bool = False) -> None:
        """Its items or their records have changed. The offer is only made if there is a meeting."""
        self._make_offer, self._offer, self._meets_itself = make_offer, None, meets_itself
        if make_offer is None:
            self.leave()
            if meeting := self._site.coupling.meeting:
                meeting.forget()

    @property
    def offer(self) -> Offer:
        if self._offer is None:
            assert self._make_offer is not None
            self._offer = self._make_offer()
        return self._offer

    def arrive(self, dt: float, is_timed: bool) -> None:
        """As its frame has begun."""
        self._is_timed, self._timed = is_timed, None
        self._block, self.adjourned, self.dt, self._guests[self.name] = None, None, dt, self

    def leave(self) -> None:
        """As its frame ends, or is dropped."""
        self._guests.pop(self.name, None)

    @property
    def has_arrived(self) -> bool:
        return self.name in self._guests

    def advance(self) -> bytes:
        if self._block is None:
            self._block = self._advance()
        return self._block

    def attend(self) -> bytes:
        """Enqueues its frame, and holds its queue until the meeting is over. Returns the frame's input."""
        if self.adjourned is None and (self._meets_itself or len(self._guests) > 1):
            coupling = self._site.coupling
            coupling.meeting = coupling.meeting or Meeting(self._site)
            coupling.meeting.hold([self._guests[name] for name in sorted(self._guests)], self._is_timed)
            self._timed = coupling.meeting.queue if self._is_timed else None
        block = self.advance()
        if self.adjourned is not None:
            self.queue.wait(self.adjourned)
        return block

    def completed(self, breakdown: Breakdown) -> Breakdown:
        """That of its solver's timed frame, with the stages of meetings."""
        return with_meeting(breakdown, self._timed.ledger() if self._timed else None)

    def announce(self, identity: object = None) -> None:
        """Items have gone in a way that no frame will see. If removed, this was their `identity`."""
        for guest in self._site.coupling.invited:
            if guest is not self:
                guest.lose(identity)

    def close(self) -> None:
        coupling = self._site.coupling
        if coupling.meeting:
            coupling.meeting.close()
        coupling.meeting = None


class Meeting:
    def __init__(self, site: Site) -> None:
        self._site, self.queue = site, site.device.create_queue("meeting")
        self._kernels = site.device.load_kernels("coupling")
        self._arenas = Arenas(site.device, self.queue)
        self._offers: list[Offer] = []
        self._slots = 0
        self._sides: list[tuple[Program, Program]] = []  # each guest's, before and after
        self._program: Program | None = None

    def hold(self, guests: Sequence[Guest], is_timed: bool) -> None:
        proxies, impulses, slots, _, _ = self._site.coupling.colliders
        offers = [guest.offer for guest in guests]
        if slots > self._slots or list(map(id, offers)) != list(map(id, self._offers)):
            self._record(offers, 2 * slots)
        blocks = [guest.advance() for guest in guests]
        assert self._program is not None
        self.queue.time_stages(is_timed)
        self.queue.start()
        for guest, block, (publish, _) in zip(guests, blocks, self._sides, strict=True):
            self.queue.wait(guest.queue.mark())
            publish.replay(block)
        frame = proxies, impulses, self._site.environment.gravity, guests[0].dt, slots, 0
        self._program.replay(np.array(frame, layout.MEETING_FRAME).tobytes())
        for block, (_, take) in zip(blocks, self._sides, strict=True):
            take.replay(block)
        self.queue.close_ledger()
        mark = self.queue.mark()
        for guest in guests:
            guest.adjourned = mark

    def forget(self) -> None:
        """Frees its memory, behind the work in flight."""
        self._offers, self._sides, self._program = [], [], None
        self._arenas.clear()

    def close(self) -> None:
        self.queue.close()
        self.forget()

    def _record(self, offers: list[Offer], slots: int) -> None:
        self._offers, self._sides = [], []
        groups = [group for offer in offers for group in offer.groups]
        plans = _plans(groups)
        record = self._lay_out(plans, _ties(offers, groups), slots)
        ends = np.cumsum([sum(len(group.records) for group in offer.groups) for offer in offers]).tolist()
        for offer, first, end in zip(offers, [0, *ends], ends, strict=False):
            own = (*(record[name] for name in ("plans", "pieces", "nodes", "changes")), first, end - first)
            team = Team(end - first, _threads_for(int(plans["mesh"]["point_count"][first:end].max())))
            arguments = team, np.array(own, layout.PIECE_RANGE)[()], offer.frame
            publish, take = (
                self._recorded(offer.kernels, f"{verb}_{offer.name}", MeetingStage.HAND_OVER, *arguments)
                for verb in ("publish", "take")
            )
            self._sides.append((publish, take))
        wanted = int(record["node_count"]) // NODES_PER_MEMBER[self._kernels.backend]
        members = record["members"] = max(1, min(wanted, self._kernels.processors))
        team = Team(members, layout.MEETING_BLOCK, is_cooperative=members > 1)
        self._program = self._recorded(
            self._kernels, "meet", MeetingStage.SEARCH, team, record[()], layout.MEETING_FRAME
        )
        self._arenas.trim()
        self._offers, self._slots = offers, slots

    def _recorded(self, kernels: Kernels, name: str, stage: int, team: Team, *arguments: object) -> Program:
        with kernels.record(self.queue) as program:
            program.stage = stage
            program.launch(name, team, *arguments)
        return program

    def _lay_out(self, plans: Records, ties: Records, slots: int) -> Records:
        meshes = plans["mesh"]
        nodes, faces = int(meshes["point_count"].sum()), int(meshes["face_count"].sum())
        is_idle = (meshes["kind"] == PieceKind.SHEET) & ~(meshes["kind"] == PieceKind.SOLID).any()
        seekers = int(meshes["point_count"][~is_idle].sum())
        pairs = min(PAIRS_PER_NODE * seekers, SPARE_PAIRS + 2 * seekers) * (faces > 0)
        owners = np.repeat(np.arange(len(plans), dtype=np.int32), meshes["face_count"])
        tables = {"plans": plans, "ties": ties, "face_pieces": owners, "arrivals": np.zeros(16, np.uint64)}
        addresses = self._arenas[None].place(
            {name: table for name, table in tables.items() if len(table)},
            pieces=len(plans) * layout.PIECE.itemsize,
            nodes=nodes * layout.MEETING_NODE.itemsize,
            changes=nodes * layout.NODE_CHANGE.itemsize,
            **dict.fromkeys(("places", "shifts", "moves"), nodes * ROW_BYTES),
            **dict.fromkeys(("near_nodes", "active_nodes"), 4 * nodes),
            piece_boxes=_tree_bytes(len(plans)),
            face_boxes=_tree_bytes(faces),
            pairs=pairs * layout.MEETING_PAIR.itemsize,
            pulls=len(ties) * layout.TIE_PULL.itemsize,
            holds=4 * slots,
            counts=layout.MEETING_COUNTS.itemsize,
        )
        counts = {"piece_count": len(plans), "node_count": nodes, "face_count": faces, "tie_count": len(ties)}
        record = np.zeros((), layout.MEETING_RECORD)
        for name, value in (addresses | counts | {"pair_room": pairs, "slot_room": slots}).items():
            record[name] = value
        return record


def _plans(groups: Sequence[PieceGroup]) -> Records:
    counts = [len(group.records) for group in groups]
    plans = np.zeros(sum(counts), layout.PIECE_PLAN)
    meshes = (
        group.mesh.record.tobytes() * count if group.own_meshes is None else group.own_meshes.tobytes()
        for group, count in zip(groups, counts, strict=True)
    )
    plans["mesh"] = np.frombuffer(b"".join(meshes), layout.PIECE_MESH)
    plans["record"] = np.concatenate([each.records for each in groups])
    for first, count in (("first_node", "point_count"), ("first_face", "face_count")):
        plans[first] = np.cumsum(plans["mesh"][count]) - plans["mesh"][count]
    return plans


def _ties(offers: Sequence[Offer], groups: Sequence[PieceGroup]) -> Records:
    """But for those whose other end has gone."""
    firsts = np.cumsum([0, *(len(group.records) for group in groups)])
    found = {group.identity: (group, first) for group, first in zip(groups, firsts, strict=False)}
    tables = [np.zeros(0, layout.TIE)]
    for both in (each for offer in offers for each in offer.ties):
        if all(ends.identity in found for ends in both):
            tables.append(ties := np.zeros(len(both[0].points), layout.TIE))
            for side, (identity, members, points) in enumerate(both):
                group, first = found[identity]
                ties["ends"][:, side], ties["pieces"][:, side] = group.riders_at(points), first + members
    return np.frombuffer(b"".join(table.tobytes() for table in tables), layout.TIE)


def _threads_for(points: int) -> int:
    return min(layout.MEETING_BLOCK, points + -points % WARP)


def _tree_bytes(items: int) -> int:
    """Each level has an eighth as many boxes as the last, and is filled up. No tree has eight levels."""
    return 2 * ROW_BYTES * (items + items // (BRANCHES - 1) + 8 * (BRANCHES + 1))
