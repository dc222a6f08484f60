"""Scenes that are set up to look right, as a game would set them, rather than to be timed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.apps.scenes import figure
from treadle.apps.scenes.figure.lofting import loft
from treadle.base.rotations import rotate
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth
from treadle.geometry.fields import DistanceField
from treadle.geometry.shapes import Box, Capsule, ConvexHull, Sphere
from treadle.rigid.handles import Body
from treadle.tasks import Frame
from treadle.world import World

GROUND = (0.0, 1.0, 0.0, 0.0)
RUN_UP_SECONDS = 1.0

# The profile of a round pedestal table: heights and radii, from the middle of its top to that of its foot.
_TABLE = (
    *((0.8, 0.0), (0.8, 0.39), (0.794, 0.412), (0.778, 0.428), (0.76, 0.432), (0.742, 0.428)),
    *((0.726, 0.412), (0.72, 0.39), (0.72, 0.12), (0.66, 0.06), (0.5, 0.045), (0.34, 0.075)),
    *((0.27, 0.085), (0.2, 0.06), (0.14, 0.06), (0.08, 0.12), (0.04, 0.25), (0.0, 0.26), (0.0, 0.0)),
)


def flag(world: World) -> Cloth:
    """A flag on a pole, in a gusty wind."""
    pole, knob = [(-0.63, -1.1, 0, 0.02), (-0.63, 0.45, 0, 0.016)], (-0.63, 0.47, 0, 0.035)
    return world.add_cloth(
        Fabric.grid(42, 28, (1.2, 0.8), pinned="left", plane="xy"),
        capsules=[pole],
        spheres=[knob],
        frequency=1200,
        bend_stiffness=0.2,
        damping=1.5,
        self_collision_distance=0.025,
        wind=(5.5, 0.0, -1.8),
        gusts=0.4,
        gust_period=2.5,
        lift=0.5,
    )


def drape(world: World) -> Cloth:
    """A square cloth that falls on a round table."""
    table = DistanceField.from_mesh(*loft([(y, radius, radius, 180) for y, radius in _TABLE], 48))
    sheet = Fabric.grid(48, 48, 1.4)
    return world.add_cloth(
        sheet,
        positions=sheet.vertices + np.array([0.02, 1.1, 0.0]),
        fields=[table],
        planes=[GROUND],
        frequency=720,
        bend_stiffness=0.05,
        damping=2.0,
        thickness=0.01,
        self_collision_distance=0.025,
    )


def layers(world: World, side: int = 32) -> Cloth:
    """Three sheets that fall on a ball, one on another. Returns the lowest."""
    flat = Fabric.grid(side, side)
    world.colliders.planes, world.colliders.spheres = [GROUND], [(0, 0.3, 0, 0.3)]
    sheets = []
    for level in range(3):
        turn = np.array([0, np.sin(0.26 * level), 0, np.cos(0.26 * level)])
        size, height = 1.3 - 0.25 * level, 0.7 + 0.25 * level
        fabric = Fabric.from_mesh(rotate(turn, size * flat.vertices) + (0, height, 0), flat.triangles)
        sheets.append(
            world.add_cloth(
                fabric, contact="surface", frequency=600, friction=1, bend_stiffness=0.05, damping=1.5
            )
        )
    return sheets[0]


def fabrics(world: World, side: int = 21) -> Cloth:
    """Squares of silk, cotton and denim, from left to right, that fall on three knobs. Returns the silk."""
    square = Fabric.grid(side, side, 0.3)
    squares = []
    for place, material in enumerate(("silk", "cotton", "denim"), -1):
        x, z = 0.12 * place, -0.33 * place
        squares.append(
            world.add_cloth(
                square,
                positions=square.vertices + np.array([x, 0.27, z]),
                spheres=[(x, 0.2, z, 0.05)],
                capsules=[[(x, 0, z, 0.012), (x, 0.2, z, 0.012)]],
                planes=[GROUND],
                material=material,
                contact="surface",
                thickness=0.002,
                friction=1,
                damping=4,
            )
        )
    return squares[0]


def character(world: World) -> Cloth:
    """A figure that breaks into a run along +z, in a cape and a skirt. Returns the cape."""
    shared: dict[str, Any] = {
        "bones": figure.bones(0, effort=0),
        "planes": [GROUND],
        "frequency": 600,
        "thickness": 0.012,
        "friction": 0.2,
        "self_collision_distance": 0.025,
    }
    (cape, cape_skin), (skirt, skirt_skin) = figure.cape(), figure.skirt()
    clothes = [
        world.add_cloth(cape, skin=cape_skin, areal_density=0.28, damping=0.5, lift=0.3, **shared),
        world.add_cloth(
            skirt, skin=skirt_skin, areal_density=0.4, damping=3.0, drag=0.5, bend_stiffness=0.3, **shared
        ),
    ]
    seconds = distance = 0.0

    def animate(frame: Frame) -> None:
        nonlocal seconds, distance
        seconds += frame.dt
        progress = min(seconds / RUN_UP_SECONDS, 1.0)
        effort = progress**2 * (3 - 2 * progress)
        distance += effort * figure.SPEED * frame.dt
        bones = figure.bones(seconds, effort)
        for cloth in clothes:
            cloth.bones = bones
            cloth.origin = (0.0, 0.0, distance)

    world.add_task("character.animate", animate, before="cloth.begin_frame")
    return clothes[0]


def hammock(world: World) -> Body:
    """A ball of 1 kg that drops into a hammock, which holds it up. Returns the ball."""
    half_span, height, bar = 0.8, 0.75, 0.28
    world.add_plane()
    posts = [(x * (half_span + 0.04), height / 2, z * bar) for x in (-1, 1) for z in (-1, 1)]
    world.add_bodies(Box((0.02, height / 2, 0.02)), posts, kind="static")
    bars = [(x * (half_span + 0.04), height, 0) for x in (-1, 1)]
    world.add_bodies(Box((0.025, 0.025, bar + 0.05)), bars, kind="static")

    flat = Fabric.grid(36, 20, (2.0, 2.0))
    along, _, across = flat.vertices.T
    belly = 1 - along**2  # it is wide and hollow in the middle, so that the ball stays in
    sag = belly * (0.2 + 0.16 * (1 - across**2))
    vertices = np.c_[half_span * along, height - sag, across * (bar + 0.12 * belly)]
    fabric = Fabric.from_mesh(vertices, flat.triangles, pinned=np.abs(along) > 0.999)
    world.add_cloth(
        fabric, pushes_bodies=True, frequency=1200, areal_density=0.5, damping=2.0, thickness=0.01
    )
    return world.add_body(Sphere(0.13), (-0.35, 1.25, 0.04), mass=1.0, angular_damping=2.0)


def crates(world: World) -> Body:
    """A wrecking ball that swings through a wall of crates with a banner on it. Returns the ball."""
    world.add_plane(friction=0.8)
    ball = _wrecking_ball(world, pivot=np.array([-0.5, 3.0, 0.0]))
    half, rows = 0.2, 4
    wall = [
        (0.2, half * (2 * row + 1), 2.05 * half * (column - (5 - row) / 2))
        for row in range(rows)
        for column in range(6 - row)
    ]
    boxes = world.add_bodies(Box(half), wall, density=300)
    _banner(world, boxes[-3], half)

    rock = ConvexHull(np.random.default_rng(3).normal(size=(40, 3)).clip(-1.3, 1.3) * (0.15, 0.11, 0.15))
    skittle, marble = Capsule(0.11, 0.16), Sphere(0.15)
    clutter = [
        *((rock, place) for place in [(0.2, 1.75, 0.41), (1.3, 0.16, 1.2), (-0.9, 0.16, 0.9)]),
        *((skittle, (x, 0.27, z)) for x, z in [(1.2, -0.4), (1.3, 0.1), (1.1, 0.55)]),
        *((marble, place) for place in [(0.2, 1.75, 0.0), (1.7, 0.15, -0.7)]),
    ]
    shapes, places = zip(*clutter, strict=True)
    world.add_bodies(shapes, places, density=500, angular_damping=4.0)
    return ball


def _wrecking_ball(world: World, pivot: NDArray[np.float64]) -> Body:
    """Adds a ball on a chain from a gantry, drawn back along -x."""
    count, pitch, radius, angle, half_width = 7, 0.28, 0.36, np.radians(-68), 1.6
    x, height, _ = pivot
    post, beam = Box((0.06, height / 2, 0.06)), Box((0.08, 0.06, half_width + 0.15))
    places = [(x, height / 2, -half_width), (x, height / 2, half_width), (x, height + 0.06, 0)]
    world.add_bodies([post, post, beam], places, kind="static")

    drawn_back = np.array([0, 0, np.sin(angle / 2), np.cos(angle / 2)])
    step = rotate(drawn_back, np.array([0, -pitch, 0]))
    anchors = pivot + np.outer(np.arange(count + 1), step)
    links = world.add_bodies(Capsule(0.04, 0.11), anchors[:-1] + step / 2, rotations=drawn_back, mass=3.0)
    ball = world.add_body(Sphere(radius), anchors[-1] + step * radius / pitch, mass=150.0, linear_damping=0.2)
    for lower, upper, anchor in zip([*links, ball], [None, *links], anchors, strict=True):
        world.add_joint("ball", lower, upper, anchor=anchor)
    return ball


def _banner(world: World, crate: Body, half: float) -> None:
    """Adds a banner on a staff that is fixed to the top of a crate."""
    foot = crate.position + np.array([0, half, 0])
    staff = world.add_body(Box((0.02, 0.5, 0.02)), foot + np.array([0, 0.5, 0]), mass=1.5)
    world.add_joint("fixed", staff, crate)
    fabric = Fabric.grid(20, 14, (0.8, 0.52), pinned="left", plane="xy")
    banner = world.add_cloth(
        fabric,
        positions=fabric.vertices + foot + np.array([0.435, 0.72, 0]),
        frequency=900,
        bend_stiffness=0.2,
        damping=1.5,
        thickness=0.01,
        wind=(5.0, 0.0, -2.0),
        gusts=0.4,
        lift=0.5,
    )
    banner.pin_to(staff)


WITH_BODIES = {"hammock": hammock, "crates": crates}
SHOWCASE = {"flag": flag, "drape": drape, "character": character}
WITH_SURFACES = {"layers": layers, "fabrics": fabrics}
