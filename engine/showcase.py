"""Scenes that are set up to look right, as a game would set them, rather than to be timed."""

from collections.abc import Callable

import numpy as np

from treadle import figure
from treadle.cloth.fabric import Fabric
from treadle.cloth.fields import DistanceField
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.figure.lofting import loft
from treadle.tasks import Frame
from treadle.world import World

__all__: list[str] = []

GROUND = (0.0, 1.0, 0.0, 0.0)
RUN_UP_SECONDS = 1.0

# Heights and radii of a round table on one turned leg, from the middle of its top to that of its foot.
_TABLE = (
    *((0.8, 0.0), (0.8, 0.39), (0.794, 0.412), (0.778, 0.428), (0.76, 0.432), (0.742, 0.428)),
    *((0.726, 0.412), (0.72, 0.39), (0.72, 0.12), (0.66, 0.06), (0.5, 0.045), (0.34, 0.075)),
    *((0.27, 0.085), (0.2, 0.06), (0.14, 0.06), (0.08, 0.12), (0.04, 0.25), (0.0, 0.26), (0.0, 0.0)),
)


def flag(world: World) -> Cloth:
    """A flag on a pole, in a gusty wind."""
    pole, knob = [(-0.63, -1.1, 0, 0.02), (-0.63, 0.45, 0, 0.016)], (-0.63, 0.47, 0, 0.035)
    return world.add_cloth(
        Fabric.grid(42, 28, (1.2, 0.8), pinned="left", plane="xy"),
        capsules=[pole],
        spheres=[knob],
        frequency=1200,
        bend_stiffness=0.2,
        damping=1.5,
        self_collision_distance=0.025,
        wind=(5.5, 0.0, -1.8),
        gusts=0.4,
        gust_period=2.5,
        lift=0.5,
    )


def drape(world: World) -> Cloth:
    """A square cloth that falls on a round table."""
    table = DistanceField.from_mesh(*loft([(y, radius, radius, 180) for y, radius in _TABLE], 48))
    sheet = Fabric.grid(48, 48, 1.4)
    return world.add_cloth(
        sheet,
        positions=sheet.vertices + np.array([0.02, 1.1, 0.0]),
        fields=[table],
        planes=[GROUND],
        frequency=720,
        bend_stiffness=0.05,
        damping=2.0,
        thickness=0.01,
        self_collision_distance=0.025,
    )


def character(world: World) -> Cloth:
    """A figure that breaks into a run along +z, in a cape and a skirt. Returns the cape."""
    shared = {
        "bones": figure.bones(0, effort=0),
        "planes": [GROUND],
        "frequency": 600,
        "thickness": 0.012,
        "friction": 0.2,
        "self_collision_distance": 0.025,
    }
    clothes = [
        world.add_cloth(fabric, skin=skin, **shared, **settings)
        for (fabric, skin), settings in (
            (figure.cape(), {"areal_density": 0.28, "damping": 0.5, "lift": 0.3}),
            (figure.skirt(), {"areal_density": 0.4, "damping": 3.0, "drag": 0.5, "bend_stiffness": 0.3}),
        )
    ]
    seconds = distance = 0.0

    def animate(frame: Frame) -> None:
        nonlocal seconds, distance
        seconds += frame.dt
        progress = min(seconds / RUN_UP_SECONDS, 1.0)
        effort = progress**2 * (3 - 2 * progress)
        distance += effort * figure.SPEED * frame.dt
        bones = figure.bones(seconds, effort)
        for cloth in clothes:
            cloth.bones = bones
            cloth.origin = (0.0, 0.0, distance)

    world.add_task("character.animate", animate, before="cloth.begin_frame")
    return clothes[0]


SHOWCASE: dict[str, Callable[[World], Cloth | ClothBatch]] = {
    "flag": flag,
    "drape": drape,
    "character": character,
}
