"""Wheels, and where they and controllers meet the ground."""

import numpy as np

from treadle.base.hints import Array, Records
from treadle.geometry.sketch import Colour, Sketch
from treadle.geometry.wires import cylinder_wire, placed, placings
from treadle.rigid.drawing import TYRE_HALF_WIDTH
from treadle.rigid.driver_layout import Footing
from treadle.rigid.drivers import DriverTable
from treadle.rigid.frames import RigidFrames
from treadle.rigid.sketching.posed import PosedBodies
from treadle.rigid.wheels import are_grounded, wheel_positions, wheel_rotations

# Of radius 1 about x, with a spoke that shows it turn.
WHEEL = np.roll(np.concatenate([cylinder_wire(1, TYRE_HALF_WIDTH), [[(0, 0, 0), (1, 0, 0)]]]), -1, axis=-1)


def _chosen(rigid: RigidFrames, table: DriverTable, bodies: PosedBodies) -> tuple[Records, Records]:
    """Their records and their status."""
    slots = table.columns["body"]
    is_new = rigid.are_new_drivers(table, slice(None), slots) | ~table.taken
    status = rigid.results.status(f"{table.name}s", rigid.frames, slice(0, len(slots)), is_new)
    kept = table.taken & bodies.is_chosen[slots]
    return table.records[kept], status[kept]


def sketch_controllers(sketch: Sketch, rigid: RigidFrames, bodies: PosedBodies) -> None:
    if rigid.controllers.identities:
        _, status = _chosen(rigid, rigid.controllers, bodies)
        status = status[status["footing"] > Footing.IN_AIR]
        _mark(sketch, status["ground_point"], status["ground_normal"])


def sketch_wheels(sketch: Sketch, rigid: RigidFrames, bodies: PosedBodies) -> None:
    if not rigid.vehicles.identities:
        return
    records, statuses = _chosen(rigid, rigid.vehicles, bodies)
    for count in np.unique(records["wheel_count"]).tolist():
        alike = records["wheel_count"] == count
        vehicles, status = records[alike], statuses["wheels"][alike, :count]
        wheels, chassis = vehicles["wheels"][:, :count], vehicles["body"]
        hubs = wheel_positions(
            vehicles, statuses[alike], bodies.positions[chassis], bodies.rotations[chassis]
        )
        up = bodies.poses[chassis, None, 1]
        if sketch.wants("shapes"):
            turns = wheel_rotations(vehicles, statuses[alike], bodies.rotations[chassis])
            poses = placings(hubs.reshape(-1, 3), turns.reshape(-1, 4))
            poses[:, :3] *= wheels["radius"].reshape(-1, 1, 1)
            sketch.lines(placed(WHEEL, poses), Colour.DRIVEN)
            room = vehicles["suspension_travel"][:, None] - status["compression"]
            sketch.between(hubs, hubs + room[..., None] * up, Colour.LIMIT)
        if sketch.wants("contacts"):
            treads, grounded = hubs - wheels["radius"][..., None] * up, are_grounded(status)
            _mark(sketch, treads[grounded], status["normal"][grounded])


def _mark(sketch: Sketch, points: Array, normals: Array) -> None:
    sketch.normals(points, normals, Colour.CONTACT)
    sketch.crosses(points, Colour.CONTACT)
