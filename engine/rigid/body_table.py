"""A world's bodies as the user has set them."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from treadle.base.errors import ClosedError
from treadle.base.limits import MAX_BODIES
from treadle.core.table import Table
from treadle.device.interface import Device
from treadle.geometry.layout import BRANCHES
from treadle.geometry.records import upload
from treadle.geometry.shapes import Shape
from treadle.rigid.constants import PLACED, STAMPS
from treadle.rigid.layout import BODY_RECORD, WORLD_SLOT, BodyKind
from treadle.rigid.settings import BODY_SETTINGS, KIND_NAMES, SINGULARS, VALUES, checked
from treadle.rigid.state import Group, Records

Array = NDArray[Any]
KEYWORDS = (*VALUES, *SINGULARS, "kind")
LOADS = ("impulse", "angular_impulse", "force", "torque")


class Resident:
    """A shape on the device. Dropping it frees it."""

    def __init__(self, device: Device, shape: Shape) -> None:
        self.shape, self.memory = shape, upload(device, shape._geometry)


def volumes_of(shapes: Array) -> Array:
    volumes = {shape: shape.volume for shape in set(shapes)}
    return (
        np.full(len(shapes), *volumes.values())
        if len(volumes) == 1
        else np.array([volumes[shape] for shape in shapes])
    )


class Register:
    """`frame` is always the number of the frame that a change is for."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.table = Table(BODY_RECORD, STAMPS, BRANCHES)
        self.groups: dict[Group, list[Resident]] = {}
        self.owners: dict[int, Group] = {}  # by slot
        self.next_id = 0
        self._residents: WeakValueDictionary[Shape, Resident] = WeakValueDictionary()

    def resident(self, shape: Shape) -> Resident:
        return self._residents.get(shape) or self._residents.setdefault(shape, Resident(self._device, shape))

    def check_present(self, group: Group) -> None:
        if group not in self.groups:
            raise ClosedError("this body was removed, or its world was closed")

    def add(self, shapes: Array, leading: tuple[int, ...], given: Mapping[str, object], frame: int) -> Group:
        values = _checked_keywords(shapes, leading, given)
        count = len(shapes)
        if np.count_nonzero(self.table.taken) + count > MAX_BODIES or self.next_id + count >= 2**31:
            raise ValueError(
                f"a world may have at most {MAX_BODIES:,} bodies at a time, and 2**31 in its life"
            )
        residents = [self.resident(shape) for shape in dict.fromkeys(shapes)]
        group = Group(self.table.take(count, WORLD_SLOT + 1).start, self.next_id, shapes, leading)
        self._enter(group, residents)
        self.table.records["id"][group.slots] = self.next_id + np.arange(count)
        self.next_id += count
        for name, value in values.items():
            self._write(name, value, group.slots, frame)
        return group

    def _enter(self, group: Group, residents: list[Resident]) -> None:
        addresses = {resident.shape: resident.memory.address for resident in residents}
        self.table.records["shape"][group.slots] = [
            addresses[shape] for shape in group.shapes[: None if len(addresses) > 1 else 1]
        ]
        self.table.taken[group.slots] = True
        self.groups[group] = residents
        self.owners.update(dict.fromkeys(range(group.slots.start, group.slots.stop), group))

    def remove(self, group: Group) -> list[Resident]:
        """Returns what a frame in flight may still be using."""
        self.check_present(group)
        self.table.free(group.slots)
        for slot in range(group.slots.start, group.slots.stop):
            del self.owners[slot]
        return self.groups.pop(group)

    def get(self, name: str, shapes: Array, slots: slice) -> Array:
        records = self.table.records[slots]
        if name == "kind":
            return np.asarray(np.take(KIND_NAMES, records["kind"]))
        if name == "density":
            volumes = volumes_of(shapes)
            return np.asarray(
                np.divide(records["mass"], volumes, out=np.zeros(len(shapes)), where=volumes > 0)
            )
        return np.array(records[name], bool if name == "static_events" else None)

    def set(
        self, name: str, value: object, shapes: Array, slots: slice, leading: tuple[int, ...], frame: int
    ) -> None:
        array = checked(name, value, leading)
        name = SINGULARS.get(name, name)
        if name == "density":
            name, array = "mass", _masses(array, volumes_of(shapes))
        if name == "kind":
            _check_kind(int(array), shapes)
        if name == "static_events":
            _check_events(array, shapes)
        if name in PLACED or (self.table.records[name][slots] != array.astype(BODY_RECORD[name])).any():
            self._write(name, array, slots, frame)

    def _write(self, name: str, array: Array, slots: slice, frame: int) -> None:
        records, field = self.table.records, PLACED.get(name, name)
        records[field][slots] = array
        if name in PLACED:
            records[f"{field}_at"][slots] = frame
        self.disturb(slots, frame)

    def disturb(self, slots: Any, frame: int) -> None:
        self.table.records["disturbed_at"][slots] = frame
        self.table.touch(slots)

    def push(self, loads: Mapping[str, Array], slots: slice, frame: int) -> None:
        """They add up until the frame takes them. A body whose share is zero is left alone."""
        records = self.table.records[slots]
        is_stale = records["pushed_at"] < frame
        for name in LOADS:
            records[name][is_stale] = 0
            records[name] += loads.get(name, 0)
        records["pushed_at"] = frame
        self.table.touch(slots)
        is_pushed = np.broadcast_to(sum(np.abs(load) for load in loads.values()), (len(records), 3)).any(
            axis=1
        )
        records["disturbed_at"][is_pushed] = frame

    def steer(
        self, targets: Mapping[str, Array], pose: Mapping[str, Array], slots: slice, frame: int
    ) -> None:
        """`pose` has the rest of each body's pose, which serves unless it has a target already."""
        records = self.table.records[slots]
        if (records["kind"] != BodyKind.KINEMATIC).any():
            raise ValueError("only a kinematic body has targets: set kind = 'kinematic', or set its position")
        is_new = records["target_at"] < frame
        for name, values in pose.items():
            records[f"target_{name}"][is_new] = values[is_new]
        for name, values in targets.items():
            records[f"target_{name}"] = values
        records["target_at"] = frame
        self.table.touch(slots)

    def state(self, frame: int) -> Records:
        records = self.table.state(frame)
        records["shape"] = 0
        return records

    def restore(self, groups: list[Group], records: Records, frame: int) -> None:
        residents = [
            self.groups.get(group) or [self.resident(shape) for shape in dict.fromkeys(group.shapes)]
            for group in groups
        ]
        self.table.restore(records, frame)
        self.groups, self.owners = {}, {}
        for group, own in zip(groups, residents, strict=True):
            self._enter(group, own)


