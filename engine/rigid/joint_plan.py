"""What the kernels need to know of the whole set of joints, on a device."""

import numpy as np

from treadle.devices import Device, Memory, Queue
from treadle.rigid.joint_layout import JOINT_PLAN
from treadle.rigid.joints import Joints
from treadle.rigid.state import Records


class JointPlan:
    def __init__(self, device: Device, queue: Queue) -> None:
        self._device, self._queue = device, queue
        self._unpaired: Memory | None = None
        self.record = np.zeros((), JOINT_PLAN)

    def stage(self, joints: Joints, bodies: Records, joints_changed: bool, bodies_changed: bool) -> None:
        """Brings `record`, and what it points to, up to date for the next frame."""
        if not joints_changed and self._unpaired is not None:
            return
        keys = joints.unpaired()
        if self._unpaired is None or self._unpaired.nbytes != keys.nbytes:
            self._unpaired = self._device.allocate(keys.nbytes)
        self._queue.stage(self._unpaired, keys)
        self.record["unpaired"], self.record["unpaired_count"] = self._unpaired.address, len(keys)
