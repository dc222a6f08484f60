"""A group's pins and attachments: a row of Attachment for each item, in the order of their points."""

from collections.abc import Mapping

import numpy as np

from treadle.base.hints import Array, Mask, Records
from treadle.base.limits import MAX_BODIES
from treadle.base.rotations import inverse, rotate
from treadle.core.attribute import Shape
from treadle.core.coupling import Anchor
from treadle.deformable.layout import ATTACHMENT, HolderKind
from treadle.device.inputs import as_array
from treadle.device.interface import Device, Memory, Queue

UNUSED = -1  # as a point
PINS = HolderKind.IN_PLACE, HolderKind.ON_TARGET


def blank(*shape: int) -> Records:
    table = np.zeros(shape, ATTACHMENT)
    table["point"], table["rotation"] = UNUSED, (0, 0, 0, 1)
    return table


def as_points(name: str, value: object, shape: Shape, count: int, what: str = "points") -> Mask:
    """A row of `count` flags for each item, from indices, which may count from the end, or from a mask."""
    mask = np.zeros((shape[0] if shape else 1, count), bool)
    if value is None or (isinstance(value, list | tuple) and not value):
        return mask
    array = as_array(name, value, "biu", f"indices of {what} or a mask")
    if array.dtype == bool:
        if array.shape not in ((count,), (*shape, count)):
            raise ValueError(f"{name} as a mask must have {count:,} flags, not the shape {array.shape}")
        mask[:] = array
    elif array.shape[:-1] not in ((), shape):
        raise ValueError(f"{name} must be a list of indices, not an array of shape {array.shape}")
    elif array.size and not -count <= array.min() <= array.max() < count:
        worst = array.max() if array.max() >= count else array.min()
        raise ValueError(f"{name} has the index {worst}, but there are {count:,} {what}")
    else:
        mask[np.arange(len(mask))[:, None], array] = True
    return mask


def mask_of(table: Records, count: int) -> Mask:
    return indices_of(table, count) >= 0


def indices_of(table: Records, count: int) -> Array:
    """Each point's place in its item's row, or -1."""
    indices = np.full((len(table), count), -1, np.int32)
    items, places = np.nonzero(table["point"] != UNUSED)
    indices[items, table["point"][items, places]] = places
    return indices


def table_of(items: Array, records: Records, count: int) -> Records:
    """From `records` that are in the order of their `items` and points."""
    counts = np.bincount(items, minlength=count)
    table = blank(count, int(counts.max()))
    records["holds"] = 0
    on_bodies = np.flatnonzero(records["kind"] == HolderKind.ON_BODY)
    pairs = items[on_bodies].astype(np.int64) << 32 | records["holder"][on_bodies]
    _, firsts, holds = np.unique(pairs, return_index=True, return_counts=True)
    records["holds"][on_bodies[firsts]] = holds
    table[items, np.arange(len(items)) - (np.cumsum(counts) - counts)[items]] = records
    return table


def holding(
    table: Records, held: Mask, changed: Mask | None = None, fields: Mapping[str, object] = {}
) -> Records:
    """A table of the `held` points. They keep what holds them, but new ones are pins.

    The `changed` take `fields`, each of which is one value or has a row for each of them.
    """
    items, points = np.nonzero(held)
    old = indices_of(table, held.shape[1])[items, points]
    records, kept = blank(len(items)), old >= 0
    records[kept] = table[items[kept], old[kept]]
    if changed is not None:
        chosen = changed[items, points]
        records[chosen] = blank(1)
        for name, values in fields.items():
            records[name][chosen] = values
    records["point"] = points
    return table_of(items, records, len(table))


def without(table: Records, dropped: Mask) -> Records:
    """`dropped` has the shape of the table."""
    items, places = np.nonzero((table["point"] != UNUSED) & ~dropped)
    return table_of(items, table[items, places], len(table))


def grasp(holder: object, runtime: object, places: Array) -> dict[str, object]:
    """The fields of the attachments by which `holder` takes hold of points at those `places`."""
    if not isinstance(holder, Anchor):
        raise TypeError(
            f"holder must be a Body, a Cloth, a Character, a Rope or a SoftBody, not {type(holder).__name__}"
        )
    slot, position, rotation = holder._anchorage(runtime)
    back = inverse(rotation.astype(float))
    local = rotate(back, places.astype(float) - position)
    return {"kind": HolderKind.ON_BODY, "holder": slot, "place": local, "rotation": back}


class Attachments:
    """`table` grows as wide as its longest row. Only the rows that have changed are uploaded."""

    def __init__(self, count: int, point_count: int) -> None:
        self.table, self._point_count = blank(count, 0), point_count
        self._memory: Memory | None = None
        self._holders = MAX_BODIES, -1  # the least and the greatest slot of a body that has held any
        self._unstaged: dict[tuple[int, int], bool] = {}  # runs of rows, and whether their points changed

    def put(self, rows: slice, table: Records, has_new_points: bool = True) -> None:
        """It may be called again after an interrupt."""
        count, width = self.table.shape
        if table.shape[1] > width:
            wider = blank(count, min(max(table.shape[1], 2 * width), self._point_count))
            wider[:, :width] = self.table
            self._memory, self.table = None, wider
        if has_new_points and len(holders := table["holder"][table["kind"] == HolderKind.ON_BODY]):
            self._holders = (
                min(self._holders[0], int(holders.min())),
                max(self._holders[1], int(holders.max())),
            )
        run = rows.start, rows.stop
        self._unstaged[run] = has_new_points or self._unstaged.get(run, False)
        self.table[rows, : table.shape[1]] = table
        if has_new_points:
            self.table[rows, table.shape[1] :] = blank(1)

    def may_be_on(self, slots: slice | range) -> bool:
        return bool(slots.start <= self._holders[1] and self._holders[0] < slots.stop)

    def outdate(self) -> None:
        self._unstaged = {(0, len(self.table)): True}

    def stage(self, device: Device, queue: Queue, items: Records, table: Records) -> bool:
        """Fills in the group's DeformableRecords, and says if they changed. `table` is as kernels take it."""
        index_bytes = 4 * self._point_count
        if not table.size:
            return False
        if self._memory is None:
            self.outdate()
            self._memory = device.allocate(table.nbytes + len(table) * index_bytes)
        for (first, stop), has_new_points in self._unstaged.items():
            queue.stage(self._memory, table[first:stop], first * table[0].nbytes)
            if has_new_points:
                indices = indices_of(table[first:stop], self._point_count)
                queue.stage(self._memory, indices, table.nbytes + first * index_bytes)
        if is_changed := any(self._unstaged.values()):
            members = np.arange(len(table))
            items["attachments"] = self._memory.address + members * table[0].nbytes
            items["attachment_of"] = self._memory.address + table.nbytes + members * index_bytes
            items["attachment_count"] = np.count_nonzero(table["point"] != UNUSED, axis=1)
        self._unstaged = {}
        return is_changed
