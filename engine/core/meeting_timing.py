"""What a profile says of each stage in kernels/coupling/meeting/timing.h."""

from typing import Any

from numpy.typing import NDArray

from treadle.base.layout import WAITING_STAGE
from treadle.core.timing import COMMON_STAGES, StageTable
from treadle.geometry.meeting_layout import MeetingCount, MeetingStage
from treadle.profiling.breakdown import Breakdown, Stage

STAGES: dict[int, Stage] = {
    MeetingStage.HAND_OVER: Stage(
        "meeting hand-over",
        "Shows all the solvers' items to each other, and takes back what has changed.",
        (),
        "Use fewer points.",
    ),
    MeetingStage.SEARCH: Stage(
        "meeting search",
        "Finds where those touch.",
        ("meeting points", "meeting pairs"),
        "Keep those that need not touch apart with `collision_mask`.",
    ),
    MeetingStage.SUBSTEPS: Stage(
        "meeting substeps",
        "Solves their contacts and ties. A light thing under a heavy one takes many substeps.",
        ("meeting substeps", "meeting points", "meeting pairs"),
        "Use coarser meshes, or give more mass to what bears a load.",
    ),
}
STAGE_TABLE = StageTable(STAGES, MeetingCount)


def with_meeting(own: Breakdown, ledger: NDArray[Any] | None) -> Breakdown:
    """A solver's, with the meeting that it held, if any. Its own ledger has that time as waiting."""
    stages, seconds = own.stages + tuple(STAGES.values()), list(own.seconds)
    if ledger is None:
        return Breakdown(stages, own.seconds + (0.0,) * len(STAGES), own.counts)
    meeting = STAGE_TABLE.breakdown(ledger, own.counts)
    spent, waiting = meeting.seconds[: len(STAGES)], own.stages.index(COMMON_STAGES[WAITING_STAGE])
    seconds[waiting] = max(seconds[waiting] - sum(spent), 0.0)
    return Breakdown(stages, (*seconds, *spent), meeting.counts)