def _checked_keywords(
    shapes: Array, leading: tuple[int, ...], given: Mapping[str, object]
) -> dict[str, Array]:
    for name in given:
        if name not in KEYWORDS:
            raise TypeError(f"a body has no setting {name!r}; it has {', '.join(KEYWORDS)}")
    if "mass" in given and "density" in given:
        raise TypeError("give mass or density, not both")
    volumes = volumes_of(shapes)
    values = {name: np.array(VALUES[name].default) for name in (*BODY_SETTINGS, *PLACED, "density")}
    values["kind"] = np.array(BodyKind.DYNAMIC if volumes.all() else BodyKind.STATIC)
    values |= {SINGULARS.get(name, name): checked(name, value, leading) for name, value in given.items()}
    _check_kind(int(values["kind"]), shapes)
    _check_events(values["static_events"], shapes)
    density = values.pop("density")
    return values if "mass" in values else {**values, "mass": _masses(density, volumes)}


def _masses(densities: Array, volumes: Array) -> Array:
    masses = densities * volumes
    checked("mass", masses[volumes > 0], masses[volumes > 0].shape)
    return np.asarray(masses)


def _check_kind(kind: int, shapes: Array) -> None:
    if kind == BodyKind.DYNAMIC and not volumes_of(shapes).all():
        raise ValueError(
            "a plane or a triangle mesh has no volume, so it cannot be dynamic: use a ConvexHull"
        )


def _check_events(wanted: Array, shapes: Array) -> None:
    if wanted.any() and (wanted & (volumes_of(shapes) == 0)).any():
        raise ValueError("a plane or a triangle mesh cannot have static_events: set it on the other body")
