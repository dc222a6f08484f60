"""Seeded walks of controllers through levels, judged against the levels' triangles in float64."""

from typing import NamedTuple

import numpy as np

from treadle import Box, ConvexHull, HeightField, TriangleMesh, World
from treadle.base.rotations import inverse, rotate

RADIUS, HEIGHT = 0.3, 1.8
REACH = 4.0  # walkers turn back beyond this distance from the middle
CLEAR = 0.0014  # nearly as far as a controller keeps from everything
LIFT_SPEED = 1.5
NEAR = 0.35  # from the axis: further triangles are not measured


def block(half, position, heading=0.0):
    return Box(half), position, (0, np.sin(heading / 2), 0, np.cos(heading / 2))


def hull(points):
    return ConvexHull(points), (0, 0, 0), (0, 0, 0, 1)


FLOOR = block((12, 0.5, 12), (0, -0.5, 0))


def stairs(random):
    rise, tread, heading = random.uniform((0.08, 0.32, 0), (0.3, 0.5, 3))
    halves = 3.2 - tread * np.arange(6)
    return [FLOOR] + [
        block((half, rise / 2, half), (0, rise * (index + 0.5), 0), heading)
        for index, half in enumerate(halves)
    ]


def ramps(random):
    top = 2 * np.tan(np.radians(random.uniform(10, 48)))
    return [FLOOR, hull([(x * r, y, z * r) for x in (-1, 1) for z in (-1, 1) for r, y in ((3, 0), (1, top))])]


def tiles(random):
    size = random.uniform(0.4, 0.8)
    places = np.arange(-7.5, 7.5, 2 * size) + size
    return [block((size, 0.1, size), (x, -0.1, z)) for x in places for z in places]


def corners(random):
    """Upright and leaning walls, at any angles to each other."""
    walls = [
        block((random.uniform(0.3, 2.5), 2, 0.1), (x, 2, z), random.uniform(0, 3))
        for x, z in random.uniform(-3.5, 3.5, (7, 2))
    ]
    spikes = [
        hull(np.array([(-1, 0, -1), (1, 0, -1), (0, 0, 1), (0, random.uniform(1.5, 4), 0)]) + (x, 0, z))
        for x, z in random.uniform(-3.5, 3.5, (3, 2))
    ]
    return [FLOOR, *walls, *spikes]


def terrain(random, steepness=0.5):
    x, z = np.indices((33, 33)) * 0.5
    waves = random.uniform((-1.5, -1.5, 0), (1.5, 1.5, 6), (5, 3))
    heights = sum(np.sin(a * x + b * z + c) for a, b, c in waves) + random.uniform(-0.3, 0.3, x.shape)
    heights *= steepness * 0.5 / max(np.abs(np.diff(heights, axis=axis)).max() for axis in (0, 1))
    return [(HeightField(heights, 0.5), (0, 0, 0), (0, 0, 0, 1))]


def crags(random):
    return terrain(random, 3.0)


def triangles_of(shape):
    return np.array(shape.vertices, float)[shape.triangles]


def as_mesh(make):
    def make_mesh(random):
        points = np.concatenate(
            [
                rotate(np.array(turn, float), triangles_of(shape).reshape(-1, 3)) + place
                for shape, place, turn in make(random)
            ]
        )
        points, faces = np.unique(points.round(5), axis=0, return_inverse=True)
        return [(TriangleMesh(points, faces.reshape(-1, 3)), (0, 0, 0), (0, 0, 0, 1))]

    return make_mesh


def lifts(random):
    """All but the floor rise, sink and turn."""
    return [FLOOR] + [block((1.2, 2, 1.2), (x, -2, z)) for x in (-2.3, 2.3) for z in (-2.3, 2.3)]


SOLIDS = {each.__name__: each for each in (stairs, ramps, tiles, corners)}
LEVELS = SOLIDS | {f"mesh {name}": as_mesh(make) for name, make in SOLIDS.items()}
LEVELS |= {"terrain": terrain, "crags": crags, "lifts": lifts}
OPEN = ("stairs", "ramps", "tiles", "terrain")  # nothing in these is too high or too steep


