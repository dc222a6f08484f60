"""A stiff material needs short substeps, or large cells. By default it gets enough of both."""

import math
import warnings
from collections.abc import Callable

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Array, Doubles
from treadle.geometry.meshes import Indices, Points
from treadle.soft.attributes import ATTRIBUTES
from treadle.soft.cage import Cage, cook_cage
from treadle.soft.grid import USUAL_CELLS
from treadle.soft.layout import HEADROOM, LEAST_RATIO, STEP_MARGIN, STIFFENING

USUAL_FREQUENCY: float = ATTRIBUTES["max_frequency"].default
HIGHEST_FREQUENCY = 36_000.0  # a GPU's time goes by the substeps, however few the cells
LEAST_CELLS, LEAST_RESOLUTION = 10, 5
FAIR_RESOLUTION = 10  # a beam with fewer cells along it is too stiff


def needed_frequency(cage: Cage, read: Callable[[str], Array]) -> Doubles:
    """The least at which the modulus is true, as `bearable_material` in kernels/soft/pacing.h finds."""
    ratio, per = np.minimum(read("poissons_ratio"), LEAST_RATIO), 1 / cage.grid.sides
    demand = (HEADROOM * ratio / (1 - 2 * ratio) * dots_of(per, per) + per.max() ** 2) / (1 + ratio)
    density = read("density") / (1 + STIFFENING * read("damping_ratio"))
    return np.asarray(np.sqrt(read("youngs_modulus") * STEP_MARGIN * demand / density))


def _affordable_frequency(cage: Cage) -> float:
    """Fewer cells may take more substeps for the same work."""
    frequency = USUAL_FREQUENCY * USUAL_CELLS / len(cage.corners)
    return min(max(frequency, USUAL_FREQUENCY), HIGHEST_FREQUENCY)


def default_frequency(cage: Cage, read: Callable[[str], Array]) -> float:
    """For `max_frequency`. It warns if that leaves the material softer than it should be."""
    needed = float(needed_frequency(cage, read).max())
    frequency = _affordable_frequency(cage)
    if 0.99 * needed > max(frequency, read("frequency").min()):
        warnings.warn(
            f"this soft body is too stiff for its cells, and has {(frequency / needed) ** 2:.2g} of its "
            f"youngs_modulus: give it a max_frequency of {math.ceil(needed):,}, or fewer cells",
            RuntimeWarning,
            stacklevel=4,  # the caller of World.add_soft_body
        )
    return frequency


def coarsened(cage: Cage, vertices: Points, triangles: Indices, read: Callable[[str], Array]) -> Cage:
    """The finest one, up to `cage`, that bears the material."""
    while True:
        resolution, needed = int(cage.grid.size.max()), float(needed_frequency(cage, read).max())
        is_fine = resolution > FAIR_RESOLUTION
        if needed <= (USUAL_FREQUENCY if is_fine else _affordable_frequency(cage)):
            return cage
        if resolution <= LEAST_RESOLUTION or len(cage.corners) <= LEAST_CELLS:
            return cage
        wanted = max(int(resolution * USUAL_FREQUENCY / needed), FAIR_RESOLUTION)
        cage = cook_cage(vertices, triangles, min(wanted, resolution - 1))
