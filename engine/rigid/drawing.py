"""Bodies and wheels as drawables."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from treadle.base.hints import Array, Doubles
from treadle.base.limits import MIN_BODY_SIZE
from treadle.base.rotations import compose
from treadle.geometry.drawables import Drawables, Instances, Role
from treadle.geometry.shapes import Cylinder
from treadle.geometry.weighting import unweighted
from treadle.rigid.contents import RigidContents
from treadle.rigid.layout import BodyKind
from treadle.rigid.wheels import wheel_positions, wheel_rotations

TYRE_HALF_WIDTH = 0.35  # in radii: a wheel has none of its own
ONTO_AXLE = np.array([0, 0, 0.5**0.5, 0.5**0.5])


def rigid_drawables(rigid: RigidContents) -> Drawables:
    """Sensors and disabled bodies are left out."""
    if not rigid.groups:
        return Drawables()
    columns, poses = rigid.bodies.columns, all_poses(rigid)
    is_shown = (
        rigid.bodies.taken & (columns["shape"] != 0) & (columns["enabled"] != 0) & (columns["sensor"] == 0)
    )
    slots = np.flatnonzero(is_shown)
    is_static = columns["kind"] == BodyKind.STATIC
    instances = [
        Instances(
            "body",
            Role.STATIC if is_static[own[0]] else Role.MOVING,
            unweighted(rigid.shape_in(int(own[0])))[0],
            poses[own],
            columns["id"][own],
        )
        for own in _runs(slots, columns["shape"][slots], is_static[slots])
    ]
    instances.sort(key=lambda each: int(each.ids[0]))  # the shapes' addresses differ from run to run
    return Drawables(instances=[*instances, *_wheels(rigid, poses, is_shown)])


def all_poses(rigid: RigidContents) -> Doubles:
    """Of every slot, as the bodies read."""
    columns, parts = rigid.bodies.columns, []
    for name, finished in zip(("position", "rotation"), rigid.results.poses(rigid.frames), strict=True):
        values = columns[name].astype(np.float64)
        moved = np.flatnonzero(columns[f"{name}_at"][: len(finished)] < rigid.frames)
        values[moved] = finished[moved]
        parts.append(values)
    return np.hstack(parts)


def _runs(slots: Array, shapes: Array, is_static: Array) -> list[Array]:
    """The slots that are alike in both."""
    order = np.lexsort((shapes, is_static))
    starts = np.flatnonzero((np.diff(shapes[order]) != 0) | np.diff(is_static[order])) + 1
    return np.split(slots[order], starts) if len(slots) else []


def _wheels(rigid: RigidContents, poses: Doubles, is_shown: Array) -> Iterator[Instances]:
    table = rigid.vehicles
    for identity in table.identities:
        records, first = table.records[identity.slots], identity.bodies.first + identity.first_row
        chassis, status = poses[first : first + identity.count], rigid.driver_status(table, identity.slots)
        hubs = wheel_positions(records, status, chassis[:, :3], chassis[:, 3:])
        turns = compose(wheel_rotations(records, status, chassis[:, 3:]), ONTO_AXLE)
        rows = np.flatnonzero(is_shown[first : first + identity.count])
        ids = rigid.bodies.columns["id"][first + rows]
        for wheel, placed in enumerate(np.dstack([hubs, turns])[rows].swapaxes(0, 1) if len(rows) else ()):
            tyre = _tyre(float(records["wheels"]["radius"][0, wheel]))
            yield Instances(f"wheel_{wheel}", Role.TYRE, tyre, placed, ids)


@lru_cache(256)
def _tyre(radius: float) -> Cylinder:
    return Cylinder(radius, max(TYRE_HALF_WIDTH * radius, MIN_BODY_SIZE))
