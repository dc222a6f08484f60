"""What the kernels need to know of the whole set of joints, and their room to work, on a device."""

from collections.abc import Mapping

import numpy as np

from treadle.base.hints import Array, Records
from treadle.core.arena import Arenas
from treadle.device.interface import Device, Queue
from treadle.rigid.body_table import BodyTable
from treadle.rigid.joint_layout import DUE_ROUNDS, FACTOR_BLOCK, JOINT_PLAN, JOINT_ROWS, NODE_STATE, JointKind
from treadle.rigid.joint_order import JointOrder, loose_joints, order_joints
from treadle.rigid.joints import JointTable
from treadle.rigid.layout import WORLD_SLOT, BodyKind
from treadle.rigid.state import NO_PAIRS


class JointPlan:
    """Each part is worked out again only if what it depends on has changed, which a motor's speed is not."""

    def __init__(self, device: Device, queue: Queue) -> None:
        self._arenas = Arenas(device, queue, headroom=1.5)
        self._inputs: dict[str, bytes] = {}
        self._ends = np.zeros((0, 2), np.int32)
        self._jointed = self._direct_bodies = self._direct_sets = np.zeros(0, np.intp)
        self._swings = self._motors = np.zeros(0, bool)
        self._ignored = NO_PAIRS
        self.record = np.zeros((), JOINT_PLAN)

    def stage(self, joints: JointTable, bodies: BodyTable, joints_changed: bool) -> None:
        """Brings `record`, and what it points to, up to date for the next frame."""
        try:
            if not len(joints.records) and "ends" in self._inputs:
                self._inputs, self.record = {}, np.zeros((), JOINT_PLAN)
                self._arenas.clear()
            if len(joints.records):
                if joints_changed := joints_changed or "ends" not in self._inputs:
                    self._follow_joints(joints)
                if joints_changed or bodies.has_new_settings:
                    self._follow_bodies(bodies.records)
            if joints_changed or bodies.has_new_settings:
                self._follow_pairs(joints, bodies.ignored)
        except BaseException:
            self._inputs.clear()  # so that the next frame starts afresh
            raise

    def _follow_bodies(self, bodies: Records) -> None:
        has_new_kinds = self._is_new("kinds", bodies["kind"][self._jointed])
        if (self._swings.any() and self._is_new("all masses", bodies["mass"][self._jointed])) | has_new_kinds:
            moves = (bodies["kind"][self._ends] == BodyKind.DYNAMIC) & (self._ends != WORLD_SLOT)
            ends = np.where(moves, self._ends, -1)
            if self._swings.any():
                ends[loose_joints(ends, self._swings, self._motors, bodies["mass"])] = -1
            self._stage_order(order_joints(ends))
        if self._is_new("masses", masses := bodies["mass"][self._direct_bodies]):
            self._upload("masses", {"set_masses": np.bincount(self._direct_sets, masses).astype(np.float32)})

    def _is_new(self, name: str, array: Array) -> bool:
        earlier, self._inputs[name] = self._inputs.get(name), array.tobytes()
        return earlier != self._inputs[name]

    def _follow_joints(self, joints: JointTable) -> None:
        """A free slot, or a broken joint, joins the world to itself."""
        ends = (
            np.stack([joints.columns[name] for name in ("a", "b", "kind")], axis=1)
            * joints.holding()[:, None]
        )
        if self._is_new("ends", ends):
            self._ends, self._swings = ends[:, :2], ends[:, 2] >= JointKind.CONE
            self._jointed = np.flatnonzero(np.bincount(self._ends[self._ends != WORLD_SLOT]))
            self._inputs = {"ends": self._inputs["ends"]}
        are_tethers = joints.columns["tether"]["compliance"] > 0
        self.record["tether_count"] = np.count_nonzero(are_tethers)
        if self._swings.any():
            axes = joints.columns["axes"]
            self._motors = ((axes["most"] > 0) & (axes["frequency"] == 0)).any(axis=1) | are_tethers
            if self._is_new("motors", self._motors):
                self._inputs.pop("kinds", None)

    def _follow_pairs(self, joints: JointTable, ignored: Array) -> None:
        if self._is_new("collide", joints.columns["collide"]) | (ignored is not self._ignored):
            keys, self._ignored = np.sort(np.concatenate([joints.unpaired(), ignored])), ignored
            if len(keys):
                self._upload("unpaired", {"unpaired": keys})
            self.record["unpaired_count"] = len(keys)

    def _stage_order(self, order: JointOrder) -> None:
        direct = order.nodes[: order.levels[-1]]
        self._direct_bodies, self._direct_sets = direct["body"].astype(np.intp), direct["set"].astype(np.intp)
        self._inputs.pop("masses", None)
        counts = {
            "node_count": len(order.nodes) - 1,
            "direct_nodes": len(direct),
            "direct_edges": int(order.is_direct.sum()),
            "level_count": len(order.levels) - 1,
            "set_count": int(direct["set"].max(initial=-1)) + 1,
        }
        self._upload("order", order._asdict())
        scratch = {
            "blocks": FACTOR_BLOCK.itemsize * (len(order.places) - 1),
            "rows": JOINT_ROWS.itemsize * counts["direct_edges"],
            "states": NODE_STATE.itemsize * counts["node_count"],
            "due": DUE_ROUNDS.itemsize * (counts["set_count"] + 1),
            "is_awake": 4,
        }
        self._write(counts | self._arenas["scratch"].reserve(scratch))

    def _write(self, fields: Mapping[str, int]) -> None:
        for name, value in fields.items():
            self.record[name] = value

    def _upload(self, part: str, tables: Mapping[str, Array]) -> None:
        self._write(self._arenas[part].place(tables))
