"""Scenes of ropes and hair."""

from collections.abc import Callable

import numpy as np

from treadle.base.exact import lengths_of, units_of
from treadle.base.hints import Array, Doubles
from treadle.geometry.shapes import Box, Capsule, Sphere
from treadle.ropes.handles import Rope, RopeBatch
from treadle.tasks import Frame
from treadle.world import World

HEAD, HEAD_RADIUS = np.array([0.0, 1.6, 0.0]), 0.1
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def evenly(path: Array, count: int) -> Doubles:
    """`count` points at equal steps along a polyline."""
    arcs = np.concatenate([[0], np.cumsum(lengths_of(np.diff(path, axis=0)))])
    return np.column_stack([np.interp(np.linspace(0, arcs[-1], count), arcs, axis) for axis in path.T])


def overhand_knot(radius: float, tail: float) -> Doubles:
    """A loose knot at the origin, whose tails run up and down."""
    turns = np.linspace(2 * np.pi - 0.15, 0.15, 200)
    ring = 2 + np.cos(3 * turns)
    loop = np.column_stack([ring * np.cos(2 * turns) - 3, ring * np.sin(2 * turns), np.sin(3 * turns)])
    loop *= 3.5 * radius
    path = np.vstack([loop[0] + (0, tail, 0), loop, loop[-1] - (0, tail, 0)])
    return evenly(path, round(lengths_of(np.diff(path, axis=0)).sum() / (2 * radius)))


def over_a_bar(centre: Array, reach: float, drops: tuple[float, float], count: int) -> Doubles:
    """A rope that hangs down on both sides of a bar along z, `reach` from its axis."""
    angles = np.linspace(np.pi, 0, 24)
    arch = reach * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return evenly(np.vstack([(-reach, -drops[0], 0), arch, (reach, -drops[1], 0)]) + centre, count)


def rope(world: World) -> Rope:
    """Under a beam, a crate swings, a weight pulls a knot tight, a winch hoists, and a rope is cut.

    Returns the rope of the swinging crate.
    """
    height, radius = 2.4, 0.015
    world.add_plane()
    world.add_bodies(Box((0.05, height / 2, 0.05)), [(x, height / 2, 0) for x in (-2, 2)], kind="static")
    world.add_body(Box((2.05, 0.05, 0.05)), (0, height + 0.05, 0), kind="static")

    points = np.linspace((-1.3, height, 0), (-1.3, height - 0.9, 1.2), 24)
    swing = world.add_rope(points, radius, pinned=[0])
    swing.attach(world.add_body(Box(0.2), points[-1] - (0, 0.2, 0), mass=100), [-1])

    points = overhand_knot(radius, 0.35)
    points += (-0.4, height, 0) - points[0]
    knotted = world.add_rope(points, radius, pinned=[0])
    knotted.attach(world.add_body(Sphere(0.12), points[-1] - (0, 0.12, 0), mass=20), [-1])

    bar = np.array([0.5, height - 0.3, 0])
    world.add_body(Capsule(0.1, 0.2), bar, rotation=(0.5**0.5, 0, 0, 0.5**0.5), kind="static")
    points = over_a_bar(bar, 0.1 + radius, (bar[1] - radius, bar[1] - 0.5), 80)
    hoist = world.add_rope(points, radius, pinned=[0], friction=0.1)
    hoist.attach(world.add_body(Box(0.15), points[-1] - (0, 0.15, 0), mass=50), [-1])
    hoist.target_length, hoist.winding_speed = hoist.length - 1.0, 0.4

    path = np.array([(1.1, height, 0), (1.3, 0.7, 0.2), (1.8, height, 0)])
    slack = world.add_rope(evenly(path, 70), radius, pinned=[0, -1])
    seconds = 0.0

    def cut(frame: Frame) -> None:
        nonlocal seconds
        if seconds < 1.5 <= seconds + frame.dt:
            slack.cut(1)
        seconds += frame.dt

    world.add_task("rope.cut", cut, before="ropes.begin_frame")
    return swing


def scalp(count: int) -> Doubles:
    """Evenly spread directions from the middle of a head that faces +z."""
    heights, angles = 1 - 1.1 * (np.arange(count) + 0.5) / count, GOLDEN_ANGLE * np.arange(count)
    ring = np.sqrt(1 - heights**2)
    up, forward = heights, ring * np.sin(angles)
    return np.column_stack([ring * np.cos(angles), 0.8 * up + 0.6 * forward, 0.8 * forward - 0.6 * up])


def combed(count: int, points: int, length: float = 0.4) -> Doubles:
    """Strands that leave the scalp, and follow it down, away from the face."""
    roots = scalp(count)
    layers = HEAD_RADIUS * (1.06 + 0.12 * np.maximum(roots[:, 1:2], 0))
    strands = [HEAD_RADIUS * roots]
    for _ in range(points - 1):
        outward = units_of(strands[-1])
        above = np.maximum(outward[:, 1:2], 0)
        heading = (0, -1, -0.15) + above * np.sign(roots[:, :1]) * (1.2, 0, 0) - above * (0, 0, 0.8)
        heading -= outward * np.minimum((heading * outward).sum(axis=1, keepdims=True), 0)
        place = strands[-1] + units_of(heading) * length / (points - 1)
        strands.append(place * np.maximum(1, layers / lengths_of(place)[:, None]))
    return np.asarray(np.stack(strands, axis=1) + HEAD)


def hair(world: World, guides: int = 200, points: int = 16, drawn: int = 12) -> RopeBatch:
    """A head that turns, nods and sways over a neck and shoulders."""
    head = world.add_body(Sphere(HEAD_RADIUS), HEAD, kind="kinematic")
    world.add_body(Capsule(0.045, 0.08), HEAD - (0, 0.14, 0), kind="static")
    world.add_body(
        Capsule(0.06, 0.16), HEAD - (0, 0.27, -0.04), rotation=(0, 0, 0.5**0.5, 0.5**0.5), kind="static"
    )
    locks = world.add_hair(combed(guides, points), head, strands=drawn)
    seconds = 0.0

    def animate(frame: Frame) -> None:
        nonlocal seconds
        seconds += frame.dt
        head.angular_velocity = (0.8 * np.cos(7 * seconds), 4.5 * np.cos(4.5 * seconds), 0)
        head.velocity = (0.2 * np.cos(4.5 * seconds), 0, 0)

    world.add_task("hair.animate", animate, before="rigid.begin_frame")
    return locks


WITH_ROPES: dict[str, Callable[[World], object]] = {"rope": rope, "hair": hair}
