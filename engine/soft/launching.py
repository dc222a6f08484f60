"""Shares out soft bodies to threads or blocks: one each, or a team for a large one."""

from collections.abc import Collection
from typing import Any

import numpy as np

from treadle.base.hints import Records
from treadle.core.arena import Arenas
from treadle.deformable.group import Group
from treadle.deformable.layout import DEFORMABLE_FRAME
from treadle.device.interface import Program, Team
from treadle.soft.layout import SOFT_BLOCK, SOFT_JOB, SOFT_LAUNCH, SoftStage

# With less for each member, the barriers would cost more than the team brings.
WORK_PER_MEMBER = {"cpu": 4096, "gpu": SOFT_BLOCK}
LEAST_TEAM = {"cpu": 2, "gpu": 3}


def record_frame(
    program: Program, kernels: Any, arenas: Arenas, groups: Collection[Group], records: int
) -> None:
    """Teams get the processors in proportion to their work, so all of them can run at once."""
    is_gpu = kernels.backend == "gpu"
    slots = np.concatenate([np.arange(group.slots.start, group.slots.stop) for group in groups])
    work = np.repeat([group.model.work for group in groups], [group.count for group in groups])
    order = np.argsort(-work, kind="stable")
    slots, work = slots[order], work[order]
    processors = kernels.processors if not is_gpu or kernels.limits.cooperative_launch else 1
    members = np.minimum(-(-work // WORK_PER_MEMBER[kernels.backend]), processors * work // work.sum())
    has_team = members >= LEAST_TEAM[kernels.backend]
    kernel = "step_soft" if is_gpu else f"step_soft_{kernels.instruction_set}"
    program.stage = SoftStage.LOADING
    for is_team, chosen in (True, has_team), (False, ~has_team):
        jobs = _jobs(slots[chosen], members[chosen] if is_team else 1)
        if len(jobs):
            launch = np.array((records, arenas[is_team].place({"jobs": jobs})["jobs"]), SOFT_LAUNCH)
            program.launch(
                kernel, Team(len(jobs), SOFT_BLOCK, is_cooperative=is_team), launch, DEFORMABLE_FRAME
            )


def _jobs(slots: Any, members: Any) -> Records:
    members = np.broadcast_to(members, slots.shape)
    jobs = np.zeros(members.sum(), SOFT_JOB)
    jobs["slot"], jobs["members"] = np.repeat(slots, members), np.repeat(members, members)
    jobs["member"] = np.arange(len(jobs)) - np.repeat(np.cumsum(members) - members, members)
    return jobs
