"""A world's bodies as the user has set them."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_BODIES, MAX_IGNORED_PAIRS
from treadle.base.structs import packer
from treadle.core.assets import Assets
from treadle.core.attribute import Shape as Leading
from treadle.core.table import NEVER, Table
from treadle.geometry.layout import BRANCHES
from treadle.geometry.records import ShapeAsset
from treadle.geometry.shapes import Shape
from treadle.geometry.weighting import unweighted
from treadle.rigid.attributes import PLACED
from treadle.rigid.body_values import (
    FLAG_NAMES,
    KIND_NAMES,
    STAMPS,
    WEIGHTINGS,
    Field,
    new_records,
    volumes_of,
)
from treadle.rigid.host_layout import BODY_EDIT
from treadle.rigid.layout import BODY_RECORD, WORLD_SLOT
from treadle.rigid.native import NATIVE, address_of
from treadle.rigid.reshaping import reshaped
from treadle.rigid.state import NO_PAIRS, BodyIdentity, RigidState

ShapeAssets = dict[Shape, ShapeAsset]

RECORD_BYTES, LOAD_BYTES = BODY_RECORD.itemsize, 24
pack_edit = packer(BODY_EDIT).pack


class BodyTable(Table):
    """`frame` is always the number of the frame that a change is for."""

    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        self._host_shapes = np.zeros(0, np.uint64)  # by slot: the address of its HostShape
        self._owners: dict[int, BodyIdentity] = {}  # by their first ids
        self._first_ids: list[int] = []  # the same, in order
        self.next_id = 0
        self.reshaped: dict[int, Shape] = {}  # by slot, for those that no longer have their identity's
        self.reshaped_assets: dict[int, ShapeAsset] = {}
        self.user_data: dict[int, object] = {}  # by slot, for those that have any
        self.ignored = NO_PAIRS  # their keys, in order
        self.last_placed = dict.fromkeys(PLACED, NEVER)  # no body has a later stamp for that result
        # The finished frame's arrays that no record overrides, by both their names. They need no lock.
        self.unplaced: dict[str, Array] = {}
        self.has_new_settings = False  # since it was last cleared
        super().__init__(BODY_RECORD, STAMPS, BRANCHES)

    def _hold(self, room: Records, taken: Any) -> None:
        shapes, kept = np.zeros(len(taken), np.uint64), min(len(taken), len(self._host_shapes))
        shapes[:kept], address = self._host_shapes[:kept], shapes.ctypes.data
        if len(shapes) >= len(self._host_shapes):  # so that after an interrupt there is one for each record
            self._host_shapes, self.host_shapes_address = shapes, address
        super()._hold(room, taken)
        self._host_shapes, self.host_shapes_address = shapes, address

    def assets_of(self, shapes: Iterable[Shape]) -> ShapeAssets:
        return {shape: self.asset_of(shape) for shape in dict.fromkeys(shapes)}

    def asset_of(self, shape: Shape) -> ShapeAsset:
        return self._assets.once(ShapeAsset, lambda device: ShapeAsset(device, shape._geometry), shape)

    def prepare(
        self, shapes: Array, leading: Leading, given: Mapping[str, object], frame: int
    ) -> tuple[BodyIdentity, ShapeAssets, Callable[[], None]]:
        """New bodies, what they need on the device, and the call that enters them."""
        records, count = new_records(shapes, leading, given, frame), len(shapes)
        if np.count_nonzero(self.taken) + count > MAX_BODIES or self.next_id + count >= 2**31:
            raise ValueError(
                f"a world may have at most {MAX_BODIES:,} bodies at a time, and 2**31 in its life"
            )
        if not given.keys().isdisjoint(WEIGHTINGS):
            shapes = reshaped(shapes, records["mass"], leading, given)
        assets, user_data = self.assets_of(shapes), _one_for_each(given.get("user_data"), leading)
        records["id"] = np.arange(self.next_id, self.next_id + count)
        identity = BodyIdentity(leading, self.find_room(count, WORLD_SLOT + 1).start, self.next_id, shapes)

        def enter() -> None:
            self._note_placing(frame)
            self.put(identity.slots, records)
            self._own(identity, assets)
            if given.get("user_data") is not None:
                self._keep_user_data(identity.slots, user_data)
            self.next_id = identity.first_id + count

        return identity, assets, enter

    def _note_placing(self, frame: int) -> None:
        """Of any body, in any way."""
        self.unplaced.clear()
        self.has_new_settings = True
        self.last_placed = {name: max(frame, last) for name, last in self.last_placed.items()}

    def _own(self, identity: BodyIdentity, assets: ShapeAssets) -> None:
        each = [assets[shape] for shape in identity.shapes[: None if len(assets) > 1 else 1]]
        self.columns["shape"][identity.slots] = [asset.address for asset in each]
        self._host_shapes[identity.slots] = [asset.host.address for asset in each]
        self._owners[identity.first_id] = identity
        place = bisect_right(self._first_ids, identity.first_id)
        if not place or self._first_ids[place - 1] != identity.first_id:
            self._first_ids.insert(place, identity.first_id)

    def remove(self, identity: BodyIdentity) -> None:
        slots = identity.slots
        self.free(slots)
        for by_slot in (self.reshaped, self.reshaped_assets, self.user_data):
            for slot in _slots_among(by_slot, slots):
                del by_slot[slot]
        if len(self.ignored):
            ends = np.stack([self.ignored >> 32, self.ignored & 0xFFFFFFFF])
            self.ignored = self.ignored[((ends < slots.start) | (ends >= slots.stop)).all(axis=0)]
        self.has_new_settings = True
        place = bisect_right(self._first_ids, identity.first_id)
        if place and self._first_ids[place - 1] == identity.first_id:
            del self._first_ids[place - 1]
        self._owners.pop(identity.first_id, None)

    def owner(self, number: int) -> BodyIdentity | None:
        """Of the body with that id."""
        place = bisect_right(self._first_ids, number)
        identity = self._owners[self._first_ids[place - 1]] if place else None
        return identity if identity and number < identity.first_id + len(identity.shapes) else None

    def shapes_of(self, identity: BodyIdentity, rows: slice) -> Array:
        shapes, first = identity.shapes[rows], identity.first + rows.start
        if changed := _slots_among(self.reshaped, slice(first, first + len(shapes))):
            shapes = shapes.copy()
            for slot in changed:
                shapes[slot - first] = self.reshaped[slot]
        return shapes

    def reshape(self, slots: slice, shapes: Array, assets: ShapeAssets, frame: int) -> None:
        self.disturb(slots, frame)
        self.has_new_settings = True
        self._note_shapes(dict(zip(range(slots.start, slots.stop), shapes, strict=True)), assets)

    def _note_shapes(self, shapes: Mapping[int, Shape], assets: ShapeAssets) -> None:
        for slot, shape in shapes.items():
            self.reshaped[slot], asset = shape, assets[shape]
            self.columns["shape"][slot], self._host_shapes[slot], self.reshaped_assets[slot] = (
                asset.address,
                asset.host.address,
                asset,
            )

    def set_user_data(self, slots: slice, value: object, leading: Leading) -> None:
        self._keep_user_data(slots, _one_for_each(value, leading))

    def _keep_user_data(self, slots: slice, values: Iterable[object]) -> None:
        for slot, value in zip(range(slots.start, slots.stop), values, strict=False):
            self.user_data[slot] = value
            if value is None:
                del self.user_data[slot]

    def ignore(self, keys: Array, is_ignored: bool) -> None:
        ignored = (np.union1d if is_ignored else np.setdiff1d)(self.ignored, keys)
        if len(ignored) > MAX_IGNORED_PAIRS:
            raise ValueError(f"at most {MAX_IGNORED_PAIRS:,} pairs may ignore each other: use collision_mask")
        self.ignored, self.has_new_settings = ignored, True

    def get(self, name: str, identity: BodyIdentity, rows: slice, slots: slice) -> Any:
        if name == "user_data":
            return [self.user_data.get(slot) for slot in range(slots.start, slots.stop)]
        if name == "shape":
            return [unweighted(shape)[0] for shape in self.shapes_of(identity, rows)]
        if name in WEIGHTINGS:
            values = np.array([getattr(shape, name) for shape in self.shapes_of(identity, rows)])
            return read_only(
                values * self.columns["mass"][slots, None, None] if name == "inertia" else values
            )
        return read_only(self._column(name, identity, rows, slots))

    def _column(self, name: str, identity: BodyIdentity, rows: slice, slots: slice) -> Array:
        if name == "kind":
            return np.asarray(np.take(KIND_NAMES, self.columns["kind"][slots]))
        if name == "density":
            masses, volumes = self.columns["mass"][slots], volumes_of(self.shapes_of(identity, rows))
            return np.asarray(np.divide(masses, volumes, np.zeros(len(volumes)), where=volumes > 0))
        return np.array(self.columns[name][slots], bool if name in FLAG_NAMES else None)

    def _edit(self, slots: slice, frame: int, first: bytes, second: bytes = b"") -> bytes:
        address = self.host_address + slots.start * RECORD_BYTES
        return pack_edit(address, frame, slots.stop - slots.start, len(first), len(second))

    def set(self, field: Field, values: bytes, slots: slice, frame: int) -> None:
        """A setting that already has its value wakes no body."""
        edit = self._edit(slots, frame, values)
        if field.result:
            if frame > self.last_placed[field.result]:
                self.unplaced.pop(field.result, None), self.unplaced.pop(field.name, None)
                self.last_placed[field.result] = frame
        elif NATIVE["body_field_differs"](edit, field.packed, values):
            self.has_new_settings = True
        else:
            return
        self.touch(slots)
        NATIVE["set_body_field"](edit, field.packed, values)

    def disturb(self, slots: slice, frame: int) -> None:
        self.touch(slots)
        self.columns["disturbed_at"][slots] = frame

    def disturb_all(self, frame: int) -> None:
        self.touch(slice(0, len(self.records)))
        self.columns["disturbed_at"][self.taken] = frame

    def apply(self, function: str, linear: bytes, angular: bytes, slots: slice, frame: int) -> None:
        """Impulses or forces, as doubles. They add up until the frame takes them."""
        self.touch(slots)
        NATIVE[function](self._edit(slots, frame, linear, angular), linear, angular)

    def moments(self, points: bytes, loads: bytes, pose: tuple[bytes, bytes], slots: slice) -> bytes:
        """Of `loads` at `points`, about the centres of mass. All three are doubles."""
        moments = bytearray((slots.stop - slots.start) * LOAD_BYTES)
        shapes = self.host_shapes_address + slots.start * self._host_shapes.itemsize
        edit = self._edit(slots, NEVER, points, loads)
        NATIVE["moments_of_loads"](edit, points, loads, shapes, *pose, address_of(moments))
        return bytes(moments)

    def steer(self, pose: tuple[bytes, bytes], given: tuple[bool, bool], slots: slice, frame: int) -> None:
        """A part of `pose` that was not `given` is the present one. It serves unless there is a target."""
        self.touch(slots)
        if not NATIVE["steer_bodies"](self._edit(slots, frame, *pose), *pose, *given):
            raise ValueError("only a kinematic body has targets: set kind = 'kinematic', or set its position")

    def refill(
        self,
        groups: Mapping[BodyIdentity, ShapeAssets],
        new_assets: ShapeAssets,
        state: RigidState,
        frame: int,
    ) -> None:
        """`new_assets` are for the shapes that bodies were given later."""
        self._note_placing(frame)
        self.restore(state.bodies, np.zeros(len(state.bodies), bool), frame)
        self._owners, self._first_ids = {}, []
        for identity, assets in groups.items():
            self.taken[identity.slots] = True
            self._own(identity, assets)
        self.reshaped, self.reshaped_assets = {}, {}
        self._note_shapes(state.reshaped, new_assets)
        self.user_data, self.ignored, self.next_id = dict(state.user_data), state.ignored, state.next_id


def pair_keys(a: Array, b: Array) -> Array:
    """Of slots, as rigid/broad.h looks them up."""
    return np.asarray(np.minimum(a, b).astype(np.uint64) << 32 | np.maximum(a, b).astype(np.uint64))


def _slots_among(by_slot: Mapping[int, object], slots: slice) -> list[int]:
    wanted = range(slots.start, slots.stop)
    fewer, more = (by_slot, wanted) if len(by_slot) < len(wanted) else (wanted, by_slot)
    return [slot for slot in fewer if slot in more]


def _one_for_each(value: object, leading: Leading) -> Iterable[object]:
    if (
        not leading
        or not isinstance(value, list | tuple | range | np.ndarray)
        or getattr(value, "ndim", 1) == 0
    ):
        return repeat(value)
    if len(value) != leading[0]:
        raise ValueError(
            f"user_data must be one value or that for each of {leading[0]:,} bodies, not {len(value):,}"
        )
    return value.tolist() if isinstance(value, np.ndarray) else list(value)
