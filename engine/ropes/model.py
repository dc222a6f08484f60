"""What the ropes of a batch share: their rest shapes, and the strands that they guide."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from treadle.base.checks import as_count, as_flag, check_range
from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Doubles
from treadle.base.limits import MAX_BODIES, MIN_MESH_SIZE
from treadle.deformable.model import Derived, Model
from treadle.device.inputs import as_float
from treadle.files.archive import Tree, saved_array
from treadle.ropes import layout
from treadle.ropes.cooking import checked_points, rest_lengths, rest_rotations
from treadle.ropes.strands import bind_strands

MAX_DRAWN_POINTS = 2**27


class Rods(Model):
    record = layout.ROPE_MODEL

    def __init__(
        self,
        points: Doubles,
        is_hair: bool = False,
        strands: object = 0,
        clumping: object = 0,
        *,
        touches_ropes: object = False,
    ) -> None:
        """`points` are checked ones. Each rope guides so many drawn `strands`."""
        self._points, self.positions, self.is_hair = points, points.astype(np.float32), is_hair
        self.strands = as_count("strands", strands, 0, MAX_DRAWN_POINTS * 3 // points.size)
        self.touches_ropes = as_flag("touch_ropes", touches_ropes)
        self.clumping = as_float("clumping", clumping, 0, 1)
        if self.strands and len(points) < 2:
            raise ValueError("strands are drawn between guides, so they need at least two of those")
        lengths = rest_lengths(points)
        self.lengths, self.totals = (
            lengths.astype(np.float32),
            lengths.cumsum(axis=1)[:, -1].astype(np.float32),
        )
        self.rotations = rest_rotations(points).astype(np.float32)
        self.contacts = layout.HAIR_CONTACTS if is_hair else layout.ROPE_CONTACTS
        self._node_bytes = self.point_count * (layout.HAIR_NODE_BYTES if is_hair else layout.ROPE_NODE_BYTES)

    def parts(self) -> Mapping[str, Any]:
        return {
            "rest_rotations": self.rotations,
            "rest_lengths": self.lengths,
            "total_lengths": self.totals,
            "strands": bind_strands(self._points[:, 0], self.rotations[:, 0], self.strands),
            "clumping": self.clumping,
        }

    def extras(self) -> Mapping[str, Array]:
        """In the order of RopeExtra."""
        segments = 1, self.point_count - 1
        return {
            "rotations": self.rotations[:, :-1],
            "tensions": np.zeros(segments, np.float32),
            "cuts": np.zeros(segments, np.int32),
            "contact_forces": np.zeros((1, self.contacts, self.point_count, 4), np.float32),
            "length": self.totals,
            "bearings": np.zeros(
                (1, 1 if self.is_hair else self.point_count, layout.ROPE_BEARING.itemsize // 4), np.float32
            ),
        }

    def upgraded(self, motion: Tree, count: int) -> Tree:
        """At first, a rope had no bearings."""
        return {"bearings": np.repeat(self.extras()["bearings"], count, axis=0), **motion}

    def derived(self) -> Mapping[str, Derived]:
        return (
            {"strands": Derived("draw_strands", (self.strands, self.point_count, 3))} if self.strands else {}
        )

    @property
    def fast_bytes(self) -> int:
        """Of a GPU block's shared memory."""
        return layout.ROPE_HEADER_BYTES + self._node_bytes * (self._node_bytes <= layout.MOST_FAST_BYTES)

    @property
    def scratch_bytes(self) -> int:
        contacts = self.point_count * self.contacts * layout.ROPE_CONTACT_BYTES
        return contacts + self._node_bytes * (self._node_bytes > layout.MOST_FAST_BYTES)

    def write(self) -> Tree:
        return {
            "points": self._points,
            "is_hair": self.is_hair,
            "touches_ropes": self.touches_ropes,
            "strands": self.strands,
            "clumping": self.clumping,
        }

    @classmethod
    def read(cls, tree: Tree) -> Self:
        points = checked_points(saved_array(tree, "points", np.float64, (None, None, 3)), is_batch=True)
        return cls(
            points,
            as_flag("is_hair", tree["is_hair"]),
            tree["strands"],
            tree["clumping"],
            touches_ropes=tree.get("touches_ropes", False),
        )

    def check_extras(self, extras: Mapping[str, Array]) -> None:
        if len(extras["length"]) != len(self.totals):
            raise ValueError("each rope must have points of its own")
        check_range("length", extras["length"], MIN_MESH_SIZE, np.inf)
        check_range("the length of rotations", lengths_of(extras["rotations"]), 0.99, 1.01)
        check_range("bearings", extras["bearings"], -self.point_count, 2 * MAX_BODIES)
        check_range("contacts", extras["contact_forces"][..., 3], -2, self.point_count)
