"""A world's bodies as the user has set them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from treadle.base.checks import as_choice
from treadle.base.hints import Array
from treadle.base.limits import MAX_BODIES
from treadle.core.assets import Assets
from treadle.core.attribute import Shape as Leading
from treadle.core.table import Table
from treadle.geometry.layout import BRANCHES
from treadle.geometry.records import ShapeAsset
from treadle.geometry.shapes import Shape
from treadle.rigid.attributes import BODY, MASS, ONE_BODY, PLACED, PLURALS
from treadle.rigid.layout import BODY_RECORD, WORLD_SLOT, BodyKind
from treadle.rigid.state import BodyIdentity
from treadle.tasks.interrupts import run_whole

ShapeAssets = dict[Shape, ShapeAsset]

KIND_NAMES = [kind.name.lower() for kind in BodyKind]
SETTINGS = BODY.settings | ONE_BODY.settings | {"mass": MASS}
KEYWORDS = (*BODY.keywords, *ONE_BODY.keywords)
LOADS = ("impulse", "angular_impulse", "force", "torque")
STAMPS = tuple(name for name in BODY_RECORD.names or () if name.endswith("_at"))


def volumes_of(shapes: Array) -> Array:
    volumes = {shape: shape.volume for shape in set(shapes)}
    if len(volumes) == 1:
        return np.full(len(shapes), *volumes.values())
    return np.array([volumes[shape] for shape in shapes])


class BodyTable(Table):
    """`frame` is always the number of the frame that a change is for."""

    def __init__(self, assets: Assets) -> None:
        super().__init__(BODY_RECORD, STAMPS, BRANCHES)
        self._assets = assets
        self.owners: dict[int, BodyIdentity] = {}  # by slot
        self.next_id = 0

    def assets_of(self, shapes: Array) -> ShapeAssets:
        return {shape: self.asset_of(shape) for shape in dict.fromkeys(shapes)}

    def asset_of(self, shape: Shape) -> ShapeAsset:
        return self._assets.once(ShapeAsset, lambda device: ShapeAsset(device, shape._geometry), shape)

    def prepare(
        self, shapes: Array, leading: Leading, given: Mapping[str, object], frame: int
    ) -> tuple[BodyIdentity, ShapeAssets, Callable[[], None]]:
        """New bodies, what they need on the device, and the call that enters them."""
        values, count = _checked_keywords(shapes, leading, given), len(shapes)
        if np.count_nonzero(self.taken) + count > MAX_BODIES or self.next_id + count >= 2**31:
            raise ValueError(
                f"a world may have at most {MAX_BODIES:,} bodies at a time, and 2**31 in its life"
            )
        assets, records = self.assets_of(shapes), self.blank(count)
        records["shape"], records["id"] = _addresses(shapes, assets), self.next_id + np.arange(count)
        for name, value in values.items():
            _write(records, name, value, frame)
        identity = BodyIdentity(leading, self.find_room(count, WORLD_SLOT + 1).start, self.next_id, shapes)

        def enter() -> None:
            self.put(identity.slots, records)
            self.owners.update(dict.fromkeys(range(identity.slots.start, identity.slots.stop), identity))
            self.next_id = identity.first_id + count

        return identity, assets, enter

    def remove(self, identity: BodyIdentity) -> None:
        self.free(identity.slots)
        for slot in range(identity.slots.start, identity.slots.stop):
            self.owners.pop(slot, None)

    def get(self, name: str, shapes: Array, slots: slice) -> Array:
        records = self.records[slots]
        if name == "kind":
            return np.asarray(np.take(KIND_NAMES, records["kind"]))
        if name == "density":
            volumes = volumes_of(shapes)
            return np.asarray(np.divide(records["mass"], volumes, np.zeros(len(shapes)), where=volumes > 0))
        is_flag = name in SETTINGS and type(SETTINGS[name].default) is bool
        return np.array(records[name], bool if is_flag else None)

    def set(
        self, name: str, value: object, shapes: Array, slots: slice, leading: Leading, frame: int
    ) -> None:
        """Call it inside `run_whole`."""
        array, name = _checked(name, value, leading), PLURALS.get(name, name)
        if name == "density":
            name, array = "mass", _masses(array, volumes_of(shapes))
        _check_volumes({name: array}, shapes)
        if name in PLACED or (self.records[name][slots] != array.astype(BODY_RECORD[name])).any():
            self.touch(slots)
            _write(self.records[slots], name, array, frame)

    def disturb(self, slots: Any, frame: int) -> None:
        self.touch(slots)
        self.records["disturbed_at"][slots] = frame

    def apply(self, loads: Mapping[str, Array], slots: slice, frame: int) -> None:
        """They add up until the frame takes them. A body whose share is zero is left asleep."""
        records = self.records[slots]
        is_due = (records["pushed_at"] >= frame)[:, None]
        totals = {name: np.where(is_due, records[name], 0) + loads.get(name, 0) for name in LOADS}
        is_loaded = np.broadcast_to(sum(map(np.abs, loads.values())), (len(records), 3)).any(axis=1)

        def commit() -> None:
            self.touch(slots)
            for name, total in totals.items():
                records[name] = total
            records["pushed_at"], records["disturbed_at"][is_loaded] = frame, frame

        run_whole(commit)

    def steer(
        self, targets: Mapping[str, Array], pose: Mapping[str, Array], slots: slice, frame: int
    ) -> None:
        """`pose` has the rest of each body's pose, which serves unless it has a target already."""
        records = self.records[slots]
        if (records["kind"] != BodyKind.KINEMATIC).any():
            raise ValueError("only a kinematic body has targets: set kind = 'kinematic', or set its position")
        is_new = records["target_at"] < frame

        def commit() -> None:
            self.touch(slots)
            for name, values in pose.items():
                records[f"target_{name}"][is_new] = values[is_new]
            for name, values in targets.items():
                records[f"target_{name}"] = values
            records["target_at"] = frame

        run_whole(commit)

    def refill(self, groups: Mapping[BodyIdentity, ShapeAssets], state: Array, frame: int) -> None:
        self.restore(state, np.zeros(len(state), bool), frame)
        self.owners = {}
        for identity, assets in groups.items():
            self.records["shape"][identity.slots] = _addresses(identity.shapes, assets)
            self.taken[identity.slots] = True
            self.owners.update(dict.fromkeys(range(identity.slots.start, identity.slots.stop), identity))


