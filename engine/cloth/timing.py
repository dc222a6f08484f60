"""What a profile says of each stage in kernels/cloth/timing.h."""

from treadle.cloth.layout import ClothCount, ClothStage
from treadle.core.timing import StageTable
from treadle.profiling.breakdown import Stage

STAGES: dict[int, Stage] = {
    ClothStage.LOADING: Stage(
        "load and store",
        "Reads each cloth's last frame, finds the colliders and bodies near it, and writes the new frame.",
        ("cloths awake", "particles awake"),
        "Give still cloths a `sleep_speed`, or use coarser meshes.",
    ),
    ClothStage.SKINNING: Stage(
        "skinning",
        "Poses each skin and its body, once a frame.",
        ("particles awake",),
        "Give the `skin` capsules or a body of fewer triangles, and remove cloths that are out of sight.",
    ),
    ClothStage.MATERIAL: Stage(
        "material",
        "The forces of a real fabric, on each triangle.",
        ("particle substeps", "substeps"),
        'Give a number for `frequency` in place of "auto", or use the stiffnesses in place of a `material`.',
    ),
    ClothStage.AIR: Stage(
        "air",
        "Drag and lift, on each triangle.",
        ("particle substeps",),
        "Set `drag` and `lift` to 0 where air does not show, or lower `frequency`.",
    ),
    ClothStage.MOTION: Stage(
        "motion",
        "Gravity, damping, pins and tethers, on each particle.",
        ("particle substeps", "substeps"),
        "Lower `frequency`, give still cloths a `sleep_speed`, and far ones a `detail_distance`.",
    ),
    ClothStage.LINKS: Stage(
        "links",
        "Stretch, shear and bend, with hinges and long links.",
        ("link passes", "substeps"),
        "Lower `iterations` or `frequency`. An `angle_stiffness` or a `bend_stiffness` of 0 skips that kind.",
    ),
    ClothStage.SELF_COLLISION: Stage(
        "self-collision",
        "Keeps each cloth's own particles apart.",
        ("particle substeps",),
        "Give a `self_collision_subset`, or lower `self_collision_distance`: 0 is off.",
    ),
    ClothStage.COLLIDERS: Stage(
        "colliders",
        "Particles against colliders, bodies and a skin's body.",
        ("colliders", "particle substeps"),
        "Use fewer colliders or `virtual_particles`, and leave out bodies with `collision_mask`.",
    ),
    ClothStage.INTER_COLLISION: Stage(
        "inter-collision",
        "Keeps the particles of different cloths apart.",
        ("particles awake",),
        "Lower `world.cloth_collision_iterations`, or leave cloths out with `collision_mask`.",
    ),
    ClothStage.SURFACE_ISLANDS: Stage(
        "surface islands",
        "Groups the surfaces that may meet, gathers their moves, and waits for the slowest of each group.",
        ("particle substeps",),
        'Use `contact="particles"` for cloths that lie on no others.',
    ),
    ClothStage.SURFACE_SEARCH: Stage(
        "surface search",
        "Finds the triangles, edges and obstacles that may touch. Fast cloth needs it more often.",
        ("surface searches", "surface pairs"),
        'Use coarser meshes and colliders, a lower `frequency`, or `contact="particles"`.',
    ),
    ClothStage.SURFACE_SOLVE: Stage(
        "surface solve",
        "Makes contacts of those pairs, and pushes them apart.",
        ("surface contacts", "surface pairs"),
        'Lower `frequency`, give piles a `sleep_speed`, or use `contact="particles"`.',
    ),
    ClothStage.SURFACE_GUARD: Stage(
        "surface guard",
        "Stops what would still cross.",
        ("surface pairs",),
        'Use coarser meshes, or `contact="particles"`.',
    ),
    ClothStage.VIEWS: Stage(
        "normals",
        "Makes the normals and world positions that the game reads in every frame.",
        ("vertices",),
        "Read `normals` and `world_positions` only of the cloths that are in sight.",
    ),
    ClothStage.GAS: Stage(
        "pressure",
        "The gas in each closed cloth, on its triangles.",
        ("particle substeps", "substeps"),
        'Use coarser meshes, a lower `pressure`, or a number for `frequency` in place of "auto".',
    ),
    ClothStage.TEARING: Stage(
        "tearing",
        "Looks for overstretched sides and for blades, and makes the constraints of a torn mesh anew.",
        ("vertices",),
        "Use coarser meshes for cloths that can tear, and give still ones a `sleep_speed`.",
    ),
}
STAGE_TABLE = StageTable(STAGES, ClothCount)
