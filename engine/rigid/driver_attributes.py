"""All that users can read and set of controllers and vehicles. Run `make generate` after a change."""

import math

from treadle.base.limits import MAX_BODY_SIZE, MAX_SPEED
from treadle.core.attribute import Attribute, Attributes, Setting


def _result(name: str, doc: str, unit: str = "", extent: str = "", gives: str = "Floats") -> Attribute:
    return Attribute(name, None, doc, unit=unit, extent=extent, gives=gives, takes="")


# fmt: off
CONTROLLER = Attributes("a controller", "controllers", {
    "Controllers": [
        Attribute("position", "", "Of its feet. Setting it teleports.", unit="m", extent="`(3,)`"),
        Setting("max_slope", math.radians(50), "The steepest ground that it can walk on. It slides down any "
                "other.", unit="rad", high=1.55),
        Setting("step_height", 0.4, "The highest step that it walks up.", unit="m", high=MAX_BODY_SIZE),
        Setting("snap_distance", 0.5, "How far it follows the ground down in a step, rather than fall.",
                unit="m", high=MAX_BODY_SIZE),
        Setting("mass", 70.0, "It weighs on what it stands on, and is shoved only by what is heavier.",
                unit="kg", high=1e15),
        Setting("push_force", 100.0, "The most that it pushes a body with.", unit="N", high=1e15),
        Setting("gravity_scale", 1.0, "Multiplies the y of the world's gravity. With 0 it flies.", low=-1e3,
                high=1e3),
        _result("velocity", "How it really moved in the last step.", "m/s", "`(3,)`"),
        _result("grounded", "Whether it stands on something, and so can jump.", gives="bool"),
        _result("sliding", "Whether it is on ground that is too steep for that.", gives="bool"),
        _result("ground", "The id of the body under it, or -1.", gives="int"),
        _result("ground_normal", "Of that ground, or zero.", "", "`(3,)`"),
        _result("ground_velocity", "How its ground carries it, or did when it left it.", "m/s", "`(3,)`"),
        _result("obstacle", "The id of what it walked into or hit its head on in the last frame, or -1.",
                gives="int"),
        _result("obstacle_normal", "Out of that obstacle, or zero.", "", "`(3,)`"),
        _result("turned", "How far its ground turned it about y in the last frame. Add it to your heading.",
                "rad", gives="float"),
        _result("radius", "Of its capsule.", "m", gives="float"),
        _result("height", "Of its capsule, caps and all. `resize` changes it.", "m", gives="float"),
    ],
})

VEHICLE = Attributes("a vehicle", "vehicles", {
    "Vehicles": [
        Setting("throttle", 0.0, "Drives it along its z, or backwards.", low=-1),
        Setting("steering", 0.0, "1 is fully to the left, which is towards its x.", low=-1),
        Setting("brake", 0.0, "Brakes all the wheels."),
        Setting("handbrake", 0.0, "Locks those that do not steer."),
        Setting("acceleration", 5.0, "What full throttle gives on level ground, if the tyres grip.",
                unit="m/s²", high=1e3),
        Setting("braking", 8.0, "Likewise, for the brake.", unit="m/s²", high=1e3),
        Setting("coasting", 0.3, "How it slows with no throttle.", unit="m/s²", high=1e3),
        Setting("top_speed", 40.0, "The drive fades over the last tenth of this.", unit="m/s", low=1e-3,
                high=MAX_SPEED),
        Setting("max_steering", 0.55, "The wheels' angle at full `steering`.", unit="rad", high=1.5),
        Setting("tyre_friction", 2.0, "As a body's `friction`: on default ground it makes 1.", high=1e3),
        Setting("suspension_frequency", 1.5, "Of the chassis on its springs. They sag by gravity over the "
                "square of 2π times this.", unit="Hz", low=0.1, high=20),
        Setting("suspension_damping", 0.5, "Their damping ratio.", high=10),
        Setting("suspension_travel", 0.3, "How far a wheel can rise.", unit="m", high=MAX_BODY_SIZE),
        _result("speed", "Along its z.", "m/s", gives="float"),
        _result("wheel_positions", "Of their hubs, in the world.", "m", "`(wheels, 3)`"),
        _result("wheel_rotations", "For a model whose axle is its x.", "x, y, z, w", "`(wheels, 4)`"),
        _result("wheel_spins", "Positive as it drives ahead.", "rad/s", "`(wheels,)`"),
        _result("compressions", "Of their springs.", "m", "`(wheels,)`"),
        _result("wheel_loads", "What each presses on the ground with.", "N", "`(wheels,)`"),
        _result("wheel_slips", "How fast each tyre skids, or 0 while it grips.", "m/s", "`(wheels,)`"),
        _result("wheel_grounds", "The id of the body that each is on, or -1.", "", "`(wheels,)`", "Integers"),
    ],
})
# fmt: on
