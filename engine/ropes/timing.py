"""What a profile says of each stage in kernels/ropes/timing.h."""

from treadle.core.timing import StageTable
from treadle.deformable.survey import SURVEY_STAGES
from treadle.profiling.breakdown import Stage
from treadle.ropes.layout import RopeCount, RopeStage

STAGES: dict[int, Stage] = {
    RopeStage.SEARCH: Stage(
        "search",
        "Lists where each segment touches obstacles and the rest of its rope.",
        ("points awake",),
        "Turn `self_collision` off, or leave obstacles out with `collision_mask`.",
    ),
    RopeStage.ROPES: Stage(
        "ropes",
        "Solves each rope's stretch, bend, twist and contacts together.",
        ("points awake", "solves"),
        "Use fewer points. A rope that touches itself costs several times as much.",
    ),
    RopeStage.HAIR: Stage(
        "hair",
        "Solves the guides of hair.",
        ("points awake", "solves"),
        "Use fewer guides, and more drawn `strands` for each.",
    ),
}
STAGE_TABLE = StageTable({**SURVEY_STAGES, **STAGES}, RopeCount)
