"""What soft bodies that are added together share."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from treadle.base.exact import product
from treadle.base.hints import Array, Doubles
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import rotate
from treadle.deformable.model import LEAST_PUSHED, MOST_PUSHED, Derived, Model
from treadle.files.archive import Tree, saved_array
from treadle.geometry.meshes import Indices, Points
from treadle.soft import layout
from treadle.soft.cage import Cage
from treadle.soft.parts import parts_of
from treadle.soft.saving import cage_tree, read_cage

ROW_BYTES = 16
UNEDITED = np.zeros((1, 1), np.int32)


class SoftBodyModel(Model):
    """`poses` are (count, 7): where each copy of the mesh is moved, after it is turned about the origin."""

    record = layout.SOFT_MODEL

    def __init__(self, vertices: Points, triangles: Indices, cage: Cage, poses: Doubles) -> None:
        self.vertices, self.triangles, self.cage, self.poses = vertices, triangles, cage, poses
        self._parts = parts_of(cage, vertices, triangles)
        self.sizes, self.volume = self._parts["sizes"], cage.volume
        self.node_count, self.shares = len(cage.nodes), self._parts["nodes"][:, 3].astype(float)
        offsets, rotations = poses[:, None, :3], poses[:, None, 3:]
        self.positions = (rotate(rotations, vertices[None]) + offsets).astype(np.float32)
        arms = product(self._parts["nodes"][:, :3].astype(float), cage.grid.axes)
        centre = cage.grid.in_space(cage.nodes[:1]) - arms[:1]
        nodes = rotate(rotations, arms[None])
        motion = np.concatenate(
            [nodes, 0 * nodes, 0 * nodes, rotate(rotations, centre[None]) + offsets], axis=1
        )
        points, faces = int(self.sizes["hide_point_count"]), len(cage.hide_faces)
        self._feelers, self._slots = points + faces, layout.CONTACTS_OF_POINT * points + faces
        self._extras = {
            "node_motion": motion.astype(np.float32),
            "footholds": np.zeros((1, self._slots + points, layout.FOOTHOLD.itemsize // 4), np.float32),
            "clearings": np.zeros((1, points, 3), np.float32),
            "is_moved": UNEDITED,
            "is_pushed": UNEDITED,
            "memories": np.zeros((1, layout.SOFT_MEMORY.itemsize // 4), np.float32),
        }

    def parts(self) -> Mapping[str, Any]:
        return self._parts

    def extras(self) -> Mapping[str, Array]:
        return self._extras

    def derived(self) -> Mapping[str, Derived]:
        return {"normals": Derived("derive_soft_normals", (self.point_count, 3))}

    @property
    def scratch_bytes(self) -> int:
        """As a Body in kernels/soft/body.h lays it out."""
        rows = 5 * self.node_count + 8 * int(self.sizes["cell_count"]) + 4 * int(self.sizes["run_count"])
        rows += 2 * self.touching_count + 2 * int(self.sizes["tree_rows"])
        return (
            layout.SOFT_TOTALS.itemsize
            + ROW_BYTES * rows
            + layout.NODE_SUMS.itemsize * self.node_count
            + layout.FEELER.itemsize * self._feelers
            + layout.SELF_CONTACT.itemsize * self.touching_count
            + layout.CONTACT_BYTES * self._slots
            + layout.STAND.itemsize * min(max(2 * self.touching_count, LEAST_PUSHED), MOST_PUSHED)
        )

    @property
    def touching_count(self) -> int:
        return int(self.sizes["hide_point_count"])

    @property
    def work(self) -> int:
        """The most that a stage of a substep shares out."""
        return max(self.node_count, self._feelers)

    def nodes_in(self, motion: Array) -> tuple[Doubles, Doubles]:
        """The nodes' positions in the world and their velocities, from the extra `node_motion`."""
        motion, count = motion.astype(float), self.node_count
        return motion[..., :count, :] + motion[..., -1:, :], motion[..., count : 2 * count, :]

    def upgraded(self, motion: Tree, count: int) -> Tree:
        """At first, a body had no memories, and no footholds on itself."""
        if "memories" in motion:
            return motion
        footholds = saved_array(motion, "footholds", np.float32, (count, self._slots, None))
        return {
            **motion,
            "footholds": np.pad(footholds, ((0, 0), (0, self.touching_count), (0, 0))),
            "memories": np.repeat(self._extras["memories"], count, axis=0),
        }

    def write(self) -> Tree:
        return {
            "vertices": self.vertices,
            "triangles": self.triangles,
            "poses": self.poses,
            **cage_tree(self.cage),
        }

    @classmethod
    def read(cls, tree: Tree) -> Self:
        vertices = saved_array(tree, "vertices", np.float64, (None, 3), (-MAX_LENGTH, MAX_LENGTH))
        triangles = saved_array(tree, "triangles", np.int32, (None, 3), (0, len(vertices) - 1))
        poses = saved_array(tree, "poses", np.float64, (None, 7), (-MAX_LENGTH, MAX_LENGTH))
        if not (len(triangles) and len(poses)):
            raise ValueError("a soft body has no faces, or no place")
        return cls(vertices, triangles, read_cage(tree, len(vertices)), poses)
