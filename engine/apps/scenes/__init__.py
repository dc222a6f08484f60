"""The standard scenes of the command line, the tests and the benchmarks."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from treadle.apps.scenes.scattering import scattered_square
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.geometry.shapes import Box
from treadle.rigid.handles import BodyBatch
from treadle.tasks import Frame
from treadle.world import World

__all__: list[str] = []

FRAME_DT = 1 / 60

Base = Mapping[str, Any]  # a cloth scene's settings, but for its substeps and what it collides with

# Fully stiff constraints, with no damping, drag or friction: the hardest case for strain.
STRIPPED: dict[str, Any] = {
    "stretch_stiffness": 1.0,
    "shear_stiffness": 1.0,
    "bend_stiffness": 1.0,
    "damping": 0.0,
    "drag": 0.0,
    "friction": 0.0,
    "thickness": 0.0,
}
SPHERE: dict[str, Any] = {"spheres": [(0.0, -0.55, -0.35, 0.2)]}
CAPE: dict[str, Any] = {**STRIPPED, **SPHERE}


def cape_fabric(side: int = 32) -> Fabric:
    """A horizontal square metre, pinned along its back edge."""
    return Fabric.grid(side, side, pinned=range(side))


# These take seconds to cook, and a benchmark builds its scene more than once.
fine_fabric = cache(cape_fabric)


@cache
def irregular_fabric(vertices: int) -> Fabric:
    """The same square as an irregular mesh, with its vertices in random order."""
    points, triangles = scattered_square(vertices)
    return Fabric.from_mesh(np.insert(points, 1, 0, axis=1), triangles, pinned=points[:, 1] == -0.5)


def cape(world: World, base: Base = STRIPPED) -> Cloth:
    return world.add_cloth(cape_fabric(), frequency=300, **base, **SPHERE)


def crowd(world: World, count: int = 1024, base: Base = STRIPPED) -> ClothBatch:
    return world.add_cloths(cape_fabric(), count, frequency=300, **base, **SPHERE)


def batch(world: World, base: Base = STRIPPED) -> ClothBatch:
    """A smaller `crowd`, which suits a CPU."""
    return crowd(world, 64, base)


def garment(world: World, base: Base = STRIPPED) -> Cloth:
    """The size of a hero's."""
    return world.add_cloth(fine_fabric(100), frequency=600, **base, **SPHERE)


def sheet(world: World, base: Base = STRIPPED) -> Cloth:
    return world.add_cloth(fine_fabric(250), frequency=1200, **base, **SPHERE)


def irregular(world: World, vertices: int = 60_000, base: Base = STRIPPED) -> Cloth:
    return world.add_cloth(irregular_fabric(vertices), frequency=1200, **base, **SPHERE)


def sail(world: World, side: int = 1024, base: Base = STRIPPED) -> Cloth:
    return world.add_cloth(fine_fabric(side), frequency=1200, **base, **SPHERE)


def fold(world: World, count: int = 64, base: Base = STRIPPED) -> ClothBatch:
    """Sheets that stand nearly on edge, and collapse onto the ground and themselves."""
    side, turn = 64, np.radians(80)
    flat = Fabric.grid(side, side)
    about_x = np.array([[1, 0, 0], [0, np.cos(turn), -np.sin(turn)], [0, np.sin(turn), np.cos(turn)]])
    positions = flat.vertices @ about_x.T + (0, 0.6, 0)
    settings = {**base, "planes": [(0, 1, 0, 0)], "self_collision_distance": 0.8 / (side - 1)}
    return world.add_cloths(flat, count, frequency=900, positions=positions, **settings)


def drop(world: World, side: int = 128) -> Cloth:
    """A fine sheet that falls over a ball, and folds on itself on the floor."""
    fabric = Fabric.grid(side, side)
    settings: Base = STRIPPED | {"friction": 0.5, "thickness": 0.004}
    return world.add_cloth(
        fabric,
        positions=fabric.vertices + np.array([0.05, 0.6, 0.03]),
        spheres=[(0, 0.25, 0, 0.2)],
        planes=[(0, 1, 0, 0)],
        frequency=1560,
        contact="surface",
        **settings,
    )


def twist(world: World, side: int = 50, rate: float = np.pi / 3) -> Cloth:
    """A weightless sheet that is wrung by its two ends, at `rate` rad/s each, for up to 3⅓ turns in all."""
    along, across = (each.ravel() for each in np.meshgrid(np.arange(side), np.arange(side)))
    points = np.column_stack([0 * along, 1.5 * (along / (side - 1) - 0.5), across / (side - 1) - 0.5])
    corners = np.flatnonzero((along < side - 1) & (across < side - 1))
    quads = corners[:, None] + (0, 1, side + 1, side)
    quads = np.where((along + across)[corners, None] % 2, quads, np.roll(quads, -1, axis=1))
    ends = (along == 0) | (along == side - 1)
    cloth = world.add_cloth(
        Fabric.from_mesh(points, quads, pinned=ends),
        contact="surface",
        thickness=0.002,
        friction=0.2,
        gravity_scale=0,
        drag=0,
        damping=1,
        tethers=False,
        stretch_stiffness=0.12,
        shear_stiffness=0.002,
        bend_stiffness=0.001,
    )
    seconds = 0.0

    def wring(frame: Frame) -> None:
        nonlocal seconds
        seconds += frame.dt
        _, y, z = points[ends].T
        angles = min(rate * seconds, 10 * np.pi / 3) * np.sign(y)
        cloth.pin_targets = np.column_stack([z * np.sin(angles), y, z * np.cos(angles)])

    world.add_task("twist.wring", wring, before="cloth.begin_frame")
    return cloth


def pile(world: World, side: int = 16, cubes: int = 1) -> BodyBatch:
    """Cubes of boxes in a row. The boxes start a little apart, drop into columns, and never sleep."""
    length = cubes * side
    lattice = 1.1 * np.indices((length, side, side)).reshape(3, -1).T
    first = np.array([-0.55 * (length - 1), 0.6, -0.55 * (side - 1)])
    world.add_plane()
    return world.add_bodies(Box(0.5), lattice + first, sleep_speed=0)


def towers(world: World, side: int = 64) -> BodyBatch:
    """Columns of ten of the pile's boxes, on a square grid."""
    first = np.array([-1.5 * (side - 1), 0.6, -1.5 * (side - 1)])
    places = np.indices((side, 10, side)).reshape(3, -1).T * (3, 1.1, 3) + first
    world.add_plane()
    return world.add_bodies(Box(0.5), places, sleep_speed=0)


SCENES: dict[str, Callable[..., Cloth | ClothBatch]] = {
    "cape": cape,
    "batch": batch,
    "crowd": crowd,
    "garment": garment,
    "sheet": sheet,
    "irregular": irregular,
    "sail": sail,
    "fold": fold,
}
STANDARD: dict[str, Callable[[World], Cloth | ClothBatch | BodyBatch]] = {
    **SCENES,
    "drop": drop,
    "twist": twist,
    "pile": pile,
    "towers": towers,
}
AT_DEFAULTS = {name: partial(build, base={}) for name, build in SCENES.items()}
