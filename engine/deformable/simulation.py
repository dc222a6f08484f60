"""The base class of a deformable solver. It is built up from contents, holds, guest, frames and states.

A subclass sets `name`, which is its folder of kernels, `item`, `listed_as`, `attributes`, `record` and
`model_type`, and writes `_record`, `drawables` and `sketch`. Its `stage_table` includes SURVEY_STAGES.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from treadle.base.hints import Array
from treadle.core.checkpoints import Checkpoint
from treadle.core.simulation import Identity
from treadle.core.timing import StageTable
from treadle.deformable.frames import DeformableFrames
from treadle.deformable.group import DeformableState, Group, GroupState
from treadle.deformable.model import Model
from treadle.deformable.motion import side_with
from treadle.deformable.saving import read_state, state_tree, with_holders
from treadle.deformable.survey import SURVEY_STAGES
from treadle.files.archive import Tree


class DeformableSimulation(DeformableFrames):
    model_type: ClassVar[type[Model]]
    stage_table = StageTable(SURVEY_STAGES)

    def member_drawn(self, key: Any, number: int) -> int:
        """Which item of a batch has that copy or strand of a drawable."""
        return number

    def capture(self) -> DeformableState:
        self._abandon_frame()
        self._land_all()
        return self._state(
            {key: group.motion.outputs.capture(self.frames) for key, group in self.groups.items()}
        )

    def salvage(self) -> tuple[DeformableState, int]:
        checkpoint = self._checkpoints.latest()
        sides = {
            key: side_with(key, checkpoint.parts.get(key), group.motion.since(checkpoint.frames))
            for key, group in self.groups.items()
        }
        # Whatever has woken an item since the checkpoint is forgotten.
        return DeformableState(self._state(sides).groups, True), self.frames - checkpoint.frames

    def _state(self, sides: dict[Any, Array]) -> DeformableState:
        woken = self.table.columns["item"]["woken_at"] >= self.frames
        groups = {
            key: GroupState(
                group.values, group.attachments.table.copy(), sides[key], woken[group.slots], group.holders
            )
            for key, group in self.groups.items()
        }
        return DeformableState(groups, self._disturbed_at >= self.frames, self._vacated.due(self.frames))

    def check_state(self, state: DeformableState) -> None:
        for identity, wanted in state.groups.items():
            self._check(identity, wanted.values)

    def restore(self, state: DeformableState | None) -> None:
        state = state or DeformableState()
        self._abandon_frame()
        self._exports.settle()
        self._queue.finish()
        new = [
            self._create_group(key, own.values, own.side)
            for key, own in state.groups.items()
            if key not in self.groups
        ]
        for identity in [key for key in self.groups if key not in state.groups]:
            self._drop(identity)
        for group in new:
            self._insert(group)
        self._is_stale |= list(self.groups) != list(state.groups)
        self.groups = {key: self.groups[key] for key in state.groups}
        for identity, wanted in state.groups.items():
            self._restore_group(self.groups[identity], wanted)
        self._placed.clear()
        self._disturbed_at = self.frames if state.is_disturbed else -1
        self._vacated.restore(state.vacated, self.frames)
        self._checkpoints.replace(
            Checkpoint(self.frames, {key: own.side for key, own in state.groups.items()})
        )

    def _restore_group(self, group: Group, wanted: GroupState) -> None:
        every = slice(0, group.count)
        if group.values is not wanted.values:
            self.change(group.identity, every, wanted.values)
            group.values = wanted.values
        if group.attachments.table.tobytes() != wanted.attachments.tobytes():
            self.hold(group.identity, every, wanted.attachments)
        self._is_stale |= group.holders is not wanted.holders or bool(wanted.holders.identities)
        group.holders = wanted.holders
        group.motion.restore(wanted.side)
        self.table.touch(group.slots)
        self.table.columns["item"]["woken_at"][group.slots] = np.where(wanted.woken, self.frames, -1)

    @classmethod
    def write_section(cls, state: DeformableState) -> Tree:
        return state_tree(state)

    @classmethod
    def read_section(cls, tree: Tree) -> DeformableState:
        return read_state(tree, cls.attributes, cls.model_type)

    @staticmethod
    def holders_in(state: DeformableState) -> list[Identity]:
        return [each for own in state.groups.values() for each in own.holders.identities]

    @staticmethod
    def with_holders(state: DeformableState, holders: Sequence[Identity]) -> DeformableState:
        return with_holders(state, holders)

    def close(self) -> None:
        self._guest.close()
        super().close()
        self.clear()
        self._free_removed()
        self.table.close()
