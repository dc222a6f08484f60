"""A camera that trails the runner, and comes closer rather than go into a wall."""

import numpy as np
import trimesh
from layers import SCENERY
from runner import direction

import treadle

FOCAL_LENGTH, NEAR = 1.75, 0.1
LENS = treadle.Sphere(0.2)
# The height that it looks at, and how far behind and above that it is.
VIEWS = {"on foot": (1.45, 4.0, 0.9), "driving": (1.7, 5.5, 1.4), "fallen": (1.3, 3.0, 1.5)}


def view_matrix(eye, back):
    right = trimesh.unitize(np.cross((0, 1, 0), back))
    axes = np.array([right, np.cross(back, right), back])
    return np.vstack([np.c_[axes, -axes @ eye], (0, 0, 0, 1)])


class Camera:
    def __init__(self, world, runner):
        self.world, self.runner = world, runner
        self.heading, self.view, self.target, self.distance = 0.0, np.zeros(3), np.zeros(3), 0.0
        self.follow(np.inf)

    def follow(self, dt):
        ease = 1 - np.exp(-4 * dt)
        self.heading += ease * (self.runner.heading - self.heading)
        self.view += ease * (VIEWS[self.runner.state] - self.view)
        aim, behind, above = self.view
        self.target += (1 - np.exp(-14 * dt)) * (self.runner.frame()[0] + (0, aim, 0) - self.target)
        self.back = trimesh.unitize((0, above, 0) - behind * direction(self.heading))
        clear = self.world.cast_shapes(LENS, self.target, self.back, mask=SCENERY)["distance"].item()
        self.distance = min(self.distance + ease * (np.hypot(behind, above) - self.distance), max(clear, 0.6))
        self.eye = self.target + self.distance * self.back

    def to_clip(self, aspect):
        projection = np.diag([FOCAL_LENGTH / aspect, FOCAL_LENGTH, -1, 0])
        projection[2, 3], projection[3, 2] = -2 * NEAR, -1
        return projection @ view_matrix(self.eye, self.back)
