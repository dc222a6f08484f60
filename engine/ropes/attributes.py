"""What users can read and set of ropes and hair. Run `make generate` after a change."""

from typing import Any

from treadle.base.limits import MAX_LENGTH
from treadle.core.attribute import Attribute, Setting
from treadle.deformable.attributes import DeformableAttributes, result

# fmt: off
ATTRIBUTES = DeformableAttributes("Rope", "a rope", "ropes", [
    Setting("radius", 0.01, "For collisions, mass, stiffness and air.", unit="m", low=1e-5, high=1e3),
    Setting("density", 1000.0, "A metre of it weighs `density` · π · `radius`².", unit="kg/m³",
            low=0.1, high=1e8),
    Setting("stretch_modulus", 1e12, "Young's modulus along it. The default does not stretch.", unit="Pa",
            low=1, high=1e15),
    Setting("bend_modulus", 2e5, "Young's modulus for bending. A solid rod's is its `stretch_modulus`; "
            "a rope's fibres slide, so its is far less.", unit="Pa", high=1e13),
    Setting("twist_modulus", 2e5, "The shear modulus for twisting. It starts as at least 0.4 times a "
            "`bend_modulus` that is given.", unit="Pa", high=1e13),
    Setting("shape_memory", 0.0, "The share of the bends of its first points that it keeps at rest. "
            "It is 1 for hair, and for a rod that is added with a `bend_modulus`."),
    Setting("drag", 1.2, "The drag coefficient across it, in the world's `wind`.", high=1e3),
    Setting("self_collision", True, "Whether it collides with itself. Hair never does."),
    Setting("iterations", 32, "The most solves in a substep. A calm one takes one.", low=1, high=100),
    Setting("breaking_tension", 0.0, "Above it, the most loaded segment is cut. 0 is never.", unit="N",
            high=1e30),
    Setting("target_length", 0.0, "It is wound in or out to this. 0 is its first length.", unit="m",
            high=MAX_LENGTH),
    Setting("winding_speed", 1.0, "How fast its length changes.", unit="m/s", high=1e3),
    Attribute("cuts", "none", "Which segments are gone. Segment i joins point i to the next.",
              extent="indices or a mask", gives="Mask", takes="Numbers | None"),
    result("length", "Its length without stretch, as it is wound now.", unit="m", gives="float"),
    result("tensions", "Each segment's mean over the last frame. A push is negative.", unit="N",
           extent="`(n - 1,)`"),
    result("rotations", "Each segment's frame, whose z runs along it. They show its twist.",
           extent="`(n - 1, 4)`"),
], defaults={"frequency": 240.0}, argument="radius")
# fmt: on
SHEAR_SHARE = 0.4  # of a solid's Young's modulus

# A guide stands for a lock of hair: mostly air, and as stiff for its weight as the hairs in it.
HAIR: dict[str, Any] = {
    "pinned": [0, 1],
    "radius": 0.001,
    "density": 300.0,
    "bend_modulus": 1.5e6,
    "twist_modulus": 1.5e6,
    "shape_memory": 1.0,
    "friction": 0.2,
    "damping": 1.5,
    "frequency": 120.0,
    "iterations": 2,
    "self_collision": False,
    "pushes_bodies": False,
}
