"""What a profile says of each stage in kernels/soft/timing.h."""

from treadle.core.timing import StageTable
from treadle.deformable.survey import SURVEY_STAGES
from treadle.profiling.breakdown import Stage
from treadle.soft.layout import SoftCount, SoftStage

FEWER = "Lower `resolution`, or `youngs_modulus` or `max_frequency` for fewer substeps."
STAGES: dict[int, Stage] = {
    SoftStage.LOADING: Stage(
        "load and store",
        "Applies the game's edits, moves the bodies that are pushed, and places the given vertices.",
        ("points", "soft bodies"),
        "Use meshes with fewer vertices.",
    ),
    SoftStage.CELLS: Stage("cells", "Works out each cell's elastic forces.", ("cells", "substeps"), FEWER),
    SoftStage.NODES: Stage(
        "nodes", "Sums the forces, damps, and moves the nodes.", ("cells", "substeps"), FEWER
    ),
    SoftStage.SCOUTING: Stage(
        "scouting",
        "Finds the parts of the surface that are near an obstacle.",
        ("cells",),
        "Lower `resolution`, or leave debris out with `collision_mask`.",
    ),
    SoftStage.CONTACTS: Stage("contacts", "Finds and solves contacts, and holds pins.", ("substeps",), FEWER),
    SoftStage.SELF_SEARCH: Stage(
        "self search",
        "Finds the parts of the surface that face each other nearby.",
        ("cells",),
        "Lower `resolution`, or turn `self_collision` off.",
    ),
}
STAGE_TABLE = StageTable({**STAGES, **SURVEY_STAGES}, SoftCount)
