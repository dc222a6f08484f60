"""What the kernels need to know of the whole set of joints, and their room to work, on a device."""

from collections.abc import Mapping

import numpy as np

from treadle.base.hints import Array, Records
from treadle.core.arena import Arenas
from treadle.device.interface import Device, Queue
from treadle.rigid.joint_layout import DUE_ROUNDS, FACTOR_BLOCK, JOINT_PLAN, JOINT_ROWS, NODE_STATE
from treadle.rigid.joint_order import JointOrder, order_joints
from treadle.rigid.joints import JointTable
from treadle.rigid.layout import WORLD_SLOT, BodyKind


class JointPlan:
    """Each part is worked out again only if what it depends on has changed, which a motor's speed is not."""

    def __init__(self, device: Device, queue: Queue) -> None:
        self._arenas = Arenas(device, queue, headroom=1.5)
        self._inputs: dict[str, bytes] = {}
        self._ends = np.zeros((0, 2), np.int32)
        self._jointed = self._direct_bodies = self._direct_sets = np.zeros(0, np.intp)
        self.record = np.zeros((), JOINT_PLAN)

    def stage(self, joints: JointTable, bodies: Records, joints_changed: bool, bodies_changed: bool) -> None:
        """Brings `record`, and what it points to, up to date for the next frame."""
        if not len(joints.records):
            if self._inputs:
                self._inputs, self.record = {}, np.zeros((), JOINT_PLAN)
                self._arenas.clear()
            return
        try:
            if joints_changed := joints_changed or not self._inputs:
                self._follow_joints(joints)
            if joints_changed or bodies_changed:
                self._follow_bodies(bodies)
        except BaseException:
            self._inputs.clear()  # so that the next frame starts afresh
            raise

    def _follow_bodies(self, bodies: Records) -> None:
        if self._is_new("kinds", bodies["kind"][self._jointed]):
            moves = (bodies["kind"][self._ends] == BodyKind.DYNAMIC) & (self._ends != WORLD_SLOT)
            self._stage_order(order_joints(np.where(moves, self._ends, -1)))
        if self._is_new("masses", masses := bodies["mass"][self._direct_bodies]):
            self._upload("masses", {"set_masses": np.bincount(self._direct_sets, masses).astype(np.float32)})

    def _is_new(self, name: str, array: Array) -> bool:
        earlier, self._inputs[name] = self._inputs.get(name), array.tobytes()
        return earlier != self._inputs[name]

    def _follow_joints(self, joints: JointTable) -> None:
        """A free slot joins the world to itself."""
        records = joints.records
        ends = np.stack([records["a"], records["b"]], axis=1) * joints.taken[:, None]
        if self._is_new("ends", ends):
            self._ends, self._jointed = ends, np.flatnonzero(np.bincount(ends[ends != WORLD_SLOT]))
            self._inputs = {"ends": self._inputs["ends"]}
        if self._is_new("collide", records["collide"]):
            keys = joints.unpaired()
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
