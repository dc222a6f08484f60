"""The runner's cape and skirt. They meet the skin's capsules, and not the controller or the ragdoll."""

from castle import WIND
from layers import PROPS, SCENERY

from treadle.apps.scenes import figure


class Outfit:
    def __init__(self, world):
        # Self-collision is by far the costliest feature, so only a GPU gets it.
        on_cpu = world.device == "cpu"
        worn = {"frequency": 360} if on_cpu else {"frequency": 600, "self_collision_distance": 0.025}
        worn |= {"thickness": 0.012, "friction": 0.2, "wind": 0.3 * WIND, "gusts": 0.6}
        worn |= {"linear_inertia": (0.6, 0.3, 0.6)}  # steps and landings are more abrupt than a person's
        fabric, skin = figure.cape()
        self.cape = world.add_cloth(fabric, skin=skin, areal_density=0.3, drag=0.8, lift=0.3, **worn)
        fabric, skin = figure.skirt()
        self.skirt = world.add_cloth(fabric, skin=skin, areal_density=0.5, drag=0.3, damping=3.0, **worn)

    def rest_on(self, seat):
        """Sitting puts the hems through the car's floor, so a plane at the height `seat` stands for it."""
        self.cape.planes = [] if seat is None else [(0, 1, 0, -seat)]
        for cloth in (self.cape, self.skirt):
            cloth.collision_mask = SCENERY | PROPS if seat is None else SCENERY

    def pose(self, bones, origin, rotation, cut):
        """Sets where it is to be at the end of the next step. After a `cut` it starts afresh from there."""
        for cloth in (self.cape, self.skirt):
            cloth.bones, cloth.origin, cloth.rotation = bones, origin, rotation
            if cut:
                cloth.teleport(keep_velocity=False)
                cloth.reset()
