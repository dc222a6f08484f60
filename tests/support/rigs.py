"""Jointed scenes, and how well they hold."""

import numpy as np

from treadle import Box, Capsule, Sphere
from treadle.base.rotations import inverse, rotate

G = 9.81


class Rig:
    """Dynamic bodies in one batch, and the joints on them. A body is its index, and None is the world."""

    def __init__(self, world, shapes, positions, **settings):
        self.world, self.bodies = world, world.add_bodies(shapes, positions, **{"sleep_speed": 0} | settings)
        self._inertias = np.array([shape.inertia for shape in self.bodies.shapes])
        self._ends, self._arms, self._limits = [], [], []

    def _poses(self):
        """The world's comes last."""
        return np.vstack([self.bodies.positions, (0, 0, 0)]), np.vstack([self.bodies.rotations, (0, 0, 0, 1)])

    def join(self, kind, a, b, anchor, other_anchor=None, **settings):
        points = np.array([anchor, anchor if other_anchor is None else other_anchor], float)
        ends, (positions, rotations) = [a, -1 if b is None else b], self._poses()
        length = np.linalg.norm(points[0] - points[1])
        self._ends.append(ends)
        self._arms.append(rotate(inverse(rotations[ends]), points - positions[ends]))
        self._limits.append((0 if kind == "rope" else length, length))
        if kind in ("rope", "rod"):
            kind, settings = "distance", settings | {"other_anchor": points[1], "limits": self._limits[-1]}
        other = None if b is None else self.bodies[b]
        return self.world.add_joint(kind, self.bodies[a], other, anchor=points[0], **settings)

    def gap(self):
        """How far the worst joint has come apart."""
        (positions, rotations), ends = self._poses(), np.array(self._ends)
        points = positions[ends] + rotate(rotations[ends], np.array(self._arms))
        lengths = np.linalg.norm(points[:, 0] - points[:, 1], axis=1)
        return np.abs(lengths - lengths.clip(*np.transpose(self._limits))).max()

    def energy(self):
        """For each unit of mass."""
        bodies = self.bodies
        spins = rotate(inverse(bodies.rotations), bodies.angular_velocities).astype(float)
        turning = np.einsum("bi,bij,bj->b", spins, self._inertias, spins)
        moving = (bodies.velocities.astype(float) ** 2).sum(axis=1)
        heights = -bodies.positions.astype(float) @ self.world.gravity
        return np.average((moving + turning) / 2 + heights, weights=bodies.mass)

    def watch(self, seconds, fps=60):
        """The worst gap, and the change of energy, at about 15 moments a second."""
        start, gaps, changes = self.energy(), [], []
        for _ in range(round(seconds * 15)):
            for _ in range(round(fps / 15)):
                self.world.step(1 / fps)
            gaps.append(self.gap())
            changes.append(self.energy() - start)
        return np.max(gaps), np.array(changes)


def link_shape(rng, pitch):
    size = pitch * rng.choice([0.02, 0.1, 0.4])
    shapes = Sphere(size), Box((0.45 * pitch, size / 2, size)), Capsule(size / 2, size), Box(size)
    return shapes[rng.integers(len(shapes))]


def chain(world, kinds, shape, masses, pitch, direction=(1, 0, 0), origin=(0, 0, 0), flips=None, **settings):
    """A straight chain from the world at `origin`, with a joint of each kind. `flips` swap their a and b."""
    step, count = pitch * np.asarray(direction, float), len(kinds)
    centres = origin + np.outer(np.arange(count) + 1, step)
    rig = Rig(world, shape, centres, mass=masses, **{"collision_mask": 0} | settings)
    for link, kind in enumerate(kinds):
        reach = 0.5 if kind in ("ball", "hinge", "fixed") else 0.05
        ends = [(link, centres[link] - reach * step), (link - 1, centres[link] - (1 - reach) * step)]
        (a, anchor), (b, other) = ends[::-1] if link and flips is not None and flips[link] else ends
        options = {"axis": (0, 0, 1)} if kind == "hinge" else {}
        rig.join(kind, a, b if link else None, anchor, other if reach < 0.5 else None, **options)
    return rig


# A part's centre, half extents and mass; its parent, the anchor, and a hinge's axis and limits.
_SIDE = [
    ((0.1, 0.7, 0), (0.06, 0.2, 0.06), 8, 0, (0.1, 0.92, 0), None),
    ((0.1, 0.26, 0), (0.05, 0.2, 0.05), 4, -1, (0.1, 0.48, 0), ((1, 0, 0), (0, 2.4))),
    ((0.36, 1.45, 0), (0.13, 0.04, 0.04), 2, 1, (0.21, 1.45, 0), None),
    ((0.65, 1.45, 0), (0.13, 0.035, 0.035), 1, -1, (0.5, 1.45, 0), ((0, 1, 0), (-1.2, 1.2))),
]
_TRUNK = [
    ((0, 1.02, 0), (0.16, 0.1, 0.1), 12, None, None, None),
    ((0, 1.32, 0), (0.18, 0.18, 0.1), 25, 0, (0, 1.13, 0), ((1, 0, 0), (-0.4, 0.8))),
    ((0, 1.65, 0), (0.08, 0.11, 0.09), 5, 1, (0, 1.52, 0), ((1, 0, 0), (-0.6, 0.6))),
]


def ragdoll(world, origin, rotation=(0, 0, 0, 1), **settings):
    """Eleven boxes."""
    parts, rotation = _TRUNK + _SIDE + _SIDE, np.asarray(rotation, float)
    mirrors = [(1, 1, 1)] * (len(_TRUNK) + len(_SIDE)) + [(-1, 1, 1)] * len(_SIDE)
    centres, sizes, masses, *_ = zip(*parts, strict=True)
    centres = origin + rotate(rotation, np.multiply(centres, mirrors))
    rig = Rig(world, [Box(size) for size in sizes], centres, rotations=rotation, mass=masses, **settings)
    for part, (*_, parent, anchor, hinge) in enumerate(parts[1:], 1):
        anchor = origin + rotate(rotation, np.multiply(anchor, mirrors[part]))
        options = {"axis": rotate(rotation, np.array(hinge[0])), "limits": hinge[1]} if hinge else {}
        rig.join("hinge" if hinge else "ball", part, part - 1 if parent < 0 else parent, anchor, **options)
    return rig


def net(world, side, pitch=0.2, **settings):
    """A level net of balls, hung along one edge."""
    centres = pitch * np.array([(x + 0.5, 0, z) for x in range(side) for z in range(side)])
    rig = Rig(world, Sphere(pitch / 5), centres, **{"collision_mask": 0} | settings)
    for knot, centre in enumerate(centres):
        rig.join("ball", knot, knot - side if knot >= side else None, centre - (pitch / 2, 0, 0))
        if knot % side:
            rig.join("ball", knot, knot - 1, centre - (0, 0, pitch / 2))
    return rig
