"""An open car. It faces its z."""

from layers import PROPS

import treadle

WHEEL_RADIUS, DECK = 0.38, 0.14  # m; the deck is the top of the floor
SEAT = (0, -0.68, -0.35)  # where the driver's own origin goes: the feet, were they standing


def add_car(world, position):
    nose = treadle.ConvexHull(
        [
            (side * x, y, z)
            for side in (-1, 1)
            for x, y, z in [(0.6, 0.1, 0.3), (0.5, 0.52, 0.3), (0.55, 0.1, 1.6), (0.45, 0.28, 1.5)]
        ]
    )
    parts = [
        (treadle.Box((0.62, DECK, 1.6)), (0, 0, 0), "car"),
        (nose, (0, 0, 0), "car"),
        (treadle.Box((0.05, 0.13, 0.65)), (-0.55, 0.26, -0.3), "cream"),
        (treadle.Box((0.05, 0.13, 0.65)), (0.55, 0.26, -0.3), "cream"),
        (treadle.Box((0.72, 0.06, 0.07)), (0, -0.04, 1.66), "iron"),
        (treadle.Box((0.72, 0.06, 0.07)), (0, -0.04, -1.66), "iron"),
        (treadle.Sphere(0.1), (-0.4, 0.24, 1.52), "gold"),
        (treadle.Sphere(0.1), (0.4, 0.24, 1.52), "gold"),
    ]
    chassis = world.add_body(
        treadle.Compound([(shape, place) for shape, place, _ in parts]),
        position,
        mass=700,
        centre_of_mass=(0, -0.15, 0),  # low, so that it skids before it rolls over
        collision_group=PROPS,
        user_data=[paint for _, _, paint in parts],
    )
    wheels = [
        treadle.Wheel((x, -0.22, z), WHEEL_RADIUS, steers=z > 0) for x in (-0.8, 0.8) for z in (-1.1, 1.1)
    ]
    return chassis, world.add_vehicle(chassis, wheels, top_speed=12, handbrake=1)
