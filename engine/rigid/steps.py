"""The input block of each step of a frame."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array
from treadle.device.interface import Kernels, Queue
from treadle.rigid.joint_layout import JOINT_PLAN
from treadle.rigid.launching import record_frame
from treadle.rigid.state import Timing
from treadle.rigid.workspace import SPARE, Workspace

Tables = tuple[tuple[int, ...], bytes]  # the address of each table's records, as in Sizes, and the JointPlan


class FrameShape(NamedTuple):
    steps: int
    substeps: int
    frequency: float
    timing: Timing
    last_timing: Timing
    may_sleep: bool
    has_sensors: bool


class Steps:
    """For one workspace. While frames are alike, only their number is written anew."""

    def __init__(
        self, kernels: Kernels, queue: Queue, workspace: Workspace, outcome_address: int, has_sensors: bool
    ) -> None:
        self._workspace, self._outcome_address = workspace, outcome_address
        self._record = cache(partial(record_frame, kernels, queue, workspace))
        self._load_program, self._step_program, self._members = self._record(has_sensors)
        self._made: list[tuple[object, list[tuple[Array, Array, Array]]]] = [
            (None, []),
            (None, []),
        ]  # by side
        self._blocks: list[bytes] = []

    def load(self, frames: int, shape: FrameShape, tables: Tables, events: int, is_rerun: bool) -> None:
        """Enqueues the start of a frame. The last had that many `events`."""
        self._load_program, self._step_program, self._members = self._record(shape.has_sensors)
        side, key = frames % 2, (shape, tables, is_rerun)
        if self._made[side][0] != key:
            steps = [self._step(side, index, *key) for index in range(shape.steps)]
            self._made[side] = (
                key,
                [(step, step["scene"]["frame"], step["last_event_count"]) for step in steps],
            )
        self._blocks = []
        for step, frame, last_events in self._made[side][1]:
            frame[()], last_events[()] = frames, events
            self._blocks.append(step.tobytes())
        self._load_program.replay(self._blocks[0])

    def replay(self) -> None:
        for block in self._blocks:
            self._step_program.replay(block)

    def _step(self, side: int, index: int, shape: FrameShape, tables: Tables, is_rerun: bool) -> Array:
        def manifolds_after(steps: int) -> int:
            """The lists take turns so that the last step writes the next side's."""
            return side if steps == 0 else SPARE if (shape.steps - steps) % 2 else 1 - side

        timing = shape.timing
        step = self._workspace.step(side, manifolds_after(index), manifolds_after(index + 1))
        step["scene"]["bodies"], step["joints"], step["controllers"], step["vehicles"] = tables[0]
        values = {
            "joint_plan": np.frombuffer(tables[1], JOINT_PLAN)[0],
            "outcome": self._outcome_address,
            "gravity": timing.gravity,
            "dt": timing.dt / shape.steps,
            "frame_dt": timing.dt,
            "last_frame_dt": shape.last_timing.dt,
            "frequency": shape.frequency,
            "warm_scale": 1 if index else min(timing.substep / shape.last_timing.substep, 2),
            "substeps": shape.substeps,
            "index": index,
            "is_last": index == shape.steps - 1,
            "may_sleep": shape.may_sleep,
            "has_sensors": shape.has_sensors,
            "is_rerun": is_rerun,
            "members": self._members,
        }
        for name, value in values.items():
            step[name] = value
        return step
