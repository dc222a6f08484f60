"""Rows of four floats that a frame moves from where they were to their targets, for each cloth of a group."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Floats, Mask
from treadle.base.limits import MAX_ROWS_PER_BATCH
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.state import TrackState
from treadle.device.interface import Device, Memory, Queue
from treadle.geometry.meshes import z_order

ReadBack = Callable[[Any, int], NDArray[Any]]


class Track:
    renews_by_length_alone = True

    def __init__(self, name: str, cloth_count: int) -> None:
        self._name = name
        self.least_capacity = 0  # once it has any rows
        self.counts = np.zeros(cloth_count, np.int32)
        self._common_count: int | None = 0  # if all the cloths are known to have the same
        self._known_targets = np.zeros((cloth_count, 0, 4), np.float32)
        self._read_back: ReadBack | None = None  # set while the device has newer targets
        self._restored: Floats | None = None  # starts that are yet to be staged
        self._renewed = np.zeros(cloth_count, bool)  # since the last frame
        self._may_be_renewed = False
        self._memory: Memory | None = None

    @property
    def capacity(self) -> int:
        return self._known_targets.shape[1]

    @property
    def _targets(self) -> Floats:
        if self._read_back is not None:
            self.catch_up()
        return self._known_targets

    def address_of(self, cloth: Any) -> Any:
        """Of a cloth's targets, once they are staged."""
        assert self._memory is not None
        return self._memory.address + cloth * self.capacity * ROW_BYTES

    def note_device_input(self, read_back: ReadBack) -> None:
        self._read_back = read_back

    def catch_up(self) -> None:
        if self._read_back is not None:
            data = self._read_back(self._memory, self._known_targets.nbytes)
            self._known_targets = data.view(np.float32).reshape(self._known_targets.shape)
            self._read_back = None

    @property
    def is_renewed(self) -> bool:
        return self._may_be_renewed and bool(self._renewed.any())

    def get(self, cloths: slice) -> Floats:
        counts = self.counts[cloths]
        if (counts != counts[0]).any():
            raise ValueError(
                f"the batch's cloths differ in their number of {self._name}: read batch[i].{self._name}"
            )
        return self._targets[cloths, : counts[0]].copy()

    def padded(self, cloths: NDArray[np.intp]) -> tuple[Floats, Mask]:
        """Their targets as (cloths, capacity, 4), and which of those rows are in use."""
        return self._targets[cloths], np.arange(self.capacity) < self.counts[cloths, None]

    def differs(self, cloths: slice, rows: Floats) -> Mask | bool:
        count = rows.shape[-2]
        if cloths.stop - cloths.start == 1:
            return self._targets[cloths.start, : self.counts[cloths.start]].tobytes() != rows.tobytes()
        differs: Mask = self.counts[cloths] != count
        if count <= self.capacity:
            differs |= (self._targets[cloths, :count].view(np.int32) != rows.view(np.int32)).any(axis=(1, 2))
        return differs

    def set(self, cloths: slice, rows: Floats) -> None:
        count = rows.shape[-2]
        if count != self._common_count or not self.renews_by_length_alone:
            self._change_lists(cloths, rows)
        self._targets[cloths, :count] = rows

    def _change_lists(self, cloths: slice, rows: Floats) -> None:
        count = rows.shape[-2]
        if count > self.capacity:
            if count * len(self.counts) > MAX_ROWS_PER_BATCH:
                raise ValueError(
                    f"a batch may have at most {MAX_ROWS_PER_BATCH:,} rows of {self._name} in all"
                )
            more = max(count, self.least_capacity) - self.capacity
            self._known_targets = np.pad(self._targets, [(0, 0), (0, more), (0, 0)])
        self._may_be_renewed, self._common_count = True, None
        self._renewed[cloths] |= self._is_another_list(cloths, rows)
        self.counts[cloths] = count
        if (self.counts == count).all():
            self._common_count = count

    def renew(self) -> None:
        self._may_be_renewed, self._renewed[:] = True, True

    def _is_another_list(self, cloths: slice, rows: Floats) -> Any:
        """Another list has nothing to move from, so it starts at its targets."""
        return self.counts[cloths] != rows.shape[-2]

    def arranged(self) -> Floats:
        """The targets in the order in which the kernels take them."""
        return self._targets

    def stage(self, device: Device, queue: Queue, records: NDArray[np.void]) -> bool:
        """Stages the targets. Returns whether it changed `records`."""
        targets = self.arranged()
        renewed, size = self.is_renewed or self._restored is not None, targets.nbytes
        if renewed:
            starts = self._restored = self._starts(device, targets)  # kept, should what follows fail
            if self._memory is None or self._memory.nbytes != 2 * size:
                memory = device.allocate(2 * size)
                self.close()
                self._memory = memory
            records["targets"] = self.address_of(np.arange(len(records)))
            records["starts"] = records["targets"] + size
            records["rows"] = self.counts
            queue.stage(self._memory, starts, size)
            self._renewed[:], self._may_be_renewed, self._restored = False, False, None
        if size:
            queue.stage(self._memory, targets)
        return renewed

    def stage_arrival(self, queue: Queue, rows: Floats) -> None:
        """For a track that no kernel moves on: makes `rows` its starts."""
        if self._memory is not None:
            queue.stage(self._memory, rows, self._memory.nbytes // 2)

    def _starts(self, device: Device, targets: Floats, held: Floats | None = None) -> Floats:
        starts, kept = targets.copy(), ~self._renewed
        held = self._restored if held is None else held
        if held is None and self._memory is not None and kept.any():
            size = self._memory.nbytes // 2
            rows = device.read(self._memory, size, size).view(np.float32)
            held = rows.reshape(len(starts), size // ROW_BYTES // len(starts), 4)
        if held is not None:
            starts[kept, : held.shape[1]] = held[kept]
        return starts

    def state(self, device: Device | None, arrivals: Floats | None = None) -> TrackState:
        """With no `device` to read the starts from, the rows are at the last targets that are known."""
        targets = (self._known_targets if device is None else self._targets).copy()
        starts = targets if device is None else self._starts(device, targets, arrivals)
        return TrackState(self.counts.copy(), self._renewed.copy(), targets, starts)

    def restore(self, state: TrackState | None) -> bool:
        """None stands for no rows. Returns whether there is anything to stage."""
        if state is None:
            if not self.capacity:
                return False
            empty = self._known_targets[:, :0]
            state = TrackState(0 * self.counts, self._renewed & False, empty, empty)
        self._may_be_renewed, self._common_count = True, None
        self.counts, self._renewed = state.counts.copy(), state.renewed.copy()
        self._known_targets, self._restored, self._read_back = state.targets.copy(), state.starts, None
        return True

    def close(self) -> None:
        self._read_back = None
        if self._memory is not None:
            self._memory.close()
            self._memory = None


class ConvexTrack(Track):
    renews_by_length_alone = False

    def _is_another_list(self, cloths: slice, rows: Floats) -> Any:
        """So is one that divides the same number of planes otherwise."""
        is_count = ~rows[..., :3].any(axis=-1), ~self._targets[cloths, : rows.shape[-2], :3].any(axis=-1)
        return super()._is_another_list(cloths, rows) | (is_count[0] != is_count[1]).any(axis=-1)


class PinTrack(Track):
    def _starts(self, device: Device, targets: Floats, held: Floats | None = None) -> Floats:
        """Pins move to their first targets from where they are. A w of 1 has the kernel look that up."""
        starts = super()._starts(device, targets, held)
        starts[self._renewed, :, 3] = 1
        return starts


class TriangleTrack(Track):
    """Keeps near triangles together, in an order chosen with each new list, for the tree of boxes."""

    def __init__(self, name: str, cloth_count: int) -> None:
        super().__init__(name, cloth_count)
        self._order = np.zeros((cloth_count, 0), np.intp)

    def arranged(self) -> Floats:
        triangles = self._targets.reshape(len(self.counts), self.capacity // 3, 12)
        if self.is_renewed:
            self._order = self._padded_order()
            corners = triangles[self._renewed].reshape(self._renewed.sum(), self.capacity // 3, 3, 4)[..., :3]
            centres = corners.mean(axis=2, dtype=np.float64)
            self._order[self._renewed] = z_order(centres, self.counts[self._renewed] // 3)
        return np.take_along_axis(triangles, self._order[..., None], axis=1).reshape(self._targets.shape)

    def _padded_order(self) -> NDArray[np.intp]:
        return np.pad(self._order, [(0, 0), (0, self.capacity // 3 - self._order.shape[1])])

    def state(self, device: Device | None, arrivals: Floats | None = None) -> TrackState:
        state = super().state(device, arrivals)
        # Starts that were not read are in the wrong order, so they are made anew.
        return replace(state, order=self._padded_order(), renewed=state.renewed | (device is None))

    def restore(self, state: TrackState | None) -> bool:
        self._order = self._order[:, :0] if state is None or state.order is None else state.order
        return super().restore(state)


def make_track(name: str, cloth_count: int) -> Track:
    kinds = {"convexes": ConvexTrack, "pin_targets": PinTrack, "triangles": TriangleTrack}
    return kinds.get(name, Track)(name, cloth_count)
