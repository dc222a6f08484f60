"""What a profile says of each stage in kernels/rigid/timing.h."""

from treadle.core.timing import StageTable
from treadle.profiling.breakdown import Stage
from treadle.rigid.layout import RigidCount, RigidStage

STAGES: dict[int, Stage] = {
    RigidStage.LOADING: Stage(
        "load",
        "Applies the game's edits, and shows the bodies to other solvers.",
        ("bodies",),
        "Remove the bodies that are out of play.",
    ),
    RigidStage.BROAD_PHASE: Stage(
        "broad phase",
        "Sorts all the bodies into a tree, and lists the pairs whose boxes meet.",
        ("bodies", "pairs", "steps", "reruns"),
        "Join scenery into a `Compound` or a mesh, and keep `dt` under 21 ms, which is the longest step.",
    ),
    RigidStage.CONTROLLERS: Stage(
        "controllers",
        "Sweeps each controller's capsule along its move.",
        ("controllers", "steps"),
        "Remove far controllers, and give them scenery of fewer triangles.",
    ),
    RigidStage.VEHICLES: Stage(
        "vehicles",
        "Finds each wheel's ground, and solves springs and tyres.",
        ("vehicles", "substeps"),
        "Lower `world.rigid_frequency`, or remove far vehicles.",
    ),
    RigidStage.NARROW_PHASE: Stage(
        "narrow phase",
        "Finds the points at which each pair touches.",
        ("pairs awake", "pairs", "steps"),
        "Use spheres, capsules and boxes in place of hulls, or keep debris apart with `collision_mask`.",
    ),
    RigidStage.ISLANDS: Stage(
        "islands",
        "Finds what may sleep, and an order for the contacts and joints.",
        ("pairs", "bodies"),
        "Keep debris apart with `collision_mask`, or remove it.",
    ),
    RigidStage.SOLVE: Stage(
        "solve",
        "Solves the contacts and moves the bodies, in each substep.",
        ("contacts", "bodies awake", "substeps"),
        "Lower `world.rigid_frequency`, or raise `sleep_speed` so that piles sleep sooner.",
    ),
    RigidStage.JOINTS: Stage(
        "joints",
        "Solves the joints, in each substep.",
        ("joints awake", "substeps"),
        "Lower `world.rigid_frequency`, raise `sleep_speed`, or use a `Compound` in place of fixed joints.",
    ),
    RigidStage.FAST_PAIRS: Stage(
        "fast pairs",
        "Tests pairs again within a step, if they move or spin fast.",
        ("pairs awake", "substeps"),
        "Give small debris `angular_damping`, or keep it apart with `collision_mask`.",
    ),
    RigidStage.BOUNCES: Stage(
        "bounces",
        "Looks for impacts in each substep, and passes them from body to body.",
        ("contacts", "substeps"),
        "Set `restitution` to 0 on bodies that need not bounce.",
    ),
    RigidStage.FINISHING: Stage(
        "finish",
        "Keeps fast bodies out of scenery, stores the results, and reports contacts.",
        ("bodies", "pairs"),
        "Remove the bodies that are out of play.",
    ),
    RigidStage.SENSORS: Stage(
        "sensors",
        "Looks for sensors along each body's path.",
        ("bodies awake", "steps"),
        "Give each sensor a `collision_mask` with only what it has to see.",
    ),
}
STAGE_TABLE = StageTable(STAGES, RigidCount)
