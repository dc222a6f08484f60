"""A bar of each deformable solver, for the tests that they share."""

import numpy as np

from treadle import Box

DT = 1 / 60
LENGTH = 0.6


class Ropes:
    solver, listed_as, half_thickness, skin = "ropes", "ropes", 0.02, 0.02
    points = np.linspace((-LENGTH / 2, 0, 0), (LENGTH / 2, 0, 0), 9)

    def add(self, world, places, **settings):
        add = world.add_ropes if places.ndim == 3 else world.add_rope
        return add(places, self.half_thickness, **settings)


class SoftBodies:
    solver, listed_as, half_thickness, skin = "soft", "soft_bodies", 0.06, 0.0
    box = Box((LENGTH / 2, half_thickness, half_thickness))
    points = np.array(box.vertices, float)

    def add(self, world, places, **settings):
        if places.ndim == 2:
            return world.add_soft_body(places, self.box.triangles, resolution=5, **settings)
        offsets = places[:, 0] - places[0, 0]
        return world.add_soft_bodies(places[0], self.box.triangles, offsets, resolution=5, **settings)


class Bars:
    """They lie along x, or `upright` along y. `first` and `last` are the points at their two ends."""

    def __init__(self, kind):
        self.kind, self.solver, self.listed_as = kind, kind.solver, kind.listed_as
        self.half_thickness, self.skin, along = kind.half_thickness, kind.skin, kind.points[:, 0]
        self.first, self.last = (np.flatnonzero(along == end) for end in (along.min(), along.max()))

    def add(self, world, centres=(0, 0, 0), upright=False, **settings):
        points = self.kind.points[:, [1, 0, 2]] * (-1, 1, 1) if upright else self.kind.points
        return self.kind.add(world, points + np.array(centres, float)[..., None, :], **settings)

    def listed(self, world):
        return getattr(world, self.listed_as)

    def underside(self, item):
        return item.positions[..., 1].min() - self.skin


KINDS = [Bars(Ropes()), Bars(SoftBodies())]


def run(world, frames):
    for _ in range(frames):
        world.step(DT)


def furnish(world, bars):
    """Items that hang, bear, lie and share a body."""
    world.add_plane()
    crate = world.add_body(Box(0.1), (0, 0.6, 0), mass=3)
    bars.add(world, (0, 1, 0), upright=True, pinned=bars.last).attach(crate, bars.first)
    crate.velocities = (0.5, 0, 0.2)
    bars.add(world, [(2, 0.1, 0), (2, 0.3, 0.5), (2, 0.5, 1)], friction=[0.2, 0.5, 0.8])
    world.add_body(Box(0.08), (2, 0.3, 0), mass=1)


def motion(world):
    """The bytes of all that moves."""
    items = [*world.bodies, *(item for bars in KINDS for item in bars.listed(world))]
    return [getattr(item, name).tobytes() for item in items for name in ("positions", "velocities")]
