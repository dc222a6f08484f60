"""All that users can read and set of cloth. Run `make generate` after a change."""

from dataclasses import replace
from enum import Enum, auto
from typing import Any, Literal

import numpy as np

from treadle.base.checks import read_only
from treadle.base.limits import MAX_LENGTH, MAX_ORIGIN
from treadle.cloth.constants import FINE_PARTICLES
from treadle.cloth.layout import NO_STRETCH_LIMIT
from treadle.cloth.material import MODULI, MOST_MODULUS
from treadle.core.attribute import ALL_BITS, Attribute, Attributes, Setting
from treadle.core.environment import ENVIRONMENT

ContactName = Literal["particles", "surface"]


class Effect(Enum):
    """Any change also wakes the cloth."""

    NEEDS_FULL_PATH = auto()  # unless it has its default
    NEEDS_FULL_PATH_UNLESS_ZERO = auto()
    ALIKE_IN_A_BUNDLE = auto()  # the basic path reads it once for all the cloths that share SIMD lanes
    ROUTINE = auto()  # games set it in every frame, and a new value needs no new plan
    DISPLACES = auto()  # the pins may then be away from their rest positions, which needs the full path
    FILTERS_CONTACTS = auto()  # another cloth may lose its support
    REPLANS = auto()  # for the world's; a cloth's own are compared with its plan, unless routine


FULL, ALIKE, ROUTINE = (Effect.NEEDS_FULL_PATH,), (Effect.ALIKE_IN_A_BUNDLE,), (Effect.ROUTINE,)
DISPLACES, FILTERS, REPLANS = (Effect.DISPLACES,), (Effect.FILTERS_CONTACTS,), (Effect.REPLANS,)
ONES, ZEROS = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0)


def _list(name: str, item: tuple[int, ...], doc: str, rows: str = "k", **options: Any) -> Attribute:
    extent = f"`({rows}, {', '.join(map(str, item))})`"
    options = {"unit": "m", "effects": ROUTINE, "extent": extent, "takes": "Numbers | None"} | options
    return Attribute(name, read_only(np.zeros((0, *item), np.float32)), doc, **options)


def _result(name: str, doc: str, **options: Any) -> Attribute:
    return Attribute(name, None, doc, takes="", **options)


# fmt: off
COLLIDER_LISTS = [
    _list("spheres", (4,), "Colliders, each a centre and a radius."),
    _list("capsules", (2, 4), "Colliders, each the spheres at its two ends. Unequal radii taper."),
    _list("planes", (4,), "Colliders, each a normal n and an offset d, solid where n·x + d < 0. Stored with "
          "n of unit length."),
    Attribute("convexes", (), "Colliders, each solid where all its planes are.", unit="m", extent="lists of "
              "planes", gives="tuple[Floats, ...]", takes="Numbers | None", effects=ROUTINE),
    _list("triangles", (3, 3), "One-sided colliders, whose corners run anticlockwise as seen from outside."),
    Attribute("fields", (), "Colliders that are solid meshes.", extent="a list of `DistanceField`",
              gives="tuple[DistanceField, ...]", takes="Sequence[DistanceField] | None", effects=ROUTINE),
    _list("field_poses", (7,), "Each field's translation and rotation. At first they are unmoved."),
]

