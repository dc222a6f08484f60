"""Puts the level together, and keeps the score. Nothing here draws."""

import castle
import numpy as np
from bridge import Bridge
from car import add_car
from door import Door
from land import add_land
from layers import PROPS
from runner import Runner

import treadle

CRATE = 0.3  # m, half of a side
HINTS = {
    "on foot": "Arrows or WASD: move    Space: jump    R: restart",
    "driving": "Drive through the gate    Space: handbrake    E: get out",
    "fallen": "Ouch",
}


def pyramid(x, z, rows):
    return [
        (x + 2.1 * CRATE * (column - (rows - row - 1) / 2), CRATE * (2 * row + 1), z)
        for row in range(rows)
        for column in range(rows - row)
    ]


class Game:
    def __init__(self, world):
        self.world = world
        add_land(world)
        castle.add_castle(world)
        self.curtains, self.flags = castle.add_curtains(world), castle.add_flags(world)
        self.door, self.bridge = Door(world), Bridge(world)
        places = pyramid(1.3, 3.5, 3) + pyramid(-2.6, 4.5, 2) + pyramid(0, 60, 5)
        self.crates = world.add_bodies(
            treadle.Box(CRATE), places, mass=6, collision_group=PROPS, user_data="crate"
        )
        self.chassis, self.car = add_car(world, (0, 0.5, 46))
        self.finish = world.add_body(
            treadle.Box((3.6, 2, 0.1)), (0, 2, castle.FINISH), kind="static", sensor=True
        )
        self.runner = Runner(world, self.chassis, self.car)
        self.start, self.best = world.snapshot(), None
        self.seconds, self.finished = 0.0, False

    def restart(self):
        self.world.restore(self.start)
        self.runner.restart()
        self.seconds, self.finished = 0.0, False

    def control(self, dt, held, pressed):
        """Prepares the next frame, given the names of the keys that are down, and that just went down."""

        def is_held(*keys):
            return int(not held.isdisjoint(keys))

        if "r" in pressed or self.runner.frame()[0][1] < -20:
            return self.restart()
        self.door.update()
        self._keep_score(dt)
        ahead, left = is_held("up", "w") - is_held("down", "s"), is_held("left", "a") - is_held("right", "d")
        return self.runner.control(dt, ahead, left, jump=is_held("space"), use="e" in pressed)

    def score(self):
        best = f"    best {self.best:.1f} s" if self.best else ""
        return f"{'Finished in' if self.finished else 'Time'} {self.seconds:.1f} s{best}"

    def hint(self):
        return (
            "E: get in"
            if self.runner.state == "on foot" and self.runner.near_car()
            else HINTS[self.runner.state]
        )

    def _keep_score(self, dt):
        if self.finished or not (self.seconds or self.runner.effort):
            return
        self.seconds += dt
        if (self.finish.id, self.chassis.id) in self.world.sensor_events.began.tolist():
            self.finished, self.best = True, min(self.seconds, self.best or np.inf)