def to_segments(points, starts, ends):
    along = ends - starts
    share = np.clip(np.vecdot(points - starts, along) / np.vecdot(along, along), 0, 1)
    return np.linalg.norm(points - starts - share[:, None] * along, axis=1)


def to_axes(lows, corners):
    """From upright axes that start at `lows`, each to its triangle."""
    highs, found = lows + (0, HEIGHT - 2 * RADIUS, 0), []
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    edges = [(corners[:, index - 1], corners[:, index]) for index in range(3)]
    for end in (lows, highs):
        over = np.all([np.vecdot(np.cross(b - a, end - a), normals) >= 0 for a, b in edges], axis=0)
        found.append(np.where(over, np.abs(np.vecdot(end - corners[:, 0], normals)), np.inf))
        found += [to_segments(end, a, b) for a, b in edges]
    for a, b in edges:
        across = (b - a) * (1, 0, 1)
        share = np.clip(np.vecdot(lows - a, across) / (np.vecdot(across, across) + 1e-30), 0, 1)
        found += [to_segments(point, lows, highs) for point in (a, a + share[:, None] * (b - a))]
    return np.min(found, axis=0)


def gaps_to(feet, triangles):
    """From each capsule to the nearest triangle."""
    lows, gaps = feet + (0, RADIUS, 0), np.full(len(feet), NEAR - RADIUS)
    near = np.ones((len(feet), len(triangles)), bool)
    for axis, extra in enumerate((0, HEIGHT - 2 * RADIUS, 0)):
        near &= lows[:, axis, None] + extra + NEAR > triangles[..., axis].min(1)
        near &= lows[:, axis, None] - NEAR < triangles[..., axis].max(1)
    rows, columns = np.nonzero(near)
    np.minimum.at(gaps, rows, to_axes(lows[rows], triangles[columns]) - RADIUS)
    return gaps


def zigzags(moves, same_order):
    """The shortest of each three moves in a row that turn back twice."""
    lengths = np.linalg.norm(moves, axis=2)
    back = same_order & (np.vecdot(moves[1:], moves[:-1]) < -0.5 * lengths[1:] * lengths[:-1])
    return np.where(back[1:] & back[:-1], np.minimum.reduce([lengths[2:], lengths[1:-1], lengths[:-2]]), 0)


class Walk(NamedTuple):
    """Each array is by frame, and then by walker."""

    level: str
    feet: np.ndarray
    wanted: np.ndarray  # the move that led there
    ground: np.ndarray  # the index of the solid that it stands on, or -1
    rides: np.ndarray  # how far the ground that it began the frame on took the place where it stood
    shoved: np.ndarray  # among lifts: whether a second solid is near enough to have touched it in the frame
    gaps: np.ndarray
    gaps_ahead: np.ndarray  # where each move would have ended, if nothing were in the way

    @property
    def moves(self):
        """Over its ground."""
        return np.diff(self.feet, axis=0, prepend=self.feet[:1]) - self.rides

    @property
    def grounded(self):
        return self.ground >= 0

    @property
    def undisturbed(self):
        """Whether it stood all through the frame, and no lift took it up, set it down or hit it."""
        before = np.roll(self.ground, 1, 0)
        changes_lift = (self.ground != before) & (self.level == "lifts")
        return self.grounded & (before >= 0) & ~(changes_lift | self.shoved | np.roll(self.shoved, 1, 0))

    @property
    def depths(self):
        return -self.gaps

    @property
    def shortfalls(self):
        """The share of a move that was lost, where nothing is in the way."""
        squares = np.vecdot(self.wanted, self.wanted)
        lost = 1 - np.vecdot(self.moves, self.wanted) / np.maximum(squares, 1e-30)
        is_free = self.level.endswith(OPEN) | (self.gaps_ahead > CLEAR)
        return np.where((squares > 0) & is_free & self.undisturbed, lost, 0)[1:]

    @property
    def jitters(self):
        """How far it goes to and fro under one order, or at all when it stands, or up and down on tiles."""
        lengths, same = np.linalg.norm(self.moves, axis=2), (self.wanted[1:] == self.wanted[:-1]).all(2)
        found = zigzags(self.moves, same)
        # Between a lift and the floor there is no one frame to measure in, so it must show in both.
        changes = (self.ground[2:] != self.ground[1:-1]) | (self.ground[1:-1] != self.ground[:-2])
        found = np.where(changes, np.minimum(found, zigzags(self.moves + self.rides, same)), found)
        stands = same & ~self.wanted[1:].any(2) & self.undisturbed[1:]
        found = np.maximum(found, np.where(stands, lengths[1:], 0)[1:])
        return np.maximum(found, np.abs(self.feet[2:, :, 1] - self.feet[0, :, 1]) * ("tiles" in self.level))