# Keywords are applied in this order, after the settings: some depend on earlier ones.
CLOTH = Attributes("a cloth", "cloths", {
    "Time, mass and state": [
        Setting("frequency", 300.0, "Substeps a second, at the least. Higher stretches less and costs more. "
                'After `"auto"` it reads as what was chosen.', unit="Hz",
                low=1, high=1e6, extent='1 to 10,000 / `max_dt`, or `"auto"`', field="frequency",
                takes='Numbers | Literal["auto"]', effects=ALIKE),
        Setting("iterations", 1, "Passes over the constraints in a substep.", low=1, high=100, effects=FULL),
        Setting("enabled", True, "A disabled cloth stands still and keeps its velocities."),
        Setting("areal_density", 0.2, "Mass by area. It matters against air and other cloths.", unit="kg/m²",
                low=1e-9, high=1e9, field="particle_mass"),
        Attribute("mass", "", "`areal_density` times the fabric's area.", unit="kg", gives="float"),
        Attribute("masses", "by area", "Each particle's mass. Welded vertices are one particle. Give only "
                  "one of `areal_density`, `mass` and `masses`.", unit="kg", extent="`(n,)`",
                  gives="Doubles"),
        Setting("gravity_scale", 1.0, "The share of the world's gravity that it feels.", low=-1e3, high=1e3,
                effects=FULL),
        _list("accelerations", (3,), "Added to each particle's gravity.", "n", unit="m/s²"),
        Setting("damping", 1.0, "Velocity relative to the frame decays as exp(-damping · t).", unit="1/s",
                high=1e6, field="velocity_kept", effects=ALIKE),
        Setting("damping_axes", ONES, "Multiplies `damping` on each axis.", high=1e3, field="velocity_kept"),
        Attribute("positions", "at rest", "Where each vertex is, in the cloth's frame. Pins stay where they "
                  "are put.", unit="m", extent="`(n, 3)`", effects=DISPLACES),
        Attribute("velocities", "0", "Each vertex's velocity, relative to the cloth's frame.", unit="m/s",
                  extent="`(n, 3)` or `(3,)`"),
    ],
    "Material": [
        Attribute("material", None, "A real fabric, in place of the four stiffnesses. It sets "
                  '`areal_density` and `masses`, and makes a default `frequency` `"auto"`.',
                  extent="a `Material` or its name", gives="Material | None", takes="Material | str | None"),
        Setting("stretch_stiffness", 1.0, "Resists stretching along the sides of faces. 0 is off and 1 is "
                "rigid.", field="shares"),
        Setting("shear_stiffness", 0.5, "Resists shearing across quads.", field="shares"),
        Setting("bend_stiffness", 0.1, "Acts between particles two apart. It resists sharp folds, and is "
                "weak near flat.", field="shares"),
        Setting("angle_stiffness", 0.0, "Pulls towards the fabric's own angles between triangles. It keeps "
                "creases.", field="angle_share", effects=FULL),
        Setting("stretch_limit", NO_STRETCH_LIMIT, "Past this share of its rest length, a side is rigid.",
                low=1, high=NO_STRETCH_LIMIT, effects=FULL),
        Setting("compression_limit", 0.0, "Below this share of its rest length, a side is rigid.",
                effects=FULL),
        Setting("rest_scale", 1.0, "Multiplies rest and tether lengths.", low=0.1, high=10, effects=FULL),
        Setting("long_link_threshold", FINE_PARTICLES, "With this many particles it gets long links, which "
                "keep a fine mesh from stretching. Above 300 Hz it needs more. 0 is always and 10⁹ never.",
                high=10**9, field="long_links"),
        Setting("tethers", True, "Each particle stays within its rest distance of its nearest pin.",
                effects=ALIKE),
        Setting("tether_scale", 1.0, "Multiplies the tethers' lengths.", low=0.1, high=10, effects=ALIKE),
        Setting("tether_stiffness", 1.0, "How firmly tethers hold.", field="tether_share", effects=ALIKE),
    ],
    "Pressure and tearing": [
        Setting("pressure", 0.0, "Of the gas in a closed cloth, above the air's, at its rest volume. 0 is "
                'no gas. It makes a default `frequency` `"auto"`.', unit="Pa", high=1e7, effects=FULL),
        Setting("tear_strain", 0.0, "It tears where a side stretches by more than this share. 0 is "
                'never. It makes a default `frequency` `"auto"`.', high=100),
        Attribute("tearable", "with a `tear_strain`", "Whether it can be torn and cut. It is only given when "
                  "the cloth is added.", gives="bool", takes="bool"),
        Attribute("spare_vertices", "the fabric's number", "How many vertices tears may add. Likewise.",
                  gives="int", takes="int"),
    ],
    "The frame": [
        Setting("origin", ZEROS, "Where the cloth's frame is in the world after the next step.", unit="m",
                low=-MAX_ORIGIN, high=MAX_ORIGIN, takes_scalar=False, field="pose",
                effects=FULL + ROUTINE + DISPLACES),
        Setting("rotation", (*ZEROS, 1.0), "The frame's rotation after the next step.", unit="x, y, z, w",
                low=-1e6, high=1e6, takes_scalar=False, is_rotation=True, field="pose",
                effects=FULL + ROUTINE + DISPLACES),
        Setting("linear_inertia", ONES, "The share of the frame's acceleration that is felt."),
        Setting("angular_inertia", ONES, "The share of the frame's angular acceleration that is felt."),
        Setting("centrifugal_inertia", ONES, "The share of the centrifugal and Coriolis forces that is "
                "felt."),
        Setting("linear_drag", ZEROS, "An acceleration against the frame's velocity, in proportion to it.",
                unit="1/s", high=1e3),
        Setting("angular_drag", ZEROS, "An acceleration against the frame's turning, in proportion to it.",
                unit="1/s", high=1e3),
    ],
    "Following a character": [
        Attribute("pinned", "the fabric's", "Which vertices are pinned. New pins stay where they are. "
                  "Setting it cooks new tethers, and clears `pin_targets`.", extent="as for a `Fabric`",
                  gives="Mask", takes="Pins", effects=DISPLACES),
        _list("pin_targets", (3,), "Where the pinned vertices are after the next step, exactly. It overrides "
              "the skin.", extent="`(pins, 3)` or `(n, 3)`", effects=ROUTINE + DISPLACES),
        Attribute("skin", None, "What binds the cloth to `bones`.", extent="a `Skin`", gives="Skin | None",
                  takes="Skin | None", effects=DISPLACES),
        _list("bones", (4, 4), "Matrices from the rest pose to the posed one, acting on column vectors. With "
              "none, the pose is at rest.", "b", unit=""),
        _list("motion_constraints", (4,), "A sphere for each particle to stay in. A radius of 0 holds it.",
              "n", effects=ROUTINE + DISPLACES),
        _list("separation_constraints", (4,), "A sphere for each particle to stay out of. Always rigid.",
              "n"),
        Setting("motion_scale", 1.0, "Multiplies the radii of motion constraints, and the skin's travel.",
                high=1e3),
        Setting("motion_bias", 0.0, "Added to the radii of motion constraints, after `motion_scale`.",
                unit="m", low=-MAX_LENGTH, high=MAX_LENGTH),
        Setting("motion_stiffness", 1.0, "How firmly motion constraints hold.", field="motion_share"),
        Setting("cut_speed", 0.0, "A pose that speeds the skin up by more than this in a frame is a "
                "cut, which the cloth follows with no jolt. 0 is never.", unit="m/s", high=1e6),
        Setting("calm_speed", 0.0, "While the skin's velocity swings by more than this, it takes up to twice "
                "the substeps. 0 is never.", unit="m/s", high=1e6),
        Setting("detail_distance", MAX_LENGTH, "Further than this from the world's `viewpoint`, a cloth with "
                "a skin fades to plain skinning.", unit="m", high=MAX_LENGTH),
    ],
    "Colliders": [
        *COLLIDER_LISTS,
        Attribute("contact", '`"particles"`', "What collides. A surface's edges and faces do too, with "
                  "colliders, bodies, itself and other surfaces.", extent='`"particles"` or `"surface"`',
                  gives="ContactName", takes="ContactName", effects=FILTERS),
        Setting("friction", 0.5, "Coulomb's coefficient against colliders, and between surfaces. Cloth "
                "sticks below the slip angle.", high=1e3, effects=ALIKE),
        Setting("thickness", 0.005, "The gap that it keeps from colliders, and a surface from others.",
                unit="m", high=MAX_LENGTH, effects=ALIKE),
        Setting("swept", True, "Tests fast particles and colliders along their paths.", effects=ALIKE),
        Setting("pushes_bodies", False, "Whether dynamic bodies feel the cloth."),
        _list("virtual_particles", (3,), "Corner weights of further points of contact, on every triangle.",
              unit="", extent="`(k, 3)`, k ≤ 16"),
        Setting("contact_mass_scale", 1.0, "How much heavier a particle is while it touches, so that its "
                "neighbours pull it in less.", low=1, high=1e3, effects=FULL),
    ],
    "Air": [
        replace(ENVIRONMENT.settings["wind"], doc="Its own wind, in world space. Added to the world's.",
                effects=ROUTINE),
        Setting("gusts", 0.0, "How much the wind varies, as a share of its speed.", high=2),
        Setting("gust_period", 2.0, "The time between the main gusts, which travel with the wind.", unit="s",
                low=1e-3, high=1e6),
        Setting("drag", 1.0, "The drag coefficient.", high=100,
                effects=(Effect.NEEDS_FULL_PATH_UNLESS_ZERO,)),
        Setting("lift", 0.0, "The lift coefficient.", high=100, effects=FULL),
        Setting("flutter", 1.0, "How much it flaps in a wind that can lift it. 0 is not at all.", high=4),
        Setting("air_density", 1.2, "The air's density, which scales drag and lift.", unit="kg/m³", high=1e5),
    ],
    "Cloth against cloth": [
        Setting("layer", 0, "Of two surfaces that face the same way, the higher stays outside.", low=-1000,
                high=1000),
        Setting("self_collision_distance", 0.0, "The gap between its own particles. 0 is off.", unit="m",
                high=MAX_LENGTH, extent="up to 4 mean edges", effects=FULL),
        Setting("self_collision_stiffness", 1.0, "How firmly `self_collision_distance` is kept.",
                field="self_collision_share"),
        Attribute("self_collision_subset", "all", "The vertices that collide with any cloth.",
                  extent="indices or a mask", gives="Mask", takes="Numbers | None",
                  effects=ROUTINE + FILTERS),
        Setting("collision_group", 1, "Two things collide if each one's group has a bit of the other's mask.",
                unit="32 bits", high=ALL_BITS, effects=FILTERS),
        Setting("collision_mask", ALL_BITS, "The groups that it collides with.", unit="32 bits",
                high=ALL_BITS, effects=FILTERS),
    ],
    "Sleep": [
        Setting("sleep_speed", 0.0, "It sleeps once all of it is slower. 0 is never.", unit="m/s", high=1e6),
        Setting("sleep_interval", 0.1, "The time between tests for sleep.", unit="s", high=1e6),
        Setting("sleep_count", 5, "How many tests in a row it must pass to sleep.", low=1, high=10**6),
    ],
    "Results": [
        _result("normals", "Each vertex's unit normal, in the cloth's frame.", extent="`(n, 3)`"),
        _result("bounds", "The least and the greatest coordinates of `positions`.", unit="m",
                extent="`(2, 3)`"),
        _result("world_positions", "`positions` in the world.", unit="m", extent="`(n, 3)`"),
        _result("world_bounds", "A box in the world around `bounds`.", unit="m", extent="`(2, 3)`"),
        _result("render_vertices", "The next three side by side, as in a vertex buffer, for each vertex of "
                "the fabric's `render_mesh`.", extent="`(r, 10)`"),
        _result("render_positions", "Where each is, in the cloth's frame.", unit="m", extent="`(r, 3)`"),
        _result("render_normals", "Each one's normal, turned with the cloth.", extent="`(r, 3)`"),
        _result("render_tangents", "Each one's tangent likewise, and its handedness.", extent="`(r, 4)`"),
        _result("crossings", "How many edges pass through triangles, within it and between it and the cloths "
                "that its collision layers allow.", gives="int"),
        _result("volume", "What a closed cloth holds. 0 if it is open or torn.", unit="m³", gives="float"),
        _result("vertex_count", "The fabric's vertices, and those that tears have added.", gives="int"),
        _result("triangles_now", "The fabric's triangles in their order, as they index `positions` now.",
                extent="`(m, 3)`", gives="Integers"),
        _result("vertex_sources", "The fabric's vertex that each is, or is a copy of.", extent="`(n,)`",
                gives="Integers"),
        _result("pieces", "How many separate parts it is in.", gives="int"),
        _result("vertex_pieces", "The part that each vertex is in, numbered from 0.", extent="`(n,)`",
                gives="Integers"),
        _result("topology_version", "It rises whenever `triangles_now` may have changed.", gives="int"),
        _result("detail", "From 1 when it is fully simulated, to 0 for plain skinning.", gives="float"),
        _result("asleep", "Whether it slept through the last frame.", gives="bool"),
        _result("failed", "Whether it turned non-finite and was stopped. `reset` revives it.", gives="bool"),
    ],
}, hidden=[
    Setting("has_surface_contact", False, "`contact`.", field="clusters"),
    Setting("is_frequency_auto", False, "Whether `frequency` follows the other settings.", field="frequency"),
    *(Setting(name, 0.0, "Of the `material`, or zero.", high=MOST_MODULUS) for name in MODULI),
])

SHARED = Attributes("a world", "worlds", {
    "The world": [
        Attribute("wind_field", None, "Wind that differs from place to place, added to `wind`.", unit="m/s",
                  extent="a `WindField`", gives="WindField | None", takes="WindField | None"),
        Attribute("viewpoint", None, "Where the camera is, for each cloth's `detail_distance`. With none, "
                  "all have full detail.", unit="m", extent="`(3,)`", gives="Doubles | None",
                  takes="Numbers | None"),
        Setting("cloth_collision_distance", 0.0, "The gap between particles of different cloths. 0 is off.",
                unit="m", high=MAX_LENGTH, effects=REPLANS),
        Setting("cloth_collision_stiffness", 1.0, "The share of an overlap between cloths that one iteration "
                "removes.", effects=REPLANS),
        Setting("cloth_collision_iterations", 8, "How often in a frame cloths are separated.", low=1,
                high=1000, effects=REPLANS),
    ],
})
# fmt: on
WORLD_COLLIDERS = Attributes("a world", "worlds", {"Colliders": COLLIDER_LISTS})