def _addresses(shapes: Array, assets: ShapeAssets) -> list[int]:
    return [assets[shape].memory.address for shape in shapes[: None if len(assets) > 1 else 1]]


def _write(records: Array, name: str, array: Array, frame: int) -> None:
    field = PLACED.get(name, name)
    records[field], records["disturbed_at"] = array, frame
    if name in PLACED:
        records[f"{field}_at"] = frame


def _checked(name: str, value: Any, leading: Leading) -> Array:
    if name == "kind":
        names = value if leading and np.ndim(value) else [value]
        if names is value and len(names) != leading[0]:
            raise ValueError(
                f"kind must be one name or that for each of {leading[0]:,} bodies, not {len(names):,}"
            )
        return np.array([KIND_NAMES.index(as_choice(name, each, KIND_NAMES)) for each in names])
    return SETTINGS[name].checked(value, leading, "bodies")


def _checked_keywords(shapes: Array, leading: Leading, given: Mapping[str, object]) -> dict[str, Array]:
    BODY.check_keywords(given, KEYWORDS)
    if "mass" in given and "density" in given:
        raise TypeError("give mass or density, not both")
    volumes, values = volumes_of(shapes), BODY.defaults()
    values["kind"] = np.array(BodyKind.DYNAMIC if volumes.all() else BodyKind.STATIC)
    values |= {PLURALS.get(name, name): _checked(name, value, leading) for name, value in given.items()}
    _check_volumes(values, shapes)
    density = values.pop("density")
    return values if "mass" in values else {**values, "mass": _masses(density, volumes)}


def _masses(densities: Array, volumes: Array) -> Array:
    masses = densities * volumes
    MASS.checked(masses[volumes > 0], masses[volumes > 0].shape)
    return np.asarray(masses)


def _check_volumes(values: Mapping[str, Array], shapes: Array) -> None:
    if "kind" in values and ((values["kind"] == BodyKind.DYNAMIC) & (volumes_of(shapes) == 0)).any():
        raise ValueError(
            "a plane or a triangle mesh has no volume, so it cannot be dynamic: use a ConvexHull"
        )
    wanted = values.get("static_events")
    if wanted is not None and wanted.any() and (wanted & (volumes_of(shapes) == 0)).any():
        raise ValueError("a plane or a triangle mesh cannot have static_events: set it on the other body")
