"""The debug geometry of bodies, and of what is attached to them."""

from treadle.geometry.sketch import Sketch
from treadle.rigid.frames import RigidFrames
from treadle.rigid.sketching.contacts import sketch_contacts
from treadle.rigid.sketching.drivers import sketch_controllers, sketch_wheels
from treadle.rigid.sketching.joints import sketch_joints
from treadle.rigid.sketching.outlines import Outlines
from treadle.rigid.sketching.posed import PosedBodies
from treadle.rigid.sketching.shapes import sketch_shapes


class Sketcher:
    """It keeps the outlines from one sketch to the next."""

    def __init__(self) -> None:
        self._outlines: Outlines | None = None

    def sketch(self, rigid: RigidFrames, sketch: Sketch) -> None:
        if not rigid.groups:
            self._outlines = None
        if not rigid.groups or not sketch.wants(
            "shapes", "sensors", "sleep", "contacts", "joints", "colliders"
        ):
            return
        if self._outlines is None or not self._outlines.suit(rigid):
            self._outlines = Outlines(rigid, self._outlines)
        bodies = PosedBodies(rigid, self._outlines, sketch)
        if sketch.wants("shapes", "sensors", "sleep"):
            sketch_shapes(sketch, rigid, bodies, self._outlines)
        if sketch.wants("shapes", "contacts"):
            sketch_wheels(sketch, rigid, bodies)
        if sketch.wants("contacts"):
            sketch_contacts(sketch, rigid, bodies)
            sketch_controllers(sketch, rigid, bodies)
        if sketch.wants("joints"):
            sketch_joints(sketch, rigid, bodies)
