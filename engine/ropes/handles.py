"""What users hold of ropes and hair."""

from numpy.typing import ArrayLike

from treadle.base.hints import Floats
from treadle.deformable.attachments import as_points
from treadle.deformable.handles import DeformableBatch, DeformableHandle
from treadle.ropes.drawing import pieces_of
from treadle.ropes.typed import RopeAttributes, RopeBatchAttributes


class RopeHandle(DeformableHandle):
    __slots__ = ()
    _exported = ("positions", "velocities", "rotations", "tensions", "strands")

    def cut(self, segments: ArrayLike) -> None:
        """Takes those segments out, by their indices or a mask. Their mass stays with their ends."""
        chosen = as_points(
            "segments", segments, self._shape, self._identity.model.point_count - 1, "segments"
        )
        cuts = self._fetch("cuts") | chosen
        self._set("cuts", cuts if self._shape else cuts[0])

    @property
    def strands(self) -> Floats:
        """(strands, n, 3) for each guide of `World.add_hair`, worked out when they are read."""
        strands: Floats = self._get("strands")
        return strands


class Rope(RopeHandle, RopeAttributes):
    """From `World.add_rope`, or one of a batch."""

    __slots__ = ()

    @property
    def pieces(self) -> list[slice]:
        """The points of each piece that cuts have left."""
        return pieces_of(self.cuts)

    def __repr__(self) -> str:
        return f"<Rope of {self._identity.model.point_count:,} points>"


class RopeBatch(RopeHandle, DeformableBatch[Rope], RopeBatchAttributes):
    """From `World.add_ropes` or `World.add_hair`."""

    __slots__ = ()
    _member = Rope

    def __repr__(self) -> str:
        return f"<RopeBatch of {len(self):,} ropes of {self._identity.model.point_count:,} points>"
