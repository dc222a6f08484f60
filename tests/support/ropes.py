"""Ropes whose behaviour is known, and measures of them."""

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
