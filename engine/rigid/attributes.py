"""All that users can read and set of bodies and joints. Run `make generate` after a change."""

from dataclasses import replace
from enum import Enum, auto
from typing import Literal

from treadle.base.limits import MAX_LENGTH, MAX_RIGID_FREQUENCY, MAX_SPEED
from treadle.base.rotations import IDENTITY
from treadle.core.attribute import ALL_BITS, Attribute, Attributes, Setting

BodyKindName = Literal["dynamic", "kinematic", "static"]


class Effect(Enum):
    """Any change also wakes the body."""

    UNSUPPORTS = auto()  # what rests on it may be left in the air, so other solvers are told
    HINGES_ONLY = auto()


UNSUPPORTS, HINGES_ONLY = (Effect.UNSUPPORTS,), (Effect.HINGES_ONLY,)
ZEROS = (0.0, 0.0, 0.0)

# fmt: off
MOTION = [
    Setting("positions", ZEROS, "Where the origin of its shape is in the world. Setting it teleports.",
            unit="m", low=-MAX_LENGTH, high=MAX_LENGTH, takes_scalar=False, field="position",
            effects=UNSUPPORTS),
    Setting("rotations", IDENTITY, "How its shape is turned. Setting it teleports.", unit="x, y, z, w",
            low=-1e6, high=1e6, takes_scalar=False, is_rotation=True, field="rotation", effects=UNSUPPORTS),
    Setting("velocities", ZEROS, "The velocity of its centre of mass.", unit="m/s", low=-MAX_SPEED,
            high=MAX_SPEED, takes_scalar=False, field="velocity"),
    Setting("angular_velocities", ZEROS, "Its spin, about the world's axes.", unit="rad/s", low=-MAX_SPEED,
            high=MAX_SPEED, takes_scalar=False, field="angular_velocity"),
]

BODY = Attributes("a body", "bodies", {
    "Bodies": [
        Attribute("kind", '`"dynamic"`', 'A `"kinematic"` body moves as it is told, and a `"static"` one '
                  'stays. ' "Nothing pushes either.", gives="BodyKindName", takes="BodyKindName"),
        Setting("density", 1000.0, "Mass by volume. Setting it sets `mass`.", unit="kg/m³", low=1e-6,
                high=1e9, field="mass"),
        Attribute("mass", "by density", "Its mass. Give it or `density`, not both.", unit="kg",
                  extent="10⁻¹⁵ to 10¹⁵", gives="float"),
        Setting("friction", 0.5, "Coulomb's coefficient. A pair has the geometric mean of its two.",
                high=1e3),
        Setting("restitution", 0.0, "How much it bounces. A pair has the greater of its two. Nothing bounces "
                "below 0.5 m/s, on Earth."),
        Setting("linear_damping", 0.0, "Slows its travel.", unit="1/s", high=1e6),
        Setting("angular_damping", 0.0, "Slows its spin. There is no rolling resistance, so give a ball some "
                "if it should stop.", unit="1/s", high=1e6),
        Setting("gravity_scale", 1.0, "Multiplies the world's gravity.", low=-1e3, high=1e3),
        Setting("sleep_speed", 0.02, "Bodies that touch or are joined sleep once all have been slower for "
                "half a second. 0 is never.", unit="m/s", high=MAX_SPEED),
        Setting("collision_group", 1, "Two things collide if each one's group has a bit of the other's mask.",
                unit="32 bits", high=ALL_BITS, effects=UNSUPPORTS),
        Setting("collision_mask", ALL_BITS, "The groups that it collides with.", unit="32 bits",
                high=ALL_BITS, effects=UNSUPPORTS),
        Setting("static_events", False, "A kinematic body with this also has events with static and "
                "kinematic ones. A mesh or a plane cannot."),
        *MOTION,
        Attribute("asleep", None, "Whether it is asleep, or if it is not dynamic, still.", gives="bool",
                  takes=""),
        Attribute("failed", None, "Whether it turned non-finite and was stopped. `reset` revives it.",
                  gives="bool", takes=""),
    ],
})

ONE_BODY = Attributes("a body", "bodies", {
    "One body": [
        *(replace(each, name=each.field) for each in MOTION),
        Attribute("id", None, "Its number in events and queries, which no other body of the world ever has.",
                  gives="int", takes=""),
    ],
})

JOINT = Attributes("a joint", "joints", {
    "Joints": [
        Attribute("limits", None, "A hinge's least and greatest angle, within ±π, or None. A distance "
                  "joint's lengths, by default both the present one.", unit="rad or m", extent="`(2,)`",
                  gives="tuple[float, float] | None", takes="Numbers | None"),
        Setting("motor_speed", 0.0, "What a hinge's motor aims for.", unit="rad/s", low=-MAX_SPEED,
                high=MAX_SPEED, effects=HINGES_ONLY),
        Setting("max_motor_torque", 0.0, "The most that a hinge's motor gives. 0 is no motor.", unit="N·m",
                high=1e15, effects=HINGES_ONLY),
        Setting("collide", False, "Whether its two bodies collide with each other."),
    ],
})

NEW_JOINT = Attributes("a joint", "joints", {
    "Making a joint": [
        Attribute("anchor", "", "The joint's point in the world. A ball joint and a hinge need it; for the "
                  "others it is `a`'s centre.", unit="m", extent="`(3,)`"),
        Attribute("other_anchor", "`b`'s centre", "A distance joint's point on `b`, in the world.", unit="m",
                  extent="`(3,)`"),
        Attribute("axis", "", "A hinge's axis, in the world.", extent="`(3,)`"),
    ],
})

SHARED = Attributes("a world", "worlds", {
    "The world": [
        Setting("rigid_frequency", 480.0, "The bodies' substeps a second, at the least.", unit="Hz", low=1,
                high=MAX_RIGID_FREQUENCY, extent="1 to 10,000 / `max_dt`"),
    ],
})
# fmt: on

# Each array of the results, and the field of a body's record that overrides it.
PLACED = {each.name: each.field for each in MOTION}
PLURALS = {field: name for name, field in PLACED.items()}
MASS = Setting("mass", 1.0, "", low=1e-15, high=1e15)
LOAD = Setting("", ZEROS, "", low=-1e15, high=1e15, takes_scalar=False)
POINT = BODY.settings["positions"]
