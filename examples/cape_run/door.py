"""A door whose two leaves slide apart while the runner is in its trigger."""

from castle import DOOR, TOP, block
from layers import RUNNER

import treadle

TRAVEL = 1.1  # m


class Door:
    def __init__(self, world):
        self.world = world
        self.trigger = world.add_body(
            treadle.Box((1.3, 1, 2.8)), (0, TOP + 1, DOOR), kind="static", sensor=True, collision_mask=RUNNER
        )
        block(world, (-1, 1), (TOP, TOP + 0.01), (DOOR - 2.8, DOOR + 2.8), "carpet")
        block(world, (-2.4, 2.4), (TOP + 2.95, TOP + 3.05), (DOOR - 0.2, DOOR), "iron")
        straps = [(treadle.Box((0.57, 0.05, 0.06)), (0, y, 0)) for y in (-1, 0, 1)]
        leaf = treadle.Compound([(treadle.Box((0.57, 1.44, 0.04)), (0, 0, 0)), *straps])
        self.leaves, self.sliders = [], []
        for side in (-1, 1):
            place = (0.58 * side, TOP + 1.48, DOOR - 0.1)
            body = world.add_body(leaf, place, mass=60, user_data=["door", "iron", "iron", "iron"])
            self.leaves.append(body)
            self.sliders.append(
                world.add_joint(
                    "slider",
                    body,
                    axis=(side, 0, 0),
                    limits=(0, TRAVEL),
                    target=0,
                    motor_speed=1.6,
                    max_motor_force=800,
                )
            )

    def update(self):
        events = self.world.sensor_events
        if self.trigger.id in (*events.began["sensor"], *events.ended["sensor"]):
            for slider in self.sliders:
                slider.target = TRAVEL if self.trigger.id in events.inside["sensor"] else 0
