"""A kernel task's time by stage, with the counts that explain it."""

from collections.abc import Mapping
from typing import NamedTuple


class Stage(NamedTuple):
    name: str
    about: str
    counts: tuple[str, ...]  # those that drive its cost
    advice: str  # which public setting to change


class Breakdown(NamedTuple):
    """Of one solver in one frame. `stages` is the same in every frame, and a stage that did not run has 0."""

    stages: tuple[Stage, ...]
    seconds: tuple[float, ...]
    counts: Mapping[str, int]

    def seconds_by_stage(self) -> dict[str, float]:
        """Of the stages that ran."""
        return {stage.name: time for stage, time in zip(self.stages, self.seconds, strict=True) if time}
