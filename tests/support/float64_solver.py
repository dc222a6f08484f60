"""A plain float64 cloth solver to check the kernels against.

It takes the cooker's links, masses and anchors, since a Gauss-Seidel result depends on their order. All the
arithmetic is its own: velocities are differences of positions, stiffness is a compliance, and a capsule's
nearest point is found by search.
"""

import itertools

import numpy as np

GRAVITY = np.array([0, -9.81, 0])


def norms(vectors):
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def dots(a, b):
    return (a * b).sum(axis=-1, keepdims=True)


def sphere_surface(points, now, before):
    """The signed distance, the normal, and how far the surface moved."""
    normals = (points - now[..., :3]) / norms(points - now[..., :3])
    moved = now[..., :3] - before[..., :3] + normals * (now[..., 3:] - before[..., 3:])
    return norms(points - now[..., :3]) - now[..., 3:], normals, moved


def capsule_surface(points, now, before):
    def between(ends, t):
        return ends[0] * (1 - t) + ends[1] * t

    def gap(t):
        sphere = between(now, t)
        return norms(points - sphere[:, :3]) - sphere[:, 3:]

    low, high = np.zeros((len(points), 1)), np.ones((len(points), 1))
    for _ in range(40):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        falling = gap(left) > gap(right)
        low, high = np.where(falling, left, low), np.where(falling, high, right)
    return sphere_surface(points, between(now, low), between(before, low))


def plane_surface(points, now, before):
    gap, gap_before = (dots(points, plane[:3]) + plane[3] for plane in (now, before))
    return gap, now[:3], now[:3] * (gap_before - gap)


SURFACES = {"spheres": sphere_surface, "capsules": capsule_surface, "planes": plane_surface}


class Float64Cloth:
    """Follows the settings of `cloth`, a treadle.Cloth, and never reads its motion."""

    def __init__(self, cloth):
        self.cloth = cloth
        self.cooked = cloth.fabric._cooked
        self.rest = self.cooked.pinning.rest[:, :3].astype(float)
        self.weights = self.cooked.pinning.rest[:, 3:].astype(float)
        self.x, self.v = self.rest.copy(), np.zeros_like(self.rest)
        self.colliders = self.targets()

    def targets(self):
        return {kind: getattr(self.cloth, kind).astype(float) for kind in SURFACES}

    @property
    def positions(self):
        return self.x[self.cooked.particle_of_vertex]

    @property
    def velocities(self):
        return self.v[self.cooked.particle_of_vertex]

    def step(self, dt):
        count = round(dt * self.cloth.frequency)
        starts, targets = self.colliders, self.targets()
        for substep in range(1, count + 1):
            now = {kind: starts[kind] + (targets[kind] - starts[kind]) * substep / count for kind in SURFACES}
            self.substep(1 / self.cloth.frequency, now)
            self.colliders = now

    def substep(self, h, colliders):
        before = self.x.copy()
        self.v = (self.v * np.exp(-self.cloth.damping * h) + (GRAVITY + self.air(h)) * h) * (self.weights > 0)
        self.x += self.v * h
        predicted = self.x.copy()
        if self.cloth.tethers:
            self.tether()
        links = self.cooked.links
        for index, kind in enumerate(("bend", "shear", "stretch")):
            stiffness = getattr(self.cloth, f"{kind}_stiffness")
            starts = links.colour_starts[links.first_colours[index] : links.first_colours[index + 1] + 1]
            for begin, end in itertools.pairwise(starts if stiffness else ()):
                self.relax(*links.pairs[begin:end].T, (1 - stiffness) / stiffness / (300 * h) ** 2)
        pull = norms(self.x - predicted) / (0.12 * self.cooked.spacing)
        friction = self.cloth.friction / np.maximum(pull, 1) ** 2
        for kind, surface in SURFACES.items():
            for now, earlier in zip(colliders[kind], self.colliders[kind], strict=True):
                self.collide(before, friction, *surface(self.x, now, earlier))
        self.v = (self.x - before) / h

    def air(self, h):
        cloth, triangles = self.cloth, self.cooked.triangles
        a, b, c = self.x[triangles].transpose(1, 0, 2)
        areas, wind = np.cross(b - a, c - a) / 2, cloth.wind - self.v[triangles].mean(axis=1)
        normals, along = areas / norms(areas), wind / (norms(wind) + 1e-300)
        facing = dots(normals, along)
        pressure = 0.5 * cloth.air_density * norms(areas) * norms(wind)
        forces = (
            pressure
            * norms(wind)
            * (cloth.drag * abs(facing) * along + cloth.lift * facing * (normals - facing * along))
        )
        sums = np.zeros((len(self.x), 4))
        np.add.at(
            sums,
            triangles,
            np.hstack([forces, pressure * abs(facing) * (cloth.drag + cloth.lift)])[:, None] / 3,
        )
        return sums[:, :3] / (cloth.masses[self.cooked.vertex_of_particle, None] + sums[:, 3:] * h)

    def tether(self):
        held = self.cooked.pinning.anchors != np.arange(len(self.x))
        anchors = self.rest[self.cooked.pinning.anchors[held]]
        offsets = self.x[held] - anchors
        self.x[held] = anchors + offsets * np.minimum(
            1, self.cooked.pinning.tether_lengths[held, None] / norms(offsets)
        )

    def relax(self, a, b, compliance):
        span = self.x[b] - self.x[a]
        error = norms(span) - norms(self.rest[b] - self.rest[a])
        impulse = (
            span / norms(span) * error / ((self.weights[a] + self.weights[b] + 1e-300) * (1 + compliance))
        )
        self.x[a] += impulse * self.weights[a]
        self.x[b] -= impulse * self.weights[b]

    def collide(self, before, friction, gap, normals, surface_moved):
        depth = np.maximum(self.cloth.thickness - gap, 0) * (self.weights > 0)
        moved = self.x - before - surface_moved
        gained = np.clip(-dots(moved, normals), 0, depth)
        slip = moved - normals * dots(moved, normals)
        self.x += normals * depth - slip * np.minimum(1, friction * gained / (norms(slip) + 1e-300))
        before += normals * (depth - gained)  # depth that was there already gives no velocity
