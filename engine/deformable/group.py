"""Items that were added together, on one device, and their state on the host."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Floats, Mask, Records
from treadle.core.assets import Asset, Assets
from treadle.core.outputs import Outputs
from treadle.core.vacated import NO_BALLS
from treadle.deformable.attachments import Attachments
from treadle.deformable.holders import Holders
from treadle.deformable.model import DeformableIdentity, Model
from treadle.deformable.motion import Motion
from treadle.device.interface import Device


class GroupState(NamedTuple):
    values: Mapping[str, Array]  # the settings, with a row for each item
    attachments: Records
    side: Array  # the bytes of the finished frame
    woken: Mask
    holders: Holders


@dataclass(frozen=True)
class DeformableState:
    groups: Mapping[DeformableIdentity, GroupState] = field(default_factory=dict)
    is_disturbed: bool = False  # all wake in the next frame
    vacated: Floats = field(default_factory=lambda: NO_BALLS)


class ModelAsset:
    """A model's arrays on a device, and its record there too."""

    def __init__(self, device: Device, model: Model) -> None:
        self._arrays = Asset(device, model.record, model.parts())
        self._record = device.allocate(model.record.itemsize)
        device.write(self._record, self._arrays.record.reshape(1))
        self.address = self._record.address


class Group:
    """`values` is replaced by an edit, and never written to, so that states can share it."""

    def __init__(
        self, assets: Assets, identity: DeformableIdentity, outputs: Outputs, values: Mapping[str, Array]
    ) -> None:
        self.identity, self.count, self.values = identity, identity.count, values
        self.model: Any = identity.model
        self.asset = assets.once(ModelAsset, lambda device: ModelAsset(device, self.model), self.model)
        self.motion = Motion(assets.device, outputs)
        self.attachments = Attachments(self.count, self.model.point_count)
        self.holders = Holders()
        self.size = float(lengths_of(np.ptp(self.model.positions[0], axis=0)))
        self.slots = slice(0, 0)  # in its solver's table
        # Its first slot, its count, and each item's points, scratch bytes and room for pushed bodies.
        self.demands: tuple[int, ...] = ()

    def take_slots(self, slots: slice) -> None:
        scratch = -(-int(self.model.scratch_bytes) // 16) * 16
        self.slots = slots
        self.demands = slots.start, self.count, self.model.point_count, scratch, self.identity.pushed_room

    def slots_of(self, rows: slice) -> slice:
        return slice(self.slots.start + rows.start, self.slots.start + rows.stop)

    def describe(self, items: Records) -> None:
        """Fills in what never changes of its DeformableRecords."""
        members = np.arange(self.count)
        for side in range(2):
            self.point_at(items["sides"][:, side], side, members)
        items["model"], items["member"] = self.asset.address, members
        items["point_count"], items["load_room"] = self.model.point_count, self.identity.load_room

    def point_at(self, output: Records, frames: int, members: Any) -> None:
        """Fills in a DeformableOutput for each."""
        addresses = self.motion.outputs.addresses(frames, members)
        output["positions"], output["velocities"], output["status"], output["loads"], *extras = addresses
        for which, address in enumerate(extras):
            output["extras"][..., which] = address