def walk(device, level, rate, seed, count=8, seconds=4.0):
    """Each walker drops in, and then changes its pace and heading about once a second."""
    random, dt = np.random.default_rng(seed), 1 / rate
    solids = LEVELS[level](random)
    with World(device) as world:
        bodies = [
            world.add_body(shape, place, rotation=turn, kind="kinematic" if level == "lifts" else "static")
            for shape, place, turn in solids
        ]
        moving = bodies[1:] if level == "lifts" else []
        starts = random.uniform((-REACH, 6, -REACH), (REACH, 6, REACH), (count, 3))
        walkers = world.add_controllers(RADIUS, HEIGHT, starts, collision_group=2, collision_mask=1)
        for _ in range(20):
            world.step(0.1)
        velocities, frames, poses = np.zeros((count, 3)), [], []
        for frame in range(round(seconds * rate)):
            feet = walkers.position
            changes = random.random(count) < dt
            headings = random.uniform(0, 2 * np.pi, count)
            speeds = np.exp(random.uniform(np.log(0.2), np.log(8), count)) * (random.random(count) < 0.85)
            fresh = speeds[:, None] * np.stack([np.cos(headings), 0 * headings, np.sin(headings)], 1)
            velocities = np.where((changes | (frame == 0))[:, None], fresh, velocities)
            velocities[(np.abs(feet) > REACH) & (feet * velocities > 0)] *= -1
            for index, body in enumerate(moving):
                body.velocity = (0, np.sin((1 + index) * frame * dt) * LIFT_SPEED, 0)
                body.angular_velocity = (0, 0.5 * index, 0)
            walkers.move(velocities)
            world.step(dt)
            ground = np.where(walkers.grounded, walkers.ground - bodies[0].id, -1)
            frames.append((walkers.position.astype(float), velocities * dt, ground))
            poses.append([(body.position, body.rotation) for body in moving])
    feet, wanted, ground = map(np.array, zip(*frames, strict=True))
    placings = [(np.array(place, float), np.array(turn, float)) for _, place, turn in solids]
    rides, shoved = np.zeros_like(feet), np.zeros(ground.shape, bool)
    for index, own in enumerate(zip(*poses, strict=True), 1):
        place, turn = placings[index] = [np.array(part, float)[:, None] for part in zip(*own, strict=True)]
        taken = rotate(turn[1:], rotate(inverse(turn), feet - place)[:-1]) + place[1:]
        rides[1:] += (taken - feet[:-1]) * (ground[:-1, :, None] == index)
    ends = np.stack([feet, np.roll(feet, 1, 0) + rides + wanted])
    gaps = np.full(ends.shape[:-1], np.inf)
    for index, ((shape, _, _), (place, turn)) in enumerate(zip(solids, placings, strict=True)):
        local = rotate(inverse(turn), ends - place).reshape(-1, 3)
        own = gaps_to(local, triangles_of(shape)).reshape(gaps.shape)
        gaps = np.minimum(gaps, own)
        if moving:
            shoved |= (own[0] < 2 * CLEAR + LIFT_SPEED * dt / 2) & (ground != index)
    return Walk(level, feet, wanted, ground, rides, shoved, *gaps)
