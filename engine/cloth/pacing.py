"""The frequencies that a cloth's mesh and material ask for. kernels/cloth/pacing.h adds for loads."""

from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Doubles, Records
from treadle.base.limits import MAX_SUBSTEPS
from treadle.cloth.cooking.elements import Elements, cook_elements
from treadle.cloth.cooking.envelope import envelope_of
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import GAS_GIVE, MOST_GAS_SHARE, STIFFEST_STEP
from treadle.cloth.material import MODULI
from treadle.cloth.settings import STIFFNESS_FREQUENCY, Values
from treadle.cloth.tearing.layout import TEARING_WAVE_SPEED

# The most work that stretch or a load may ask for, in particles times substeps, a second.
WORK_LIMIT = 3e7
SURFACE_WORK = 8  # times as much for each
BENDING_WORK = 10  # times that limit for bending, whose errors show far more
LEAST_LIMIT, MOST_FOR_LOADS, MOST_FOR_MESHES = 1200.0, 12_000.0, 2400.0  # Hz
HERTZ_PER_ROW = 15.0  # for about 1% of strain, where a square metre hangs by its links
STANDARD_GRAVITY = 9.81
SLIPPING_PULL = 0.12  # of the spacing
PACED_BY = frozenset(
    {"areal_density", "iterations", "has_surface_contact", "tear_strain", *MODULI}
)  # for `write_pacing`

_ELEMENTS: WeakKeyDictionary[Fabric, Elements] = WeakKeyDictionary()


def elements_of(fabric: Fabric) -> Elements:
    if fabric not in _ELEMENTS:
        uvs = fabric.corner_uvs
        if uvs is None and fabric.uvs is not None:
            uvs = fabric.uvs[fabric.triangles]
        _ELEMENTS[fabric] = cook_elements(fabric._cooked, uvs)
    return _ELEMENTS[fabric]


def particle_masses(values: Values, fabric: Fabric) -> Doubles:
    """The mean, for each cloth."""
    return np.asarray(
        values["areal_density"] * (fabric.area / (fabric.report.particles - fabric.report.unused_vertices))
    )


def _affordable(values: Values, fabric: Fabric) -> Doubles:
    work = fabric.report.particles * np.where(values["has_surface_contact"], SURFACE_WORK, 1)
    return np.asarray(np.maximum(WORK_LIMIT / work, LEAST_LIMIT))


def _resolving(values: Values, fabric: Fabric) -> tuple[Doubles, Doubles]:
    """The frequencies from which the material's stretch and its bending are as stiff as they should be."""
    if not values["warp_modulus"].any():
        return values["warp_modulus"], values["warp_modulus"]
    elements, bearable = elements_of(fabric), STIFFEST_STEP * particle_masses(values, fabric)
    modulus = np.maximum(
        np.maximum(values["warp_modulus"], values["weft_modulus"]), 2 * values["shear_modulus"]
    )
    return (
        np.sqrt(modulus * elements.membrane_load / bearable),
        np.sqrt(values["bending_rigidity"] * elements.bending_load / bearable) / values["rest_scale"],
    )


def _bearing_gas(values: Values, fabric: Fabric) -> Doubles:
    """The frequencies from which a substep bears the whole pressure."""
    if not values["pressure"].any():
        return values["pressure"]
    give = GAS_GIVE * 3 * envelope_of(fabric._cooked).volume / fabric.area
    stiffness = values["pressure"] * values["rest_scale"] / give
    return np.asarray(np.sqrt(stiffness / (MOST_GAS_SHARE * values["areal_density"])))


def _within_limit(frequencies: Doubles, values: Values, max_dt: float) -> Doubles:
    return np.asarray(
        np.clip(np.floor(MAX_SUBSTEPS / max_dt / values["iterations"]), 1, np.minimum(frequencies, 1e6))
    )


def automatic_frequencies(values: Values, fabric: Fabric, max_dt: float) -> Doubles:
    """Whole multiples of 60, so that the commonest frames all have the same substeps."""
    for_mesh = min(HERTZ_PER_ROW * np.sqrt(fabric.report.particles / np.sqrt(fabric.area)), MOST_FOR_MESHES)
    affordable, (for_stretch, for_bending) = _affordable(values, fabric), _resolving(values, fabric)
    for_material = np.maximum(
        np.minimum(for_stretch, affordable), np.minimum(for_bending, BENDING_WORK * affordable)
    )
    wanted = np.maximum(np.where(values["warp_modulus"] > 0, for_material, for_mesh), STIFFNESS_FREQUENCY)
    wanted = np.maximum(
        wanted, np.minimum(_bearing_gas(values, fabric), np.minimum(affordable, MOST_FOR_LOADS))
    )
    return _within_limit(60 * np.ceil(wanted / 60), values, max_dt)


def write_pacing(records: Records, values: Values, fabric: Fabric, max_dt: float) -> None:
    """Fills those of the kernels' settings that depend on the fabric too."""
    records["particle_mass"], records["extent"] = particle_masses(values, fabric), np.sqrt(fabric.area)
    records["slipping_pull"] = np.square(SLIPPING_PULL * fabric._cooked.spacing)
    has_strength = (values["tear_strain"] > 0) & (values["warp_modulus"] == 0)
    for_strength = TEARING_WAVE_SPEED / fabric._cooked.spacing / np.sqrt(values["iterations"])
    most = np.minimum(np.where(has_strength, for_strength, np.inf), MOST_FOR_LOADS)
    records["top_frequency"] = _within_limit(np.minimum(_affordable(values, fabric), most), values, max_dt)
    if (has_material := values["warp_modulus"] > 0).any():
        records["resolving_frequency"] = _resolving(values, fabric)[0]
        # Twice the strain at its top, were it to hang by one corner, and a little more.
        tension = (
            values["areal_density"] * STANDARD_GRAVITY * lengths_of(np.ptp(fabric._cooked.points, axis=0))
        )
        softest = np.where(has_material, np.minimum(values["warp_modulus"], values["weft_modulus"]), 1)
        records["material_slack"] = 1.01 + 2 * tension / softest
