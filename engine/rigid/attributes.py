"""All that users can read and set of bodies and joints. Run `make generate` after a change."""

import math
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


UNSUPPORTS = (Effect.UNSUPPORTS,)
UNLOCKED = (False, False, False)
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
        Setting("angular_damping", 0.0, "Slows its spin.", unit="1/s", high=1e6),
        Setting("rolling_resistance", 0.0, "The torque against rolling, over the load and the radius. A pair "
                "has the greater of its two.", high=1e3),
        Setting("surface_velocity", ZEROS, "Makes it a belt: friction acts as if its surface moved so, along "
                "its own axes.", unit="m/s", low=-MAX_SPEED, high=MAX_SPEED, takes_scalar=False),
        Attribute("centre_of_mass", "the shape's", "In its own frame. None gives it its shape's again.",
                  unit="m", extent="`(3,)`", gives="Doubles", takes="Numbers | None"),
        Attribute("inertia", "the shape's", "About its centre of mass, along its own axes. It grows with "
                  "`mass` that is set later. None gives it its shape's again.", unit="kg·m²",
                  extent="`(3, 3)` or `(3,)`", gives="Doubles", takes="Numbers | None"),
        Setting("lock_position", UNLOCKED, "Keeps a dynamic body from moving along those of the world's "
                "axes.", extent="one flag or three"),
        Setting("lock_rotation", UNLOCKED, "Keeps it from turning about them.", extent="one flag or three"),
        Setting("gravity_scale", 1.0, "Multiplies the world's gravity.", low=-1e3, high=1e3),
        Setting("sleep_speed", 0.02, "Bodies that touch or are joined sleep once all have been slower for "
                "half a second. 0 is never.", unit="m/s", high=MAX_SPEED),
        Setting("collision_group", 1, "Two things collide if each one's group has a bit of the other's mask.",
                unit="32 bits", high=ALL_BITS, effects=UNSUPPORTS),
        Setting("collision_mask", ALL_BITS, "The groups that it collides with.", unit="32 bits",
                high=ALL_BITS, effects=UNSUPPORTS),
        Setting("static_events", False, "A kinematic body with this also has events with static and "
                "kinematic ones, and a sensor also sees scenery. A mesh or a plane cannot."),
        Setting("sensor", False, "It collides with nothing, and reports what enters and leaves it.",
                effects=UNSUPPORTS),
        Setting("enabled", True, "Without this it stays as it is, and nothing meets it. Its joints let go.",
                effects=UNSUPPORTS),
        Attribute("user_data", None, "Anything of yours. A saved file only takes what JSON can hold.",
                  gives="Any", takes="Any"),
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

def _of_axes(name: str, default: str, doc: str, unit: str, extent: str, gives: str = "Any") -> Attribute:
    """Several axes give a tuple. A hinge's motor is typed as released programs expect it."""
    return Attribute(name, default, doc, unit=unit, extent=extent, gives=gives, takes="AxisValues")


JOINT = Attributes("a joint", "joints", {
    "Joints": [
        Attribute("limits", None, "The least and the greatest angle, travel or length, or None. A cone's "
                  "are on its twist.", unit="rad or m", extent="`(2,)`; angles within ±π",
                  gives="tuple[float, float] | None", takes="AxisLimits"),
        Attribute("swing_limit", "π / 4", "How far a cone's axis may lean.", unit="rad", extent="0 to 3",
                  gives="float"),
        _of_axes("motor_speed", "0", "What a motor aims for. With a `target`, the most that it goes at, "
                 "unless it is 0.", "rad/s or m/s", "±10⁶", "float"),
        _of_axes("max_motor_torque", "0", "The most that a motor or a spring turns it with. 0 is no motor.",
                 "N·m", "0 to 10¹⁵", "float"),
        _of_axes("max_motor_force", "0", "Likewise, for an axis that slides.", "N", "0 to 10¹⁵"),
        _of_axes("target", "none", "Where a motor takes it, or a spring draws it. With None, a spring draws "
                 "it to where it was made.", "rad or m", "as `limits`"),
        _of_axes("spring_frequency", "0", "Makes the motor a spring, at which its two bodies alone would "
                 "swing. 0 is none.", "Hz", "0 to 10⁴"),
        _of_axes("spring_damping", "1", "The spring's damping ratio: at 1 it just does not overshoot.", "",
                 "0 to 1,000"),
        _of_axes("friction", "0", "What it takes to move it.", "N·m or N", "0 to 10¹⁵"),
        Setting("break_force", math.inf, "It breaks under a greater force than this, taken over a step.",
                unit="N", high=math.inf),
        Setting("break_torque", math.inf, "Likewise, for the torque about its anchor.", unit="N·m",
                high=math.inf),
        Setting("collide", False, "Whether its two bodies collide with each other."),
        Attribute("force", None, "What it did to `a`, as the mean over the last step.", unit="N",
                  extent="`(3,)`", takes=""),
        Attribute("torque", None, "Likewise, about its anchor.", unit="N·m", extent="`(3,)`", takes=""),
        Attribute("broken", None, "Whether it has broken. It then holds nothing.", gives="bool", takes=""),
    ],
})

NEW_JOINT = Attributes("a joint", "joints", {
    "Making a joint": [
        Attribute("anchor", "", "The joint's point in the world. A ball joint, a hinge and a cone need it; "
                  "for the others it is `a`'s centre.", unit="m", extent="`(3,)`"),
        Attribute("other_anchor", "`b`'s centre", "A distance joint's point on `b`, in the world.", unit="m",
                  extent="`(3,)`"),
        Attribute("axis", "", "The joint's z, in the world. A hinge, a slider and a cone need it.",
                  extent="`(3,)`"),
        Attribute("across", "", "The x of a cone or a six-axis joint, in the world.", extent="`(3,)`"),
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
