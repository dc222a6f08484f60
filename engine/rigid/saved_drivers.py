"""Controllers and vehicles as trees of arrays."""

from collections.abc import Mapping, Sequence

import numpy as np

from treadle.base.checks import as_count, as_flag, check_range
from treadle.base.hints import Records
from treadle.base.limits import MAX_BODIES, MAX_BODY_SIZE, MAX_SPEED, MIN_BODY_SIZE
from treadle.core.attribute import Attributes
from treadle.files.archive import Tree, check_stored, fields_tree, read_fields
from treadle.geometry.compounds import Compound
from treadle.geometry.shapes import Capsule, Sphere
from treadle.rigid.driver_attributes import CONTROLLER, VEHICLE
from treadle.rigid.driver_layout import CONTROLLER_RECORD, MOST_WHEELS, VEHICLE_RECORD
from treadle.rigid.layout import WORLD_SLOT, BodyKind
from treadle.rigid.state import BodyIdentity, DriverIdentity, Drivers


def drivers_tree(drivers: Drivers, places: Mapping[BodyIdentity, int]) -> Tree:
    groups = [
        {
            "first": each.first,
            "count": each.count,
            "is_batch": bool(each.shape),
            "bodies": places[each.bodies],
            "first_row": each.first_row,
        }
        for each in drivers.identities
    ]
    return {"groups": groups, "records": fields_tree(drivers.records)}


def read_controllers(tree: Tree, groups: Sequence[BodyIdentity], bodies: Records) -> Drivers:
    drivers = _read_drivers(tree, "controller", CONTROLLER_RECORD, CONTROLLER, groups, bodies)
    for name in ("wish", "jump_speed"):
        check_stored(name, drivers.records[name], -MAX_SPEED, MAX_SPEED)
    for each in drivers.identities:
        for shape in set(each.bodies.shapes[each.first_row : each.first_row + each.count]):
            children = shape.children if isinstance(shape, Compound) else ()
            if len(children) != 1 or not isinstance(children[0][0], Capsule | Sphere):
                raise ValueError("a controller's body is not a capsule")
    if (bodies["kind"][bodies["controller"] != 0] != BodyKind.KINEMATIC).any():
        raise ValueError("a controller's body is not kinematic")
    return drivers


def read_vehicles(tree: Tree, groups: Sequence[BodyIdentity], bodies: Records) -> Drivers:
    drivers = _read_drivers(tree, "vehicle", VEHICLE_RECORD, VEHICLE, groups, bodies)
    records = drivers.records
    check_range("wheel_count", records["wheel_count"], 0, MOST_WHEELS)
    check_range("wheel_count", records["wheel_count"][records["body"] != WORLD_SLOT], 1, MOST_WHEELS)
    wheels = records["wheels"][np.arange(MOST_WHEELS) < records["wheel_count"][:, None]]
    check_stored("a wheel's position", wheels["position"], -MAX_BODY_SIZE, MAX_BODY_SIZE)
    check_stored("a wheel's radius", wheels["radius"], MIN_BODY_SIZE, MAX_BODY_SIZE)
    return drivers


def _read_drivers(
    tree: Tree,
    name: str,
    dtype: np.dtype[np.void],
    attributes: Attributes,
    groups: Sequence[BodyIdentity],
    bodies: Records,
) -> Drivers:
    """`name` is the field of a body's record that leads back to its driver."""
    records = read_fields(tree["records"], dtype, attributes.defaults())
    as_count(f"the {name}s' slots", len(records), 0, 2 * MAX_BODIES)
    identities = [_read_identity(each, groups, len(records)) for each in tree["groups"]]
    driven, drivers = np.zeros(len(records), int), np.zeros(len(bodies), int)
    for each in identities:
        slots = each.bodies.first + each.first_row + np.arange(each.count)
        if driven[each.slots].any() or drivers[slots].any():
            raise ValueError(f"two {name}s share a slot or a body")
        driven[each.slots], drivers[slots] = slots, 1 + each.first + np.arange(each.count)
    if (records["body"] != driven).any() or (bodies[name] != drivers).any():
        raise ValueError(f"the {name}s and their bodies do not match")
    for field, setting in attributes.settings.items():
        check_stored(field, records[field][driven != 0], setting.low, setting.high)
    return Drivers(identities, records)


def _read_identity(tree: Tree, groups: Sequence[BodyIdentity], slots: int) -> DriverIdentity:
    bodies = groups[as_count("bodies", tree["bodies"], 0, len(groups) - 1)]
    is_batch = as_flag("is_batch", tree["is_batch"])
    count = as_count("count", tree["count"], 1, bodies.count if is_batch else 1)
    first = as_count("first", tree["first"], 0, slots - count)
    first_row = as_count("first_row", tree["first_row"], 0, bodies.count - count)
    return DriverIdentity((count,) if is_batch else (), first, bodies, first_row)
