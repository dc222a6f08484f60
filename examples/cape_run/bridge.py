"""A rope bridge: a chain of planks on hinges."""

import numpy as np
import trimesh
from castle import BRIDGE, TOP, TOWER, block
from layers import PROPS

import treadle

PLANKS, SAG, HALF_WIDTH, RAIL = 18, 0.4, 0.75, 0.95
STEM = 0.012  # m, the radius of the cords that hold the rails up


class Bridge:
    def __init__(self, world):
        along = np.linspace(0, 1, PLANKS + 1)
        hinges = np.c_[
            0 * along, TOP - 0.04 - 4 * SAG * along * (1 - along), BRIDGE + (TOWER - BRIDGE) * along
        ]
        _, rise, run = np.diff(hinges, axis=0).T
        tilts = -np.arctan2(rise, run)
        cords = [(treadle.Capsule(STEM, RAIL / 2), (x, RAIL / 2, 0)) for x in (-HALF_WIDTH, HALF_WIDTH)]
        board = treadle.Box((HALF_WIDTH + 0.08, 0.03, 0.44 * run[0]))
        self.planks = world.add_bodies(
            treadle.Compound([(board, (0, 0, 0)), *cords]),
            (hinges[1:] + hinges[:-1]) / 2,
            rotations=np.c_[np.sin(tilts / 2), 0 * tilts, 0 * tilts, np.cos(tilts / 2)],
            mass=8,
            linear_damping=1,
            angular_damping=1,
            collision_group=PROPS,
        )
        for plank in self.planks:
            plank.user_data = ["plank", "rope", "rope"]
        pairs = zip([*self.planks, self.planks[-1]], [None, *list(self.planks)[:-1], None], strict=True)
        for (plank, other), anchor in zip(pairs, hinges, strict=True):
            world.add_joint("hinge", plank, other, anchor=anchor, axis=(1, 0, 0))
        for x in (-HALF_WIDTH, HALF_WIDTH):
            for z in (BRIDGE - 0.12, TOWER + 0.12):
                block(world, (x - 0.07, x + 0.07), (TOP, TOP + 1.2), (z - 0.07, z + 0.07), "timber")

    def ropes(self):
        """Capsules to draw, from post to post through the planks and through the tops of their cords."""
        turns = trimesh.transformations.quaternion_matrix(np.roll(self.planks.rotations, 1, axis=1))[
            :, :3, :3
        ]
        lines = [
            [
                (x, TOP + y, BRIDGE - 0.1),
                *self.planks.positions + turns @ (x, y, 0),
                (x, TOP + y, TOWER + 0.1),
            ]
            for x in (-HALF_WIDTH, HALF_WIDTH)
            for y in (0.04, RAIL)
        ]
        balls = np.pad(lines, [(0, 0), (0, 0), (0, 1)], constant_values=0.024)
        return np.stack([balls[:, :-1], balls[:, 1:]], axis=2).reshape(-1, 2, 4)
