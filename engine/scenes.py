"""The standard scenes of the command line, the tests and the benchmarks."""

from collections.abc import Callable

from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.world import World

__all__: list[str] = []

FRAME_DT = 1 / 60

# Every constraint fully stiff, and nothing that calms the cloth: the hardest case for strain.
PLAIN = {
    "stretch_stiffness": 1.0,
    "shear_stiffness": 1.0,
    "bend_stiffness": 1.0,
    "damping": 0.0,
    "friction": 0.0,
    "thickness": 0.0,
}
CAPE = {**PLAIN, "spheres": [(0.0, -0.55, -0.35, 0.2)]}


def cape_fabric(side: int = 32) -> Fabric:
    """A level square metre, pinned along its back edge."""
    return Fabric.grid(side, side, pinned=range(side))


def cape(world: World) -> Cloth:
    return world.add_cloth(cape_fabric(), frequency=300, **CAPE)


def crowd(world: World, count: int = 1024) -> ClothBatch:
    return world.add_cloths(cape_fabric(), count, frequency=300, **CAPE)


def sheet(world: World) -> Cloth:
    return world.add_cloth(cape_fabric(250), frequency=1200, **CAPE)


def sail(world: World) -> Cloth:
    return world.add_cloth(cape_fabric(1024), frequency=1200, **CAPE)


SCENES: dict[str, Callable[[World], Cloth | ClothBatch]] = {
    "cape": cape,
    "crowd": crowd,
    "sheet": sheet,
    "sail": sail,
}
