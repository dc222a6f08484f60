"""What users can read and set of a soft body. Run `make generate` after a change."""

from dataclasses import replace

from treadle.core.attribute import Attribute, Setting
from treadle.deformable.attributes import COMMON, DeformableAttributes, result

# fmt: off
ATTRIBUTES = DeformableAttributes("SoftBody", "a soft body", "soft bodies", [
    Setting("youngs_modulus", 1e5, "Stiffness: about 10⁴ for jelly, 10⁵ for foam and 10⁶ for soft rubber.",
            unit="Pa", low=1e-3, high=1e13),
    Setting("poissons_ratio", 0.4, "How much it bulges when it is squeezed. Near 0.5 it keeps its volume.",
            high=0.499),
    Setting("density", 1000.0, "Its mass is this times the volume that its mesh encloses.", unit="kg/m³",
            low=1e-3, high=1e6),
    Setting("damping_ratio", 0.2, "How fast it stops wobbling: about the share of critical damping of its "
            "slowest free vibration. It slows neither flight nor spin.", high=1),
    Setting("max_frequency", 15_000.0, "Substeps a second, at the most. A material that would need more is "
            "made as stiff as this bears. One of under 300 cells starts with more, up to 36,000.",
            unit="Hz", low=1, high=1e6),
    Setting("self_collision", True, "Whether its parts collide with each other. It costs little until it "
            "bends."),
    Attribute("positions", "as given", "The given vertices, in order. When they are set, the body follows "
              "as nearly as its cells can.", unit="m", extent="`(n, 3)`"),
    result("normals", "Those of the vertices, by the winding of the given faces.", extent="`(n, 3)`"),
    result("mass", "Its whole mass.", unit="kg", gives="float"),
    result("centre_of_mass", "Where its mass is centred.", unit="m", extent="`(3,)`"),
    result("velocity", "That of its centre of mass.", unit="m/s", extent="`(3,)`"),
    result("effective_modulus", "`youngs_modulus`, or what `max_frequency` leaves of it.", unit="Pa",
           gives="float"),
    replace(COMMON["bounds"], doc="The least and the greatest coordinates of its surface."),
], {"frequency": 480.0, "damping": 0.0})
# fmt: on
