"""Ropes whose behaviour is known, and measures of them."""

from itertools import pairwise

import numpy as np

from treadle import Box, Capsule
from treadle.apps.scenes.ropes import over_a_bar, overhand_knot

DT, GRAVITY = 1 / 60, 9.81
ALONG_Z = (0.5**0.5, 0, 0, 0.5**0.5)


def run(world, seconds, measure=lambda: 0, dt=DT):
    """What `measure` gives after each frame."""
    values = []
    for _ in range(round(seconds / dt)):
        world.step(dt)
        values.append(measure())
    return np.array(values)


def length_of(points):
    return np.linalg.norm(np.diff(np.asarray(points, float), axis=-2), axis=-1).sum(axis=-1)


def stretch_of(rope):
    return length_of(rope.positions) / rope.length - 1


def add_kilogram(world, points, radius=0.01, **settings):
    """A rope that weighs 1 kg."""
    return world.add_rope(points, radius, density=1 / (np.pi * radius**2 * length_of(points)), **settings)


def hang_crate(world, rope, point=-1, mass=100, half=0.25, **settings):
    crate = world.add_body(Box(half), rope.positions[point] - (0, half, 0), mass=mass, **settings)
    rope.attach(crate, [point])
    return crate


def cantilever(world, count, length=1.0, radius=0.01, modulus=1e10, **settings):
    """It is clamped at the origin, and runs along x. Returns it, its weight per metre and its EI."""
    spacing = length / (count - 2)
    points = np.linspace((-spacing, 0, 0), (length, 0, 0), count)
    rod = world.add_rope(
        points, radius, pinned=[0, 1], bend_modulus=modulus, drag=0, sleep_speed=0, **settings
    )
    return rod, rod.density * np.pi * radius**2 * GRAVITY, modulus * np.pi * radius**4 / 4


def frequency_of(values, dt=DT):
    """From the times at which they rise through their mean."""
    values = values - values.mean()
    before = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    times = dt * (before + values[before] / (values[before] - values[before + 1]))
    return (len(times) - 1) / (times[-1] - times[0])


def slung(world, count=80, masses=(100, 100), bar=0.1, **settings):
    """Two crates on a rope over a bar. Returns the rope and the crates."""
    world.add_body(Capsule(bar, 1), rotation=ALONG_Z, kind="static")
    rope = add_kilogram(
        world, over_a_bar(np.zeros(3), bar + 0.01, (1, 1.6), count), shape_memory=0, **settings
    )
    return rope, [hang_crate(world, rope, end, mass, 0.09) for end, mass in zip((0, -1), masses, strict=True)]


def knotted(world, mass=100, radius=0.01, **settings):
    rope = world.add_rope(overhand_knot(radius, 20 * radius), radius, pinned=[0], shape_memory=0, **settings)
    return rope, hang_crate(world, rope, mass=mass)


def least_gap(points, radius):
    """Between the centre lines of parts that are not neighbours along the rope, in diameters."""
    points = np.asarray(points, float)
    fine = np.linspace(points[:-1], points[1:], 6, endpoint=False, axis=1).reshape(-1, 3)
    arcs = np.linspace(0, length_of(points), len(fine))
    gaps = np.linalg.norm(fine[:, None] - fine, axis=-1)
    return gaps[np.abs(arcs[:, None] - arcs) > 6 * radius].min() / (2 * radius)


def writhe_of(points):
    """Gauss's integral: about 3 for an overhand knot. It changes by 2 if a rope passes through itself."""
    points = np.asarray(points, float)
    fine = np.linspace(points[:-1], points[1:], 3, endpoint=False, axis=1).reshape(-1, 3)
    middles, spans = (fine[1:] + fine[:-1]) / 2, np.diff(fine, axis=0)
    apart = middles[:, None] - middles
    cubes = np.linalg.norm(apart, axis=-1) ** 3 + np.eye(len(spans))
    return ((np.cross(spans[:, None], spans) * apart).sum(axis=-1) / cubes).sum() / (4 * np.pi)


def tie(world, start, end, holders, count=8, **settings):
    """A straight rope between two `holders`. For one that is None, it is pinned."""
    ends = dict(zip((0, -1), holders, strict=True))
    pinned = [point for point, holder in ends.items() if holder is None]
    rope = world.add_rope(np.linspace(start, end, count), pinned=pinned, **settings)
    for point in ends.keys() - pinned:
        rope.attach(ends[point], [point])
    return rope


def chain(world, masses, length=0.8, **settings):
    """Cubes of 10 cm that hang one below another from the origin. Returns them."""
    bodies = [None]
    for place, mass in enumerate(masses):
        top = -place * (length + 0.1)
        bodies.append(world.add_body(Box(0.05), (0, top - length - 0.05, 0), mass=mass))
        tie(world, (0, top, 0), (0, top - length, 0), bodies[-2:], **settings)
    return bodies[1:]


def bridge(world, count, has_long_ropes):
    """Planks of 3 kg, 30 cm apart along x, on two ropes or on short ones between each two. Returns them."""
    half = 0.15 * (count + 1)
    places = np.linspace(-half, half, count + 2)[1:-1]
    middles = np.column_stack([places, 0.3 * ((places / half) ** 2 - 1), 0 * places])
    angles = np.arctan(0.6 * places / half**2)
    along = 0.1 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    planks = [
        world.add_body(Box((0.12, 0.025, 0.5)), middle, rotation=(0, 0, np.sin(turn), np.cos(turn)), mass=3)
        for middle, turn in zip(middles, angles / 2, strict=True)
    ]
    edges = np.stack([middles - along, middles + along], axis=1).reshape(-1, 3)
    for side in (-0.52, 0.52):
        gaps = np.add([(-half, 0, 0), *edges, (half, 0, 0)], (0, 0, side)).reshape(-1, 2, 3)
        if has_long_ropes:
            points = np.linspace(gaps[:, 0], gaps[:, 1], 3, axis=1).reshape(-1, 3)
            rope = world.add_rope(points, pinned=[0, -1], self_collision=False)
            for place, plank in enumerate(planks):
                rope.attach(plank, [3 * place + 2, 3 * place + 3])
        else:
            for (start, end), holders in zip(gaps, pairwise([None, *planks, None]), strict=True):
                tie(world, start, end, holders, 4)
    return planks
