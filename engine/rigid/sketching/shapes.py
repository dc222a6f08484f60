"""Each body's outline, in the colour of its kind, of its sleep or of what its sensor senses."""

import numpy as np

from treadle.geometry.models import model_of
from treadle.geometry.sketch import Colour, Sketch
from treadle.geometry.wires import placed
from treadle.rigid.frames import RigidFrames
from treadle.rigid.layout import BodyKind
from treadle.rigid.sketching.outlines import Outlines
from treadle.rigid.sketching.posed import PosedBodies

BY_KIND = np.array([Colour[kind.name] for kind in BodyKind], np.uint32)


def sketch_shapes(sketch: Sketch, rigid: RigidFrames, bodies: PosedBodies, outlines: Outlines) -> None:
    columns = rigid.bodies.columns
    colours = np.zeros(len(bodies.poses), np.uint32)
    is_sensor = columns["sensor"] != 0
    if sketch.wants("shapes"):
        colours[~is_sensor] = np.where(columns["controller"], Colour.DRIVEN, BY_KIND[columns["kind"]])[
            ~is_sensor
        ]
    if sketch.wants("sleep"):
        colours[rigid.all_flags("asleep") & (columns["kind"] == BodyKind.DYNAMIC) & ~is_sensor] = (
            Colour.ASLEEP
        )
    if sketch.wants("sensors") and is_sensor.any():
        is_occupied = is_sensor & np.isin(columns["id"], rigid.sensor_events().inside["sensor"])
        colours[is_sensor], colours[is_occupied] = Colour.SENSOR, Colour.OCCUPIED
        filled = np.flatnonzero(is_occupied & bodies.is_seen & ~outlines.is_plane)
        for number in np.unique(outlines.numbers[filled]).tolist():
            poses = bodies.poses[filled[outlines.numbers[filled] == number]]
            sketch.triangles(
                placed(model_of(outlines.shapes[number]).corners, poses), Colour.OCCUPIED.translucent
            )
    slots = np.flatnonzero(bodies.is_seen & (colours != 0))
    outlines.draw(sketch, slots, bodies.poses[slots], colours[slots])
