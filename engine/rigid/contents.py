"""A world's bodies and what is attached to them: adding, removing, reading and changing them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treadle.base.hints import Array
from treadle.base.limits import MAX_SUBSTEPS
from treadle.core.attribute import Shape
from treadle.core.coupling import Poses
from treadle.core.simulation import Simulation, Site
from treadle.geometry.shapes import Shape as BodyShape
from treadle.rigid.attributes import BODY, ONE_BODY, PLACED, PLURALS, SHARED, Effect
from treadle.rigid.body_table import BodyTable, ShapeAssets
from treadle.rigid.body_values import (
    FIELDS,
    NEEDING_VOLUME,
    NO_SHAPES,
    WEIGHTINGS,
    check_volumes,
    checked_field,
    masses_of,
    volumes_of,
)
from treadle.rigid.driver_attributes import CONTROLLER, VEHICLE
from treadle.rigid.driver_layout import CONTROLLER_RECORD, VEHICLE_RECORD
from treadle.rigid.drivers import DriverTable
from treadle.rigid.joints import JointTable
from treadle.rigid.reshaping import reshaped
from treadle.rigid.results import FLAGS, Results
from treadle.rigid.state import BodyIdentity, JointIdentity, RagdollIdentity, RigidState
from treadle.rigid.tethers import set_tethers
from treadle.tasks.interrupts import run_whole

UNSUPPORTING = BODY.having(Effect.UNSUPPORTS) | ONE_BODY.having(Effect.UNSUPPORTS)
KEPT_BY_CONTROLLERS = frozenset({"kind", "shape", "sensor", *WEIGHTINGS})
POSE = "positions", "rotations"
DEFAULT_DENSITY = BODY["density"].default


class RigidContents(Simulation[RigidState, ShapeAssets]):
    """Changes go into the host's tables, and wait there for a frame."""

    name, item, listed_as, world_attributes = "rigid", "body", "bodies", SHARED

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.bodies = BodyTable(site.assets)
        self.joints = JointTable(self.bodies)
        self.controllers = DriverTable("controller", CONTROLLER_RECORD, CONTROLLER, self.bodies)
        self.vehicles = DriverTable("vehicle", VEHICLE_RECORD, VEHICLE, self.bodies)
        self.ragdolls: dict[BodyIdentity, RagdollIdentity] = {}
        self._all_tables = self.bodies, self.joints, self.controllers, self.vehicles  # as in Sizes
        self._frequency: float = SHARED["rigid_frequency"].default
        self.results = Results(self.bodies, self._ahead)
        site.coupling.locate = self._locate
        site.coupling.set_tethers = lambda wanted: set_tethers(self.joints, self.bodies, wanted, self.frames)

    @property
    def upcoming(self) -> int:
        """The number of the frame that a change is for."""
        return self.frames + self.running

    def add(self, shapes: Array, leading: Shape, values: Mapping[str, object]) -> BodyIdentity:
        identity, enter = self.prepare(shapes, leading, values)
        run_whole(enter)
        return identity

    def prepare(
        self, shapes: Array, leading: Shape, values: Mapping[str, object]
    ) -> tuple[BodyIdentity, Callable[[], None]]:
        """New bodies, and the call that enters them."""
        identity, assets, enter = self.bodies.prepare(shapes, leading, values, self.upcoming)

        def commit() -> None:
            enter()
            self.groups[identity] = assets
            self.results.forget_exports()  # of the bodies that had these slots
            self._publish_slots()

        return identity, commit

    def remove(self, identity: BodyIdentity) -> None:
        assets = self.group(identity)
        balls = self._balls_around(identity, slice(0, identity.count))

        def commit() -> None:
            for joint in self.joints.on(identity.slots):
                self.joints.remove(joint, self.upcoming)
            for table in (self.controllers, self.vehicles):
                for driver in table.on(identity):
                    table.remove(driver, self.upcoming)
            self.ragdolls.pop(identity, None)
            if self.running:
                self._removed += [assets, self._later_assets()]
            self.bodies.remove(identity)
            self.groups.pop(identity, None)
            self._publish_slots()
            self._coupling.announce(range(identity.slots.start, identity.slots.stop), True, balls)

        run_whole(commit)

    def _later_assets(self) -> ShapeAssets:
        """Of the shapes that bodies were given after they were made."""
        return dict(zip(self.bodies.reshaped.values(), self.bodies.reshaped_assets.values(), strict=False))

    def reshape(self, identity: BodyIdentity, rows: slice, shapes: Array) -> None:
        slots, bodies = self.slots_of(identity, rows), self.bodies
        check_volumes(
            {name: bodies.columns[name][slots] for name in ("kind", "static_events")}, volumes_of(shapes)
        )
        shifts = np.array(
            [
                new.centre_of_mass - old.centre_of_mass
                for new, old in zip(shapes, bodies.shapes_of(identity, rows), strict=True)
            ]
        )
        assets, balls = bodies.assets_of(shapes), self._balls_around(identity, rows)
        masses = bodies.columns["mass"][slots].copy()
        masses[masses == 0] = masses_of(DEFAULT_DENSITY, volumes_of(shapes[masses == 0]))
        anchors = self.joints.shifted_anchors(slots, shifts)

        def commit() -> None:
            if self.running:
                self._removed.append(self._later_assets())
            bodies.reshape(slots, shapes, assets, self.upcoming)
            bodies.columns["mass"][slots] = masses
            self.joints.place_anchors(anchors)
            self._coupling.announce(range(slots.start, slots.stop), False, balls)

        run_whole(commit)

    def _balls_around(self, identity: BodyIdentity, rows: slice) -> Array | None:
        if not self._coupling.has_sleepers:
            return None
        shapes = self.bodies.shapes_of(identity, rows).tolist()
        radii = {shape: shape._geometry.reach for shape in set(shapes)}
        return np.column_stack([self.get(identity, "positions", rows), [radii[shape] for shape in shapes]])

    def _publish_slots(self) -> None:
        self._coupling.slots = len(self.bodies.records) if self.groups else 0

    def slots_of(self, identity: BodyIdentity, rows: slice) -> slice:
        if identity not in self.groups:
            self.group(identity)  # which raises
        return slice(identity.first + rows.start, identity.first + rows.stop)

    def get(self, identity: BodyIdentity, name: str, rows: slice) -> Any:
        name, slots = PLURALS.get(name, name), self.slots_of(identity, rows)
        if name in PLACED:
            return self.results.motion(name, self.frames, slots)
        if name in FLAGS:
            return self.results.flag(name, self.frames, slots)
        return self.bodies.get(name, identity, rows, slots)

    def all_flags(self, name: str) -> Array:
        """For every slot. `name` is one of FLAGS."""
        flags = np.zeros(len(self.bodies.records), bool)
        if known := min(len(flags), self.results.slots):
            flags[:known] = self.results.flag(name, self.frames, slice(0, known))
        return flags

    def shape_in(self, slot: int) -> BodyShape:
        identity = self.bodies.owner(int(self.bodies.columns["id"][slot]))
        assert identity is not None
        return self.bodies.reshaped.get(slot) or identity.shapes[slot - identity.first]

    def joint_status(self, identity: JointIdentity) -> Array:
        record = self.joints.record(identity)
        is_new = (record["made_at"] >= self.frames) | (record["broken"] != 0)
        return self.results.status("joints", self.frames, slice(identity.slot, identity.slot + 1), is_new)

    def driver_status(self, table: DriverTable, slots: slice) -> Array:
        is_new = self.are_new_drivers(table, slots, table.body_slots(slots))
        return self.results.status(f"{table.name}s", self.frames, slots, is_new)

    def are_new_drivers(self, table: DriverTable, slots: slice, body_slots: slice | Array) -> Array:
        is_new: Array = self.bodies.columns["position_at"][body_slots] >= self.frames
        if "made_at" in table.columns:
            is_new |= table.columns["made_at"][slots] >= self.frames
        return is_new

    def set(self, identity: BodyIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        slots, bodies = self.slots_of(identity, rows), self.bodies
        if name in KEPT_BY_CONTROLLERS and bodies.columns["controller"][slots].any():
            raise ValueError(f"a controller's body cannot change its {name}")
        if name == "user_data":
            return bodies.set_user_data(slots, value, shape)
        if name not in FIELDS:
            return self.reshape(
                identity,
                rows,
                reshaped(
                    bodies.shapes_of(identity, rows), bodies.columns["mass"][slots], shape, {name: value}
                ),
            )
        field = FIELDS[name]
        values = checked_field(
            name, value, shape, bodies.shapes_of(identity, rows) if name in NEEDING_VOLUME else NO_SHAPES
        )
        balls = self._balls_around(identity, rows) if name in UNSUPPORTING else None
        followers = self._coupling.followers if PLURALS.get(name, name) in POSE else []
        before = self._locate(slots) if followers else None

        def commit() -> None:
            self.bodies.set(field, values, slots, self.upcoming)
            if field.result:
                self.results.forget_exports()
            if name in UNSUPPORTING:
                self._coupling.announce(range(slots.start, slots.stop), False, balls)

        run_whole(commit)
        for follow in followers:
            assert before is not None
            follow(slots, before)
        return None

    def _locate(self, slots: slice) -> Poses:
        positions, rotations = (self.results.motion(name, self.frames, slots) for name in POSE)
        return positions, rotations

    def get_shared(self, name: str) -> float:
        return self._frequency

    def set_shared(self, name: str, value: object) -> None:
        setting = SHARED.settings[name]
        most = min(setting.high, MAX_SUBSTEPS / self._site.max_dt)
        self._frequency = float(replace(setting, high=most).checked(value))
