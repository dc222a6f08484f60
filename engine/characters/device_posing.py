"""Poses rigs on a world's device."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.hints import Floats, Records
from treadle.characters.layout import POSE_BLOCK, POSE_REQUEST, RIG_RECORD
from treadle.characters.posing import records_on_host, rig_parts
from treadle.characters.rig import Rig
from treadle.core.assets import Asset, Assets
from treadle.device.interface import Memory, Program, Queue, Team

BLOCKS_PER_MULTIPROCESSOR = 16
BONE = np.dtype((np.float32, (4, 4)))


class DevicePosing:
    def __init__(self, assets: Assets, queue: Queue) -> None:
        self._device, self._queue = assets.device, queue
        self._kernels = self._device.load_kernels("characters")
        self.is_on_gpu = self._kernels.backend == "gpu"
        self._rigs: WeakKeyDictionary[Rig, Asset] = WeakKeyDictionary()
        self._programs: dict[Queue | None, Program] = {}

    def write(self, rig: Rig, layers: Records, addresses: Sequence[int]) -> Memory:
        """Enqueues the bones for each address, on a GPU. What it returns must outlast that work."""
        return self._launch(self._queue, rig, layers, addresses)

    def read(self, rig: Rig, layers: Records) -> Floats:
        """The very bits that `write` gives, so that a replay does not depend on which of them it takes."""
        if not self.is_on_gpu:
            return records_on_host(rig, layers)
        shape = len(layers), len(rig.names)
        bones = self._device.allocate(BONE.itemsize * shape[0] * shape[1])
        held = self._launch(None, rig, layers, [bones.address])
        result = np.ndarray(shape, BONE, self._device.read(bones, bones.nbytes))
        held.close()
        return result

    def _launch(self, queue: Queue | None, rig: Rig, layers: Records, addresses: Sequence[int]) -> Memory:
        if rig not in self._rigs:
            self._rigs[rig] = Asset(self._device, RIG_RECORD, rig_parts(rig))
        if queue not in self._programs:
            with self._kernels.record(queue) as program:
                team = Team(BLOCKS_PER_MULTIPROCESSOR * self._kernels.processors, POSE_BLOCK)
                program.launch("pose_bones", team, POSE_REQUEST)
            self._programs[queue] = program
        memory = self._device.allocate(layers.nbytes)
        self._device.write(memory, layers)
        for address in addresses:
            request = np.array((self._rigs[rig].record, memory.address, address, *layers.shape), POSE_REQUEST)
            self._programs[queue].replay(request.tobytes())
        return memory
